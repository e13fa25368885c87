"""The learning curve."""

from textwrap import fill
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

if TYPE_CHECKING:
    from .folder import Trained


def learning_curve(trained: "Trained") -> Figure:
    steps, accuracy = zip(*trained.curve, strict=True)
    figure = Figure(figsize=(6.4, 3.8), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, accuracy, ".-", label=f"{trained.learner.kind}: {accuracy[-1]:.2%}")
    ceiling = f"ceiling (greedy Bayes): {trained.ceiling:.2%}"
    axes.axhline(trained.ceiling, color="0.3", linestyle="--", linewidth=1, label=ceiling)
    # Most of the learning happens in the first few percent of the steps.
    axes.set_xscale("symlog", linthresh=10_000, linscale=0.3)
    axes.set(xlabel="env steps", ylabel="greedy accuracy on validation episodes")
    axes.set(xlim=(0, None), ylim=(None, 1))
    task = {**trained.task, "feedback": trained.learner.feedback}
    title = fill(", ".join(f"{key}={value}" for key, value in task.items()), 70, max_lines=3)
    axes.set_title(title, fontsize="small", parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    return figure
