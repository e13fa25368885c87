"""The cells of a spreadsheet."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from . import cells
from .grid import HEADER_WITHIN, Grid, Wanted, find_header, names

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_CELLS = 10**8  # from A1 to the last that is filled


def read_workbook(path: Path, wanted: Wanted, title: str | None) -> Grid:
    is_ods = path.suffix.lower() == ".ods"
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if title is not None and title not in titles:
                raise ValueError(f"it has no sheet {title!r}, only {', '.join(titles)}")
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=not is_ods)
                for name in ([title] if title else titles)
            ]
    except CalamineError as error:
        raise ValueError(
            f"it is cut short, locked or not a spreadsheet ({error}). If it is text, name it .txt"
        ) from None
    sheet, first = _choose([sheet for sheet in sheets if sheet.end], wanted)
    rows = _rows(sheet)
    faults: dict[int, str] = {}

    # Both of these come as blanks, which would pass for missed trials.
    if is_ods and _holds(path, rb'number-(rows|columns)-spanned="(?!1")'):
        raise ValueError("it has merged cells; unmerge them, or save it as xlsx")
    for (top, left), (bottom, right) in [] if is_ods else sheet.merged_cell_ranges:
        if top > first and right > left:
            merged = f"is merged with its neighbour in row {top + 1}; unmerge the cells"
            faults |= dict.fromkeys(range(left, right + 1), merged)
        elif top > first and left <= sheet.end[1]:
            for covered in rows[top : bottom + 1]:
                covered[left] = rows[top][left]
    for row, column in _formulas(path, sheet.name):
        if first < row < len(rows) and column < len(rows[row]) and rows[row][column] is None:
            unstored = "open the file in a spreadsheet program and save it"
            faults.setdefault(column, f"has a formula with no value in row {row + 1}; {unstored}")

    header = names(rows[first])
    body = pd.DataFrame(rows[first + 1 :], range(first + 2, len(rows) + 1), range(len(header)))
    for place, column in body.items():
        if column.dtype == object:
            body[place] = column.map(lambda c: c.value if isinstance(c, CellError) else c)
        elif column.dtype.kind == "f":
            body[place] = cells.whole(column.to_numpy())
    return Grid(header, body, "", faults)


def _rows(sheet: Any, count: int | None = None) -> list[list[Any]]:
    if (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
        raise ValueError(f"sheet {sheet.name!r} spans more than {MAX_CELLS:,} cells")
    return sheet.to_python(False, count, preserve_errors=True, empty_as_none=True)


def _choose(sheets: list[Any], wanted: Wanted) -> tuple[Any, int]:
    """The one sheet that could be the table, or else the nearest, and its header's place."""
    if not sheets:
        raise ValueError("it is empty")
    found = [(sheet, *find_header(_rows(sheet, HEADER_WITHIN), wanted)) for sheet in sheets]
    known = [len(words & wanted.known) for *_, words in found]
    usable = [
        each
        for each, count in zip(found, known, strict=True)
        if wanted.required <= each[2] or count > max(max(known) / 2, 2)
    ]
    if len(usable) > 1:
        titles = ", ".join(sheet.name for sheet, *_ in usable)
        raise ValueError(f"choose a sheet with --sheet, or repeat it for several: {titles}")
    return (usable[0] if usable else found[known.index(max(known))])[:2]


def _formulas(path: Path, title: str) -> Iterator[tuple[int, int]]:
    """Where formulas may lack a value. openpyxl is slow, so it is asked only if some do."""
    if path.suffix.lower() in SUFFIXES[:2] and _holds(path, rb"<f[ >][^<]*</f>(?!\s*<v>[^<])"):
        from openpyxl import load_workbook

        with closing(load_workbook(path, read_only=True)) as book:
            book[title].reset_dimensions()  # some programs record them wrongly
            for row in book[title].iter_rows():
                yield from ((c.row - 1, c.column - 1) for c in row if c.data_type == "f")


def _holds(path: Path, pattern: bytes) -> bool:
    with zipfile.ZipFile(path) as parts:
        xml = (name for name in parts.namelist() if name.endswith(".xml"))
        return any(re.search(pattern, parts.read(name)) for name in xml)
