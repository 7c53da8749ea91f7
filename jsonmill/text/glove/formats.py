"""The text formats of word2vec and GloVe: a word and its numbers on each line."""

import array
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

import numpy as np

from jsonmill.sources.files import find_files
from jsonmill.sources.places import Place
from jsonmill.text.glove.plain import open_text
from jsonmill.text.vocabulary import Vocabulary
from jsonmill.tree.errors import ReadError, SkippedWarning, StorageError, brief

FIRST_ID = Vocabulary.PADDING + 1

_HEADER = re.compile(r"([0-9]+) ([0-9]+)")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_SEPARATOR = re.compile(r"[ \t\r\n]")
_UNWRITABLE = re.compile(r"[ \t\r\n\ud800-\udfff]")


def read_vectors(path: str | os.PathLike[str], limit: int | None) -> tuple[list[str], np.ndarray]:
    """The words, and a row of numbers for each id. Of a repeated word, the first vector stays."""
    found = find_files(path, {})
    if len(found) > 1:
        raise ReadError(f"{path} stands for {len(found)} files; expected one file of vectors")
    with open_text(found[0]) as file:
        # Other white space, such as U+0085 and U+00A0, is part of words in Stanford's files.
        stripped = (line.rstrip(" \t\n").replace("\t", " ") for line in file)
        lines: Iterator[tuple[int, str]] = (entry for entry in enumerate(stripped, 1) if entry[1])
        number, line = next(lines, (1, ""))
        if header := _HEADER.fullmatch(line):
            dim = int(header[2])
        else:
            dim = len(list(takewhile(_NUMBER.fullmatch, line.split(" ")[:0:-1])))
            lines = chain([(number, line)], lines)
        if not dim:
            raise ReadError(
                f"{path}, line {number}: expected a word and its numbers, or the number of words "
                f"and their dimension, with spaces between them; got {brief(line)}"
            )
        words: dict[str, None] = {}
        values, count = array.array("f"), 0
        for number, line in islice(lines, limit):
            try:
                word, vector = _parse(line, dim)
            except ValueError as error:
                raise ReadError(
                    f"{path}, line {number}: expected a word and {dim} finite numbers, "
                    f"got {brief(line)}"
                ) from error
            count += 1
            if word not in words:
                if not words:  # Zeros for the special ids, now that a line bears `dim` out.
                    values.frombytes(bytes(FIRST_ID * vector.nbytes))
                values.frombytes(vector.tobytes())
                words[word] = None
    if header and count != int(header[1]) and count != limit:
        raise ReadError(f"{path}: the first line promises {header[1]} words, but {count} follow")
    if not words:
        raise ReadError(f"{path}: no word vectors were read")
    if count > len(words):
        message = f"{path}: left out {count - len(words)} later vectors of repeated words"
        warnings.warn(message, SkippedWarning, stacklevel=3)
    return list(words), np.frombuffer(values, np.float32).reshape(-1, dim)


def _parse(line: str, dim: int) -> tuple[str, np.ndarray]:
    word, *fields = line.rsplit(" ", dim)
    # A word may hold spaces, even as "route 66"; but a number like the rest means a line too long.
    _, space, last = word.rpartition(" ")
    surplus = space and _NUMBER.fullmatch(last) and ("." in last or "." not in line)
    if len(fields) < dim or surplus or (space and not last):
        raise ValueError("the line has another number of fields")
    vector = np.frombuffer(array.array("f", list(map(float, fields))), np.float32)
    if not np.isfinite(vector).all():
        raise ValueError("a number is not finite")
    return word, vector


def write_word2vec(
    path: str | os.PathLike[str], words: Sequence[str], vectors: np.ndarray, space: str | None
) -> None:
    """Write a header and the vectors to `path`, whole or not at all."""
    from fsspec.core import OpenFile
    from fsspec.utils import infer_compression

    if space is not None:
        words = [_SEPARATOR.sub(lambda _: space, word) for word in words]
        for word, count in Counter(words).most_common(1):
            if count > 1:
                raise StorageError(f"with space={space!r}, {count} words become {brief(word)}")
    for word in filter(_UNWRITABLE.search, words):
        raise StorageError(
            f"word2vec's format cannot hold white space or a lone surrogate, as in {brief(word)}; "
            'pass space="_" to replace white space, or use jsonmill.save'
        )
    (target := Place.of(path, None)).check_writable()
    # Nine digits give every float32 back exactly.
    line, compression = "%s" + " %.9g" * vectors.shape[1] + "\n", infer_compression(target.path)
    with (
        target.replacing() as draft,
        OpenFile(draft.system, draft.path, "wt", compression, "utf-8", newline="\n") as file,
    ):
        file.write(f"{len(words)} {vectors.shape[1]}\n")
        file.writelines(line % (word, *row.tolist()) for word, row in zip(words, vectors))
