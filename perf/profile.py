"""One memory's whole profile; and the results and picture that ship with the package.

`python -m perf.profile` times `gru` and `transformer`, which takes a quarter of an hour.
`python -m perf.profile ship DIR` takes the folder of COMMAND, finished or not.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from hiddenrule_agents.benchmark import load_results, profiles
from hiddenrule_agents.benchmark.report import profile_figure
from hiddenrule_agents.benchmark.suites import YARDSTICKS
from hiddenrule_agents.figures import drawn

from .timing import HIDDENRULE, Row, show

COMMAND = "hiddenrule profile --memory gru lstm mingru deltanet transformer window --seeds 3"
PICTURE = Path(__file__).parents[1] / "docs" / "img" / "profile.png"


def rows() -> Iterator[Row]:
    for memory, goal in (("gru", "6 minutes, 2 GB"), ("transformer", "12 minutes, 2 GB")):
        with tempfile.TemporaryDirectory() as out:
            command = [HIDDENRULE, "profile", "--memory", memory, "--workers", "2", "--out", out]
            seconds, peak = _watched(command)
        measured = f"{seconds / 60:.1f} minutes, {peak / 1e9:.1f} GB"
        yield Row(f"`hiddenrule profile --memory {memory}`, two workers", measured, goal)


def _watched(command: list[str]) -> tuple[float, int]:
    """A command's seconds, and the peak bytes of it and its workers together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def ship(folder: str) -> None:
    results = load_results(folder)
    kept = [
        {key: round(value, 4) if isinstance(value, float) else value for key, value in row.items()}
        for row in results.seed_rows
        if row["agent"] not in YARDSTICKS and row["score"] is not None
    ]
    about = {"command": COMMAND, "recipes": profiles.recipes(results)}
    about |= {key: results.settings[key] for key in ("episodes", "seed", "versions")}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}," for key, value in about.items()]
    lines += ['"rows": [', ",\n".join(map(json.dumps, kept)), "]"]
    profiles.REFERENCE.write_text("\n".join(["{", *lines, "}", ""]))
    PICTURE.write_bytes(drawn(profile_figure(results), "png"))
    print(f"{len(kept)} trainings went into {profiles.REFERENCE} and {PICTURE}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            show(rows())
        case ["ship", folder]:
            ship(folder)
        case _:
            sys.exit(__doc__)
