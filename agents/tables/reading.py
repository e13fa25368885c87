"""From a file to a DataFrame."""

import csv
import itertools
import re
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from . import cells

Source: TypeAlias = pd.DataFrame | Mapping[str, Any] | str | PathLike[str]

MOST_BYTES = 2**30
HEADER_WITHIN = 50  # rows from the top


def as_table(
    data: Source, expected: Collection[str], text: Collection[str], sheet: str | None = None
) -> pd.DataFrame:
    """A file, a DataFrame or a mapping of columns, as a DataFrame."""
    if isinstance(data, str | PathLike):
        return read_table(data, expected, text=text, sheet=sheet)
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return pd.DataFrame(data)
    raise TypeError(
        f"data must be a DataFrame, a dict of columns or a file's path, not {type(data).__name__}"
    )


def read_table(
    path: str | PathLike[str],
    expected: Collection[str] = (),
    *,
    text: Collection[str] = ("subject",),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read an xlsx file, or UTF-8 text separated by commas, semicolons or tabs.

    The index is each row's number in the file, as a spreadsheet shows it. Empty rows are left out,
    and counted in `attrs["empty_rows"]`.

    Args:
        expected: names that tell the header from any title above it.
        text: columns that stay as typed, such as ids. Others become numbers where all cells are.
        sheet: which sheet of a workbook, if several have the expected columns.
    """
    path, names = Path(path), set(map(cells.key, expected))
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than 1 GB; split it, for example by subject")
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            grid, separator = _read_workbook(path, names, sheet), ""
        else:
            grid, separator = _read_text(path, names)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or as xlsx") from None
    except zipfile.BadZipFile:
        raise ValueError(f"cannot read {path}: it is empty, cut short or not xlsx") from None
    except pd.errors.ParserError as error:
        raise ValueError(
            f"cannot read {path}: a row has more cells than the header, or a quote is not closed. "
            f"From R, write it with row.names = FALSE. ({str(error).split('error: ')[-1].strip()})"
        ) from None
    except (ValueError, csv.Error, KeyError, SyntaxError) as error:
        raise ValueError(f"cannot read {path}: {str(error).strip()}") from error
    return _typed(grid, separator, set(map(cells.key, text)))


def _read_text(path: Path, names: set[str]) -> tuple[pd.DataFrame, str]:
    """The cells from the header down, indexed by row from 0, and what separates them."""
    with path.open(encoding="utf-8-sig") as file:
        top = list(itertools.islice(file, HEADER_WITHIN))
        if not any(map(str.strip, top)):
            raise ValueError("it is empty")
        headers = {
            separator: _header(csv.reader(top, delimiter=separator, skipinitialspace=True), names)
            for separator in ",;\t"
        }
        separator = max(headers, key=lambda separator: headers[separator][0])
        first = headers[separator][1]
        file.seek(0)
        grid = pd.read_csv(
            file,
            sep=separator,
            header=None,
            skiprows=first,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    _check_last_row(path, separator, grid)
    return grid.set_axis(grid.index + first), separator


def _check_last_row(path: Path, separator: str, grid: pd.DataFrame) -> None:
    """Missing cells would pass for blanks, and so for a missed trial."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2**16, 0))
        last = re.split(rb"[\r\n]", file.read())[-1]  # empty if the file ends its last line
    if last.strip() and last.count(separator.encode()) < grid.shape[1] - 1 and b'"' not in last:
        raise ValueError("its last row stops short, so the file seems to be cut off")


def _read_workbook(path: Path, names: set[str], sheet: str | None) -> pd.DataFrame:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        if sheet is not None and sheet not in book.sheetnames:
            raise ValueError(f"it has no sheet {sheet!r}, only {', '.join(book.sheetnames)}")

        def rows(title: str, most: int | None = None) -> list[list[str]]:
            book[title].reset_dimensions()  # some programs record them wrongly
            found = itertools.islice(book[title].values, most)
            return [["" if cell is None else str(cell) for cell in row] for row in found]

        titles = [page.title for page in book.worksheets if sheet in (None, page.title)]
        tops = {title: rows(title, HEADER_WITHIN) for title in titles}
        headers = {title: _header(top, names) for title, top in tops.items() if any(map(any, top))}
        if not headers:
            raise ValueError("it is empty")
        most = max(score[0] for score, _ in headers.values())
        title, *others = (title for title, (score, _) in headers.items() if score[0] == most)
        if others:
            raise ValueError(f"choose a sheet with --sheet: {', '.join([title, *others])}")
        columns = itertools.zip_longest(*rows(title), fillvalue="")
        return pd.DataFrame(dict(enumerate(columns)), dtype=object).iloc[headers[title][1] :]


def _header(rows: Iterable[Sequence[str]], names: set[str]) -> tuple[tuple[int, int], int]:
    """The score and index of the first row with the most expected names, then the most words."""
    words = [{cells.key(cell) for cell in row if not cells.is_number(cell)} for row in rows]
    scores = [(len(row & names), len(row)) for row in words] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _typed(grid: pd.DataFrame, separator: str, text: set[str]) -> pd.DataFrame:
    header, body = cells.as_typed(grid.iloc[0].to_numpy()), grid.iloc[1:].to_numpy()
    empty = np.arange(len(body))
    for column in body.T:
        empty = empty[[not cell.strip() for cell in column[empty]]]
    columns = [
        (name or "", np.delete(column, empty))
        for name, column in zip(header, body.T, strict=True)
        if name or any(column)
    ]
    commas = [cells.has_decimal_commas(column, separator) for _, column in columns]
    points_are_unclear = separator == ";" and (
        any(commas) or not any(cells.has_decimal_points(column) for _, column in columns)
    )
    typed = {}
    for index, (name, column) in enumerate(columns):
        if cells.key(name) in text:
            typed[index] = cells.as_typed(column)
        elif commas[index]:
            pointed = np.array([cell.replace(",", ".") for cell in column], object)
            typed[index] = cells.convert(pointed)
        elif points_are_unclear and cells.may_group_thousands(column):
            raise ValueError(
                f"column {name!r} has numbers like 1.234, where the point may separate thousands; "
                "save the file as xlsx, or with decimal commas and no thousands separators"
            )
        else:
            typed[index] = cells.convert(column)
    rows = pd.Index(np.delete(grid.index[1:].to_numpy(), empty) + 1, name="row")
    frame = pd.DataFrame(typed, index=rows).set_axis([name for name, _ in columns], axis=1)
    frame.attrs["empty_rows"] = len(empty)
    return frame
