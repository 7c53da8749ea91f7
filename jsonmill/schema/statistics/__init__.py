"""What inference gathers about each path."""
