"""`hiddenrule profile`."""

import re
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .benchmark import AGENT_HELP, Cluster, Reuse, finish, number, running
from .options import Feedback, Json, Overwrite, Seed
from .output import print_json, print_table, say

if TYPE_CHECKING:
    from ..benchmark import Results

_MEMORY_HELP = "gru, lstm, mingru, deltanet, transformer, window, or your own module:Class."
_MAX_DEFAULT_WORKERS = 4  # each takes up to 1 GB


def profile(
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="NAME")] = None,
    memory: Annotated[list[str] | None, Option(metavar="NAME...", help=_MEMORY_HELP)] = None,
    agent: Annotated[list[str] | None, Option(metavar="SPEC", help=AGENT_HELP)] = None,
    dial: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="capacity, integration or delay.", show_default="all three"),
    ] = None,
    seeds: Annotated[int, Option(help="How many of each memory to train on each rung.")] = 1,
    steps: Annotated[
        int | None, Option(help="Env steps for each training.", show_default="the recipe's")
    ] = None,
    seed: Seed = 0,
    feedback: Feedback = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Save here, and resume from here.", show_default="profile-NAME"),
    ] = None,
    overwrite: Overwrite = False,
    reuse: Reuse = False,
    workers: Annotated[
        int | None, Option(help="Local processes.", show_default="one a core, at most 4")
    ] = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Train memories on tasks of rising capacity, noise and delay, and draw their scores."""
    from loky import cpu_count

    from .. import benchmark as library
    from ..benchmark.suites import DIALS

    if more and not memory:
        raise ValueError(f"write --memory, --agent or --dial before {more[0]!r}")
    memories, agents = [*(memory or ()), *(more or ())], agent or []
    names = dict.fromkeys(re.split(r"[=@]", text)[0] for text in memories or agents)
    out = out or Path(re.sub(r"\W+", "-", "-".join(["profile", *names]))[:80])
    if workers is None:
        workers = 1 if cluster or not memories else min(cpu_count(), _MAX_DEFAULT_WORKERS)
    with running("profile", out) as progress:
        results = library.profile(
            memories,
            agents,
            dials=dial or DIALS,
            seeds=seeds,
            steps=steps,
            seed=seed,
            feedback=feedback,
            out=out,
            overwrite=overwrite,
            reuse=reuse,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    if json:
        print_json(results.seed_rows)
    else:
        _print_tables(results)
    say(f"The figure is {out / 'profile.pdf'}, and {out / 'profile.png'}.", stderr=True)
    finish(results, out, json)


def _print_tables(results: "Results") -> None:
    from ..benchmark import profiles
    from ..benchmark.suites import RUNGS, YARDSTICKS

    own = profiles.curves(results.seed_rows)
    curves = {name: by_task for name, by_task in own.items() if name not in YARDSTICKS}
    curves |= {f"{name} (shipped)": each for name, each in profiles.comparable(results).items()}
    curves |= {name: by_task for name, by_task in own.items() if name in YARDSTICKS}
    dials: dict[str, list[str]] = {}
    played = {RUNGS[task][0] for name in own.keys() - YARDSTICKS for task in own[name]}
    for task in results.tasks:
        if (dial := RUNGS[task][0]) in played or not played:
            dials.setdefault(dial, []).append(task)

    for dial, tasks in dials.items():
        rows = [[name, *(_score(each, [task]) for task in tasks)] for name, each in curves.items()]
        header = [dial, *(f"{RUNGS[task][1]} " for task in tasks)]
        print_table(header, [row for row in rows if any(row[1:])])
    print_table(
        ["mean score", *dials, "seeds", "parameters", "CPU minutes"],
        [
            [name, *(_score(by_task, tasks) for tasks in dials.values()), *_costs(by_task)]
            for name, by_task in curves.items()
        ],
    )
    say("Score 1 is the ideal observer, bayes. Score 0 is the best possible without feedback.")
    if any(row["parameters"] for row in results.seed_rows):
        say("* A seed was still improving, or had not begun to learn; --steps gives it longer.")
        say("Parameters are those of the largest network, and minutes are for one seed's training.")


def _score(by_task: dict[str, list[Any]], tasks: list[str]) -> str:
    from ..benchmark.profiles import is_unfinished

    if not all(task in by_task for task in tasks):
        return ""
    score = mean(mean(row["score"] for row in by_task[task]) for task in tasks)
    rising = any(is_unfinished(row) for task in tasks for row in by_task[task])
    return f"{score:z.2f}{'*' if rising else ' '}"


def _costs(by_task: dict[str, list[Any]]) -> list[str]:
    groups = list(by_task.values())
    seeds = str(min(map(len, groups)))
    if groups[0][0]["parameters"] is None:
        return [seeds, "", ""]
    seconds = sum(mean(row["training_seconds"] for row in group) for group in groups)
    largest = max(group[0]["parameters"] for group in groups)
    return [seeds, number(largest, ","), number(seconds / 60, ".1f")]
