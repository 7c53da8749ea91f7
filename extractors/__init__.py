"""Callable trees that turn JSON values into nodes."""

from jsonmill.extractors.address import ExtractAddress, ExtractNetworks
from jsonmill.extractors.amount import ExtractAmount
from jsonmill.extractors.array import ExtractArray
from jsonmill.extractors.base import ExtractNothing, Extractor
from jsonmill.extractors.bins import ExtractBins
from jsonmill.extractors.categorical import ExtractCategorical
from jsonmill.extractors.datetime import ExtractDatetime
from jsonmill.extractors.embedded import ExtractJson
from jsonmill.extractors.embedding import ExtractEmbedding
from jsonmill.extractors.first_number import ExtractFirstNumber
from jsonmill.extractors.keyed import ExtractDict, ExtractMap
from jsonmill.extractors.masked import ExtractMasked
from jsonmill.extractors.multiple import ExtractMultiple
from jsonmill.extractors.positions import ExtractPositions
from jsonmill.extractors.presence import ExtractPresence
from jsonmill.extractors.scalar import ExtractScalar
from jsonmill.extractors.sentence import ExtractSentence
from jsonmill.extractors.string import ExtractString
from jsonmill.extractors.tidied import ExtractTidied
from jsonmill.extractors.tokens import ExtractTokens
from jsonmill.extractors.union import ExtractUnion
from jsonmill.extractors.vector import ExtractVector
from jsonmill.extractors.wordpiece import ExtractWordPiece
from jsonmill.extractors.words import ExtractWords

__all__ = [
    "ExtractAddress",
    "ExtractAmount",
    "ExtractArray",
    "ExtractBins",
    "ExtractCategorical",
    "ExtractDatetime",
    "ExtractDict",
    "ExtractEmbedding",
    "ExtractFirstNumber",
    "ExtractJson",
    "ExtractMap",
    "ExtractMasked",
    "ExtractMultiple",
    "ExtractNetworks",
    "ExtractNothing",
    "ExtractPositions",
    "ExtractPresence",
    "ExtractScalar",
    "ExtractSentence",
    "ExtractString",
    "ExtractTidied",
    "ExtractTokens",
    "ExtractUnion",
    "ExtractVector",
    "ExtractWordPiece",
    "ExtractWords",
    "Extractor",
]
