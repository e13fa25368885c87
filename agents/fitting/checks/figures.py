"""The figures of a study's report, and of a recovery."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from hiddenrule_env.checks import Array

from ...figures import COLOURS, FAINT, GREY, INK, MARKERS, WIDTH, label, legend, panels, styled
from ..agents.result import AgentFit
from ..groups.hierarchy import HierarchicalFit
from .predictive import STRATEGIES, SWITCH_CURVE

MAX_DEFICIT = 20  # in log evidence: beyond it, a model is simply ruled out
USUAL_SPAN = 30  # a scale's axis reaches this many times its median, either way


@styled
def estimates(fit: AgentFit) -> Figure:
    """A panel for each parameter: the people of each group in order, and the group's median."""
    table, free = fit.table(), fit.likelihood.model.free
    groups = np.array([fit.groups.get(name, "") for name in fit.fits], object)
    names = np.unique(groups)
    figure, all_axes = panels(len(free), 2 if len(free) == 4 else 3, height=2.3)
    for axes, (name, declared) in zip(all_axes, free.items(), strict=True):
        values = np.array([own.coef[name] for own in fit.fits.values()], float)
        ends = table.reindex(columns=[f"{name}_low", f"{name}_high"]).to_numpy(float)
        low, high = -np.inf, np.inf
        if declared.positive:
            middle = np.clip(np.quantile(values, 0.5, method="nearest"), 1e-4, 1e4)
            low, high = middle / USUAL_SPAN, middle * USUAL_SPAN
            _logarithmic(axes, "y")
        for place, group in enumerate(names):
            order = np.flatnonzero(groups == group)[np.argsort(values[groups == group])]
            x = place + np.linspace(-0.4, 0.25, len(order) + 2)[1:-1]
            axes.vlines(x, *np.clip(ends[order], low, high).T, color=FAINT, linewidth=0.8)
            _points(axes, x, values[order], low, high, COLOURS[place % len(COLOURS)])
            if isinstance(fit, HierarchicalFit) and not declared.integer:
                own = fit.population_of(group).loc[name]
                interval = np.clip([own["median_low"], own["median_high"]], low, high)
                axes.vlines(place + 0.34, *interval, color=INK, linewidth=1.6)
                axes.plot(place + 0.34, np.clip(own["median"], low, high), "D", color=INK)
        turn = {"rotation": 30, "ha": "right"} if len(names) > 3 else {}
        axes.set_xticks(range(len(names)), [label(group, 16) for group in names], **turn)
        axes.tick_params(bottom=False)
        axes.set(title=label(name), xlim=(-0.5, len(names) - 0.5))
    return figure


@styled
def comparison(table: pd.DataFrame, evidences: Array) -> Figure:
    """The models' frequencies, beside each person's evidence against each model."""
    figure, (left, right) = panels(2, 2, height=1.0 + 0.42 * len(table), sharey=True)
    rows, colours = np.arange(len(table)), np.resize(COLOURS, len(table))
    bars = left.barh(rows, table["frequency"], 0.6, color=colours)
    left.bar_label(bars, fmt="%.2f", padding=3)
    left.set_yticks(rows, [label(name, 32) for name in table["model"]])
    left.set(title="How common each model is", xlabel="expected frequency", xlim=(0, 1.1))
    left.invert_yaxis()
    evidences = evidences[:, np.isfinite(evidences).any(0)]
    deficits = np.minimum(evidences.max(0) - evidences, MAX_DEFICIT)
    for row, own in zip(rows, deficits, strict=True):
        right.plot(own, row + np.linspace(-0.25, 0.25, len(own)), "o", ms=2.5, color=colours[row])
    right.set_xticks([0, 5, 10, 15, MAX_DEFICIT], [0, 5, 10, 15, f"≥ {MAX_DEFICIT}"])
    right.set(title="Each person's evidence", xlabel="log evidence below their best model")
    return figure


@styled
def curves(checks: pd.DataFrame) -> Figure:
    """A panel for each group: the people's curve over each model's band."""
    groups = list(checks.groupby("group", sort=False))
    figure, all_axes = panels(len(groups), 2, sharey=True)
    for axes, (group, rows) in zip(all_axes, groups, strict=True):
        handles = []
        for index, (_, own) in enumerate(rows.groupby("model", sort=False)):
            colour = COLOURS[index % len(COLOURS)]
            axes.fill_between("trial", "low", "high", data=own, color=colour, alpha=0.16, lw=0)
            handles += axes.plot(own["trial"], own["mean"], color=colour)
        handles += axes.plot(own["trial"], own["data"], "o", color=INK, ms=3.5)
        if own["measure"].iloc[0] == SWITCH_CURVE:
            axes.axvline(-0.5, color=GREY, linewidth=0.7, linestyle=":")
            axes.set(xlabel="trials since a switch", ylabel="accuracy")
        else:
            axes.set(xlabel="trial", ylabel="share rewarded")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.set(title=label(group), ylim=(0, 1))
        axes.label_outer()
    legend(figure, handles, [*checks["model"].unique(), "people"])
    return figure


