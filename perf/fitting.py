"""Fitting, beside statsmodels and beside the script that a modeller would write."""

import math
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hiddenrule_agents import Agent, Softmax
from hiddenrule_agents.fitting import fit_agent, read_log, simulate_log, softmax
from hiddenrule_agents.learners import Delta
from hiddenrule_agents.logs import Log

from .timing import HIDDENRULE, Row, fastest, run, show

PEOPLE, STARTS = 100, 5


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
        lambda: softmax("y ~ a | b", data).se,
        lambda: Logit(y, difference).fit(disp=0).bse,
        repeats=repeats,
    )
    measured = f"{1000 * ours:.3g} ms, {theirs / ours:.1f}× statsmodels' Logit"
    return Row(f"softmax with its standard error, {rows:,} rows", measured, goal)


def memory() -> Iterator[Row]:
    code = "from perf.fitting import *; softmax('y ~ a | b', choices(10**6)).se"
    megabytes = run([sys.executable, "-c", code])[1]
    yield Row("the same on 1,000,000 rows, whole process", f"{megabytes:.0f} MB", "under 500 MB")
    with tempfile.TemporaryDirectory() as folder:
        choices(10**6).to_csv(path := Path(folder, "choices.csv"), index=False)
        seconds, megabytes, _ = run([HIDDENRULE, "fit", path, "--formula", "y ~ a | b"])
    measured = f"{seconds:.1f} s, {megabytes:.0f} MB"
    yield Row("`hiddenrule fit` on a CSV file of 1,000,000 rows", measured, "under 500 MB")


def plain_loss(x: np.ndarray, trials: list[tuple[list[int], int, bool]]) -> float:
    """delta+softmax in floats and lists, which is several times faster than NumPy on one trial."""
    alpha, tau = x.tolist()
    q, total = [0.5] * 4, 0.0
    for answers, action, reward in trials:
        values = [0.0] * 4
        for rule, answer in enumerate(answers):
            values[answer] = max(values[answer], q[rule])
        top = max(values)
        weights = [math.exp((value - top) / tau) for value in values]
        total -= (values[action] - top) / tau - math.log(sum(weights))
        for rule, answer in enumerate(answers):
            q[rule] += alpha * (((answer == action) == reward) - q[rule])
    return total


def plain_fits(log: Log) -> np.ndarray:
    from scipy.optimize import minimize

    rng, best = np.random.default_rng(0), []
    for person in range(len(log.subjects)):
        columns = (log.answers[:, person].T, log.actions[person], log.rewards[person])
        trials = list(zip(*(column.tolist() for column in columns), strict=True))
        fits = [
            minimize(plain_loss, start, (trials,), bounds=[(0, 1), (1e-4, None)])
            for start in rng.uniform(0.05, 0.95, (STARTS, 2))
        ]
        best.append(-min(fit.fun for fit in fits))
    return np.array(best)


def beside_a_plain_loop() -> Row:
    rng = np.random.default_rng(1)
    people = Agent(Delta(rng.uniform(0.1, 0.9, PEOPLE)), Softmax(rng.uniform(0.05, 0.5, PEOPLE)))
    table = simulate_log(people, subjects=PEOPLE)
    (ours,) = fastest(lambda: fit_agent("delta", table, starts=STARTS), repeats=3)
    start = time.perf_counter()
    plain = plain_fits(read_log(table))
    theirs = time.perf_counter() - start
    lead = fit_agent("delta", table, starts=STARTS).table()["loglik"] - plain
    return Row(
        f"delta+softmax, {PEOPLE} people × 200 trials, {STARTS} starts each",
        f"{ours:.2f} s, {theirs / ours:.0f}× a plain loop under SciPy; "
        f"log-likelihood at least as good for {(lead > -1e-6).sum()} of {PEOPLE}",
        "20×, and at least as good",
    )


def rows() -> Iterator[Row]:
    yield beside_logit(300, "1×", repeats=100)
    yield beside_logit(10**6, "2×", repeats=3)
    yield from memory()
    yield beside_a_plain_loop()


if __name__ == "__main__":
    show(rows())
