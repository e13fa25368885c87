"""Training: accuracy, time and memory. `python -m perf.training [PART ...]`, where a part is:

commands     each `hiddenrule train` once (the default; a minute)
seeds        the same for five seeds (5 minutes)
tasks        the defaults on three other tasks (3 minutes)
scores       the profile's goals, from the results that ship with the package
rung-tuning  the search for RecurrentPPO's settings on each dial's second rung (6 minutes)
rungs        our lstm beside RecurrentPPO on those rungs (6 minutes)
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hiddenrule_agents.benchmark import MEMORY_SUITE, profiles

from . import curves
from .timing import HIDDENRULE, Row, run, show

GOALS = {"recurrent": "97.6%, 45 s", "dqn": "96.5%, 75 s", "ppo": "96%, 90 s"}
TASKS = ["--rules=rotations", "--schedule=every:50", "--feedback-noise=0.15"]


def _command(kind: str, *options: str) -> tuple[dict[str, float], float, float]:
    """The command's own test on 4,000 fresh episodes, its seconds and its megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        argv = [HIDDENRULE, "train", kind, "--json", "--out", Path(folder, kind), *options]
        seconds, megabytes, output = run(argv)
    return json.loads(output)[0], seconds, megabytes


def rows(seeds: int = 1) -> Iterator[Row]:
    for kind, goal in GOALS.items():
        for seed in range(seeds):
            result, seconds, megabytes = _command(kind, f"--seed={seed}")
            accuracy = f"{result['accuracy']:.2%} (Bayes {result['bayes']:.2%})"
            measured = f"{accuracy}, {seconds:.0f} s, {megabytes:.0f} MB"
            yield Row(f"`train {kind} --seed {seed}`", measured, f"{goal}, 1 GB")


def tasks() -> Iterator[Row]:
    for option in TASKS:
        for kind in GOALS:
            result, _, _ = _command(kind, option)
            measured = f"{result['accuracy']:.2%} (Bayes {result['bayes']:.2%})"
            yield Row(f"`train {kind} {option}`", measured)


def scores() -> Iterator[Row]:
    seeds = pd.DataFrame(json.loads(profiles.REFERENCE.read_text())["rows"])
    means = seeds.pivot_table("score", "task", "agent").reindex(list(MEMORY_SUITE))
    first = means.iloc[::4].drop(columns="window").stack()
    task, memory = first.idxmin()
    lowest = f"{first.min():.3f} (`{memory}` on `{task}`)"
    yield Row("the lowest score on a first rung, but for `window`", lowest, "0.9")
    best = means.max(axis=1)
    measured = f"{(best >= 0.95).sum()} of 12; the lowest is {best.min():.3f} on `{best.idxmin()}`"
    yield Row("rungs on which the best memory scores 0.95", measured, "11")


PARTS = {
    "commands": rows(),
    "seeds": rows(5),
    "tasks": tasks(),
    "scores": scores(),
    "rung-tuning": curves.rung_tuning(),
    "rungs": curves.rung_comparison(),
}

if __name__ == "__main__":
    names = sys.argv[1:] or ["commands"]
    if not set(names) <= set(PARTS):
        sys.exit(__doc__)
    show(row for name in names for row in PARTS[name])
