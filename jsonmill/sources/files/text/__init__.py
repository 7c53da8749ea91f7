"""JSON text in each of its layouts."""
