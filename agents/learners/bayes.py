"""The ideal observer."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env import Task, belief
from hiddenrule_env.checks import Array

from ..parameters import Checked, Value, parameter
from .base import Result, Setting, Trial


@dataclass(frozen=True)
class Bayes(Checked):
    """The exact posterior over the rule and the schedule's counter.

    It assumes a constant `hazard` of switching, and that rewards are flipped with probability
    `noise` (labels never are). Left as None, the schedule and the noise are the task's own.
    """

    hazard: Value | None = parameter(None)
    noise: Value | None = parameter(None)

    def start(self, n: int, setting: Setting) -> Array:
        counters = _task(setting).law.counters if self.hazard is None else 1
        return belief.prior(counters, setting.rules, n)

    def advance(self, state: Array, trial: Trial) -> Array:
        if self.hazard is not None:
            return belief.predict(state, self.hazard)
        law = _task(trial.setting).law
        chance = law.probability(trial.index, np.arange(law.counters)[:, None, None])
        return belief.predict(state, chance, law.counts)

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
