"""Whole commands: start-up, the benchmark, the suite, and two workers against one."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from .timing import HIDDENRULE, Row, fastest, run, show

_IMPORT = (
    "import time, gymnasium; start = time.perf_counter(); import hiddenrule_env; "
    "print(time.perf_counter() - start)"
)


def rows() -> Iterator[Row]:
    seconds = min(run([HIDDENRULE, "--help"])[0] for _ in range(5))
    yield Row("`hiddenrule --help`", f"{seconds:.2f} s", "0.3 s")
    seconds = min(float(run([sys.executable, "-c", _IMPORT])[2]) for _ in range(5))
    yield Row("`import hiddenrule_env`, after gymnasium", f"{seconds * 1000:.0f} ms", "50 ms")

    benchmark = [HIDDENRULE, "benchmark"]
    yield Row("`hiddenrule benchmark`", f"{run(benchmark)[0]:.1f} s", "10 s")
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as out:
            seconds, *_ = run([*benchmark, "--suite", "--out", out, "--workers", workers])
        work = f"the suite: 27 agents, with the report, `--workers {workers}`"
        yield Row(work, f"{seconds:.1f} s", "30 s")

    sweep = [*benchmark, "--agent=bayes+softmax", "--sweep=tau=0.01:1:60:log", "--episodes=40000"]
    one, two = fastest(*(partial(run, [*sweep, "--workers", n]) for n in (1, 2)), repeats=2)
    yield Row("two workers on a sweep of 60 values", f"{one / two:.2f}× one ({two:.1f} s)", "1.7×")


if __name__ == "__main__":
    show(rows())
