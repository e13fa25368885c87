"""From the user's files, names and codes to our columns."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from . import workbooks
from .cells import key, text_of
from .columns import Recoding, listed, matches, recoded
from .grid import Wanted
from .reading import SUFFIXES, read_file

File: TypeAlias = str | PathLike[str]
Source: TypeAlias = pd.DataFrame | Mapping[str, Any] | File | Sequence[File]
Columns: TypeAlias = Mapping[str, str | None]  # our name -> the user's; None: there is none


class Table(dict[str, pd.Series]):
    """Columns under our names. Each Series keeps the user's name, for messages."""

    index: pd.Index  # the rows' numbers, or (file, row) if there are several files
    header: list[str]  # all the names in the first file
    notes: list[str]  # what was read, and what was left out


class MissingColumn(ValueError):
    def __init__(self, name: str, header: Sequence[str], place: str = "", ours: str = "") -> None:
        self.name = name
        self.problem = f"no column {name!r}{place and ' in '}{place}; found {listed(header)}"
        hint = f". If it has another name, map it: --column {ours}=NAME" if ours else ""
        super().__init__(self.problem + hint)

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueError, self.args


class _Part(NamedTuple):
    """One file, or one of its sheets."""

    frame: pd.DataFrame
    label: str = ""  # for messages; blank if it is the only part
    faults: Mapping[str, str] = {}
    constants: Mapping[str, str] = {}  # `file` and `folder`, which users may name as columns

    def find(self, name: str) -> pd.Series | None:
        names = self.frame.columns.tolist()
        places = [i for i, own in enumerate(names) if own == name]
        places = places or [i for i, own in enumerate(names) if key(own) == key(name)]
        if len(places) > 1:
            raise ValueError(f"{len(places)} columns are named {name!r}; rename all but one")
        if places and (fault := self.faults.get(names[places[0]])):
            raise ValueError(f"in {self.label}, {fault}" if self.label else fault)
        return self.frame.iloc[:, places[0]] if places else self.constant(name)

    def constant(self, name: str) -> pd.Series | None:
        value = self.constants.get(name)
        return None if value is None else pd.Series(value, self.frame.index, object, name)

    def need(self, name: str, ours: str = "") -> pd.Series:
        if (column := self.find(name)) is None:
            raise MissingColumn(name, list(self.frame.columns), self.label, ours)
        return column


def load(
    data: Source,
    required: Collection[str],
    optional: Collection[str] = (),
    *,
    ids: Collection[str] = (),
    numbered: str = "",
    columns: Columns | None = None,
    recode: Recoding | None = None,
    sheet: str | Sequence[str] | None = None,
    encoding: str | None = None,
    where: Mapping[str, Any] | None = None,
    one_per_file: bool = False,
) -> Table:
    """The columns with these names, in any letter case, from all the files in turn.

    Args:
        ids: the columns that stay as typed, so that 1.1 is not 1.10.
        numbered: a prefix. Columns with this and a number for their name are optional, too.
        columns: your name for each of our columns that differs: `{"subject": "Participant"}`.
        recode: values to replace, by our name or yours: `{"reward": {-1: 0}}`.
        sheet: which sheet or sheets of a workbook.
        encoding: of text files that are not UTF-8.
        where: keep only the rows with these values: `{"phase": ["test", "retest"]}`.
        one_per_file: each file is one `subject`, named after it.
    """
    columns, where = columns or {}, where or {}

    def is_numbered(name: str) -> bool:
        return bool(numbered and re.fullmatch(rf"{numbered}(0|[1-9][0-9]*)", name))

    def theirs(names: Collection[str]) -> frozenset[str]:
        return frozenset(key(columns.get(name) or name) for name in names)

    ours = [*required, *optional, *["subject"] * one_per_file]
    for name in columns:
        if name not in ours and not is_numbered(name):
            raise ValueError(f"cannot map a column to {name!r}: choose from {', '.join(ours)}")
    text, taken = theirs(ids), set(map(key, columns.values()))
    wanted = Wanted(theirs(required), theirs([*ours, *columns, *where]), text.__contains__)
    parts = list(_parts(data, wanted, sheet, encoding))
    found = []
    for part in parts:
        own = {name: part.need(to, name) for name, to in columns.items() if to}
        for name in dict.fromkeys([*ours, *filter(is_numbered, map(key, part.frame.columns))]):
            if name not in columns and key(name) not in taken:
                own[name] = part.find(name)
            if name in required and own.get(name) is None:
                raise MissingColumn(name, list(part.frame.columns), part.label, name)
        if one_per_file:
            own["subject"] = _one_person(part, own.get("subject"))
        found.append({name: column for name, column in own.items() if column is not None})

    names = dict.fromkeys(name for own in found for name in own)
    table = Table({name: _stacked(parts, [own.get(name) for own in found]) for name in names})
    table.index, table.header = _stacked(parts, [None] * len(parts)).index, list(parts[0].frame)
    if not len(table.index):
        raise ValueError("the table has no rows below its header")
    keep = np.ones(len(table.index), bool)
    for name, values in where.items():
        column = table[name] if name in table else _stacked(parts, [p.need(name) for p in parts])
        keep &= _holding(column, values, name in ids or key(column.name) in text)
    if not keep.any():
        raise ValueError("no row meets every --where")
    if not keep.all():
        table.update({name: column[keep] for name, column in table.items()})
        table.index = table.index[keep]
    for target, codes in (recode or {}).items():
        meant = [n for n, column in table.items() if key(target) in (key(n), key(column.name))]
        if not meant:
            raise ValueError(f"cannot recode {target!r}: choose from {listed(table)}")
        for name in meant:
            table[name] = recoded(table[name], codes, name in ids)
    counts = {
        "tables read": len(parts) * (len(parts) > 1),
        "empty rows left out": sum(part.frame.attrs.get("empty_rows", 0) for part in parts),
        "rows left out by --where": int((~keep).sum()),
    }
    table.notes = [f"{what}: {count:,}" for what, count in counts.items() if count]
    return table


