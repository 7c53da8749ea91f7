"""Files, Python objects and Arrow data, as columns."""
