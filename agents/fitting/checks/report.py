"""One page on a study: the comparison, each model's estimates, and predictive checks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...files import check_free
from ..agents.result import AgentFit
from ..groups.comparison import doubts, log_evidences, ranked
from ..groups.hierarchy import HierarchicalFit
from ..results import flat_table
from .predictive import SIMULATIONS, STRATEGIES, predictive_checks


def write_report(fits: Sequence[AgentFit], folder: str | Path, overwrite: bool = False) -> None:
    """Write report.html, with its figures as PDF and PNG files and its tables as CSV files.

    Args:
        fits: one or more agents, fitted to the same log.
    """
    from ...pages import render  # Matplotlib is slow to load
    from . import figures, folders

    if not isinstance(fits, Sequence) or not all(isinstance(fit, AgentFit) for fit in fits):
        raise TypeError("a report takes a list of the results of fit_agent")
    check_free(folder, overwrite=overwrite)
    ranking = ranked(fits)
    fits = [fits[place] for place in ranking.index]

    tables, drawings = {"estimates": flat_table(row for fit in fits for row in fit.rows())}, {}
    if len(fits) > 1:
        tables["comparison"] = ranking
        if "frequency" in ranking:
            drawings["comparison"] = figures.comparison(ranking, log_evidences(fits))
    for number, fit in enumerate(fits, 1):
        if fit.likelihood.model.free and not fit.pooled:
            drawings[f"estimates-{number}"] = figures.estimates(fit)
    if together := [fit for fit in fits if isinstance(fit, HierarchicalFit)]:
        tables["population"] = _by_model({f.model: f.population.reset_index() for f in together})
        if together[0].group:
            tables["differences"] = _by_model({fit.model: fit.differences for fit in together})

    log, unplayable = fits[0].likelihood.log, None
    try:
        log.design()
    except ValueError as error:
        unplayable = str(error)
    else:
        checks = tables["checks"] = predictive_checks(fits)
        is_strategy = checks["measure"].isin(STRATEGIES)
        if not is_strategy.all():
            drawings["curves"] = figures.curves(checks[~is_strategy])
        if is_strategy.any():
            drawings["strategies"] = figures.strategies(checks[is_strategy])

    page = render(
        Path(__file__).with_name("report.html"),
        fits=fits,
        hierarchical=bool(together),
        people=len(set(log.subjects)),
        ranking=ranking.to_dict("records"),
        doubts=doubts(fits, ranking),
        notes=list(log.notes),
        remarks=[
            [note for note in fit.notes if note not in log.notes] + fit.notes_on_fits()
            for fit in fits
        ],
        figures=drawings,
        tables=list(tables),
        simulations=SIMULATIONS,
        unplayable=unplayable,
    )
    folders.save(folder, tables, drawings, page, overwrite=overwrite)


def _by_model(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    filled = {name: table for name, table in tables.items() if len(table)}
    return pd.concat(filled or tables, names=["model"]).reset_index("model")
