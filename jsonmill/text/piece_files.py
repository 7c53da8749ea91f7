"""A WordPiece vocabulary, from the forms that users have it in."""

import io
import json
import os
from collections.abc import Iterable, Mapping

from jsonmill.text.vocabulary import Vocabulary, as_tokens
from jsonmill.tree.errors import ReadError, brief

PieceSource = Iterable[str] | Mapping[str, int] | str | os.PathLike[str]


def as_pieces(vocab: PieceSource) -> tuple[str, ...]:
    """The pieces in the order of their ids."""
    if isinstance(vocab, str | os.PathLike):
        vocab = _read(os.fspath(vocab))
    elif isinstance(vocab, Vocabulary):
        vocab = vocab.decode(range(len(vocab)))
    elif isinstance(vocab, Mapping):
        if sorted(vocab.values()) != list(range(len(vocab))):
            raise ValueError(f"the ids of {len(vocab)} pieces must run from 0 to {len(vocab) - 1}")
        vocab = sorted(vocab, key=vocab.__getitem__)
    pieces = as_tokens(vocab)
    if not pieces:
        raise ValueError("the vocabulary has no pieces")
    return pieces


def _read(path: str) -> list[str]:
    import fsspec

    with fsspec.open(path, "rb", compression="infer", expand=False) as file:
        raw = file.read()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        raise ReadError(f"{path}: not Unicode text ({error}); save it as UTF-8") from None
    if _is_json(text):
        raise ReadError(
            f"{path} holds JSON; give the model's vocab.txt, which has one piece on each line, "
            "or a mapping of piece to id"
        )
    # Not `splitlines` or a bare `strip`: real vocabularies have Unicode separators as pieces.
    lines = io.StringIO(text.rstrip(" \t\r\n"), newline=None)
    pieces = [line.strip(" \t\n") for line in lines]
    for number, piece in enumerate(pieces, 1):
        if " " in piece or "\t" in piece:
            raise ReadError(
                f"{path}, line {number}: expected one piece, got {brief(piece)}; "
                "a vocab.txt has one piece on each line and nothing else"
            )
    return pieces


def _is_json(text: str) -> bool:
    # The first character cannot tell: a vocabulary may start with "{" or "[PAD]".
    try:
        value = json.loads(text)
    except ValueError, RecursionError:
        return False
    return isinstance(value, dict | list) and bool(value)
