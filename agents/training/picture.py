"""The learning curve."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib.ticker import EngFormatter, PercentFormatter

from ..figures import GREY, drawn, label, panels, styled


@styled
def learning_curve(
    name: str, curve: Sequence[tuple[int, float]], ceiling: float, task: dict[str, Any]
) -> bytes:
    """As a PNG file."""
    steps, accuracy = zip(*curve, strict=True)
    figure, [axes] = panels(height=3.2, width=5.4)
    axes.plot(steps, accuracy, ".-", label=f"agent ({label(name)}): {accuracy[-1]:.2%}")
    axes.axhline(ceiling, color=GREY, linestyle="--", label=f"greedy Bayes: {ceiling:.2%}")
    if len(steps) > 8:  # the checks crowd into the first few percent of the steps
        axes.set_xscale("symlog", linthresh=10_000, linscale=0.3)
    axes.set(xlabel="env steps", ylabel="greedy accuracy on validation episodes")
    axes.set(xlim=(0, None), ylim=(None, 1))
    title = label(", ".join(f"{key}={value}" for key, value in task.items()), 200)
    axes.set_title(fill(title, 75), fontsize="small")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right")
    return drawn(figure, "png")
