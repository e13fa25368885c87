"""Printing fits."""

import math
from typing import TYPE_CHECKING, Any

from .output import print_notes, print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from ..fitting.results import Fit, Total

MAX_ROWS = 20  # more fits than this are summarised
MAX_NAMED = 6  # subjects, in one note


def print_fits(total: "Total") -> None:
    """The estimates; then each note once, with those whom it concerns."""
    from ..fitting.groups.hierarchy import HierarchicalFit
    from .group_output import print_population

    together = isinstance(total, HierarchicalFit)
    if isinstance(total, HierarchicalFit):
        print_population(total)
    if len(total.fits) <= MAX_ROWS:
        _print_each(
            total,
            ["loglik"] if together else ["loglik", "bic"] if total.by else ["loglik", "aic", "bic"],
        )
    elif not together:
        _print_quartiles(total)

    concerned: dict[str, list[str]] = {}
    for name, fit in total.fits.items():
        for note in fit.notes:
            concerned.setdefault(note, []).append(name)
    print_notes(
        f"{_listed(names)}: {note}" if total.by else note
        for note, names in concerned.items()
        if note not in total.notes
    )
    if len(total.fits) > MAX_ROWS:
        say(f"--out FILE or --json gives all {len(total.fits):,} rows.")
        say("")


def _print_each(total: "Total", measures: list[str]) -> None:
    labels, first = total.labels(), next(iter(total.fits.values()))
    rows = [
        [
            *label.values(),
            *(_with_interval(fit, name, 3 if label else 6) for name in fit.coef),
            *(f"{getattr(fit, measure):.2f}" for measure in measures),
            f"{fit.nobs:,}",
        ]
        for label, fit in zip(labels, total.fits.values(), strict=True)
    ]
    header = [*labels[0], *(f"{key} [95%]" for key in first.coef), *measures, "nobs"]
    print_table(header, rows, title=total.model, left=len(labels[0]))


def _print_quartiles(total: "Total") -> None:
    import numpy as np

    fits, rows = list(total.fits.values()), []
    for name in fits[0].coef:
        quartiles = np.quantile([f.coef[name] for f in fits], [0.25, 0.5, 0.75], method="nearest")
        unsure = sum(math.isnan(fit.low[name]) for fit in fits)
        rows.append([name, *(f"{value:.3g}" for value in quartiles), f"{unsure:,}"])
    title = (
        f"{total.model}: {len(fits):,} separate fits to {total.nobs:,} choices, "
        f"loglik {total.loglik:.2f}, AIC {total.aic:.2f}, BIC {total.bic:.2f}"
    )
    print_table(["parameter", "25%", "median", "75%", "without an interval"], rows, title=title)


def print_frame(
    frame: "pd.DataFrame", title: str, *, left: int = 1, number: str = "{:.2f}"
) -> None:
    def text(cell: Any) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "" if math.isnan(cell) else number.format(cell)

    rows = (list(map(text, row)) for row in frame.itertuples(index=False))
    print_table(list(frame.columns), rows, title=title, left=left)


def _with_interval(fit: "Fit", name: str, digits: int) -> str:
    low, high = (f"{each[name]:.{digits // 2 + 1}g}" for each in (fit.low, fit.high))
    return f"{fit.coef[name]:.{digits}g}" + ("" if low == "nan" else f" [{low}, {high}]")


def _listed(names: list[str]) -> str:
    more = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")
