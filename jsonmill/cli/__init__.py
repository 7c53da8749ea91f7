"""The jsonmill command."""
