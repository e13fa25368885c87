"""One memory's whole profile; and the results and picture that ship with the package.

`python -m perf.profile` times `gru` and `transformer`, which takes a quarter of an hour.
`python -m perf.profile ship DIR` takes the folder of COMMAND, finished or not.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hiddenrule_agents.benchmark import load_results, profiles
from hiddenrule_agents.benchmark.report import profile_figure
from hiddenrule_agents.benchmark.suites import YARDSTICKS
from hiddenrule_agents.figures import drawn

from .timing import HIDDENRULE, Row, run, show

COMMAND = "hiddenrule profile --memory gru lstm mingru deltanet transformer window --seeds 3"
PICTURE = Path(__file__).parents[1] / "docs" / "img" / "profile.png"
WORKERS = 2


def rows() -> Iterator[Row]:
    for memory, goal in (("gru", "6 minutes, 2 GB"), ("transformer", "12 minutes, 2 GB")):
        with tempfile.TemporaryDirectory() as out:
            command = [HIDDENRULE, "profile", "--memory", memory, "--workers", WORKERS]
            seconds, megabytes, _ = run([*command, "--out", out])
        # The largest process is measured, so this bounds the command and its workers together.
        measured = f"{seconds / 60:.1f} minutes, under {(WORKERS + 1) * megabytes / 1000:.1f} GB"
        yield Row(f"`hiddenrule profile --memory {memory}`, two workers", measured, goal)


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
