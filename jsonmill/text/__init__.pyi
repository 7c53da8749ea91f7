# The public names. Each loads on first use.
from .batches import length_batches as length_batches
from .glove import WordVectors as WordVectors
from .glove import train_glove as train_glove
from .vocabulary import Vocabulary as Vocabulary
from .wordpiece import WordPieceTokenizer as WordPieceTokenizer

__all__: list[str]
