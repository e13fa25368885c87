"""What the speed comparisons share."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

HIDDENRULE = str(Path(sys.executable).with_name("hiddenrule"))

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
megabytes = peak / 1e6 * (1 if sys.platform == "darwin" else 1024)
print(seconds, megabytes, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


class Row(NamedTuple):
    work: str
    measured: str
    goal: str = ""


def fastest(*functions: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each function's best time in seconds. They take turns, so that all meet the same machine."""
    best = [float("inf")] * len(functions)
    for _ in range(repeats):
        for index, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def run(argv: Sequence[object]) -> tuple[float, float, str]:
    """A command's seconds, the peak megabytes of its largest process, and its output."""
    with tempfile.NamedTemporaryFile("r") as figures:
        command = [sys.executable, "-c", _MEASURE, figures.name, *map(str, argv)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        seconds, megabytes = map(float, figures.read().split())
    return seconds, megabytes, output


def show(rows: Iterable[Row]) -> None:
    """Prints a Markdown table, a row at a time."""
    print("| work | measured | goal |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
