"""What the text in a cell means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array

MISSING = ("", "NA", "N/A", "#N/A", "NaN", "NULL")
_MISSING = frozenset(map(str.lower, MISSING))
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(_MISSING, "nan")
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
    # Python reads 1_2 as twelve.
    return float(_WORDS.get(text, text).replace("−", "-").replace("_", "?"))


def is_number(cell: object) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def code_of(cell: object) -> float | str | None:
    """What a cell stands for, however it was typed: 1, 1.0 and "1" are one code."""
    if pd.isna(cell):
        return None
    if not is_number(cell):
        return key(cell)
    return None if np.isnan(number := to_number(cell)) else number


def text_of(cell: object) -> str:
    """Spreadsheets, and DataFrames with blanks, hold the id 7 as 7.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def as_typed(text: str) -> str | None:
    """Text without its padding or the apostrophe of `escape`; None if it is blank."""
    text = unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text or None


def has_decimal_commas(texts: Iterable[str], separator: str) -> bool:
    """Whether a column holds numbers such as 1,5. Only semicolons settle what 1,234 means."""
    found = False
    for text in texts:
        if _COMMA_NUMBER.fullmatch(text.strip()):
            found = found or separator == ";" or not _GROUPED.fullmatch(text.strip())
        elif "." in text or not is_number(text):
            return False
    return found


def has_decimal_points(texts: Iterable[str]) -> bool:
    """Whether a column holds a number, such as 0.5, whose point cannot separate thousands."""
    return any("." in t and is_number(t) and not _GROUPED.fullmatch(t.strip()) for t in texts)


def may_group_thousands(texts: Iterable[str]) -> bool:
    """Whether a column has points, and each could separate thousands, as in 1.234."""
    pointed = [text.strip() for text in texts if "." in text]
    return bool(pointed) and all(map(_GROUPED.fullmatch, pointed))


def convert(texts: Sequence[str]) -> Array:
    """A column's different texts, as numbers or booleans if all of them are."""
    if all(key(text) in ("true", "false") for text in texts):
        return np.array(list(map(to_number, texts)), bool)
    try:
        return whole(np.array(list(map(to_number, texts))))
    except ValueError:
        return np.array([None if key(t) in _MISSING else as_typed(t) for t in texts], object)


def whole(values: Array) -> Array:
    """Floats as integers, if all of them are."""
    fits = values.dtype.kind == "f" and (np.abs(values) < 2**53).all()
    return values.astype(np.int64) if fits and (values == values.round()).all() else values
