"""The one path syntax: ``$.atoms[*].charge``, ``$.entries.*.title``, ``$['id.orig_h']``.

Where a caller can act on them, ``$.point[0]`` is one position of an array, and ``$..uid`` that key
at any depth.
"""

import enum
import json
import re

from jsonmill.tree.errors import PathError, brief


class Wildcard(enum.Enum):
    """A step to every item of an array, to every value of a map, or to everything below."""

    ITEMS = "[*]"
    VALUES = ".*"
    DEEP = "."


ITEMS, VALUES, DEEP = Wildcard
type Step = str | int | Wildcard
type Path = tuple[Step, ...]

_PLAIN_KEY = re.compile(r"[\w@-]+")
_STEP = re.compile(
    r"""(?P<items>\[\*\]) | (?P<values>\.\*(?![^.\[])) | \.(?P<bare>[^.\[\]]+)
    | \[(?P<position>[0-9]{1,9})\] | (?P<deep>\.(?=\.(?!\*(?![^.\[]))[^.\[\]]) | \.\.(?=\[['"]))
    | \['(?P<single>(?:[^'\\]|\\.)*)'\] | \["(?P<double>(?:[^"\\]|\\.)*)"\]""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)


def parse_path(text: str, *, positions: bool = False, deep: bool = False) -> Path:
    """Split a path into keys and wildcards. The leading ``$.`` is optional.

    ``[0]`` is refused without `positions`, and ``..key`` without `deep`.

    >>> parse_path("atoms[*]['id.orig_h']")
    ('atoms', <Wildcard.ITEMS: '[*]'>, 'id.orig_h')
    """
    if not isinstance(text, str):
        raise TypeError(f"a path is a string such as '$.a[*].b', not {brief(text)}")
    if text == "$" or text.startswith(("$.", "$[")):
        rest = text[1:]
    else:
        rest = text if text.startswith(("[", ".")) else f".{text}"
    steps, position = [], 0
    while position < len(rest):
        match = _STEP.match(rest, position)
        if match is None:
            raise PathError(
                f"cannot read the path {brief(text)} at {brief(rest[position:])}: "
                "a step is .key, ['key'], [*], .*, [0] or ..key"
            )
        if match["position"] and not positions:
            raise PathError(
                f"{brief(text)} names one position of an array, which cannot be chosen here; "
                "[*] is all of them"
            )
        if match["deep"] and not deep:
            raise PathError(
                f"{brief(text)} names a key at any depth, but here the whole path is needed"
            )
        steps.append(_step(match))
        position = match.end()
    return tuple(steps)


def parse_pattern(text: str) -> Path:
    """`parse_path` with the whole syntax."""
    return parse_path(text, positions=True, deep=True)


def _step(match: re.Match[str]) -> Step:
    if match["items"] or match["values"]:
        return Wildcard(match[0])
    if match["deep"] or match["position"]:
        return DEEP if match["deep"] else int(match["position"])
    return match["bare"] or _ESCAPE.sub(_unescape, match["single"] or match["double"] or "")


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return json.loads(f'"\\{code}"') if code in "bfnrt" else code


def format_path(path: Path) -> str:
    """Write steps as a path that `parse_path` reads back, and that is safe in a terminal.

    >>> format_path(("atoms", ITEMS, "id.orig_h"))
    "$.atoms[*]['id.orig_h']"
    """
    parts = list(map(format_step, path))
    for place, step in enumerate(path[:-1]):
        if step is DEEP and parts[place + 1].startswith("["):
            parts[place] = ".."
    return "$" + "".join(parts)


def format_step(step: Step) -> str:
    """Write one step of a path."""
    if isinstance(step, Wildcard):
        return step.value
    if isinstance(step, int):
        return f"[{step}]"
    if _PLAIN_KEY.fullmatch(step):
        return f".{step}"
    return "['" + printable(step.replace("\\", "\\\\").replace("'", "\\'")) + "']"


def printable(text: str) -> str:
    """Escape control characters and lone surrogates, so that a terminal shows text as text."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _escape(ord(char)) for char in text)


def _escape(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
