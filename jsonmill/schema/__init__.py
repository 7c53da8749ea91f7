"""Statistics for each path, and the rules that turn them into an extractor."""
