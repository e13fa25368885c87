"""Win-stay, lose-shift over the rules."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Result, Setting, Trial


@dataclass(frozen=True)
class WinStayLoseShift:
    """Equal weight on the rules that have fitted every trial since the last restart.

    When none is left, it restarts from those that fit this trial. Feedback that fits no rule
    changes nothing.
    """

    def start(self, n: int, setting: Setting) -> Array:
        return np.ones((setting.rules, n), bool)

    def values(self, state: Array, trial: Trial) -> Array:
        return trial.vote(state / state.sum(0))

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        left = state & result.fits
        restart = result.fits | (state & ~result.fits.any(0))
        return left | (restart & ~left.any(0))
