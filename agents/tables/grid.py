"""What the readers of text and of workbooks share: the cells under a header, and how to find it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from . import cells

HEADER_WITHIN = 50  # rows from the top


class Wanted(NamedTuple):
    """Names of columns, each as its `cells.key`."""

    required: frozenset[str]  # a sheet with these could be the table
    known: frozenset[str]  # these tell the header from a title
    is_text: Callable[[str], bool]  # whether a column stays as typed, as ids do


class Grid(NamedTuple):
    header: list[str]
    body: pd.DataFrame  # columns by position, rows by their number in the file; NaN for a blank
    separator: str  # "" in a workbook
    faults: dict[int, str]  # why a column cannot be read


def find_header(rows: Iterable[Sequence[object]], wanted: Wanted) -> tuple[int, set[str]]:
    """The first row with the most known names, then the most words: its place, and its words."""
    words = [
        {cells.key(cell) for cell in row if isinstance(cell, str) and not cells.is_number(cell)}
        for row in rows
    ] or [set()]
    return max(enumerate(words), key=lambda row: (len(row[1] & wanted.known), len(row[1])))


def names(row: Iterable[object]) -> list[str]:
    return ["" if cell is None else cells.as_typed(cells.text_of(cell)) or "" for cell in row]
