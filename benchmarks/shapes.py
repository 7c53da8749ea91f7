"""Generated documents of awkward shapes. At a `scale` of 10, each shape is a few megabytes."""

import random
from collections.abc import Callable, Iterator
from typing import Any

Documents = Iterator[dict[str, Any]]
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def _words(draw: random.Random, count: int) -> list[str]:
    words = ("".join(draw.choices(_LETTERS, k=draw.randint(5, 9))) for _ in range(2 * count))
    return list(dict.fromkeys(words))[:count]


def deep(draw: random.Random, scale: int) -> Documents:
    """Sixty levels of objects and arrays."""
    for _ in range(300 * scale):
        inner: dict[str, Any] = {"x": draw.random()}
        for level in range(40):
            inner = {"x": draw.randrange(100), "in": [inner] if level % 2 else inner}
        yield inner


def sparse(draw: random.Random, scale: int) -> Documents:
    """Ten of 2,000 keys in each document."""
    keys = _words(draw, 2000)
    for _ in range(1000 * scale):
        yield {key: round(draw.random(), 3) for key in draw.sample(keys, 10)}


def bag(draw: random.Random, scale: int) -> Documents:
    """One array of up to a million items, among short ones."""
    for length in (100_000 * scale, *(draw.randrange(9) for _ in range(63))):
        yield {"items": [draw.randrange(10_000) for _ in range(length)]}


def strings(draw: random.Random, scale: int) -> Documents:
    """Ten kilobytes of prose, and one kilobyte without a space."""
    words = _words(draw, 5000)
    for _ in range(40 * scale):
        text, blob = draw.choices(words, k=1250), draw.choices(words, k=140)
        yield {"text": " ".join(text), "blob": "".join(blob)}


def missing(draw: random.Random, scale: int) -> Documents:
    """Thirty fields, of which nine in ten are null or absent."""
    keys = _words(draw, 30)
    for _ in range(2000 * scale):
        values = (draw.random(), draw.choice(keys), [draw.randrange(9)])
        held = ((key, i, luck) for i, key in enumerate(keys) if (luck := draw.random()) < 0.3)
        yield {key: values[i % 3] if luck < 0.1 else None for key, i, luck in held}


def mixed(draw: random.Random, scale: int) -> Documents:
    """Six fields that each hold values of every kind."""
    words = _words(draw, 500)
    for _ in range(2000 * scale):
        values = (draw.random(), draw.choice(words), True, None, {"n": 1}, [[draw.random()]])
        yield {key: draw.choice(values) for key in "abcdef"}


SHAPES: dict[str, Callable[[random.Random, int], Documents]] = {
    "deep": deep,
    "map": sparse,
    "record": sparse,
    "bag": bag,
    "strings": strings,
    "missing": missing,
    "mixed": mixed,
}


def generate(shape: str, scale: int) -> list[dict[str, Any]]:
    """The same documents every time, each with a label under ``y``."""
    documents = SHAPES[shape](random.Random(0), scale)
    return [document | {"y": number % 2} for number, document in enumerate(documents)]
