"""The report's figures. Each takes rows of the results, and gives a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hiddenrule_env.checks import Array

from ..figures import COLOURS, FAINT, GREY, INK, MARKERS, label, legend, panels, styled
from .cells import Json
from .profiles import Curves, curves, is_unfinished, reference
from .suites import DIALS, RUNGS, YARDSTICKS

Line = tuple[Array, Array, Array, Array]  # x, y, and the edges of its band
Panels = Mapping[str, Mapping[str, Line]]  # by title and agent

REFERENCE = "bayes"
_REFERENCE_STYLE: Json = {"color": INK, "linestyle": "--", "linewidth": 1, "zorder": 3}
_DIAL_LABELS = {
    "capacity": "hidden labels to hold",
    "integration": "share of rewards flipped",
    "delay": "trials until the reward",
}


@styled
def leaderboard(rows: Sequence[Json], key: str, seeds: Mapping[str, Sequence[float]]) -> Figure:
    """`key` is `score` or `accuracy`. An agent's seeds are drawn in place of its interval."""
    rows = [row for row in rows if row[key] is not None]
    figure, (axes,) = panels(height=0.2 * len(rows) + 0.95)
    left, first = (-0.22 if key == "score" else 0.0), (rows[0] if rows else {})
    for place, row in enumerate(rows):
        if row[key] < left:
            axes.plot(left + 0.015, place, "<", color=COLOURS[1])
            continue
        axes.plot(row[key], place, "o", color=COLOURS[0])
        if own := seeds[row["agent"]]:
            axes.plot(own, [place] * len(own), "|", color=COLOURS[0], markersize=8)
        else:
            axes.plot(np.array(ends(row, key), float), [place, place], color=COLOURS[0])

    floor = first.get("no_feedback")
    marks = [("no feedback", 0.0, floor), (REFERENCE, 1.0, first.get("bayes"))]
    for name, position, accuracy in marks if key == "score" else [("no feedback", floor, floor)]:
        if position is not None:
            axes.axvline(position, color=GREY, linestyle="--", linewidth=0.8, zorder=0)
            text = name if accuracy is None else f"{name}: {accuracy:.1%}"
            place_at = axes.get_xaxis_transform()
            axes.text(position, 1.005, text, transform=place_at, ha="center", va="bottom")

    places = range(len(rows))
    axes.set_yticks(places, [label(row["agent"]) for row in rows])
    right = max([1.0, *(row[key] for row in rows)]) + 0.06
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.4, -0.6), xlabel=key)
    axes.grid(axis="y")
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(places, [f"{row[key]:.3f}" for row in rows])
    figures.tick_params(length=0)
    figures.spines["right"].set_visible(False)
    return figure


@styled
def learner_by_head(values: Mapping[str, Mapping[str, float]], key: str) -> Figure:
    """`values[learner][head]`, where a pair that did not run is left blank."""
    heads = list(dict.fromkeys(head for row in values.values() for head in row))
    grid = np.array([[row.get(head, np.nan) for head in heads] for row in values.values()])
    figure, (axes,) = panels(height=0.3 * len(values) + 0.9)
    lowest, highest = min(np.nanmin(grid), -0.1), max(np.nanmax(grid), 1)
    norm = TwoSlopeNorm(0, lowest, highest)
    shades = LinearSegmentedColormap.from_list("", ["#a34700", "#f7f7f7", "#005a8c"])
    image = axes.imshow(grid, cmap=shades, norm=norm, aspect="auto")
    for (row, column), value in np.ndenumerate(grid):
        if not np.isnan(value):
            colour = "white" if abs(norm(value) - 0.5) > 0.32 else INK
            axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour)
    names = [label(head, 24) for head in heads]
    slant = {"rotation": 25, "ha": "right"} if len(heads) * max(map(len, names)) > 75 else {}
    axes.set_xticks(range(len(heads)), names, **slant)
    axes.set_yticks(range(len(values)), map(label, values))
    axes.set(xlabel="head", ylabel="learner")
    figure.colorbar(image, label=key, ticks=[lowest, 0, highest], format="%.1f")
    return figure


