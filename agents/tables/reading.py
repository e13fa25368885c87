"""From one file to a DataFrame."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Collection
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from . import cells, workbooks
from .delimited import MAX_BYTES, read_delimited
from .grid import Grid, Wanted

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *workbooks.SUFFIXES)
_THOUSANDS = (
    "has numbers like 1.234, where the point may separate thousands; "
    "save the file as xlsx, or with decimal commas and no thousands separators"
)


def read_table(
    path: str | PathLike[str],
    expected: Collection[str] = (),
    *,
    text: Collection[str] = ("subject",),
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a spreadsheet, or text separated by commas, semicolons, tabs or spaces.

    The index is each row's number in the file, as a spreadsheet shows it. Empty rows are left out,
    and counted in `attrs["empty_rows"]`.

    Args:
        expected: names that tell the header from a title, and the table from other sheets.
        text: columns that stay as typed, such as ids. Others become numbers where all cells are.
        sheet: which sheet of a workbook, if several have the expected columns.
        encoding: of a text file that is not UTF-8.
    """
    names, ids = frozenset(map(cells.key, expected)), set(map(cells.key, text))
    frame, faults = read_file(Path(path), Wanted(names, names, ids.__contains__), sheet, encoding)
    for fault in faults.values():
        raise ValueError(f"cannot read {path}: {fault}")
    return frame


def read_file(
    path: Path, wanted: Wanted, sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and what is wrong with each column that must not be used."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is larger than 1 GB; split it, for example by subject")
        if path.suffix.lower() in workbooks.SUFFIXES:
            return _typed(workbooks.read_workbook(path, wanted, sheet), wanted)
        return _typed(read_delimited(path, wanted, encoding or "utf-8"), wanted)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text; save it as 'CSV UTF-8' or as xlsx, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error):
        raise ValueError(f"cannot read {path}: it is cut short, or not {path.suffix}") from None
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _typed(grid: Grid, wanted: Wanted) -> tuple[pd.DataFrame, dict[str, str]]:
    """Text is read once for each different cell, since a column has few."""
    body, faults = grid.body, dict(grid.faults)
    texts, places, filled = {}, {}, np.zeros(len(body), bool)
    for at, column in body.items():
        if column.dtype.kind in "biuf" and not wanted.is_text(cells.key(grid.header[at])):
            filled |= column.notna().to_numpy()
            continue
        places[at], distinct = pd.factorize(column, use_na_sentinel=False)
        texts[at] = list(map(cells.text_of, np.where(pd.isna(distinct), "", distinct.astype("O"))))
        filled |= np.array([bool(text.strip()) for text in texts[at]], bool)[places[at]]

    commas = {at for at, own in texts.items() if cells.has_decimal_commas(own, grid.separator)}
    points_are_unclear = grid.separator == ";" and (
        commas or not any(map(cells.has_decimal_points, texts.values()))
    )
    typed = {at: column.to_numpy() for at, column in body.items() if at not in texts}
    for at, own in texts.items():
        if wanted.is_text(cells.key(grid.header[at])):
            values = np.array(list(map(cells.as_typed, own)), object)
        else:
            values = cells.convert([t.replace(",", ".") for t in own] if at in commas else own)
            if points_are_unclear and cells.may_group_thousands(own):
                faults[at] = _THOUSANDS
        typed[at] = values[places[at]]

    kept = [at for at, name in enumerate(grid.header) if name or not pd.isna(typed[at]).all()]
    rows = body.index.rename("row")
    columns = {at: pd.Series(typed[at], rows, typed[at].dtype, copy=False) for at in kept}
    frame = pd.DataFrame(columns, rows, copy=False).set_axis([grid.header[i] for i in kept], axis=1)
    frame = frame if filled.all() else frame[filled]
    frame.attrs["empty_rows"] = int((~filled).sum())
    named = ((grid.header[at], fault) for at, fault in faults.items() if at in kept)
    return frame, {name: f"column {name!r} {fault}" for name, fault in named}
