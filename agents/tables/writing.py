"""From a DataFrame to a file."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files import atomically, check_free
from .cells import escape

SEPARATORS = {".csv": ",", ".tsv": "\t"}
MOST_XLSX_ROWS = 2**20 - 1


def check_writable(path: str | Path, *, overwrite: bool = False, rows: int = 0) -> None:
    """Refuse what `write_table` would refuse. Call it before long work."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, ".xlsx"):
        raise ValueError(f"the name of a table must end in .csv, .tsv or .xlsx, not {str(path)!r}")
    if suffix == ".xlsx" and rows > MOST_XLSX_ROWS:
        raise ValueError(f"a sheet holds {MOST_XLSX_ROWS:,} rows, not {rows:,}; write .csv instead")
    check_free(path, overwrite=overwrite)


def write_table(frame: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the columns, whole or not at all, in the format of the suffix. Text stays text."""
    check_writable(path, overwrite=overwrite, rows=len(frame))
    suffix = Path(path).suffix.lower()
    with atomically(path, overwrite=overwrite) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, scratch)
        else:
            columns = {_safe(name): _safe_column(column) for name, column in frame.items()}
            pd.DataFrame(columns).to_csv(scratch, sep=SEPARATORS[suffix], index=False)


def _safe(value: Any) -> Any:
    return escape(value) if isinstance(value, str) else value


def _safe_column(column: pd.Series) -> Any:
    if column.dtype.kind in "biuf":
        return column.array
    places, distinct = pd.factorize(column)
    return np.array([*map(_safe, distinct), None], object)[places]


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if not isinstance(value, str) and value not in (math.inf, -math.inf):
            return value
        text = str(value)
        if ILLEGAL_CHARACTERS_RE.search(text):
            raise ValueError(f"xlsx cannot hold the control character in {text!r}; write .csv")
        typed = WriteOnlyCell(sheet, escape(text) if text.startswith("'") else text)
        typed.data_type = "s"  # or openpyxl takes "=..." for a formula
        return typed

    try:
        sheet.append([cell(name) for name in frame.columns])
        for row in frame.astype(object).itertuples(index=False):
            sheet.append([cell(value) for value in row])
    finally:
        # In memory first: a zip that fails on disk complains again when it is collected.
        book.save(whole := io.BytesIO())  # also closes and removes the sheet's temporary file
    path.write_bytes(whole.getbuffer())
