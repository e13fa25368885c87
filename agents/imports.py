"""A user's own code, by name."""

import pkgutil
from typing import Any


def import_name(name: str) -> Any:
    """What `module:NAME` refers to."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {name!r}: {error}") from error
