"""Separate fits of an agent, beside the script that a modeller would write."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from hiddenrule_agents import Agent, Softmax, make_agent
from hiddenrule_agents.fitting import fit_agent, read_log, simulate_log
from hiddenrule_agents.learners import Delta
from hiddenrule_agents.logs import Log
from hiddenrule_env import Task

from .timing import Row, fastest, show

PEOPLE, STARTS = 100, 5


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
    for episodes in log.by_subject().values():
        own = log.trials[log.rows(episodes)]
        columns = (own.answers, own.actions, own.rewards)
        trials = list(zip(*(column.tolist() for column in columns), strict=True))
        fits = [
            minimize(plain_loss, start, (trials,), bounds=[(0, 1), (1e-4, None)])
            for start in rng.uniform(0.05, 0.95, (STARTS, 2))
        ]
        best.append(-min(fit.fun for fit in fits))
    return np.array(best)


def seconds(work: Callable[[], object]) -> float:
    return fastest(work, repeats=1)[0]


def beside_a_plain_loop(table: pd.DataFrame) -> Row:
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


def other_models(table: pd.DataFrame) -> Row:
    specs = ["rw", "features", "attention", "bayes", "delta:stay=free", "delta+softmax+epsilon"]
    times = (f"`{spec}` {seconds(lambda s=spec: fit_agent(s, table)):.1f} s" for spec in specs)
    return Row("other models of the same people", ", ".join(times))


def one_long_subject() -> Row:
    agent = make_agent("delta+softmax:tau=0.25")
    many = simulate_log(agent, subjects=490)
    long = simulate_log(agent, Task(horizon=20_000), subjects=1).assign(subject="long")
    first, second, both = (
        seconds(lambda table=table: fit_agent("delta", table))
        for table in (many, long, pd.concat([many, long]))
    )
    return Row(
        "one subject of 20,000 trials among 490 of 200",
        f"{both:.1f} s, where the two parts take {first:.1f} s and {second:.1f} s",
        "the sum of the parts",
    )


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    people = Agent(Delta(rng.uniform(0.1, 0.9, PEOPLE)), Softmax(rng.uniform(0.05, 0.5, PEOPLE)))
    table = simulate_log(people, subjects=PEOPLE)
    yield beside_a_plain_loop(table)
    yield other_models(table)
    yield one_long_subject()


if __name__ == "__main__":
    show(rows())
