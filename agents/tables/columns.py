"""From a column's cells to numbers, codes or ids. Refusals name a row by its label in the index."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array

from .cells import code_of, is_number, key, text_of, to_number

Recoding = Mapping[str, Mapping[Any, Any]]  # column -> old value -> new value; None is a blank
MAX_LISTED = 12  # names in one message
# Accents, invisible characters and markup; then gaps beside a letter, and final marks.
_MARKS = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|&nbsp;|\*\*|[\x00-\x1f\u0300-\u036f\u200b-\u200f]")
_SLIPS = re.compile(r"(?<=[^\W\d_])[ _.\-‐-―]+|(?<=\w)[ _.\-‐-―]+(?=[^\W\d])|[.,;:!]+$|(?<=\d)\.0$")


def recoded(column: pd.Series, codes: Mapping[Any, Any], is_id: bool) -> pd.Series:
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    values = np.array(distinct, object)
    for old, new in codes.items():
        if not (found := matches(distinct, old, is_id)).any() and "," in str(old):
            raise ValueError(f"{column.name} is never {old!r}; write each code as OLD=NEW")
        values[found] = None if code_of(new) is None else new
    return pd.Series(values[places], column.index, object, column.name)


def matches(cells: Iterable[object], value: object, is_id: bool) -> Array:
    """Which cells hold a value: an id as it is typed, and a code however it is typed."""
    meaning = text_of if is_id and code_of(value) is not None else code_of
    sought = meaning(value)
    return np.array([meaning(cell) == sought for cell in cells], bool)


def numbers(column: pd.Series, hint: str = "") -> Array:
    """Floats, with NaN for blanks. Other text is refused."""
    if column.dtype.kind in "biuf":
        return np.asarray(column.array, np.float32 if column.dtype == np.float32 else float)
    places, distinct = pd.factorize(column)
    valid = np.array([*map(is_number, distinct), True])
    # In a column that could not be read for its decimal commas, blame the cell that is at fault.
    at_fault = ~np.array([*(is_number(str(cell).replace(",", ".")) for cell in distinct), True])
    refuse_rows(column, (at_fault if at_fault.any() else ~valid)[places], "a plain number", hint)
    return np.array([*map(to_number, distinct), np.nan])[places]


def identities(column: pd.Series, needed: Array | bool = True) -> tuple[Array, Array]:
    """Each row's place among the ids (-1 for a blank), and the ids, as they first appear."""
    places, distinct = pd.factorize(column)
    refuse_rows(column, needed & (places < 0), "filled in")
    merged, ids = pd.factorize(np.array(list(map(text_of, distinct)), object))
    places = np.append(merged, -1)[places]
    commonest_first = np.argsort(-np.bincount(places + 1)[1:], kind="stable")
    refuse_slips(dict.fromkeys(ids[commonest_first], column.name))
    return places, ids


def refuse_slips(columns_by_name: Mapping[str, object]) -> None:
    """Refuse names that look like slips for one another: only the user knows if they are one."""
    seen: dict[str, str] = {}
    for own, column in columns_by_name.items():
        plain = unicodedata.normalize("NFD", key(re.split(r"[\t\n]", own)[0]))
        if (other := seen.setdefault(_SLIPS.sub("", _MARKS.sub("", plain)), own)) != own:
            raise ValueError(
                f"{column} holds both {other!r} and {own!r}. If they are one, pass "
                f'--recode "{column}:{own}={other}"; if not, recode one to a new name'
            )


def refuse_rows(column: pd.Series, wrong: Array, must_be: str, hint: str = "") -> None:
    """Raise an error that names the first wrong cell, if there is one."""
    if wrong.any():
        place, count = int(wrong.argmax()), int(wrong.sum())
        cell = column.iloc[place]
        raise ValueError(
            f"{column.name} must be {must_be}, but in {row_name(column.index, place)} it is "
            + ("blank or NaN" if pd.isna(cell) else listed([cell]))
            + (f" ({count:,} such rows)" if count > 1 else "")
            + (f". {hint}" if hint else "")
        )


def row_name(index: pd.Index, place: int) -> str:
    if index.names == ["file", "row"]:
        return "row {1} of {0}".format(*index[place])
    return f"row {index[place]}"


def listed(cells: Iterable[object]) -> str:
    """The first few, for a message."""
    shown = [
        repr(str(c) if len(c) <= 40 else c[:37] + "...") if isinstance(c, str) else text_of(c)
        for c in cells
    ]
    more = f" and {len(shown) - MAX_LISTED:,} more" if len(shown) > MAX_LISTED else ""
    return ", ".join(shown[:MAX_LISTED]) + more
