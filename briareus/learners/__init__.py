"""Ways to predict one column from a few others."""
