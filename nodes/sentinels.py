"""The two values that an extractor may be given in place of JSON."""

import enum


class Sentinel(enum.Enum):
    """An enum, because its members keep their identity through pickle and copy."""

    missing = "missing"
    extractempty = "extractempty"

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


#: One observation without a value.
missing = Sentinel.missing
#: No observations at all: asks an extractor for its bare structure.
extractempty = Sentinel.extractempty
