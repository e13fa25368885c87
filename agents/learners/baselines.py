"""The two learners that learn nothing."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Result, Setting, Trial

from ..parameters import Checked, Value, parameter


@dataclass(frozen=True)
class Random:
    """All actions have the same value."""

    def start(self, n: int, setting: Setting) -> Array:
        return np.full((setting.actions, n), 1 / setting.actions)

    def values(self, state: Array, trial: Trial) -> Array:
        return state

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        return state


@dataclass(frozen=True)
class Fixed(Checked):
    """Always follows one rule. Of the standard rules, rule 1 is the best without feedback."""

    rule: Value = parameter(1, high=np.inf, integer=True)

    def fit_bounds(self, setting: Setting) -> dict[str, tuple[float, float]]:
        return {"rule": (0, setting.rules - 1)}

    def start(self, n: int, setting: Setting) -> Array:
        if np.max(self.rule) >= setting.rules:
            raise ValueError(f"rule must be from 0 to {setting.rules - 1}, not {np.max(self.rule)}")
        return (np.arange(setting.rules)[:, None] == self.rule) * np.ones(n)

    def values(self, state: Array, trial: Trial) -> Array:
        return trial.vote(state)

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        return state
