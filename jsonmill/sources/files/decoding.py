"""From the stored bytes of a file to blocks of UTF-8."""

import bz2
import codecs
import json
import lzma
from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from itertools import chain
from typing import IO, Any

from jsonmill.columns.parsing import Fatal
from jsonmill.sources.chunks import CHUNK_BYTES
from jsonmill.tree.paths import printable

_WINDOW = zstd.DecompressionParameter.window_log_max
# The file classes of bz2 and lzma end in silence at a later stream whose start is damaged.
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
    "zstd": partial(zstd.ZstdDecompressor, options={_WINDOW: _WINDOW.bounds()[1]}),
}


class Damaged(Fatal):
    """The bytes of a file cannot be fetched, decompressed or decoded beyond some point."""


def blocks_of(stream: IO[Any]) -> Iterator[Any]:
    """The rest of an open file, a block at a time."""
    while block := stream.read(CHUNK_BYTES):
        yield block


def decompressed(stream: IO[bytes], compression: str | None) -> Iterator[bytes]:
    """The content of a file, in blocks of one size. All that precedes a fault comes out."""
    block = bytearray()
    try:
        for piece in _pieces(stream, compression):
            if not block and len(piece) == CHUNK_BYTES:
                yield piece
                continue
            block += piece
            if len(block) >= CHUNK_BYTES:
                yield bytes(memoryview(block)[:CHUNK_BYTES])
                del block[:CHUNK_BYTES]
    except Exception as error:  # Each decompressor and each store has errors of its own.
        cause = cause_of(error)
        yield bytes(block)
        action = "fetched or decompressed" if compression else "fetched"
        raise Damaged(f"the rest of the file cannot be {action}: {cause}") from None
    if block:
        yield bytes(block)


def cause_of(error: BaseException) -> str:
    """What a store or a decoder said. The system's own errors are raised as they are."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None):
        raise error
    # The text of a web client's error ends with the URL, which may hold a signature.
    return printable(str(error).partition(", url=")[0]) or type(error).__name__


def _pieces(stream: IO[bytes], compression: str | None) -> Iterator[bytes]:
    from fsspec.compression import compr

    if compression is None:
        return blocks_of(stream)
    if compression in _DECOMPRESSORS:
        return _streams(blocks_of(stream), _DECOMPRESSORS[compression])
    # `read` would lose the good text that comes just before a fault.
    return iter(partial(compr[compression](stream, mode="rb").read1, CHUNK_BYTES), b"")


def _streams(blocks: Iterator[bytes], start: Callable[[], Any]) -> Iterator[bytes]:
    """The content of compressed streams that follow each other, perhaps with padding between."""
    decompressor = None
    for block in blocks:
        while block := block if decompressor else block.lstrip(b"\0"):
            decompressor = decompressor or start()
            yield decompressor.decompress(block, CHUNK_BYTES)
            while not (decompressor.eof or decompressor.needs_input):
                yield decompressor.decompress(b"", CHUNK_BYTES)
            block = decompressor.unused_data
            if decompressor.eof:
                decompressor = None
    if decompressor:
        raise EOFError("it ends in the middle of a stream")


def as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Text in any form of Unicode, as UTF-8."""
    first = next(blocks, b"")
    encoding = json.detect_encoding(first)
    if encoding.startswith("utf-8"):
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from blocks
        return
    try:
        for text in codecs.iterdecode(chain([first], blocks), encoding, "surrogatepass"):
            yield text.encode("utf-8", "surrogatepass")
    except UnicodeError as error:
        raise Damaged(f"the rest of the file is not {encoding} text: {error}") from None
