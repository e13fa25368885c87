"""The cells of a text file."""

import csv
import gzip
import io
import itertools
from pathlib import Path

import pandas as pd

from . import cells
from .grid import HEADER_WITHIN, Grid, Wanted, find_header, names

MAX_BYTES = 2**30
_CHUNK = 2**25
_TOO_WIDE = "a row has more cells than the header, or a quote is not closed"


def read_delimited(path: Path, wanted: Wanted, encoding: str) -> Grid:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        chunks = iter(lambda: file.read(_CHUNK), b"")
        data = b"".join(itertools.islice(chunks, MAX_BYTES // _CHUNK + 1))
    if len(data) > MAX_BYTES:
        raise ValueError("it holds more than 1 GB; split it, for example by subject")
    stream = io.TextIOWrapper(io.BytesIO(data), encoding)
    separator, first, top = _layout(list(itertools.islice(stream, HEADER_WITHIN)), wanted)
    header, width = names(top[first]), max(map(len, top[first:]))
    # Every row may end in a separator. Where only some are too wide, their cells have shifted.
    widths = {at: len(row) for at, row in enumerate(top[first + 1 :], first + 2) if any(row)}
    if len(set(widths.values())) > 1 and max(widths.values()) > len(header):
        raise ValueError(
            f"row {max(widths, key=widths.__getitem__)} has more cells than the header"
        )
    # The parser makes numbers of what it can, unless the text is needed: with semicolons 1.234
    # may be a thousand, and with spaces a blank is a row that stops short.
    all_text = separator in "; "
    text = [i for i, name in enumerate(header) if wanted.is_text(cells.key(name))]
    stream.seek(0)
    try:
        body = pd.read_csv(
            stream,
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            skiprows=first + 1,
            dtype=object if all_text else dict.fromkeys(text, object),
            na_values={i: [""] if all_text or i in text else cells.MISSING for i in range(width)},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{_TOO_WIDE} ({str(error).split('error: ')[-1].strip()})") from None
    body.index += first + 2
    beyond = body.iloc[:, len(header) :].notna().any(axis=1)
    if beyond.any():
        hint = ". From R, write it with row.names = FALSE" if beyond.all() else ""
        raise ValueError(f"row {beyond.idxmax()} has more cells than the header{hint}")
    body = body.iloc[:, : len(header)]

    # Missing cells would pass for blanks, and so for a missed trial.
    if separator == " " and (short := body[0].notna() & body.iloc[:, -1].isna()).any():
        raise ValueError(f"row {short.idxmax()} has too few cells; between spaces, a blank is NA")
    last = (data[-(2**16) :].decode(encoding, "ignore") + " ").splitlines()[-1]
    if last.strip() and last.count(separator) < len(header) - 1 and '"' not in last:
        raise ValueError("its last row stops short, so the file seems to be cut off")
    return Grid(header, body, separator, {})


def _layout(lines: list[str], wanted: Wanted) -> tuple[str, int, list[list[str]]]:
    """The separator, the place of the header, and the cells of these first lines."""
    if not any(map(str.strip, lines)):
        raise ValueError("it is empty")
    lines[0] = lines[0].removeprefix("\ufeff")
    found, limit = [], csv.field_size_limit(MAX_BYTES)
    try:
        for separator in ",;\t ":
            bare = map(str.strip, lines) if separator == " " else lines
            rows = list(csv.reader(bare, delimiter=separator, skipinitialspace=True))
            first, words = find_header(rows, wanted)
            # Titles and names hold spaces too, so on a tie any other separator wins.
            score = len(words & wanted.known), separator != " " and len(words) > 1, len(words)
            found.append((score, (separator, first, rows)))
    finally:
        csv.field_size_limit(limit)
    return max(found, key=lambda each: each[0])[1]
