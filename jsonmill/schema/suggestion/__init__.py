"""The rules that turn statistics into an extractor."""
