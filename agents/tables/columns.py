"""From the user's columns and codes to ours. Messages name a row by its label in the index."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array

from .cells import is_number, key, to_number

Recoding = Mapping[str, Mapping[Any, Any]]  # column -> old value -> new value; None is a blank


def select(
    frame: pd.DataFrame,
    required: Collection[str],
    optional: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
    recode: Recoding | None = None,
) -> dict[str, pd.Series]:
    """The columns with these names, in any letter case.

    Args:
        columns: the user's name for each of ours that differs.
        recode: values to replace, by our name or the user's.
    """
    columns, wanted = columns or {}, [*required, *optional]
    for name in columns:
        if name not in wanted:
            raise ValueError(f"cannot map a column to {name!r}: choose from {', '.join(wanted)}")
    taken = set(map(key, columns.values()))
    found = {
        name: _find(frame, columns.get(name, name))
        for name in wanted
        if name in columns or key(name) not in taken
    }
    if missing := [
        name for name in dict.fromkeys([*required, *columns]) if found.get(name) is None
    ]:
        raise ValueError(
            f"no column {', '.join(repr(columns.get(name, name)) for name in missing)}; "
            f"found {', '.join(map(repr, frame.columns))}. "
            f"If it has another name, map it: --column {missing[0]}=NAME"
        )
    if not len(frame):
        raise ValueError("the table has no rows below its header")
    chosen = {name: column for name, column in found.items() if column is not None}
    for target, codes in (recode or {}).items():
        names = [n for n, column in chosen.items() if key(target) in (key(n), key(column.name))]
        if not names:
            raise ValueError(f"cannot recode {target!r}: choose from {', '.join(chosen)}")
        chosen[names[0]] = _recoded(chosen[names[0]], codes)
    return chosen


def _find(frame: pd.DataFrame, name: str) -> pd.Series | None:
    names = frame.columns.tolist()
    places = [i for i, own in enumerate(names) if own == name]
    places = places or [i for i, own in enumerate(names) if key(own) == key(name)]
    if len(places) > 1:
        raise ValueError(f"{len(places)} columns are named {name!r}; rename all but one")
    return frame[names[places[0]]] if places else None


def _recoded(column: pd.Series, codes: Mapping[Any, Any]) -> pd.Series:
    new = {code_of(old): None if code_of(to) is None else to for old, to in codes.items()}
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    values = np.array([new.get(code_of(value), value) for value in distinct], object)
    return pd.Series(values[places], column.index, name=column.name)


def code_of(cell: object) -> float | str | None:
    """What a cell stands for, however it was typed: 1, 1.0 and "1" are one code."""
    if pd.isna(cell):
        return None
    if not is_number(cell):
        return key(cell)
    return None if np.isnan(number := to_number(cell)) else number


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


def refuse_rows(column: pd.Series, wrong: Array, must_be: str, hint: str = "") -> None:
    """Raise an error that names the first wrong cell, if there is one."""
    if wrong.any():
        place, count = int(wrong.argmax()), int(wrong.sum())
        cell = column.iloc[place]
        shown = repr(cell) if isinstance(cell, str) else str(cell).removesuffix(".0")
        raise ValueError(
            f"{column.name} must be {must_be}, but in row {column.index[place]} it is "
            + ("blank or NaN" if pd.isna(cell) else shown)
            + (f" ({count:,} such rows)" if count > 1 else "")
            + (f". {hint}" if hint else "")
        )
