"""The report: one HTML page that needs no other file, and its figures as files for a paper."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hiddenrule_env.evaluation import Measures

from ..figures import save_figure
from ..pages import render
from . import plots, profiles
from .cells import Json
from .intervals import share_interval
from .results import Results, measures_of
from .suites import RUNGS

MAX_CURVES = 9  # lines that can be told apart in one panel
MAX_RANKED = 60
CURVE_TRIALS = 25


def leaderboard(results: Results, task: str | None = None) -> Figure:
    """The ranking on one task, or by default over all, as a figure."""
    rows = _ranked(results, task)[:MAX_RANKED]
    seeds = {row["agent"]: results.by_seed(row["agent"], row["task"]) for row in rows}
    return plots.leaderboard(rows, results.key, seeds)


def profile_figure(results: Results) -> Figure:
    """The scores of a `profile`, with the built-in memories behind if they trained the same way."""
    if not profiles.is_profile(results):
        raise ValueError("these results are not those of the memory suite's tasks")
    dials = list({RUNGS[task][0]: 0 for task in results.tasks})
    return plots.profile(profiles.curves(results.seed_rows), profiles.comparable(results), dials)


def write_report(results: Results, folder: Path) -> str:
    """Saves the figures, and gives the page."""
    is_profile = profiles.is_profile(results)
    made = {
        "profile": profile_figure(results) if is_profile else None,
        "leaderboard": leaderboard(results),
        "heads": _heads(results),
        "switches": _switches(results),
        **dict(_sweeps(results)),
    }
    figures = {stem: figure for stem, figure in made.items() if figure}
    for stem, figure in figures.items():
        save_figure(figure, folder / stem)
    return render(
        Path(__file__).with_suffix(".html"),
        results=results,
        settings=results.settings,
        figures=figures,
        shipped=list(profiles.comparable(results)) if is_profile else [],
        parts={part for agent in results.plan["agents"] for part in agent["parts"]},
        overall=_ranked(results),
        scores={(row["agent"], row["task"]): row["score"] for row in results.rows},
        ranked={task: _ranked(results, task) for task in results.tasks},
    )


def _ranked(results: Results, task: str | None = None) -> list[Json]:
    """Without the points of sweeps, which have their own figures."""
    return [row for row in results.ranking(task) if not row["swept_agent"]]


def _drawn(results: Results) -> list[str]:
    """The agents that get a line: if they are many, each learner with its best head."""
    names = [row["agent"] for row in _ranked(results)]
    best: dict[str, str] = {}
    for name in names:
        best.setdefault(results.agent(name)["learner"] or name, name)
    return names if len(names) <= MAX_CURVES else list(best.values())[:MAX_CURVES]


def _heads(results: Results) -> Figure | None:
    rows = _ranked(results)[:MAX_RANKED]
    key = results.key
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        agent = results.agent(row["agent"])
        if agent["learner"] and row[key] is not None:
            values[agent["learner"]][agent["head"]] = row[key]
    several_heads = len({head for row in values.values() for head in row}) > 1
    return plots.learner_by_head(values, key) if several_heads else None


def _switches(results: Results) -> Figure | None:
    def line(pooled: Measures, cells: list[Json]) -> plots.Line:
        bands = [
            share_interval(seed.switch_curve, seed.switch_curve_n, results.plan["episodes"])
            for seed in map(measures_of, cells)
        ]
        low, high = np.min(bands, axis=0)[0], np.max(bands, axis=0)[1]
        y, low, high = (each[:CURVE_TRIALS] for each in (pooled.switch_curve, low, high))
        return np.arange(CURVE_TRIALS), y, low, high

    names, by_task = _drawn(results), {}
    for task in results.tasks:
        lines = {
            name or plots.REFERENCE: line(pooled, results.cells_of(name, task))
            for name in [None, *names]
            if (pooled := results.measures(name, task)) and np.isfinite(pooled.switch_curve).any()
        }
        if lines:
            by_task[task] = lines
    return plots.lines(by_task, names, "trials since a switch", "accuracy") if by_task else None


def _sweeps(results: Results) -> Iterator[tuple[str, Figure]]:
    """For each parameter, a panel for each task that was given."""
    swept: dict[str, list[Json]] = defaultdict(list)
    names = _drawn(results)
    for row in results.rows:
        is_drawn = row["task"] in results.tasks if row["swept_agent"] else row["agent"] in names
        if is_drawn and row["swept_parameter"] and not row["error"]:
            swept[row["swept_parameter"]].append(row)
    for parameter, rows in swept.items():
        key, points = results.key, defaultdict[str, Any](lambda: defaultdict(list))
        for row in rows:
            task, agent = row["swept_task"] or row["task"], row["swept_agent"] or row["agent"]
            seeds = results.by_seed(row["agent"], row["task"])
            band = (min(seeds), max(seeds)) if seeds else plots.ends(row, key)
            points[task][agent].append((row["swept_value"], row[key], *band))
        by_task = {
            task: {agent: _line(each) for agent, each in own.items()}
            for task, own in points.items()
        }
        order = list({agent: 0 for own in by_task.values() for agent in own})
        order = order if row["swept_agent"] else names
        yield f"sweep-{parameter}", plots.lines(by_task, order, parameter, key)


def _line(points: list[tuple[float | None, ...]]) -> plots.Line:
    table = np.array(points, float)
    x, y, low, high = table[table[:, 0].argsort()].T
    return x, y, low, high
