"""The HTTP API and the `briareus` command."""
