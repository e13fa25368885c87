"""What a learner is, and what it is told.

The batch is the last axis of every array but the points. So a parameter may be one number or one
for each member of the batch, with the same arithmetic.
"""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from ..checks import Array
from ..task import ACTIONS, Task

MAX_ACTIONS = 255  # in a log: an action is one byte
_EACH_ACTION = np.arange(MAX_ACTIONS, dtype=np.uint8)[:, None, None]


@dataclass(frozen=True)
class Setting:
    """What is known at the start. `task` is None when a trial log is scored."""

    rules: int
    actions: int = ACTIONS
    task: Task | None = None
    contexts: int | None = None  # how many, if each has a hidden rule of its own
    delay: int = 0  # steps from a trial to its feedback

    @classmethod
    def of(cls, task: Task) -> Self:
        rules = task.rule_set
        return cls(rules.count, ACTIONS, task, rules.contexts, task.feedback_delay)


@dataclass(slots=True)
class Trial:
    """What a learner sees before it answers."""

    setting: Setting
    index: int  # from 0, in each episode
    answers: Array  # (rules, n): the action that each rule gives
    seen_points: Array | None = None
    contexts: Array | None = None  # (n,)
    elapsed: int | Array = 1  # in `advance`: trials since the state was last moved on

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
        return self.answers == _EACH_ACTION[: self.setting.actions]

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


@dataclass(slots=True)
class Result:
    """What a learner is told about a trial that it answered."""

    actions: Array  # (n,)
    rewarded: Array  # (n,), bool
    labels: Array | None  # (n,), under `label` feedback
    chosen: Array  # (rules, n), bool: whether the rule gave the action taken
    fits: Array  # (rules, n), bool: whether the feedback is what the rule would have produced


@runtime_checkable
class Learner(Protocol):
    """Holds parameters only. What it has learnt is a state array, with the batch on its last axis.

    It is written for one hidden rule and prompt feedback; its runner sees to contexts, delays and
    missed trials. Three more things are optional:

    - `advance(state, trial)` returns the state at the start of each trial, feedback or not: it is
      where time passes. It and `update` may write to `state`.
    - `skips = True` says that `advance` lets `trial.elapsed` trials pass in one call, which is
      faster on a grid or under a delay.
    - `learning(n, setting)` returns a runner of its own.
    """

    def start(self, n: int, setting: Setting) -> Array:
        """The state before an episode: (..., n)."""

    def values(self, state: Array, trial: Trial) -> Array:
        """The value of each action: (actions, n)."""

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        """The state after feedback."""
