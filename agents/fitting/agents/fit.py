"""Fitting a learner and a head to a trial log."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array, whole_number

from ...logs import Log, read_log
from ...tables import Source
from ..optimize.axes import Axis
from ..optimize.search import MOST_STARTS, Optimum, maximise
from ..results import POOLED, Estimate, Fit, Status, Total, anova, left_out
from .likelihood import Likelihood
from .model import AgentLike, Model

FOLDS = 5
STARTS_EACH = 5  # for each free parameter of the learner, in which there may be several peaks


def fit_agent(
    agent: AgentLike,
    data: Log | Source,
    *,
    pooled: bool = False,
    fix: Mapping[str, Any] | None = None,
    starts: int | None = None,
    held_out: bool = False,
    **reading: Any,
) -> "AgentFit":
    """Fit an agent to each subject of a log by maximum likelihood.

    Args:
        agent: a spec such as `delta:decay=free+softmax`, an `Agent`, or a learner. The head is
            softmax unless given. Parameters that are given are fixed; in an object, those that
            differ from their defaults. The rest are free, but optional ones only when asked.
        data: a log: a file, a DataFrame, or the result of `read_log`.
        pooled: fit one set of parameters to everyone.
        fix: more parameters to fix, or to set "free".
        starts: from how many points to climb: by default 5 for each of the learner's free
            parameters.
        held_out: also score each episode under parameters fitted to the others.
        reading: keywords of `read_log`, such as `columns` and `recode`.
    """
    model = Model.of(agent, fix)
    if starts is None:
        starts = STARTS_EACH * max(len(model.learner.free), 1)
    starts = whole_number("starts", starts, 1, MOST_STARTS)
    if isinstance(data, Log) and reading:
        raise TypeError(f"{', '.join(reading)}: this log is already read; pass it to read_log")
    log = data if isinstance(data, Log) else read_log(data, **reading)
    choices = (~log.missed).sum(1)
    if not choices.any():
        raise ValueError("the log has no choices: every action is blank")
    groups: dict[str, list[int]] = {}
    for episode in np.flatnonzero(choices):
        groups.setdefault(POOLED if pooled else log.subjects[episode], []).append(int(episode))
    episodes = {name: np.array(group) for name, group in groups.items()}

    likelihood = Likelihood(model.among(len(log.action_names)), log)
    optima = dict(zip(episodes, _optima(likelihood, list(episodes.values()), starts), strict=True))
    scores = likelihood.trials(_by_episode(log, optima, pooled))[2]
    fits = {
        name: Fit(
            model.name,
            model.fixed,
            optima[name].estimates,
            optima[name].height,
            int(choices[group].sum()),
            _impossible(log, scores, group),
        )
        for name, group in episodes.items()
    }
    notes = [*log.notes, *model.notes, *([] if pooled else left_out(log.subjects, fits))]
    unseen = _held_out(likelihood, episodes, starts) if held_out else {}
    return AgentFit(model.name, None if pooled else "subject", fits, notes, unseen, likelihood)


@dataclass(frozen=True, eq=False, repr=False)
class AgentFit(Total):
    """`fits` holds each subject's `Fit`, or one named "pooled". The measures here are their sums.

    `params`, `coef` and `se` hold numbers if pooled, and otherwise a Series by subject.
    """

    held_out: Mapping[str, float]  # if asked for, of each subject with several episodes
    _likelihood: Likelihood

    @property
    def pooled(self) -> bool:
        return self.by is None

    @property
    def params(self) -> dict[str, Any]:
        return self._collected("params")

    @property
    def coef(self) -> dict[str, Any]:
        return self._collected("coef")

    @property
    def se(self) -> dict[str, Any]:
        return self._collected("se")

    def rows(self) -> list[dict[str, Any]]:
        rows = super().rows()
        for name, row in zip(self.fits, rows, strict=True) if self.held_out else ():
            row["held_out"] = self.held_out.get(name, math.nan)
        return rows

    def trials(self) -> pd.DataFrame:
        """Each trial's values and probabilities before the choice, at the fitted parameters."""
        log = self._likelihood.log
        values, probabilities, scores = self._likelihood.trials(
            _by_episode(log, self.fits, self.pooled)
        )
        kept = log.recorded & (self.pooled | np.isin(log.subjects, list(self.fits)))[:, None]
        episode = np.nonzero(kept)[0]
        names = np.array([int(n) if n.isdecimal() else n for n in log.action_names], object)
        columns = {
            "model": self.model,
            "subject": log.subjects[episode],
            "episode": log.episodes[episode],
            "trial": log.trials[kept],
            "action": pd.array(np.where(log.missed, np.array(None), names[log.actions])[kept]),
            "reward": pd.arrays.IntegerArray(log.rewards[kept].astype(int), ~log.told[kept]),
        }
        for prefix, array in (("value", values), ("p", probabilities)):
            columns |= {f"{prefix}_{name}": a for name, a in zip(names, array[kept].T, strict=True)}
        return pd.DataFrame(columns | {"loglik": scores[kept]})

    def _collected(self, what: str) -> dict[str, Any]:
        each = {name: getattr(fit, what) for name, fit in self.fits.items()}
        return (
            each[POOLED] if self.pooled else dict(pd.DataFrame(each.values(), list(each)).items())
        )