@styled
def strategies(checks: pd.DataFrame) -> Figure:
    """Win-stay and lose-shift in each group: the people's share across each model's range."""
    groups, models = list(checks["group"].unique()), list(checks["model"].unique())
    figure, all_axes = panels(len(STRATEGIES), 2, height=2.3)
    for axes, measure in zip(all_axes, STRATEGIES, strict=True):
        handles = []
        for index, model in enumerate(models):
            own = checks[(checks["model"] == model) & (checks["measure"] == measure)]
            centres, colour = own["group"].map(groups.index), COLOURS[index % len(COLOURS)]
            x = centres + 0.7 * ((index + 0.5) / len(models) - 0.5)
            axes.vlines(x, own["low"], own["high"], color=colour)
            handles += axes.plot(x, own["mean"], MARKERS[index % len(MARKERS)], color=colour)
        handles.append(axes.hlines(own["data"], centres - 0.4, centres + 0.4, color=INK))
        axes.set_xticks(range(len(groups)), [label(group, 16) for group in groups])
        axes.set(title=measure.replace("_", "-").capitalize(), ylabel="share of trials")
    legend(figure, handles, [*models, "people"])
    return figure


@styled
def recovered(parameters: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Fitted against true values: a row for each model, and a panel for each parameter."""
    models = list(parameters.groupby("model", sort=False))
    correlations = summary.set_index(["model", "parameter"])["correlation"].to_dict()
    columns = max((rows["parameter"].nunique() for _, rows in models), default=1)
    figure = Figure((2.3 * max(columns, 2), 2.5 * max(len(models), 1)), layout="constrained")
    figure.supxlabel("A triangle marks a value that lies beyond the edge.", fontsize=7)
    if not models:
        figure.text(0.5, 0.5, "no free parameters", ha="center")
    for row, (model, rows) in enumerate(models):
        for column, (name, each) in enumerate(rows.groupby("parameter", sort=False)):
            axes = figure.add_subplot(len(models), columns, row * columns + column + 1)
            _scatter(axes, each["true"], each["fitted"], name)
            correlation = correlations[model, name]
            found = (
                "no variation" if np.isnan(correlation) else f"rank correlation {correlation:.2f}"
            )
            axes.set_title(f"{label(model, 30)}\n{found}", fontsize=8.5)
    return figure


@styled
def confusion(shares: pd.DataFrame, inverse: pd.DataFrame) -> Figure:
    """The confusion matrix beside its inversion."""
    names = [label(name, 28) for name in shares]
    width = max(WIDTH, 3.6 + 0.7 * len(names))
    figure, all_axes = panels(2, 2, height=0.5 * width, width=width, sharey=True)
    tables = {"P(best fit | simulated)": shares, "P(simulated | best fit)": inverse}
    for axes, (title, table) in zip(all_axes, tables.items(), strict=True):
        axes.imshow(table, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), share in np.ndenumerate(table.to_numpy()):
            text, colour = "–" if np.isnan(share) else f"{share:.2f}", "w" if share > 0.6 else INK
            axes.text(column, row, text, color=colour, ha="center", va="center")
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel="best fit")
    all_axes[0].set_ylabel("simulated")
    return figure


def _scatter(axes: Any, true: pd.Series, fitted: pd.Series, name: str) -> None:
    least, most = true.quantile([0.1, 0.9], interpolation="nearest")  # fitted truths have outliers
    if name == "tau":
        low, high = least / 4, most * 4
        _logarithmic(axes, "xy")
    else:
        low, high = least - (most - least or 1.0), most + (most - least or 1.0)
    x, y = true.clip(low, high), fitted.clip(low, high)
    _points(axes, x.to_numpy(), fitted.to_numpy(), low, high, COLOURS[0])
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    axes.plot(ends, ends, color=FAINT, linewidth=1, zorder=0)
    axes.set(xlabel=f"true {label(name)}", ylabel=f"fitted {label(name)}", box_aspect=1)


def _points(axes: Any, x: Array, y: Array, low: float, high: float, colour: str) -> None:
    """Those beyond the limits sit on the edge, as triangles."""
    shown = np.clip(y, low, high)
    for marker, which in (("o", shown == y), ("^", y > high), ("v", y < low)):
        axes.plot(x[which], shown[which], marker, color=colour, ms=3 if marker == "o" else 5)


def _logarithmic(axes: Any, which: Sequence[str]) -> None:
    for letter in which:
        axes.set(**{f"{letter}scale": "log"})
        axis = getattr(axes, f"{letter}axis")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
