"""Feature reinforcement learning with decay, after Niv et al. (2015)."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Result, Setting, Trial

from ..parameters import Checked, Value, parameter


@dataclass(frozen=True)
class Features(Checked):
    """Each rule has a weight, from 0, and an action is worth the sum of its rules' weights.

    The rules that gave the action share one prediction error, and the others shrink by `decay`.
    """

    alpha: Value = parameter(0.4)
    decay: Value = parameter(0.5)

    def start(self, n: int, setting: Setting) -> Array:
        return np.zeros((setting.rules, n))

    def values(self, state: Array, trial: Trial) -> Array:
        return trial.vote(state)

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        # Where alpha × the number of chosen rules is over 2, it overshoots more and more.
        error = np.clip(result.rewarded - (state * result.chosen).sum(0), -1e30, 1e30)
        return np.where(result.chosen, state + self.alpha * error, (1 - self.decay) * state)
