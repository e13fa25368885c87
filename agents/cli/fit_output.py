"""Printing fits, populations and comparisons of models."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..fitting import HierarchicalFit
from ..fitting.groups.comparison import RandomEffects, doubts, ranked
from ..fitting.results import Total
from .output import print_notes, print_table, say

MAX_ROWS = 20  # more fits than this are summarised
FORMS = {"npar": ",", "best_for": ".4g"}  # of the columns that count something


def print_fits(totals: Sequence[Total], *, saved: bool) -> None:
    """Each model's estimates and the notes on them; and then the models' comparison."""
    people = len(totals[0].fits)
    for total in totals:
        if isinstance(total, HierarchicalFit):
            _print_population(total)
        if people <= MAX_ROWS:
            _print_each(total)
        elif not isinstance(total, HierarchicalFit):
            _print_quartiles(total)
        print_notes(total.notes_on_fits())
    if len(totals) > 1:
        _print_comparison(totals)
    if people > MAX_ROWS and not saved:
        say(f"--out FILE or --json gives all {people:,} fits of each model.")


def print_frame(frame: pd.DataFrame, title: str, *, left: int = 1, form: str = ".2f") -> None:
    rows = (
        [_cell(value, FORMS.get(name, form)) for name, value in zip(frame, row, strict=True)]
        for row in frame.itertuples(index=False)
    )
    print_table(list(frame.columns), rows, title=title, left=left)


def json_rows(fit: Total) -> list[dict[str, Any]]:
    """In a hierarchical fit, each row also says what was found of the person's group."""
    if not isinstance(fit, HierarchicalFit):
        return fit.rows()
    shared = {"evidence": fit.evidence, "evidence_error": fit.evidence_error}
    differences = {"differences": fit.differences.to_dict("records")} if fit.group else {}
    groups = fit.groups
    populations = {g: fit.population_of(g).to_dict("index") for g in {*groups.values()} or [""]}
    return [
        row | shared | {"population": populations[groups.get(name, "")]} | differences
        for name, row in zip(fit.fits, fit.rows(), strict=True)
    ]


def _print_each(total: Total) -> None:
    labels, first = total.labels(), next(iter(total.fits.values()))
    form, measures = (".3g", ["loglik", "bic"]) if total.by else (".6g", ["loglik", "aic", "bic"])
    if isinstance(total, HierarchicalFit):
        measures = ["loglik"]
    rows = [
        [
            *label.values(),
            *(_interval(e.reported, e.low, e.high, form, ".3g") for e in fit.estimates),
            *(f"{getattr(fit, measure):.2f}" for measure in measures),
            f"{fit.nobs:,}",
        ]
        for label, fit in zip(labels, total.fits.values(), strict=True)
    ]
    header = [*labels[0], *(f"{key} [95%]" for key in first.coef), *measures, "nobs"]
    print_table(header, rows, title=total.model, left=len(labels[0]))


def _print_quartiles(total: Total) -> None:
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


def _print_population(fit: HierarchicalFit) -> None:
    """A standard deviation's posterior is lopsided, so it gets its interval and not its error."""
    if fit.population.empty:
        say(fit.title)
        return
    rows = [
        [
            *([p["group"]] if fit.group else []),
            p["parameter"],
            _interval(p["median"], p["median_low"], p["median_high"], ".3g"),
            p["scale"],
            "" if math.isnan(p["mean"]) else f"{p['mean']:.3f} ({p['mean_se']:.3f})",
            _interval(p["sd"], p["sd_low"], p["sd_high"], ".2f"),
        ]
        for p in fit.population.reset_index().to_dict("records")
    ]
    names = [fit.group, "parameter"] if fit.group else ["parameter"]
    header = [*names, "median [95%]", "scale", "mean (se)", "sd [95%]"]
    print_table(header, rows, title=fit.title, left=len(names))
    if len(fit.differences):
        rows = [
            [d.parameter, f"{d.group} − {d.minus}", _interval(d.difference, d.low, d.high, "+.3f")]
            for d in fit.differences.itertuples()
        ]
        title = "Differences between the groups' means, on each parameter's scale"
        print_table(["parameter", "groups", "difference [95%]"], rows, title=title, left=2)


def _print_comparison(totals: Sequence[Total]) -> None:
    table, title = ranked(totals), "Comparison, best first"
    if "frequency" in table:
        title = "Comparison by random effects, best first: people may follow different models"
        print_frame(table[["model", *RandomEffects._fields, "best_for"]], title)
        print_notes(doubts(totals, table))
        title = "Sums over people. The weight is by fixed effects: as if all followed one model"
    sums = ["model", "npar", "loglik", "aic", "bic", "bic_weight", "held_out"]
    print_frame(table.filter(sums), title)


def _cell(value: str | float, form: str) -> str:
    return value if isinstance(value, str) else "" if math.isnan(value) else format(value, form)


def _interval(value: float, low: float, high: float, form: str, ends: str = "") -> str:
    interval = "" if math.isnan(low) else f" [{low:{ends or form}}, {high:{ends or form}}]"
    return _cell(value, form) + interval
