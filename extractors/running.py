"""The earlier form of `Extraction`, until its last callers have moved."""

from typing import Any

from jsonmill.extractors.extraction import Extraction


def extract_chunk(extractor: Any, report: Any, keep_input: bool, column: Any) -> Any:
    """See `Extraction`."""
    return Extraction(extractor, keep_input, report=report)(column)
