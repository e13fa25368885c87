"""Comparing models over people, who need not all follow the same one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array

from ..agents.result import AgentFit
from ..results import Total, anova
from .hierarchy import HierarchicalFit
from .integration import log_mean_exp, normalised

MAX_ITERATIONS = 10_000
QUADRATURE_POINTS = 20_000
CLEAR_LEAD = 0.95  # in protected exceedance


class RandomEffects(NamedTuple):
    """For each model."""

    frequency: Array  # its expected share of the population
    exceedance: Array  # the probability that no model is more common
    protected_exceedance: Array  # the same, allowing that all may be equally common


def compare(*fits: Total) -> pd.DataFrame:
    """A row for each model, in the order given: random effects first, and then `anova`'s columns.

    `anova`'s weights are fixed effects: they assume that everyone follows the same model.
    """
    table = anova(*fits)
    if any(fit.fits.keys() != fits[0].fits.keys() for fit in fits):
        raise ValueError("fit every model to the same subjects, and pool all or none")
    if len({isinstance(fit, HierarchicalFit) for fit in fits}) > 1:
        raise ValueError("fit all models hierarchically or none, since their evidences differ")
    evidences = log_evidences(fits)
    if len(fits[0].fits) > 1:
        for place, (name, column) in enumerate(random_effects(evidences)._asdict().items(), 1):
            table.insert(place, name, column)
    table["best_for"] = winners(evidences).sum(1)
    held_out = [fit.held_out for fit in fits if isinstance(fit, AgentFit) and fit.held_out]
    if len(held_out) == len(fits):
        table["held_out"] = [sum(each.values()) for each in held_out]
    return table


def ranked(fits: Sequence[Total]) -> pd.DataFrame:
    """`compare`'s table with the best model first: by frequency, and failing that by BIC."""
    table = compare(*fits).sort_values("bic", kind="stable")
    if "frequency" in table:
        table = table.sort_values("frequency", ascending=False, kind="stable")
    return table


def doubts(fits: Sequence[Total], ranking: pd.DataFrame) -> list[str]:
    """A note if the first model of `ranked` does not clearly lead.

    A needless parameter costs a person's marginal likelihood almost nothing. Its tiny gains can
    then give that model a high frequency, which only the protected exceedance sees through.
    """
    if "frequency" not in ranking or ranking["protected_exceedance"].max() >= CLEAR_LEAD:
        return []
    note = f"no model is clearly the most common: every protected exceedance is below {CLEAR_LEAD}"
    if isinstance(fits[0], HierarchicalFit):
        best = ranking["model"][ranking["bic"].idxmin()]
        note += f". BIC, which also charges for the population's parameters, favours {best}"
    return [note]


def log_evidences(fits: Sequence[Total]) -> Array:
    """(models, people): the marginal log-likelihood in a hierarchical fit, and else -BIC/2."""
    return np.array(
        [
            [
                fit.fits[name].loglik
                if isinstance(fit, HierarchicalFit)
                else -fit.fits[name].bic / 2
                for name in fits[0].fits
            ]
            for fit in fits
        ]
    )


def winners(evidences: Array) -> Array:
    """1 where a model has a person's highest evidence, shared among ties: (models, people)."""
    best = np.isfinite(evidences) & (evidences >= evidences.max(0) - 1e-6)
    return best / np.maximum(best.sum(0), 1)


def random_effects(evidences: Array) -> RandomEffects:
    """From log evidences (models, people), after Stephan et al. (2009) and Rigoux et al. (2014).

    The frequencies have a Dirichlet prior of 1/K each, and a variational Dirichlet posterior.
    """
    from scipy.special import digamma, gammaln

    evidences = evidences[:, np.isfinite(evidences).any(0)].T  # the others favour no model
    models = evidences.shape[1]
    counts = prior = np.full(models, 1 / models)
    for _ in range(MAX_ITERATIONS):
        last, counts = counts, prior + normalised(evidences + digamma(counts)).sum(0)
        if np.abs(counts - last).max() < 1e-9:
            break

    log_frequencies = digamma(counts) - digamma(counts.sum())
    divergence = (
        (gammaln(counts.sum()) - gammaln(counts).sum())
        - (gammaln(prior.sum()) - gammaln(prior).sum())
        + (counts - prior) @ log_frequencies
    )
    unequal = (log_mean_exp(evidences + log_frequencies, 1) + np.log(models)).sum() - divergence
    equal = log_mean_exp(evidences, 1).sum()
    risk = normalised(np.array([equal, unequal]))[0]  # that the frequencies are all equal
    exceedance = _exceedance(counts)
    return RandomEffects(counts / counts.sum(), exceedance, (1 - risk) * exceedance + risk / models)


def _exceedance(counts: Array) -> Array:
    """A Dirichlet is gamma variables over their sum, so ask which of those is the largest."""
    from scipy.special import gammainc, gammaincinv

    shares = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
    chances = np.array(
        [
            gammainc(np.delete(counts, model)[:, None], gammaincinv(count, shares)).prod(0).mean()
            for model, count in enumerate(counts)
        ]
    )
    return chances / chances.sum()
