"""Delta-rule learning of each rule's value: from every trial, or from those that chose it."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Result, Setting, Trial

from ..parameters import Checked, Value, parameter


@dataclass(frozen=True)
class Delta(Checked):
    """Each rule has a value Q, from 0.5, that moves toward 1 when it fits and 0 when it does not.

    The step is `alpha`, or `alpha_error` on unrewarded trials. Between trials, Q moves back toward
    0.5 by `decay`. An action is worth the largest Q among its rules: a sum would let wrong rules
    outvote the true one.
    """

    alpha: Value = parameter(0.6)
    alpha_error: Value | None = parameter(None, optional=True)
    decay: Value = parameter(0.0, optional=True)
    skips = True

    def start(self, n: int, setting: Setting) -> Array:
        return np.full((setting.rules, n), 0.5)

    def advance(self, state: Array, trial: Trial) -> Array:
        if not np.count_nonzero(self.decay):
            return state
        return 0.5 + (1 - self.decay) ** trial.elapsed * (state - 0.5)

    def values(self, state: Array, trial: Trial) -> Array:
        return np.maximum.reduce(trial.gives * state, 1)

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        return state + _step(self, result) * (result.fits - state)


@dataclass(frozen=True)
class RescorlaWagner(Checked):
    """As `Delta`, but only the rules that gave the action learn, and they learn from the reward."""

    alpha: Value = parameter(0.3)
    alpha_error: Value | None = parameter(None, optional=True)

    start, values = Delta.start, Delta.values

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        return state + _step(self, result) * result.chosen * (result.rewarded - state)


def _step(learner: Delta | RescorlaWagner, result: Result) -> Value:
    if learner.alpha_error is None:
        return learner.alpha
    return np.where(result.rewarded, learner.alpha, learner.alpha_error)