def compare(*fits: Total) -> pd.DataFrame:
    """`anova`, with the number of subjects that each model fits best, and held-out likelihoods."""
    table = anova(*fits)
    if any(fit.fits.keys() != fits[0].fits.keys() for fit in fits):
        raise ValueError("fit every model to the same subjects, and pool all or none")
    table["best_for"] = winners(fits).sum(1)
    held_out = [fit.held_out for fit in fits if isinstance(fit, AgentFit) and fit.held_out]
    if len(held_out) == len(fits):
        table["held_out"] = [sum(each.values()) for each in held_out]
    return table


def winners(fits: Sequence[Total]) -> Array:
    """1 where a model has a subject's lowest BIC, shared among ties: (models, subjects)."""
    bics = np.array([[fit.fits[name].bic for name in fits[0].fits] for fit in fits])
    best = np.isfinite(bics) & (bics <= bics.min(0) + 1e-6)
    return best / np.maximum(best.sum(0), 1)


def _optima(likelihood: Likelihood, groups: Sequence[Array], starts: int) -> list[Optimum]:
    """The best parameters for each group of episodes. Whole numbers are tried one by one."""
    axes = likelihood.model.axes()
    ranges = likelihood.model.whole_values(len(likelihood.log.answers))

    def best_with(whole: dict[str, int]) -> list[Optimum]:
        def objective(which: Array, values: Array) -> Array:
            named = {axis.name: row for axis, row in zip(axes, values, strict=True)}
            return likelihood.of_groups(groups, which, named | whole)

        tried = [
            Estimate(Axis(name, ranges[name][0], ranges[name][-1], n), n, status=Status.ON_A_STEP)
            for name, n in whole.items()
        ]
        found = maximise(objective, axes, len(groups), starts)
        return [Optimum(optimum.height, tried + optimum.estimates) for optimum in found]

    each = (
        best_with(dict(zip(ranges, n, strict=True))) for n in itertools.product(*ranges.values())
    )
    return [max(rivals, key=lambda optimum: optimum.height) for rivals in zip(*each, strict=True)]


def _held_out(likelihood: Likelihood, groups: Mapping[str, Array], starts: int) -> dict[str, float]:
    """Cross-validation: each group's episodes are dealt in turn into up to five folds."""
    folds = [
        (name, np.delete(group, np.s_[fold::FOLDS]), group[fold::FOLDS])
        for name, group in groups.items()
        if len(group) > 1
        for fold in range(min(len(group), FOLDS))
    ]
    if not folds:
        return {}
    names, training, tests = zip(*folds, strict=True)
    values = _values(_optima(likelihood, training, starts))
    scores = likelihood.of_groups(tests, np.arange(len(tests)), values)
    return dict(pd.Series(scores).groupby(np.array(names), sort=False).sum().items())


def _values(optima: Sequence[Optimum | Fit]) -> dict[str, Array]:
    by_parameter = zip(*(optimum.estimates for optimum in optima), strict=True)
    return {each[0].axis.name: np.array([e.value for e in each]) for each in by_parameter}


def _by_episode(log: Log, optima: Mapping[str, Optimum | Fit], pooled: bool) -> dict[str, Array]:
    """The parameters of each episode. A subject with no choices borrows someone else's."""
    anyone = next(iter(optima.values()))
    return _values([anyone if pooled else optima.get(name, anyone) for name in log.subjects])


def _impossible(log: Log, scores: Array, group: Array) -> list[str]:
    places = np.argwhere(scores[group] == -np.inf)
    if not len(places):
        return []
    episode, trial = group[places[0, 0]], places[0, 1]
    return [
        f"impossible choices under this model: {len(places):,}, the first by subject "
        f"{log.subjects[episode]} in episode {log.episodes[episode]}, "
        f"trial {log.trials[episode, trial]}"
    ]
