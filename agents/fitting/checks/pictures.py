"""Pictures of a recovery study."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

if TYPE_CHECKING:
    from .recovery import Recovery


def parameter_figure(recovery: Recovery) -> Figure:
    """Fitted against true values: a row for each model, and a panel for each parameter."""
    models = list(recovery.parameters.groupby("model", sort=False))
    correlations = recovery.summary().set_index(["model", "parameter"])["correlation"].to_dict()
    width = max((rows["parameter"].nunique() for _, rows in models), default=1)
    figure = Figure((3.2 * width, 3.2 * max(len(models), 1)), layout="constrained")
    figure.supxlabel("A triangle marks an estimate that lies beyond the edge.", fontsize=8)
    if not models:
        figure.text(0.5, 0.5, "no free parameters", ha="center")
    for row, (model, rows) in enumerate(models):
        for column, (name, each) in enumerate(rows.groupby("parameter", sort=False)):
            axes = figure.add_subplot(len(models), width, row * width + column + 1)
            _scatter(axes, each["true"], each["fitted"], name)
            title = f"{model}\nrank correlation {correlations[model, name]:.2f}"
            axes.set_title(title, fontsize=9, parse_math=False)
    return figure


def _scatter(axes: Axes, true: pd.Series, fitted: pd.Series, name: str) -> None:
    """Estimates far from all true values sit on the edge, as triangles."""
    if name == "tau":
        low, high = true.min() / 3, true.max() * 3
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    else:
        span = true.max() - true.min() or 1.0
        low, high = true.min() - span, true.max() + span
    shown = fitted.clip(low, high)
    for marker, which in (("o", shown == fitted), ("^", fitted > high), ("v", fitted < low)):
        axes.plot(true[which], shown[which], marker, color="C0" if marker == "o" else "C3", ms=4)
    ends = [min(true.min(), shown.min()), max(true.max(), shown.max())]
    axes.plot(ends, ends, color="0.6", linewidth=1, zorder=0)
    axes.set(xlabel=f"true {name}", ylabel=f"fitted {name}", box_aspect=1)


def confusion_figure(recovery: Recovery) -> Figure:
    """The confusion matrix beside its inversion."""
    names = list(recovery.confusion)
    side = 2.8 + 0.6 * len(names)
    figure = Figure((2 * side, side), layout="constrained")
    tables = {
        "P(best fit | simulated)": recovery.confusion,
        "P(simulated | best fit)": recovery.inversion,
    }
    for axes, (title, table) in zip(figure.subplots(1, 2), tables.items(), strict=True):
        axes.imshow(table, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(table.to_numpy()):
            text, colour = "–" if np.isnan(share) else f"{share:.2f}", "w" if share > 0.6 else "k"
            axes.text(column, row, text, color=colour, ha="center", va="center")
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set(title=title, xlabel="best fit by BIC", ylabel="simulated")
    return figure
