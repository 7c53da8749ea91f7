"""Scores on documents that a model was not trained on, and their page."""
