"""Reading and writing tables, against pandas on the same files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hiddenrule_agents import make_agent
from hiddenrule_agents.logs import read_log, simulate_log
from hiddenrule_agents.tables import read_table, write_table

from .timing import Row, fastest, show


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield _log(Path(folder, "log.csv"))
        yield from _workbook(Path(folder, "log.xlsx"))


def _log(path: Path) -> Row:
    write_table(simulate_log(make_agent("wsls"), subjects=1500), path)
    ours, theirs = fastest(lambda: read_log(path), lambda: pd.read_csv(path))
    measured = f"{ours:.2f} s, {ours / theirs:.1f}× the time of `pandas.read_csv`"
    return Row("reading and checking a log of 300,000 trials", measured)


def _workbook(path: Path) -> Iterator[Row]:
    log = simulate_log(make_agent("wsls"), subjects=500)
    work = {
        "writing": (
            lambda: write_table(log, path, overwrite=True),
            lambda: log.to_excel(path.with_stem("other"), index=False, engine="openpyxl"),
        ),
        "reading": (lambda: read_table(path), lambda: pd.read_excel(path, engine="openpyxl")),
    }
    for name, (own, peer) in work.items():
        (ours,), (theirs,) = fastest(own, repeats=3), fastest(peer, repeats=1)
        measured = f"{ours:.2f} s, {theirs / ours:.0f}× as fast as pandas with openpyxl"
        yield Row(f"{name} 100,000 rows of xlsx", measured, "3×")


if __name__ == "__main__":
    show(rows())
