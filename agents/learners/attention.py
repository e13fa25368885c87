"""Attention over the rules, after Bishara et al. (2010)."""

import math
from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.ideal import belief
from hiddenrule_env.learning import Result, Setting, Trial

from ..parameters import Checked, Value, parameter


@dataclass(frozen=True)
class Attention(Checked):
    """Attention w moves toward its own share among the rules that fit.

    The step is `eta_right` on rewarded trials and `eta_wrong` on the others. The rules vote with
    w to the power `focus`, normalised.
    """

    eta_right: Value = parameter(1.0)
    eta_wrong: Value = parameter(0.9)
    focus: Value = parameter(1.0, high=math.inf, optional=True)

    def start(self, n: int, setting: Setting) -> Array:
        return np.full((setting.rules, n), 1 / setting.rules)

    def values(self, state: Array, trial: Trial) -> Array:
        if np.count_nonzero(self.focus != 1):
            state = (state / state.max(0)) ** self.focus  # the largest is 1, so never all 0
            state /= state.sum(0)
        return trial.vote(state)

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        signal = belief.condition(state[None], result.fits)[0]
        step = np.where(result.rewarded, self.eta_right, self.eta_wrong)
        return (1 - step) * state + step * signal
