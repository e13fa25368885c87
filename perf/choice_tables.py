"""Fitting softmax to a table, beside statsmodels and beside reading the file with pandas."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hiddenrule_agents.fitting import softmax

from .timing import HIDDENRULE, Row, fastest, run, show

FORMULA = "y ~ a | b"


def choices(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, rows))
    first = rng.random(rows) < 1 / (1 + np.exp((b - a) / 0.7))
    return pd.DataFrame({"y": first.astype(int), "a": a, "b": b})


def beside_logit(rows: int, goal: str, repeats: int) -> Row:
    from statsmodels.discrete.discrete_model import Logit

    data = choices(rows)
    y, difference = data["y"].to_numpy(), (data["a"] - data["b"]).to_numpy()
    ours, theirs = fastest(
        lambda: softmax(FORMULA, data).se,
        lambda: Logit(y, difference).fit(disp=0).bse,
        repeats=repeats,
    )
    measured = f"{1000 * ours:.3g} ms, {theirs / ours:.1f}× statsmodels' Logit"
    return Row(f"softmax with its standard error, {rows:,} rows", measured, goal)


def from_files(folder: Path) -> Iterator[Row]:
    choices(300_000).to_csv(path := folder / "choices.csv", index=False)
    ours, theirs = fastest(lambda: softmax(FORMULA, path).se, lambda: pd.read_csv(path))
    measured = f"{1000 * ours:.0f} ms, {ours / theirs:.1f}× the time of `pandas.read_csv`"
    yield Row("a softmax fit from a CSV file of 300,000 rows", measured, "at most 4×")
    choices(10**6).to_csv(path, index=False)
    seconds, megabytes, _ = run([HIDDENRULE, "fit", path, "--formula", FORMULA])
    measured = f"{seconds:.1f} s, {megabytes:.0f} MB"
    yield Row("`hiddenrule fit` on a CSV file of 1,000,000 rows", measured, "under 500 MB")


def rows() -> Iterator[Row]:
    yield beside_logit(300, "1×", repeats=100)
    yield beside_logit(10**6, "2×", repeats=3)
    code = "from perf.choice_tables import *; softmax(FORMULA, choices(10**6)).se"
    megabytes = run([sys.executable, "-c", code])[1]
    yield Row("the same on 1,000,000 rows, whole process", f"{megabytes:.0f} MB", "under 500 MB")
    with tempfile.TemporaryDirectory() as folder:
        yield from from_files(Path(folder))


if __name__ == "__main__":
    show(rows())
