"""Callable trees that turn JSON values into nodes."""
