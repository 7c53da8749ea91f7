"""Files, frames and Python objects, as chunks of columns."""
