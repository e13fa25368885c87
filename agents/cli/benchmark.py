"""`hiddenrule benchmark`."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from .options import Feedback, Json, Overwrite, Seed, task_given, task_options
from .output import print_json, print_notes, print_table, progress_share, say

if TYPE_CHECKING:
    from hiddenrule_env import Task

    from ..benchmark import Results

AGENT_HELP = (
    "A spec such as delta:alpha=0.6+softmax:tau=0.1, a trained agent's folder, sb3:MODEL.zip, "
    "module:Class or train:KIND. Repeat it for more. NAME=SPEC names it, and specs with one name "
    "are seeds of one agent, as in 'gru=runs/*'. For one model a task, write NAME@TASK=SPEC, or "
    "{task} in the path."
)
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Reuse = Annotated[
    bool,
    Option("--reuse", help="Keep the saved results of your own code, which you have not changed."),
]


@task_options
def benchmark(
    task: "Task",
    agent: Annotated[
        list[str] | None, Option(metavar="SPEC", help=AGENT_HELP, show_default="the baselines")
    ] = None,
    suite: Annotated[bool, Option("--suite", help="Run the suite's seven tasks.")] = False,
    feedback: Feedback = None,
    episodes: Annotated[
        int | None, Option(help="For each agent and task.", show_default="10000; suite 2000")
    ] = None,
    seed: Seed = 0,
    versus: Annotated[
        str | None, Option(metavar="NAME", help="Show each paired difference from this agent.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES",
            help="A parameter of agents or of the task: tau=0.1,0.3, or feedback_noise=0:0.4:5 "
            "for five values, or tau=0.01:1:9:log.",
        ),
    ] = None,
    train_seeds: Annotated[int, Option(help="How many of each train:KIND agent.")] = 1,
    measures: Annotated[bool, Option("--measures", help="Add the behavioural measures.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the results and a report; resume from them.")
    ] = None,
    overwrite: Overwrite = False,
    reuse: Reuse = False,
    workers: Annotated[int, Option(help="Local processes.")] = 1,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Rank agents beside the best that is possible."""
    from .. import benchmark as library
    from ..benchmark.sweeps import parse_sweeps

    if suite and task_given():
        raise ValueError(f"--suite has its own tasks, so it takes no task options ({task})")
    with running("benchmark", out) as progress:
        results = library.benchmark(
            agent or library.DEFAULT_AGENTS,
            library.SUITE if suite else task,
            episodes=episodes,
            seed=seed,
            feedback=feedback,
            versus=versus,
            sweep=parse_sweeps(sweep or ()),
            train_seeds=train_seeds,
            measures=measures,
            out=out,
            overwrite=overwrite,
            reuse=reuse,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )

    if json:
        print_json(results.rows)
    else:
        (_print_suite if suite else _print_task)(results)
        _print_task_sweeps(results)
        for name in results.tasks if measures else ():
            _print_measures(results, name)
    finish(results, out, json)


@contextmanager
def running(label: str, out: Path | None) -> Iterator[Callable[[float], None]]:
    """Shows the progress of a run, and says how to resume one that is cut short."""
    from ..benchmark import AgentFailed

    logging.getLogger("distributed.client").disabled = True  # its tracebacks of a lost scheduler
    try:
        with progress_share(label) as progress, warnings.catch_warnings():
            warnings.simplefilter("ignore", AgentFailed)
            yield progress
    except (KeyboardInterrupt, OSError) as error:
        if out is None or not (out / "cells").exists():
            raise
        way = f"The same command resumes from {out}; add --reuse to keep your own code's results."
        if isinstance(error, OSError):
            raise OSError(f"{error}. {way}") from None
        say(f"Stopped. {way}", stderr=True)
        raise


def finish(results: "Results", out: Path | None, json: bool) -> None:
    print_notes(results.notes, stderr=json)
    if out:
        reused = f" ({results.reused:,} cells were there already)" if results.reused else ""
        say(f"Saved the results{reused}. Open {out / 'report.html'}", stderr=True)
    for line in "".join(results.tracebacks).splitlines():
        say(line, stderr=True)
    for failure in results.failures:
        say(f"error: {failure}", stderr=True)
    if results.failures:
        raise Exit(1)


