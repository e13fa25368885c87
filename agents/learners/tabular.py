"""A learner that does not know the rules."""

from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Result, Setting, Trial
from hiddenrule_env.task.points import OCTANT_POINTS, octant

from ..parameters import Checked, Value, parameter


@dataclass(frozen=True)
class Tabular(Checked):
    """A delta-rule value, from 0.5, for each action in each octant of the plane.

    A reward teaches it about the action it took; a label, about every action. A context, such as
    a grid's cell, is one region already, so it is not cut into octants.
    """

    alpha: Value = parameter(0.7)

    def start(self, n: int, setting: Setting) -> Array:
        return np.full((setting.actions, 1 if setting.contexts else len(OCTANT_POINTS), n), 0.5)

    def values(self, state: Array, trial: Trial) -> Array:
        return state.reshape(len(state), -1).take(_cells(trial), axis=1)

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        table, cells = state.reshape(len(state), -1), _cells(trial)
        seen: tuple[Array | slice, Array]
        if result.labels is None:
            seen, goal = (result.actions, cells), result.rewarded
        else:
            seen, goal = (slice(None), cells), np.arange(len(state))[:, None] == result.labels
        values = table[seen]
        table[seen] = values + self.alpha * (goal - values)
        return table.reshape(state.shape)


def _cells(trial: Trial) -> Array:
    """Where each member's octant lies once the state's last two axes are flattened."""
    n = trial.answers.shape[1]
    return np.arange(n) + (0 if trial.setting.contexts else octant(trial.points) * np.intp(n))
