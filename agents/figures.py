"""The look that all figures share, and saving them for a paper."""

import io
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from .files import atomically, printable

WIDTH = 6.8  # inches: a journal's text width
INK, GREY, FAINT = "#1c2330", "#6b7280", "#d5d9df"
# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#8c6d31", "#7f9c1a"),
)
MARKERS = "os^Dv<>PX"  # so that lines differ in print without colour too

_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=COLOURS),
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",  # the browser draws the text, in any alphabet
    "svg.hashsalt": "hiddenrule",
}
styled = matplotlib.rc_context(_STYLE)  # decorates each function that draws a figure


def panels(
    count: int = 1, columns: int = 1, height: float = 2.6, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure of `count` axes in rows of `columns`, each row `height` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for above, spare in zip(axes[count - columns :], axes[count:], strict=False):
        spare.remove()
        above.tick_params(labelbottom=True)
    return figure, axes[:count]


def label(text: object, longest: int = 40) -> str:
    """A user's text for a figure: cut in the middle if long, and with no formula in it."""
    shown = printable(text)
    if len(shown) > longest:
        shown = f"{shown[: longest // 2 - 1]}…{shown[-(longest // 2) :]}"
    return shown.replace("$", r"\$")


def legend(
    figure: Figure, handles: Sequence[Artist], names: Iterable[object], columns: int = 4
) -> None:
    """One legend below all panels. The figure grows to make room for it."""
    labels = [label(name) for name in names]
    inches = np.array([0.6 + 0.064 * len(text) for text in labels])
    columns = min(columns, len(labels))
    while columns > 1 and sum(map(max, np.array_split(inches, columns))) > figure.get_figwidth():
        columns -= 1
    box = figure.legend(handles, ["-"] * len(labels), loc="outside lower center", ncols=columns)
    for text, name in zip(box.get_texts(), labels, strict=True):
        text.set_text(name)  # given at once, a name such as _mine would be hidden
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.18 * -(-len(labels) // columns))


def save_figure(figure: Figure, stem: str | Path) -> None:
    """Writes STEM.pdf and STEM.png, in place of any that are there."""
    for kind in ("pdf", "png"):
        with atomically(f"{stem}.{kind}", overwrite=True) as file:
            file.write_bytes(drawn(figure, kind))


@styled
def drawn(figure: Figure, kind: str) -> bytes:
    """The figure as a pdf, png or svg file. It holds no date, so a rerun gives the same bytes."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=undated)
    return file.getvalue()
