"""`hiddenrule benchmark`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from .options import Feedback, Json, Overwrite, Seed, task_options
from .output import console, print_json, print_table, progress_share

if TYPE_CHECKING:
    from hiddenrule_env import Task

    from ..benchmark import Results

_AGENT_HELP = (
    "A spec such as delta:alpha=0.6+softmax:tau=0.1, a trained agent's folder, module:Class or "
    "train:KIND. Repeat it for more. NAME=SPEC names it, and specs with one name are seeds of one "
    "agent, as in 'gru=runs/*'."
)


@task_options
def benchmark(
    task: "Task",
    agent: Annotated[
        list[str] | None, Option(metavar="SPEC", help=_AGENT_HELP, show_default="the baselines")
    ] = None,
    suite: Annotated[bool, Option("--suite", help="Run the suite's seven tasks.")] = False,
    feedback: Feedback = "reward",
    episodes: Annotated[
        int | None, Option(help="For each agent and task.", show_default="10000; suite 2000")
    ] = None,
    seed: Seed = 0,
    versus: Annotated[
        str | None, Option(metavar="NAME", help="Show each paired difference from this agent.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUES", help="Such as tau=0.1,0.3, or tau=0.01:1:9:log for nine."),
    ] = None,
    train_seeds: Annotated[int, Option(help="How many of each train:KIND agent.")] = 1,
    measures: Annotated[bool, Option("--measures", help="Add the behavioural measures.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the results and a report; resume from them.")
    ] = None,
    overwrite: Overwrite = False,
    workers: Annotated[int, Option(help="Local processes.")] = 1,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    json: Json = False,
) -> None:
    """Rank agents beside the best that is possible."""
    from .. import benchmark as library
    from ..benchmark.sweeps import parse_sweeps

    if suite and task != type(task)():
        raise ValueError(f"--suite has its own tasks, so it takes no task options ({task})")
    with progress_share("benchmark") as progress, warnings.catch_warnings(), _resumable(out):
        warnings.simplefilter("ignore", library.AgentFailed)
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
            workers=workers,
            cluster=cluster,
            progress=progress,
        )

    if json:
        print_json(results.rows)
    else:
        (_print_suite if suite else _print_task)(results)
        for name in results.tasks if measures else ():
            _print_measures(results, name)
    if out:
        reused = f" ({results.reused:,} cells were there already)" if results.reused else ""
        console(stderr=True).print(f"Saved the results{reused}. Open {out / 'report.html'}")
    for failure in results.failures:
        console(stderr=True).print(f"error: {failure}")
    if results.failures:
        raise Exit(1)


@contextmanager
def _resumable(out: Path | None) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError):
        if out and (out / "cells").exists():
            console(stderr=True).print(f"Stopped. The same command resumes from {out}.")
        raise


def _print_task(results: "Results") -> None:
    columns = {
        "accuracy": lambda row: _number(row["accuracy"], ".4f"),
        "95% interval": lambda row: _span(row["ci_low"], row["ci_high"], ".4f"),
        "score": lambda row: _number(row["score"], ".3f"),
    }
    _print_ranking(results, results.overall, columns)
    row = results.rows[0]
    console().print(
        f"Best possible: {results.optimum(results.overall)}.\n"
        f"Score 1 is greedy Bayes on these episodes, {_number(row['bayes'], '.4f')}.\n"
        f"Score 0 is the best possible without feedback, {_number(row['no_feedback'], '.4f')}."
    )


def _print_suite(results: "Results") -> None:
    key = "accuracy" if all(row["score"] is None for row in results.rows) else "score"
    low, high = ("ci_low", "ci_high") if key == "accuracy" else ("score_low", "score_high")
    columns = {
        f"mean {key}": lambda row: _number(row[key], ".3f"),
        "95% interval": lambda row: _span(row[low], row[high], ".3f"),
    }
    _print_ranking(results, f"suite version {results.settings['suite']}", columns)
    values = {(row["agent"], row["task"]): _number(row[key], ".2f") for row in results.rows}
    print_table(
        [key, *(task.replace("-", "\n") for task in results.tasks)],
        [
            [_name(row), *(values[row["agent"], task] for task in results.tasks)]
            for row in results.ranking()
        ],
    )


def _print_ranking(results: "Results", title: str, columns: dict[str, Any]) -> None:
    settings = results.settings
    if versus := settings["versus"]:
        columns = columns | {
            f"vs {versus}": lambda row: _number(row["difference"], "+.4f"),
            "paired 95%": lambda row: _span(row["difference_low"], row["difference_high"], "+.4f"),
        }
    print_table(
        ["agent", *columns],
        [[_name(row), *(cell(row) for cell in columns.values())] for row in results.ranking()],
        title=f"{title}, feedback {settings['feedback']}, {settings['episodes']:,} episodes",
    )


def _print_measures(results: "Results", task: str) -> None:
    names = [name for name in results.measure_names if not name.startswith("study_")]
    print_table(
        ["agent", *(name.replace("_", "\n") for name in names)],
        [
            [_name(row), *(_number(row.get(name), ".3f") for name in names)]
            for row in results.ranking(task)
        ],
        title=f"\nMeasures on {task} (--json adds the study's, and the denominators)",
    )


def _name(row: dict[str, Any]) -> str:
    return row["agent"] + (f" ({row['seeds']} seeds)" if row["seeds"] > 1 else "")


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _span(low: float | None, high: float | None, form: str) -> str:
    return "" if low is None else f"{low:{form}} to {high:{form}}"
