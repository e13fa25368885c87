"""What the text in a cell means."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(MISSING, "nan")
_COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a thousand, or about 1?
# A spreadsheet runs text that starts like this, unless an apostrophe stands before it.
_FORMULA = re.compile(r"'*(?![-+][\d.]+$)[=+\-@\t\r]")


def key(name: object) -> str:
    """A name without the differences that people do not mean: case, padding, kinds of space."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def to_number(cell: object) -> float:
    """NaN for a missing value, and a `ValueError` for other text."""
    text = str(cell).strip().lower()
    return np.nan if cell is None else float(_WORDS.get(text, text).replace("−", "-"))


def is_number(cell: object) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def as_typed(cells: Array) -> Array:
    """Text without its padding or the apostrophe of `escape`; None where it is blank."""
    codes, distinct = pd.factorize(cells)
    texts = (unicodedata.normalize("NFC", text.strip().replace("\xa0", " ")) for text in distinct)
    bare = [text[1:] if text[:1] == "'" and _FORMULA.match(text) else text for text in texts]
    return np.array([text or None for text in bare], object)[codes]


def has_decimal_commas(cells: Iterable[str], separator: str) -> bool:
    """Whether a column holds numbers such as 1,5. Only semicolons settle what 1,234 means."""
    found = False
    for cell in cells:
        if _COMMA_NUMBER.fullmatch(cell.strip()):
            found = found or separator == ";" or not _GROUPED.fullmatch(cell.strip())
        elif "." in cell or not is_number(cell):
            return False
    return found


def has_decimal_points(cells: Iterable[str]) -> bool:
    """Whether a column holds a number, such as 0.5, whose point cannot separate thousands."""
    return any("." in c and is_number(c) and not _GROUPED.fullmatch(c.strip()) for c in cells)


def may_group_thousands(cells: Iterable[str]) -> bool:
    """Whether a column has points, and each could separate thousands, as in 1.234."""
    pointed = [cell.strip() for cell in cells if "." in cell]
    return bool(pointed) and all(map(_GROUPED.fullmatch, pointed))


def convert(cells: Array) -> Array:
    """A column of text as whole numbers, numbers or booleans if all of it is, else as text."""
    for kind in (np.int64, np.float64):
        try:
            return cells.astype(kind)
        except (ValueError, OverflowError):
            continue
    codes, distinct = pd.factorize(cells)
    if all(map(is_number, distinct)):
        is_boolean = all(key(cell) in ("true", "false") for cell in distinct)
        return np.array(list(map(to_number, distinct)), bool if is_boolean else float)[codes]
    missing = np.array([cell.strip().lower() in MISSING for cell in distinct])
    return np.where(missing[codes], np.array(None), as_typed(cells))
