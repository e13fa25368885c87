"""A leaning to stay with the rules last chosen, which any learner can be given."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Setting, Trial, start_learning
from hiddenrule_env.learning.states import states

from ..parameters import Checked, Value, parameter, part


@dataclass(frozen=True)
class Stay(Checked):
    """Adds to an action's value `stay` × the share of the last chosen rules that now give it.

    A rule is chosen if it gave the action taken. Each context has its own last trial, and a missed
    trial chose nothing.
    """

    learner: Any = part()
    stay: Value = parameter(0.0, -math.inf, math.inf)

    @property
    def trained_on(self) -> dict[str, Any] | None:
        return getattr(self.learner, "trained_on", None)

    def learning(self, n: int, setting: Setting) -> "_Staying":
        return _Staying(self, n, setting)


class _Staying:
    def __init__(self, model: Stay, n: int, setting: Setting) -> None:
        self._inner, self._stay = start_learning(model.learner, n, setting), model.stay
        self._setting, self.update = setting, self._inner.update
        self._chosen = states(np.zeros((setting.rules, n), bool), setting.contexts)

    @property
    def state(self) -> Array:
        return self._inner.state

    def values(self, answers: Array, points: Array | None, contexts: Array | None = None) -> Array:
        self._trial = trial = Trial(self._setting, 0, answers, points, contexts)
        chosen, _ = self._chosen.get(trial)
        bonus = trial.vote(chosen * (self._stay / np.maximum(chosen.sum(0), 1)))
        return self._inner.values(answers, points, contexts) + bonus

    def choose(self, actions: Array, missed: Array | None = None) -> None:
        self._inner.choose(actions, missed)
        chosen = self._trial.answers == actions.astype(self._trial.answers.dtype)
        self._chosen.put(chosen if missed is None else chosen & ~missed, 0)
