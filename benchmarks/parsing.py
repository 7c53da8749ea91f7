"""What the checks around orjson cost, as shares of its own time on chunks of JSON Lines.

The limit on nesting can be enforced by padding each chunk with brackets, as the reader does, or by
a walk over the parsed values. Integers past 64 bits take a scan of the text.
"""

import gc
from functools import partial

import orjson

from benchmarks.common import best, print_table, repeated
from jsonmill.columns import parsing
from jsonmill.columns.long_integers import holds_long_integer
from jsonmill.sources.chunks import CHUNK_BYTES
from jsonmill.sources.files.text.lines import whole_lines


def shares(name: str) -> list[str]:
    text = repeated(name)
    blocks = (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))
    items = [block.replace(b"\n", b",") for block in whole_lines(blocks)]

    def over_chunks(work: object) -> None:
        for each in items:
            work(each)

    def plain(chunk: bytes) -> object:
        return orjson.loads(b"".join((b"[", chunk, b"0]")))

    def walked(chunk: bytes) -> bool:
        return parsing._is_too_deep(plain(chunk))

    jobs = (plain, parsing._parse_padded, walked, holds_long_integer)
    unit, padded, walk, scan = (best(partial(over_chunks, job)) for job in jobs)
    return [name, *(f"{extra / unit:.0%}" for extra in (padded - scan - unit, walk - unit, scan))]


if __name__ == "__main__":
    gc.disable()
    names = ("mutagenesis", "recipes", "cord")
    print_table(["Data", "Padding", "A walk", "Long integers"], map(shares, names))
