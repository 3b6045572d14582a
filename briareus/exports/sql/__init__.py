"""What a job learned, as PostgreSQL expressions that run on the user's own table."""
