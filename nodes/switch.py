"""The process-wide switch that decides what a bag without instances holds."""

_enabled = False


def emptyismissing() -> bool:
    """Whether extraction gives ``data is missing`` for bags that have no instances at all."""
    return _enabled


class set_emptyismissing:
    """Set the switch. In a ``with`` block, it goes back to what it was at the end.

    >>> with set_emptyismissing(True):
    ...     emptyismissing()
    True
    >>> emptyismissing()
    False
    """

    def __init__(self, flag: bool) -> None:
        global _enabled
        self._before, _enabled = _enabled, bool(flag)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_emptyismissing(self._before)

    def __repr__(self) -> str:
        return f"emptyismissing() is {_enabled}"
