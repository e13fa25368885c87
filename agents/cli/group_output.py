"""Printing populations, and comparisons of models."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .output import print_table, say

if TYPE_CHECKING:
    from ..fitting import HierarchicalFit
    from ..fitting.results import Total


def print_population(fit: "HierarchicalFit") -> None:
    grouped = [] if fit.group is None else [fit.group]
    title = (
        f"{fit.model}: {len(fit.fits):,} people, {fit.nobs:,} choices, "
        f"marginal loglik {fit.evidence:.2f} ± {fit.evidence_error:.2f}"
    )
    rows = [
        [
            *([row["group"]] if grouped else []),
            row["parameter"],
            _interval(row["median"], row["median_low"], row["median_high"], ".3g"),
            row["scale"],
            *(_with_error(row[key], row[f"{key}_se"]) for key in ("mean", "sd")),
        ]
        for row in fit.population.reset_index().to_dict("records")
    ]
    header = [*grouped, "parameter", "median [95%]", "scale", "mean (se)", "sd (se)"]
    if rows:
        print_table(header, rows, title=title, left=len(grouped) + 1)
    else:
        say(title)
    if len(fit.differences):
        rows = [
            [d.parameter, f"{d.group} − {d.minus}", _interval(d.difference, d.low, d.high, "+.3f")]
            for d in fit.differences.itertuples()
        ]
        title = "Differences between the groups' means, on each parameter's scale"
        print_table(["parameter", "groups", "difference [95%]"], rows, title=title, left=2)


def print_comparison(fits: "Sequence[Total]") -> None:
    from ..fitting.groups.comparison import RandomEffects, ranked

    table, title = ranked(fits), "Comparison, best first"
    if "frequency" in table:
        title = "Comparison by random effects, best first: people may follow different models"
        _print(table, [*RandomEffects._fields, "best_for"], title)
        title = "Sums over people. The weight is by fixed effects: as if all followed one model"
    _print(table, ["npar", "loglik", "aic", "bic", "bic_weight", "held_out"], title)


def json_rows(fit: "Total") -> list[dict[str, Any]]:
    """In a hierarchical fit, each row also says what was found of the person's group."""
    from ..fitting import HierarchicalFit

    if not isinstance(fit, HierarchicalFit):
        return fit.rows()
    shared = {"evidence": fit.evidence, "evidence_error": fit.evidence_error}
    differences = {"differences": fit.differences.to_dict("records")} if fit.group else {}
    populations = {g: fit.population_of(g).to_dict("index") for g in {*fit.groups.values()} or [""]}
    return [
        row | shared | {"population": populations[fit.groups.get(name, "")]} | differences
        for name, row in zip(fit.fits, fit.rows(), strict=True)
    ]


def _print(table: Any, names: list[str], title: str) -> None:
    forms = {"npar": ",", "best_for": ".4g"}
    names = [name for name in names if name in table]
    rows = [
        [row["model"], *(_number(row[name], forms.get(name, ".2f")) for name in names)]
        for row in table.to_dict("records")
    ]
    print_table(["model", *names], rows, title=title)


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def _with_error(value: float, error: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f} ({error:.3f})"


def _interval(value: float, low: float, high: float, form: str) -> str:
    return "" if math.isnan(value) else f"{value:{form}} [{low:{form}}, {high:{form}}]"
