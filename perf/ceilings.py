"""The time and width of the ceilings, and the cost of the measures."""

import sys
import time
from collections.abc import Iterator
from itertools import product

from hiddenrule_agents import make_agent
from hiddenrule_agents.benchmark import MEMORY_SUITE
from hiddenrule_env import Task, ceiling, evaluate

from .timing import Row, fastest, run, show

SCHEDULES = [f"hazard:{rate}" for rate in (0.0001, 0.002, 0.02, 0.2, 1)]
SCHEDULES += ["every:50", "every:3", "at:30,90", "never"]
NOISES = (0, 0.05, 0.15, 0.3, 0.4, 0.45, 0.48)
MILLION = """
from hiddenrule_agents import make_agent
from hiddenrule_env import evaluate
evaluate(make_agent("bayes"), episodes=1_000_000, measures=True)
"""


def timed(task: Task, feedback: str = "reward") -> tuple[float, float]:
    """Seconds and width."""
    start = time.perf_counter()
    bounds = ceiling(task, feedback)
    return time.perf_counter() - start, bounds.upper - bounds.lower


def _row(work: str, seconds: float, width: float, goal: str = "") -> Row:
    return Row(work, f"{seconds:.2f} s, {width:.5f} wide", goal)


def rows() -> Iterator[Row]:
    goal = "2 s, 0.001 wide"
    yield _row("`ceiling`, default task", *timed(Task()), goal)
    tasks = [Task(schedule=s, feedback_noise=p) for s, p in product(SCHEDULES, NOISES)]
    seconds, widths = zip(*map(timed, tasks), strict=True)
    work = f"`ceiling`, worst of {len(tasks)} schedules × noise levels"
    yield _row(work, max(seconds), max(widths), goal)
    seconds, widths = zip(*map(timed, MEMORY_SUITE.values()), strict=True)
    yield _row("`ceiling`, worst of the memory suite", max(seconds), max(widths), "2 s, 0.003 wide")
    for task in (Task(horizon=100_000), Task(rules="rotations"), Task(schedule="blocks:20-60")):
        yield _row(f"`ceiling`, `{task}`", *timed(task))

    agent, episodes = make_agent("bayes"), 20_000
    plain, measured = fastest(
        lambda: evaluate(agent, episodes=episodes),
        lambda: evaluate(agent, episodes=episodes, measures=True),
        repeats=3,
    )
    added = (measured - plain) / (episodes * Task().horizon)
    yield Row("`measures=True`", f"adds {added * 1e9:.0f} ns a trial")
    elapsed, megabytes, _ = run([sys.executable, "-c", MILLION])
    work = "a million episodes of `bayes`, with measures"
    yield Row(work, f"{megabytes:.0f} MB, {elapsed:.0f} s", "500 MB")


if __name__ == "__main__":
    show(rows())
