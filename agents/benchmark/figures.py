"""The report's pictures. Each takes rows of the results, and gives a Matplotlib figure."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hiddenrule_env.checks import Array

from .cells import Json

_INK, _GREY, _LOW = "#1f4e9c", "#6b7280", "#b45309"
_WIDTH = 6.4  # inches
_PLAIN: dict[str, Any] = {"parse_math": False}  # a $ in a user's name is no formula


def leaderboard(rows: Sequence[Json]) -> Figure:
    """Scores, between the no-feedback ceiling and Bayes; accuracies where there is no score."""
    scored = any(row["score"] is not None for row in rows)
    keys = ("score", "score_low", "score_high") if scored else ("accuracy", "ci_low", "ci_high")
    rows = [row for row in rows if row[keys[0]] is not None]
    figure, axes = _figure(0.24 * len(rows) + 1.1)
    first = rows[0] if rows else {}
    left = -0.22 if scored else 0.0
    for place, row in enumerate(rows):
        value, low, high = (row[key] for key in keys)
        if value < left:
            axes.plot(left + 0.015, place, "<", color=_LOW)
        else:
            axes.plot(value, place, "o", color=_INK, markersize=5)
            axes.plot([low, high], [place, place], color=_INK)

    marks = {"no feedback": (0.0, first.get("no_feedback")), "Bayes": (1.0, first.get("bayes"))}
    if not scored:
        floor = first.get("no_feedback")
        marks = {} if floor is None else {"no feedback": (floor, floor)}
    for name, (position, accuracy) in marks.items():
        axes.axvline(position, color=_GREY, linestyle="--", linewidth=1, zorder=0)
        label = name if accuracy is None else f"{name}\n{accuracy:.1%}"
        place_at = axes.get_xaxis_transform()
        axes.text(position, 1, label, transform=place_at, ha="center", va="bottom", color=_GREY)

    places = range(len(rows))
    axes.set_yticks(places, [_short(row["agent"]) for row in rows], **_PLAIN)
    axes.set(
        xlim=(left, 1.06), ylim=(len(rows) - 0.4, -0.6), xlabel=f"{keys[0]}, with 95% interval"
    )
    axes.grid(axis="y", color="#eceef1")
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(places, [f"{row[keys[0]]:.3f}" for row in rows])
    figures.tick_params(length=0)
    figures.spines["right"].set_visible(False)
    return figure


def switch_curves(curves: Mapping[str, Sequence[float]], bayes: Array, trials: int = 25) -> Figure:
    figure, axes = _figure(3.4 + 0.2 * math.ceil(len(curves) / 2))
    axes.plot(bayes[:trials], "--", color="black", linewidth=1, zorder=3)
    for curve in curves.values():
        axes.plot(curve[:trials], marker=".")
    axes.set(xlabel="trials since a switch", ylabel="accuracy", ylim=(0, 1.02))
    _legend(figure, axes.lines, ["greedy Bayes", *curves])
    return figure


def learner_by_head(values: Mapping[str, Mapping[str, float]], label: str) -> Figure:
    """`values[learner][head]`, where a pair that did not run is left blank."""
    heads = list(dict.fromkeys(head for row in values.values() for head in row))
    grid = np.array([[row.get(head, np.nan) for head in heads] for row in values.values()])
    figure, axes = _figure(0.42 * len(values) + 1.2)
    image = axes.imshow(grid, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(grid):
        if not np.isnan(value):
            colour = "white" if value > 0.6 else "black"
            axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(heads)), map(_short, heads), rotation=20, ha="right", **_PLAIN)
    axes.set_yticks(range(len(values)), map(_short, values), **_PLAIN)
    figure.colorbar(image, label=label)
    return figure


def sweep(parameter: str, lines: Mapping[str, Sequence[Json]]) -> Figure:
    """Accuracy against a parameter; `lines` has each agent's rows."""
    figure, axes = _figure(3.2 + 0.2 * math.ceil(len(lines) / 2))
    keys = ("swept_value", "accuracy", "ci_low", "ci_high")
    for rows in lines.values():
        ordered = sorted(rows, key=lambda row: row["swept_value"])
        x, accuracy, low, high = np.array([[row[key] for row in ordered] for key in keys], float)
        (line,) = axes.plot(x, accuracy, marker=".")
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    if x[0] > 0 and x[-1] / x[0] >= 20:
        axes.set_xscale("log")
    names = list(lines)
    for name, key, style in (("greedy Bayes", "bayes", "--"), ("no feedback", "no_feedback", ":")):
        if rows[0][key] is not None:
            axes.axhline(rows[0][key], color="black", linestyle=style, linewidth=1)
            names.append(name)
    axes.set_xlabel(parameter, **_PLAIN)
    axes.set_ylabel("accuracy")
    _legend(figure, axes.lines, names)
    return figure


def _figure(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def _legend(figure: Figure, lines: Sequence[Any], names: Sequence[str]) -> None:
    legend = figure.legend(
        lines, ["-"] * len(names), loc="outside lower center", ncols=2, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_short(name), **_PLAIN)  # given at once, a name such as _mine would be hidden


def _short(name: str, most: int = 34) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"