@styled
def lines(by_panel: Panels, names: Sequence[str], xlabel: str, ylabel: str) -> Figure:
    """A panel for each task, and a line with a band for each agent, which keeps its colour."""
    count = len(by_panel)
    columns, height = (1, 3.0) if count == 1 else (2 if count in (2, 4) else 3, 1.9)
    figure, grid = panels(count, columns, height, sharex=True, sharey=True)
    styles = _styles([name for name in names if name != REFERENCE])
    styles = {REFERENCE: _REFERENCE_STYLE, **styles}
    drawn = {}
    for axes, (title, own) in zip(grid, by_panel.items(), strict=True):
        for name, (x, y, low, high) in own.items():
            (drawn[name],) = axes.plot(x, y, **styles[name], markevery=-(-len(x) // 12), ms=3)
            axes.fill_between(x, low, high, color=styles[name]["color"], alpha=0.15, linewidth=0)
            if x[0] > 0 and x[-1] / x[0] >= 20:
                axes.set_xscale("log")
            elif not (x % 1).any():
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for mark in (0, 1) if ylabel == "score" else ():
            axes.axhline(mark, color=FAINT, linewidth=0.8, zorder=0)
        axes.set_title(label(title, 90 // columns))
    # A few episodes give very wide bands, which must not squeeze the lines.
    every = np.concatenate([line[1] for own in by_panel.values() for line in own.values()])
    bottom, top = grid[0].get_ylim()
    grid[0].set_ylim(max(bottom, np.nanmin(every) - 0.15), min(top, np.nanmax(every) + 0.15))
    for axes in grid[-columns:]:
        axes.set_xlabel(label(xlabel))
    for axes in grid[::columns]:
        axes.set_ylabel(ylabel)
    shown = [name for name in styles if name in drawn]
    legend(figure, [drawn[name] for name in shown], shown)
    return figure


@styled
def profile(own: Curves, shipped: Curves, dials: Sequence[str]) -> Figure:
    """Score against rung. A band spans the seeds, and an open marker was not done learning."""
    figure, grid = panels(len(dials), 3, 2.35, min(6.8, 2 + 2 * len(dials)), sharey=True)
    names = [name for name in own if name not in YARDSTICKS]
    built_in = curves(reference()["rows"]) if shipped else {}  # so that each keeps its colour
    styles = _styles([*built_in, *(name for name in names if name not in built_in)])
    for name in shipped:
        styles[name] |= {"alpha": 0.55, "linewidth": 0.9, "markersize": 2.5}
    if shipped and len(names) == 1:
        styles[names[0]] |= {"color": INK, "linewidth": 2}
    for (name, window), dash in zip(
        YARDSTICKS.items(), [(1, 1.5), (3, 1.5), (6, 1.5)], strict=True
    ):
        styles[name] = {"color": "#a9afb9", "linewidth": 0.8, "dashes": dash, "zorder": 1}
        styles[name]["label"] = f"bayes, last {window} trials"

    drawn, every, lowest = {}, shipped | own, 0.0
    for axes, dial in zip(grid, dials, strict=True):
        tasks = [task for task, (its_dial, _) in RUNGS.items() if its_dial == dial]
        optimum = axes.axhline(1, color=INK, linewidth=0.8, zorder=1.5)
        axes.axhline(0, color=FAINT, linewidth=0.8, zorder=0)
        for name, by_task in every.items():
            seeds = [[row["score"] for row in by_task.get(task, [])] or [np.nan] for task in tasks]
            low, mean, high = (np.array(list(map(f, seeds))) for f in (min, np.mean, max))
            lowest, style = np.nanmin([lowest, *mean]), styles[name]
            (drawn[name],) = axes.plot(mean, **style)
            shade = 0.07 if name in shipped else 0.16
            axes.fill_between(range(4), low, high, color=style["color"], alpha=shade, linewidth=0)
            if any(len(each) > 1 for each in seeds) and np.isnan(mean).any():
                axes.vlines(range(4), low, high, color=style["color"], alpha=0.3, linewidth=4)
            rising = [any(map(is_unfinished, by_task.get(task, []))) for task in tasks]
            if any(rising):
                hollow = style | {"linestyle": "", "markerfacecolor": "white", "alpha": 1}
                axes.plot(np.where(rising, mean, np.nan), **hollow)
        axes.set_xticks(range(4), map(str, DIALS[dial]))
        axes.set(title=dial.capitalize(), xlabel=_DIAL_LABELS[dial], xlim=(-0.2, 3.2))
    grid[0].set_ylabel("score")
    grid[0].set_ylim(lowest - 0.06, max(1.06, min(grid[0].get_ylim()[1], 1.3)))

    entries: dict[str, Any] = {name: drawn[name] for name in [*names, *shipped]}
    entries |= {styles[name]["label"]: drawn[name] for name in YARDSTICKS if name in drawn}
    entries["bayes, all trials"] = optimum
    rows = (row for by_task in every.values() for group in by_task.values() for row in group)
    if any(map(is_unfinished, rows)):
        entries["not done learning"] = Line2D([], [], color=GREY, ls="", marker="o", mfc="white")
    legend(figure, list(entries.values()), entries)
    return figure


def ends(row: Json, key: str) -> tuple[float | None, float | None]:
    """The interval of a row's accuracy or score."""
    stem = "ci" if key == "accuracy" else key
    return row[f"{stem}_low"], row[f"{stem}_high"]


def _styles(names: Sequence[str]) -> dict[str, Json]:
    looks = zip(names, cycle(COLOURS), cycle(MARKERS[:-1]))
    return {name: {"color": colour, "marker": marker} for name, colour, marker in looks}
