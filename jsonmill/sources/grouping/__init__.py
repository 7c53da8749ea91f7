"""Documents from rows. The rows go to disk as JSON text, and DuckDB joins and sorts them."""
