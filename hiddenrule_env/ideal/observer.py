"""The ideal observer: the Bayes filter as a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..learning import Result, Setting, Trial
from ..task import Task
from ..task.schedules import net_change, persistence
from . import belief

MAX_WORK = 2 * 10**10  # updates of a belief's entries, for a schedule with a counter: minutes


@dataclass(frozen=True)
class Observer:
    """The exact posterior over the rule and the schedule's counter.

    It assumes a constant `hazard` of switching, and that rewards are flipped with probability
    `noise` (labels never are). Left as None, the schedule and the noise are the task's own.
    """

    hazard: Any = None
    noise: Any = None
    skips = True

    def start(self, n: int, setting: Setting) -> Array:
        counters = _task(setting).law.counters if self.hazard is None else 1
        return belief.prior(counters, setting.rules, n)

    def advance(self, state: Array, trial: Trial) -> Array:
        rules, elapsed = trial.setting.rules, trial.elapsed
        one_trial = isinstance(elapsed, int) and elapsed == 1
        if self.hazard is not None:
            chance = self.hazard if one_trial else net_change(self.hazard, elapsed, rules)
            return belief.predict(state, chance)
        law, since = _task(trial.setting).law, trial.index - elapsed
        if isinstance(since, np.ndarray):
            return belief.predict(state, law.change_probability(since, trial.index))
        counters = np.arange(law.counters)[:, None, None]
        if law.counts is None and not one_trial:
            kept = persistence(law.probability(np.arange(since, trial.index) + 1, 0), rules).prod()
            return belief.predict(state, (1 - kept) * (1 - 1 / rules))
        for index in range(since + 1, trial.index + 1):
            state = belief.predict(state, law.probability(index, counters), law.counts)
        return state

    def values(self, state: Array, trial: Trial) -> Array:
        return trial.vote(state.sum(0) if len(state) > 1 else state[0])

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        if result.labels is not None:
            return belief.condition(state, result.fits)
        noise = _task(trial.setting).feedback_noise if self.noise is None else self.noise
        return belief.condition(state, belief.likelihood(result.fits, noise))


def _task(setting: Setting) -> Task:
    if setting.task is None:
        raise ValueError("without a task, bayes needs both hazard and noise")
    return setting.task


def episode_work(task: Task) -> int:
    """How many entries of a belief the observer updates in an episode."""
    law = task.law
    passes = 1 + task.feedback_delay * (law.counts is not None)
    return task.horizon * law.counters * law.rules * passes


def check_tractable(task: Task, episodes: int) -> None:
    """Refuse a run in which tracking the schedule's counter would take more than some minutes."""
    if task.law.counts and episodes * episode_work(task) > MAX_WORK:
        most = MAX_WORK // episode_work(task)
        raise ValueError(
            f"exact Bayes tracks {task.law.counters:,} values of the counter of {task}, which "
            f"takes too long for {episodes:,} episodes. "
            + (f"Ask for at most {most:,} episodes, or use " if most else "Use ")
            + "shorter blocks, fewer trials, or a hazard with the same mean block length"
        )
