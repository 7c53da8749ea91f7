"""Every error and warning of jsonmill's own."""

import difflib
import os
import reprlib
from collections.abc import Iterable
from typing import override

#: For ``skip_file_prefixes``, so that a warning names the line of the user who called.
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class JsonmillError(Exception):
    """The base of all errors that jsonmill raises about data, paths and files."""


class PathError(JsonmillError, KeyError, ValueError):
    """A path is malformed, or matches nothing."""

    # KeyError would show the message in quotes.
    __str__ = Exception.__str__


class ReadError(JsonmillError, ValueError):
    """The input does not hold the documents or the text that it should."""


class LimitError(ReadError):
    """The input is past one of the stated limits."""


class SchemaError(JsonmillError, ValueError):
    """A schema cannot give what was asked of it."""


class MismatchError(JsonmillError, ValueError):
    """Under ``strict=True``, an extractor met a value that it cannot read."""


class StructureError(JsonmillError, ValueError):
    """A node breaks an invariant, or two trees that should be alike differ."""


class NotFittedError(JsonmillError, ValueError):
    """An extractor was called before its vocabulary was filled."""


class LabelError(JsonmillError, ValueError):
    """The labels cannot be trained on."""


class DriftError(JsonmillError, ValueError):
    """New documents have lost a path that the estimator relies on."""


class StorageError(JsonmillError, ValueError):
    """Something cannot be saved, or what was saved cannot be opened."""


class MismatchWarning(UserWarning):
    """An extractor met values that it cannot read, and took them as missing."""


class SkippedWarning(UserWarning):
    """Broken lines, or documents without a label, were left out."""


class LeakWarning(UserWarning):
    """One field predicts the label almost perfectly."""


class DriftWarning(UserWarning):
    """A path that the estimator relies on seems to have moved, or is lost."""


class _Brief(reprlib.Repr):
    @override
    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to write out an integer of thousands of digits.
        return super().repr_int(x, level) if x.bit_length() < 2000 else "<a huge integer>"


_LONGEST = 160
_BRIEF = _Brief()
_BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 2, 40, 40


def brief(value: object) -> str:
    """Show a value in a few dozen characters, for a message or a label."""
    text = _BRIEF.repr(value)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def nearest(text: str, known: Iterable[str]) -> str:
    """The one of some known names that a mistyped one most resembles, for a hint."""
    return next(iter(difflib.get_close_matches(text, list(known), n=1, cutoff=0)), "")
