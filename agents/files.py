"""Writing that either finishes or leaves things as they were, and text that stays text."""

import json
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_SCRATCH = ".writing-"
# Control characters, line separators, marks that reorder a line, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    r"""A user's text for a terminal, a table or a figure: an escape character becomes `\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


@contextmanager
def atomically(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Gives a path at which to make a file or folder, and moves that to `path` once it is whole."""
    path = Path(path).resolve()
    check_free(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=path.parent))
    new, old = scratch / "new" / path.name, scratch / "old"
    try:
        new.parent.mkdir()
        yield new
        check_free(path, overwrite=overwrite)
        if new.is_dir() and path.is_dir():  # a folder cannot be replaced in one step
            os.replace(path, old)
        os.replace(new, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        if old.exists() and not path.exists():
            os.replace(old, path)
        shutil.rmtree(scratch, ignore_errors=True)


def contents(folder: str | Path) -> list[Path]:
    """What a folder holds, but for the scratch folders that a killed run left behind."""
    return sorted(path for path in Path(folder).iterdir() if not path.name.startswith(_SCRATCH))


def check_free(path: str | Path, *, overwrite: bool = False) -> None:
    """Refuse a place that is taken, or cannot be written. Call it before long work, too."""
    path = Path(path)
    if path.exists() and not overwrite and (not path.is_dir() or contents(path)):
        raise ValueError(f"{path} already exists; choose another name, or pass --overwrite")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write {path} in {folder}: {error.strerror}") from None


def to_json(value: object) -> str:
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity: NaN becomes null, and infinities "inf" and "-inf"."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