def table_files(sources: File | Sequence[File]) -> list[Path]:
    """The files that names, folders and patterns such as `data/*.csv` stand for, each once."""
    files: list[Path] = []
    for source in [sources] if isinstance(sources, str | PathLike) else sources:
        path = Path(source).expanduser()
        # Windows' shells leave patterns to the program.
        patterned = [] if path.exists() else sorted(map(Path, glob.glob(str(path))))
        for match in patterned or [path]:
            inside = sorted(match.iterdir()) if match.is_dir() else []
            tables = [p for p in inside if p.suffix.lower() in SUFFIXES and p.name[0] not in ".~"]
            if match.is_dir() and not tables:
                hint = "; name the folders inside it" if any(map(Path.is_dir, inside)) else ""
                raise ValueError(f"{match} holds no {', '.join(SUFFIXES)} files{hint}")
            files += tables or [match]
    if not files:
        raise ValueError("name at least one file")
    return list({file.resolve(): file for file in files}.values())


def _parts(
    data: Source, wanted: Wanted, sheet: str | Sequence[str] | None, encoding: str | None
) -> Iterator[_Part]:
    if isinstance(data, pd.DataFrame | Mapping):
        yield _Part(data if isinstance(data, pd.DataFrame) else pd.DataFrame(data))
        return
    named: Any = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(each, str | PathLike) for each in named):
        raise TypeError(
            "data must be a DataFrame, a dict of columns, or paths of files or folders, "
            f"not {type(data).__name__}"
        )
    files = table_files(named)
    titles = [sheet] if isinstance(sheet, str) else list(dict.fromkeys(sheet or [""]))
    for file, name in zip(files, _file_names(files), strict=True):
        for title in titles if file.suffix.lower() in workbooks.SUFFIXES else [""]:
            label = str(file) if files[1:] else ""
            label = f"{file}, sheet {title}" if title and titles[1:] else label
            frame, faults = read_file(file, wanted, title or None, encoding)
            constants = {"file": name, "folder": Path(os.path.abspath(file)).parent.name}
            yield _Part(frame, label, faults, constants | ({"sheet": title} if title else {}))


def _file_names(files: list[Path]) -> list[str]:
    """Without suffixes, and without folders unless it takes those to tell the files apart."""
    seen: dict[Path, Path] = {}
    for file in files:
        bare = Path(re.sub(r"(?i)\.[a-z]\w*(\.gz)?$", "", os.path.abspath(file)))
        if (other := seen.setdefault(bare, file)) != file:
            raise ValueError(
                f"{other} and {file} may be one table saved twice; "
                f"name only one kind, as in {str(file.parent / ('*' + file.suffix))!r}"
            )
    if len({path.name for path in seen}) == len(seen):
        return [path.name for path in seen]
    return [path.relative_to(os.path.commonpath(list(seen))).as_posix() for path in seen]


def _one_person(part: _Part, subjects: pd.Series | None) -> pd.Series:
    if not part.constants:
        raise ValueError("one_per_file needs files; give a DataFrame a 'subject' column")
    if subjects is not None and subjects.nunique() > 1:
        raise ValueError(
            f"--one-per-file was given, but {part.label or 'the file'} holds several subjects: "
            + listed(subjects.dropna().unique())
        )
    return pd.Series(part.constants["file"], part.frame.index, object, "subject")


def _stacked(parts: list[_Part], columns: list[pd.Series | None]) -> pd.Series:
    """One column of all the parts. It is blank in those that lack it."""
    filled = [
        pd.Series(np.nan, part.frame.index) if column is None else column
        for part, column in zip(parts, columns, strict=True)
    ]
    if len(parts) == 1:
        return filled[0]
    name = next((column.name for column in columns if column is not None), None)
    return pd.concat(filled, keys=[p.label for p in parts], names=["file", "row"]).rename(name)


def _holding(column: pd.Series, values: Any, is_id: bool) -> np.ndarray:
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    hits = np.zeros(len(distinct), bool)
    for value in [values] if np.ndim(values) == 0 and not isinstance(values, set) else values:
        if not (hit := matches(distinct, value, is_id)).any():
            raise ValueError(
                f"--where: {column.name} is never {text_of(value)!r}, only {listed(distinct)}"
            )
        hits |= hit
    return hits[places]
