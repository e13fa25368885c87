"""What a reader should know about a fit, beyond the notes on its estimates."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from hiddenrule_env.checks import Array

from ...logs import Log
from ..optimize import Estimate, Status
from ..optimize.axes import spread
from ..results import CLEARLY_BETTER, Fit
from .likelihood import Likelihood
from .result import AgentFit

# Sets of parameters under which the rewards' reverse coding is tried: for everyone, and for a
# suspect, for each free parameter.
FEW_PROBES, PROBES_EACH = 8, 100


def diagnosed(fit: AgentFit, people: Mapping[str, Array]) -> AgentFit:
    """The same fit, with remarks on each person's."""
    log, model = fit.likelihood.log, fit.likelihood.model
    scores = fit.likelihood.trials(fit.values_by_episode())[2]
    rows = {name: log.rows(episodes) for name, episodes in people.items()}
    loglik = {name: np.nansum(scores[own]) for name, own in rows.items()}
    margin = _margin(len(model.free))
    chance = {name: -own.nobs * math.log(len(log.action_names)) for name, own in fit.fits.items()}
    weak = {n for n, own in fit.fits.items() if own.loglik < chance[n] + _margin(own.npar)}
    reverse = _reverse_fits(fit.likelihood, people, weak) if log.feedback == "reward" else {}

    def remarks(name: str, own: Fit) -> list[str]:
        found = [*own.remarks]
        if loglik[name] == -math.inf:
            found.append(_impossible(log, rows[name][scores[rows[name]] == -np.inf]))
        elif name in weak:
            found.append("the model predicts these choices no better than chance")
        if reverse.get(name, -math.inf) > max(loglik[name], chance[name]) + margin:
            found.append(
                "the reverse coding of the rewards fits better: check that 1 is a win and 0 a loss"
            )
        loose = [e.axis.name for e in own.estimates if _is_loose(e)]
        if loose and name not in weak:  # no remedy helps a fit that is at chance
            # Of a learner's, the later ones refine it, as `noise` does.
            first = next((n for n in reversed(loose) if n in model.learner.free), loose[0])
            found.append(
                f"these choices do not determine the model: fix {first}, or fit hierarchically"
            )
        return found

    fits = {n: dataclasses.replace(own, remarks=remarks(n, own)) for n, own in fit.fits.items()}
    return dataclasses.replace(fit, fits=fits)


def _margin(fitted: int) -> float:
    """Each further parameter raises the 5% point of the likelihood ratio by about 1."""
    return CLEARLY_BETTER + max(fitted - 1, 0)


def _reverse_fits(
    likelihood: Likelihood, people: Mapping[str, Array], suspects: set[str]
) -> dict[str, float]:
    """Roughly the best log-likelihood with wins and losses swapped, where that may be higher."""
    log, model = likelihood.log, likelihood.model
    trials = dataclasses.replace(log.trials, rewards=~log.trials.rewards & log.trials.told)
    swapped = dataclasses.replace(log, trials=trials)

    def best(coded: Log, names: list[str], count: int) -> dict[str, float]:
        axes, groups = model.axes(), [people[name] for name in names]
        shares = np.tile(spread(count, len(axes)).T, len(names))
        values = {a.name: a.value(a.typical(row)) for a, row in zip(axes, shares, strict=True)}
        values |= {
            n: np.tile(np.resize(each, count), len(names))
            for n, each in model.whole_values().items()
        }
        which = np.arange(len(names)).repeat(count)
        found = Likelihood(model, coded, precise=False).of_groups(groups, which, values)
        return dict(zip(names, found.reshape(-1, count).max(1), strict=True))

    own, other = (best(coded, list(people), FEW_PROBES) for coded in (log, swapped))
    names = [name for name in people if name in suspects or other[name] > own[name]]
    return best(swapped, names, PROBES_EACH * len(model.free) or 1) if names else {}


def _is_loose(estimate: Estimate) -> bool:
    """Whether it lies on a ridge, or its interval is its whole range."""
    spans = (estimate.low, estimate.high) == (estimate.axis.low, estimate.axis.high)
    return spans or estimate.status is Status.ON_A_RIDGE


def _impossible(log: Log, rows: Array) -> str:
    episode = np.searchsorted(log.starts, rows[0], "right") - 1
    return (
        f"impossible choices under this model: {len(rows):,}, the first by subject "
        f"{log.subjects[episode]} in episode {log.episodes[episode]}, trial {log.numbers[rows[0]]}"
    )
