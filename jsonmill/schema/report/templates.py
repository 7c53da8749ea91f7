"""How every page of jsonmill's is rendered, so that users' text stays text."""

from collections.abc import Callable
from typing import Any

import jinja2

from jsonmill.tree.paths import printable


def templates_in(package: str, **filters: Callable[..., Any]) -> jinja2.Environment:
    """The templates that lie beside a package's modules."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        autoescape=True,
        # Escaping alone would let control characters and lone surrogates through.
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters)
    return environment
