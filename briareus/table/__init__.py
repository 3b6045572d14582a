"""From a file's bytes or a data frame to typed columns."""
