"""Predictive checks: does a fitted model, playing the same design, behave as the people did?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hiddenrule_env import Trials
from hiddenrule_env.checks import Array
from hiddenrule_env.evaluation import Measures
from hiddenrule_env.seeds import Purpose, generator
from hiddenrule_env.task.rules import behaviours

from ...logs import Log
from ...logs.log import places
from ..agents.likelihood import pick
from ..agents.result import AgentFit
from ..agents.simulation import played

SIMULATIONS = 100
TRIALS_AT_ONCE = 10**6
BEFORE, AFTER = 5, 15  # trials around a switch
STRETCHES = 16  # into which the episodes are cut where no switch is known
SWITCH_CURVE, REWARD_CURVE, STRATEGIES = "accuracy", "rewarded", ("win_stay", "lose_shift")


def predictive_checks(fits: Sequence[AgentFit]) -> pd.DataFrame:
    """A row for each group, measure and model: the data, and the mean and middle 95% of plays.

    `trial` counts from a switch for `accuracy`, and from the episode's start for `rewarded`.
    """
    log, tables = fits[0].likelihood.log, []
    groups = np.full(len(log.lengths), "everyone") if log.groups is None else log.groups
    for group in np.unique(groups):
        episodes = np.flatnonzero(groups == group)
        statistics = _Statistics(own := log.take(episodes))
        for index, fit in enumerate(fits):
            plays = _plays(fit, episodes, generator(0, Purpose.POLICY, index))
            simulated = pd.DataFrame(map(statistics.of, plays))
            table = statistics.names.assign(
                data=statistics.of(own.trials),
                model=fit.model,
                mean=simulated.mean(),
                low=simulated.quantile(0.025),
                high=simulated.quantile(0.975),
            )
            table.insert(0, "group", group)
            tables.append(table.dropna(subset="data"))
    return pd.concat(tables, ignore_index=True)


def _plays(fit: AgentFit, episodes: Array, rng: np.random.Generator) -> Iterator[Trials]:
    log, values = fit.likelihood.log.design(), fit.values_by_episode()
    size = int(log.lengths[episodes].sum())
    at_once = max(TRIALS_AT_ONCE // size, 1)
    for done in range(0, SIMULATIONS, at_once):
        copies = np.tile(episodes, min(at_once, SIMULATIONS - done))
        trials = played(fit.likelihood.model, log.take(copies), pick(values, copies), rng).trials
        yield from (trials[first : first + size] for first in range(0, len(trials.actions), size))


class _Statistics:
    """Measures of any choices in one log's design."""

    def __init__(self, log: Log) -> None:
        self._log, trials, place = log, log.trials, places(log.lengths)
        self._behaviours = behaviours(trials.answers[~trials.missed].T)
        switches = np.flatnonzero(self._switches() & (place > 0))
        self._by_switch = len(switches) > 0
        if self._by_switch:
            lags = np.arange(-BEFORE, AFTER + 1)
            moved = place[switches, None] + lags
            inside = (moved >= 0) & (moved < log.lengths.repeat(log.lengths)[switches, None])
            rows, bins = (switches[:, None] + lags)[inside], np.nonzero(inside)[1]
            counted, curve = ~trials.missed[rows], [(SWITCH_CURVE, lag) for lag in lags]
        else:
            width = -(-log.lengths.max() // STRETCHES)
            rows, bins, counted = np.arange(len(place)), place // width, trials.told
            curve = [(REWARD_CURVE, n * width + width // 2) for n in range(bins.max() + 1)]
        self._rows, self._bins = rows[counted], bins[counted]
        self._counts = np.bincount(self._bins, minlength=len(curve))
        names = [*curve, *((name, np.nan) for name in STRATEGIES)]
        self.names = pd.DataFrame(names, columns=["measure", "trial"])

    def _switches(self) -> Array:
        trials = self._log.trials
        if trials.contexts is None and trials.rules is not None:
            in_force = self._behaviours[trials.rules]
            return in_force != np.roll(in_force, 1)
        if trials.contexts is None and trials.switches is not None and trials.targets is not None:
            return trials.switches > 0
        return np.zeros_like(trials.missed)

    def of(self, trials: Trials) -> list[float]:
        log = self._log
        hits = trials.actions == log.trials.targets if self._by_switch else trials.rewards > 0
        with np.errstate(invalid="ignore"):
            curve = np.bincount(self._bins, hits[self._rows], len(self._counts)) / self._counts
        if trials.rules is None:  # staying and shifting need only the rewards
            trials = replace(trials, rules=np.zeros_like(trials.actions), labels=None)
        measures = Measures.of(trials, log.lengths, self._behaviours, log.delay).summary()
        return [*curve, *(measures[name].value for name in STRATEGIES)]
