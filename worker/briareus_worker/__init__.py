"""Runs the ledger's steps: on Celery, or in processes of the service's own."""
