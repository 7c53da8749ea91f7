"""A schema and its suggested extractor, as a page."""
