"""Vocabularies, WordPiece and GloVe."""
