"""Maximum likelihood for each person on their own."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from hiddenrule_env.checks import Array

from ...logs import Log
from ..optimize import Axis, Estimate, Objective, Optimum, Status, maximise
from ..results import POOLED, Fit
from ..uncertainty import with_uncertainty
from .likelihood import Likelihood, pick
from .model import Values
from .result import AgentFit

STARTS_EACH = 5  # for each free parameter of the learner, in which there may be several peaks
GREEDY = 1e-12  # a temperature at which only rounding errors tie
WITHIN_REACH = 8.0  # in log-likelihood: what a search of the steps might still gain


def people_of(log: Log, pooled: bool = False) -> dict[str, Array]:
    """Each subject's episodes that hold a choice."""
    has_choices = np.add.reduceat(~log.trials.missed, log.starts) > 0
    if not has_choices.any():
        raise ValueError("the log has no choices: every action is blank")
    everyone = {POOLED: np.arange(len(has_choices))} if pooled else log.by_subject()
    kept = {name: episodes[has_choices[episodes]] for name, episodes in everyone.items()}
    return {name: episodes for name, episodes in kept.items() if len(episodes)}


def fit_separately(
    likelihood: Likelihood, people: Mapping[str, Array], starts: int | None, *, pooled: bool
) -> AgentFit:
    model, groups = likelihood.model, list(people.values())
    optima = _best_fits(likelihood, groups, starts)
    optima = with_uncertainty(_objective(likelihood, groups, list(optima[0].values), {}), optima)
    fits = {
        name: Fit(
            model.name,
            model.fixed,
            optimum.estimates,
            optimum.objective,
            likelihood.choices(episodes),
            [],
            covariance=optimum.covariance,
        )
        for (name, episodes), optimum in zip(people.items(), optima, strict=True)
    }
    return AgentFit(model.name, None if pooled else "subject", fits, [], likelihood)


def _best_fits(
    likelihood: Likelihood, groups: Sequence[Array], starts: int | None
) -> list[Optimum]:
    """The best parameters for each group of episodes. Whole numbers are tried one by one."""
    ranges = likelihood.model.whole_values()
    tried = np.array(list(itertools.product(*ranges.values())), int)
    whole = dict(zip(ranges, np.tile(tried, (len(groups), 1)).T, strict=True))
    optima = _nested(likelihood, [group for group in groups for _ in tried], whole, starts)
    axes = [Axis(name, each[0], each[-1], each[0], smooth=False) for name, each in ranges.items()]
    best = np.array([optimum.objective for optimum in optima]).reshape(len(groups), -1).argmax(1)
    found = []
    for place, numbers in enumerate(tried[best].tolist()):
        optimum = optima[place * len(tried) + best[place]]
        counted = [
            Estimate(a, n, status=Status.ON_A_STEP) for a, n in zip(axes, numbers, strict=True)
        ]
        rivals = np.hstack([np.tile(numbers, (len(optimum.rivals), 1)), optimum.rivals])
        found.append(Optimum(optimum.objective, counted + optimum.estimates, rivals))
    return found


def _nested(
    likelihood: Likelihood, groups: Sequence[Array], whole: Values, starts: int | None
) -> list[Optimum]:
    """Fit each simpler model within this one first, and start from its best too.

    So a model with an optional parameter, or with lapses, never fits worse than one without.
    """
    model, off_values = likelihood.model, likelihood.model.off_values

    @cache
    def best_without(off: frozenset[str]) -> list[Optimum]:
        axes = [axis for axis in model.axes() if axis.name not in off]
        guesses = []
        for name in sorted(off_values.keys() - off):
            simpler = _stacked(best_without(off | {name}))
            # One that is off while None, as `alpha_error` is, stands in for another parameter.
            others = [*simpler.values(), *model.fixed.values()]
            values = others if off_values[name] is None else [off_values[name]]
            guesses += [simpler | {name: value} for value in values]
        held = {**whole, **{name: off_values[name] for name in off}}
        count = starts or STARTS_EACH * max(len(model.learner.free.keys() - held.keys()), 1)
        optima = _search(likelihood, groups, axes, held, count, guesses)
        return _greedy_too(likelihood, groups, axes, held, optima)

    return best_without(frozenset())


def _greedy_too(
    likelihood: Likelihood,
    groups: Sequence[Array],
    axes: Sequence[Axis],
    held: Values,
    optima: list[Optimum],
) -> list[Optimum]:
    """A softmax near a temperature of 0 is argmax, whose steps no slope leads to.

    Search them for those whom a greedy agent fits nearly as well.
    """
    model, best = likelihood.model, _stacked(optima)
    learned = {axis.name for axis in axes} & model.learner.free.keys()
    if model.temperature is None or not learned:
        return optima
    greedy = {model.temperature: GREEDY}
    axes_left = [axis for axis in axes if axis.name not in greedy]
    lapses = [axis for axis in axes_left if axis.name not in learned]
    rough = _search(likelihood, groups, lapses, {**held, **best, **greedy}, 1)
    gaps = [own.objective - other.objective for own, other in zip(optima, rough, strict=True)]
    close: Array = np.flatnonzero(np.array(gaps) < WITHIN_REACH)
    if not len(close):
        return optima
    groups, held = [groups[i] for i in close], pick(held, close)
    steps = [dataclasses.replace(a, smooth=False) if a.name in learned else a for a in axes_left]
    found = _search(likelihood, groups, steps, {**held, **greedy}, 1)
    guesses = [pick(best, close), _stacked(found) | greedy]
    better = dict(zip(close, _search(likelihood, groups, axes, held, 1, guesses), strict=True))
    return [better.get(place, optimum) for place, optimum in enumerate(optima)]


def _search(
    likelihood: Likelihood,
    groups: Sequence[Array],
    axes: Sequence[Axis],
    held: Values,
    starts: int,
    guesses: Sequence[Values] = (),
) -> list[Optimum]:
    points = np.empty((len(groups), len(guesses), len(axes)))
    for (n, guess), (i, axis) in itertools.product(enumerate(guesses), enumerate(axes)):
        points[:, n, i] = np.clip(guess[axis.name], *axis.limits)
    objective = _objective(likelihood, groups, [axis.name for axis in axes], held)
    return maximise(objective, axes, len(groups), starts, points)


def _objective(
    likelihood: Likelihood, groups: Sequence[Array], names: Sequence[str], held: Values
) -> Objective:
    whole = likelihood.model.whole_values().keys() & names

    def loglik(which: Array, values: Array) -> Array:
        named = dict(zip(names, values, strict=True))
        named |= {name: named[name].round().astype(int) for name in whole}
        return likelihood.of_groups(groups, which, {**pick(held, which), **named})

    return loglik


def _stacked(optima: Sequence[Optimum]) -> dict[str, Array | float]:
    each = [optimum.values for optimum in optima]
    return {name: np.array([values[name] for values in each]) for name in each[0]}
