"""Training: accuracy, time and memory. `python -m perf.training [PART ...]`, where a part is:

commands  each `hiddenrule train` once (the default; a minute)
seeds     the same for five seeds (5 minutes)
tasks     the defaults on three other tasks (3 minutes)
tuning    the search for RecurrentPPO's settings (4 minutes)
curves    ours beside the peers, drawn to docs/img/training.png (8 minutes)
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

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


def _part(name: str) -> Iterator[Row]:
    if name in ("tuning", "curves"):
        from . import curves

        return curves.tuning() if name == "tuning" else curves.comparison()
    parts = {"commands": rows(), "seeds": rows(5), "tasks": tasks()}
    if name not in parts:
        sys.exit(__doc__)
    return parts[name]


if __name__ == "__main__":
    show(row for name in sys.argv[1:] or ["commands"] for row in _part(name))
