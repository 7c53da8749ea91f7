"""GloVe: training word vectors, and using them. numba loads only once training starts."""

from jsonmill.text.glove.training import train_glove
from jsonmill.text.glove.vectors import WordVectors

__all__ = ["WordVectors", "train_glove"]
