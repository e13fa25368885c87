"""From a DataFrame to a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxturbo

from ..files import atomically, check_free, printable
from .cells import escape

SEPARATORS = {".csv": ",", ".tsv": "\t"}
MAX_XLSX_ROWS = 2**20 - 1


def check_writable(path: str | Path, *, overwrite: bool = False, rows: int = 0) -> None:
    """Refuse what `write_table` would refuse. Call it before long work."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, ".xlsx"):
        raise ValueError(f"the name of a table must end in .csv, .tsv or .xlsx, not {str(path)!r}")
    if suffix == ".xlsx" and rows > MAX_XLSX_ROWS:
        raise ValueError(f"a sheet holds {MAX_XLSX_ROWS:,} rows, not {rows:,}; write .csv instead")
    if Path(path).is_dir():
        raise ValueError(f"{path} is a folder; choose another name")
    check_free(path, overwrite=overwrite)


def write_table(frame: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write the columns, whole or not at all, in the format of the suffix. Text stays text."""
    check_writable(path, overwrite=overwrite, rows=len(frame))
    separator = SEPARATORS.get(Path(path).suffix.lower())

    def safe(value: Any) -> Any:
        if not isinstance(value, str):
            return str(value) if not separator and value in (np.inf, -np.inf) else value
        text = "\t".join(map(printable, value.split("\t")))
        # xlsx stores text as text, but the reader would take off an apostrophe of its own.
        return escape(text) if separator or text.startswith("'") else text

    columns = {at: _mapped(column, safe) for at, (_, column) in enumerate(frame.items())}
    frame = pd.DataFrame(columns).set_axis([safe(str(name)) for name in frame.columns], axis=1)
    with atomically(path, overwrite=overwrite) as scratch:
        if separator:
            frame.to_csv(scratch, sep=separator, index=False)
        else:
            xlsxturbo.df_to_xlsx(frame, str(scratch), constant_memory=True)


def _mapped(column: pd.Series, safe: Callable[[Any], Any]) -> Any:
    if column.dtype.kind in "biuf" and not np.isinf(column).any():
        return column.array
    places, distinct = pd.factorize(column)
    return np.array([*map(safe, distinct), None], object)[places]
