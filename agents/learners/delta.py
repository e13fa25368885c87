"""The delta rule over the rules."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array

from ..parameters import Checked, Value, parameter
from .base import Result, Setting, Trial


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

    def start(self, n: int, setting: Setting) -> Array:
        return np.full((setting.rules, n), 0.5)

    def advance(self, state: Array, trial: Trial) -> Array:
        return state + self.decay * (0.5 - state) if np.count_nonzero(self.decay) else state

    def values(self, state: Array, trial: Trial) -> Array:
        return (trial.gives * state).max(1)

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        step = self.alpha
        if self.alpha_error is not None:
            step = np.where(result.rewarded, self.alpha, self.alpha_error)
        return state + step * (result.fits - state)