def _print_task(results: "Results") -> None:
    columns = {
        "accuracy": lambda row: number(row["accuracy"], ".4f"),
        "95% interval": lambda row: span(row["ci_low"], row["ci_high"], ".4f"),
        "score": lambda row: number(row["score"], ".3f"),
    }
    _print_ranking(results, results.overall, columns)
    row = results.rows[0]
    say(f"Best possible: {results.optimum(results.overall)}.")
    if results.key == "score":
        bayes, floor = (number(row[key], ".4f") for key in ("bayes", "no_feedback"))
        say(f"Score 1 is the ideal observer, bayes, on these episodes: {bayes}.")
        say(f"Score 0 is the best possible without feedback: {floor}.")


def _print_suite(results: "Results") -> None:
    key = results.key
    low, high = ("ci_low", "ci_high") if key == "accuracy" else ("score_low", "score_high")
    columns = {
        f"mean {key}": lambda row: number(row[key], ".3f"),
        "95% interval": lambda row: span(row[low], row[high], ".3f"),
    }
    _print_ranking(results, f"suite version {results.settings['suite']}", columns)
    _print_by_task(results, {task: task.replace("-", "\n") for task in results.tasks}, "")


def _print_task_sweeps(results: "Results") -> None:
    sweeps: dict[str, dict[str, str]] = {}
    for task, point in results.swept_tasks.items():
        title = f"{point['parameter']} on {point['task']}"
        sweeps.setdefault(title, {})[task] = f"{point['value']:g}"
    for title, headers in sweeps.items():
        _print_by_task(results, headers, title)


def _print_by_task(results: "Results", headers: dict[str, str], title: str) -> None:
    key = results.key
    values = {(row["agent"], row["task"]): row[key] for row in results.rows}
    rows = [
        [_name(row), *(number(values.get((row["agent"], task)), ".2f") for task in headers)]
        for row in results.ranking()
    ]
    print_table([key, *headers.values()], [row for row in rows if any(row[1:])], title=title)


def _print_ranking(results: "Results", title: str, columns: dict[str, Any]) -> None:
    settings, key = results.settings, results.key
    seeds = {r["agent"]: results.by_seed(r["agent"], r["task"]) for r in results.ranking()}
    if any(seeds.values()):
        ranges = {name: span(min(own), max(own), ".3f") for name, own in seeds.items() if own}
        columns = columns | {f"{key} by seed": lambda row: ranges.get(row["agent"], "")}
    if versus := settings["versus"]:
        columns = columns | {
            f"vs {versus}": lambda row: number(row["difference"], "+.4f"),
            "paired 95%": lambda row: span(row["difference_low"], row["difference_high"], "+.4f"),
        }
    print_table(
        ["agent", *columns],
        [[_name(row), *(cell(row) for cell in columns.values())] for row in results.ranking()],
        title=f"{title}, feedback {settings['feedback']}, {settings['episodes']:,} episodes",
    )
    if any(seeds.values()):
        say("An interval over a few seeds is wide, as the next seed might fail to learn.")


def _print_measures(results: "Results", task: str) -> None:
    names = [name for name in results.measure_names if not name.startswith("study_")]
    print_table(
        ["agent", *(name.replace("_", "\n") for name in names)],
        [
            [_name(row), *(number(row.get(name), ".3f") for name in names)]
            for row in results.ranking(task)
        ],
        title=f"Measures on {task} (--json adds the study's, and the denominators)",
    )


def _name(row: dict[str, Any]) -> str:
    return row["agent"] + (f" ({row['seeds']} seeds)" if row["seeds"] > 1 else "")


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def span(low: float | None, high: float | None, form: str) -> str:
    return "" if low is None else f"{low:{form}} to {high:{form}}"
