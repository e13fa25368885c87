"""Printing fits."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .output import as_text, console, print_table

if TYPE_CHECKING:
    import pandas as pd

    from ..fitting.results import Total

MOST_NAMED = 6  # subjects, in one note


def print_fits(total: "Total") -> None:
    """A row for each group, or for the only fit; then each note once, with those it concerns."""
    group, first = total.by, next(iter(total.fits.values()))
    rows = [
        [
            *([name] if group else []),
            *(
                _with_error(value, fit.se[key], 3 if group else 6)
                for key, value in fit.coef.items()
            ),
            *(f"{measure:.2f}" for measure in (fit.loglik, fit.aic, fit.bic)),
            f"{fit.nobs:,}",
        ]
        for name, fit in total.fits.items()
    ]
    header = [*filter(None, [group]), *(f"{key} (se)" for key in first.coef)]
    print_table(
        [*header, "loglik", "aic", "bic", "nobs"], rows, title=total.model, left=int(bool(group))
    )

    concerned: dict[str, list[str]] = {}
    for name, fit in total.fits.items():
        for note in fit.notes:
            concerned.setdefault(note, []).append(name)
    print_notes(
        f"{_listed(names)}: {note}" if group else note
        for note, names in concerned.items()
        if note not in total.notes
    )


def print_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    if lines := [f"note: {note}" for note in notes]:
        for line in [*lines, ""]:
            console(stderr=stderr).print(as_text(line))


def print_frame(
    frame: "pd.DataFrame", title: str, *, left: int = 1, number: str = "{:.2f}"
) -> None:
    def text(cell: Any) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "" if math.isnan(cell) else number.format(cell)

    rows = (list(map(text, row)) for row in frame.itertuples(index=False))
    print_table(list(frame.columns), rows, title=title, left=left)


def _with_error(value: float, error: float, digits: int) -> str:
    return f"{value:.{digits}g}" + ("" if math.isnan(error) else f" ({error:.{digits - 1}g})")


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
