"""Where a slice came from, so that a model can reuse its work on the whole."""

import weakref
from typing import Any

from jsonmill.nodes.offsets import Rows


class Origin:
    """The node that was indexed, while it lives, and the rows. Both may have been edited since."""

    def __init__(self, whole: Any, rows: Rows) -> None:
        self.whole, self.rows = weakref.ref(whole), rows

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy, or a node in another process, has no origin.
        return type(None), ()
