"""What a learner is, and the one loop body that runs it, whether to act or to be fitted.

The batch is the last axis of every array but the points. So a parameter may be one number or one
for each member of the batch, with the same arithmetic.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from hiddenrule_env import Task
from hiddenrule_env.checks import ACTIONS, Array
from hiddenrule_env.rules import RULES


@dataclass(frozen=True)
class Setting:
    """What a learner knows at the start. `task` is None when it scores a trial log."""

    rules: int = RULES
    actions: int = ACTIONS
    task: Task | None = None


@dataclass(frozen=True)
class Trial:
    """What a learner sees before it answers."""

    setting: Setting
    index: int  # from 0, in each episode
    answers: Array  # (rules, n): the action that each rule gives
    seen_points: Array | None = None

    @property
    def points(self) -> Array:
        """(n, 2). A log from another task has none."""
        if self.seen_points is None:
            raise ValueError(
                "this learner needs the points, but the log has only the rules' answers"
            )
        return self.seen_points

    @property
    def gives(self) -> Array:
        """Whether each rule gives each action: (actions, rules, n)."""
        actions = np.arange(self.setting.actions, dtype=self.answers.dtype)
        return self.answers == actions[:, None, None]

    def vote(self, weights: Array) -> Array:
        """The total weight of the rules that give each action: (rules, n) -> (actions, n)."""
        actions, n = self.setting.actions, self.answers.shape[1]
        if weights.shape == (len(self.answers), 1):
            weights = np.broadcast_to(weights, self.answers.shape)
        elif weights.shape != self.answers.shape:
            raise ValueError(f"vote takes (rules, n) = {self.answers.shape}, not {weights.shape}")
        cells = self.answers.astype(np.intp)
        cells *= n
        cells += np.arange(n)
        totals = np.zeros(actions * n)
        np.add.at(totals, cells.ravel(), weights.ravel())
        return totals.reshape(actions, n)


@dataclass(frozen=True)
class Result:
    """What a learner is told after it answers."""

    actions: Array  # (n,)
    rewarded: Array  # (n,), bool
    labels: Array | None  # (n,), under `label` feedback
    fits: Array  # (rules, n), bool: whether the feedback is what the rule would have produced


@runtime_checkable
class Learner(Protocol):
    """Holds parameters only. What it has learnt is a state array, with the batch on its last axis.

    One more method is optional. `advance(state, trial)` returns the state at the start of each
    trial, feedback or not: it is where time passes. It and `update` may write to `state`.
    """

    def start(self, n: int, setting: Setting) -> Array:
        """The state before an episode: (..., n)."""

    def values(self, state: Array, trial: Trial) -> Array:
        """The value of each action: (actions, n)."""

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        """The state after feedback."""


class Learning:
    """A learner on its way through n episodes."""

    def __init__(self, learner: Learner, n: int, setting: Setting) -> None:
        self.learner, self.n, self.setting = learner, n, setting
        self.state = self._checked("start", learner.start(n, setting))
        self._index = 0
        self._unanswered: Trial | None = None

    def values(self, answers: Array, points: Array | None) -> Array:
        """Move on to the next trial, and value its actions: (actions, n)."""
        self._unanswered = trial = Trial(self.setting, self._index, answers, points)
        self._index += 1
        if hasattr(self.learner, "advance"):
            self.state = self._checked("advance", self.learner.advance(self.state, trial))
        values = np.asarray(self.learner.values(self.state, trial))
        if values.shape != (self.setting.actions, self.n):
            raise ValueError(
                f"{type(self.learner).__name__}.values must return shape (actions, n) = "
                f"{(self.setting.actions, self.n)}, not {values.shape}"
            )
        return values

    def update(
        self,
        actions: Array,
        rewards: Array,
        labels: Array | None = None,
        missed: Array | None = None,
    ) -> None:
        """Take in this trial's feedback. Where it was `missed`, nothing is learnt."""
        trial, self._unanswered = self._unanswered, None
        if trial is None:
            raise ValueError("feedback must follow an action, once")
        answers, rewarded = trial.answers, rewards > 0
        if labels is None:
            fits = (answers == actions.astype(answers.dtype)) == rewarded
        else:
            fits = answers == labels.astype(answers.dtype)
        result = Result(actions, rewarded, labels, fits)
        state = self.state if missed is None else self.state.copy()
        learnt = self._checked("update", self.learner.update(state, trial, result))
        self.state = learnt if missed is None else np.where(missed, self.state, learnt)

    def _checked(self, method: str, state: Array) -> Array:
        if not isinstance(state, np.ndarray) or state.shape[-1:] != (self.n,):
            raise ValueError(
                f"{type(self.learner).__name__}.{method} must return the state, an array of shape "
                f"(..., n) with n = {self.n}, not {getattr(state, 'shape', type(state).__name__)}"
            )
        return state
