"""Running a learner through a batch of episodes: contexts, delays and missed trials live here."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..checks import Array
from .learner import Learner, Result, Setting, Trial
from .states import states


class Running(Protocol):
    """A learner on its way through n episodes. Each trial calls these in order."""

    @property
    def state(self) -> Array:
        """The state behind the last values: (..., n)."""

    def values(self, answers: Array, points: Array | None, contexts: Array | None = None) -> Array:
        """Move on to the next trial, and value its actions: (actions, n)."""

    def choose(self, actions: Array, missed: Array | None = None) -> None:
        """Note the actions taken. A later call on the same trial replaces them."""

    def update(
        self, rewards: Array, labels: Array | None = None, told: Array | None = None
    ) -> None:
        """Take in the feedback that has just arrived, where `told`. A label of -1 is none."""


def start_learning(learner: Any, n: int, setting: Setting) -> Running:
    own = getattr(learner, "learning", None)
    return own(n, setting) if callable(own) else Learning(learner, n, setting)


@dataclass(slots=True)
class _Step:
    """A trial, and what has become of it so far."""

    trial: Trial
    actions: Array | None = None
    missed: Array | None = None
    feedback: tuple[Array, Array | None, Array | None] | None = None


class Learning:
    """Pairs each trial with its feedback, and runs the learner once for each context.

    The stored state lags by the delay. To value a trial, a copy of it is moved on to the present.
    """

    state: Array

    def __init__(self, learner: Learner, n: int, setting: Setting) -> None:
        self.learner, self.n, self.setting = learner, n, setting
        self.state = self._checked("start", learner.start(n, setting))
        self._states = states(self.state, setting.contexts)
        self._steps: deque[_Step] = deque(maxlen=setting.delay + 1)
        self._due: tuple[Trial, Array] | None = None  # the trial whose feedback comes next
        self._index, self._is_open = 0, False
        self._keeps = setting.delay > 0  # steps past their trial, so their arrays must be copies
        self._own_advance = getattr(learner, "advance", None)
        self._skips = getattr(learner, "skips", False)

    def values(self, answers: Array, points: Array | None, contexts: Array | None = None) -> Array:
        if self._keeps:
            answers, points, contexts = _copies(answers, points, contexts)
        trial = Trial(self.setting, self._index, answers, points, contexts)
        self._steps.append(_Step(trial))
        self._index, self._is_open = self._index + 1, True
        self.state = self._recall(trial)
        values = np.asarray(self.learner.values(self.state, trial))
        if values.shape != (self.setting.actions, self.n):
            raise ValueError(
                f"{type(self.learner).__name__}.values must return shape (actions, n) = "
                f"{(self.setting.actions, self.n)}, not {values.shape}"
            )
        return values

    def choose(self, actions: Array, missed: Array | None = None) -> None:
        if not self._is_open:
            raise ValueError("feedback must follow an action, once")
        step = self._steps[-1]
        step.actions, step.missed = _copies(actions, missed) if self._keeps else (actions, missed)

    def update(
        self, rewards: Array, labels: Array | None = None, told: Array | None = None
    ) -> None:
        if not self._is_open:
            raise ValueError("feedback must follow an action, once")
        self._is_open = False
        if self._index > self.setting.delay:
            step = self._steps[-1 - self.setting.delay]
            feedback = rewards if rewards.dtype.kind == "b" else rewards > 0, labels, told
            step.feedback = _copies(*feedback) if self._keeps else feedback
            if self._due:
                self._due = step.trial, self._learn(self._due[1], step)

    def _recall(self, trial: Trial) -> Array:
        """The state for this trial, after all the feedback that has arrived."""
        if self._due:
            self._states.put(self._due[1], self._due[0].index)
        since: int | Array
        if self.setting.delay:
            state, since = self._states.get(trial)
            present = self._advance(state.copy(), since, trial)
            if self._index <= self.setting.delay:
                return present
        due = self._steps[0].trial
        state, since = self._states.get(due)
        self._due = due, self._advance(state, since, due)
        return present if self.setting.delay else self._due[1]

    def _advance(self, state: Array, since: int | Array, trial: Trial) -> Array:
        """Let time pass from trial `since` to this one."""
        if (advance := self._own_advance) is None:
            return state
        if self._skips or (isinstance(since, int) and since == trial.index - 1):
            trial.elapsed = trial.index - since
            return self._checked("advance", advance(state, trial))
        recent = {step.trial.index: step.trial for step in self._steps}
        for index in range(int(np.min(since)) + 1, trial.index + 1):
            between = recent.get(index) or replace(trial, index=index)
            if isinstance(since, int):
                state = self._checked("advance", advance(state, between))
            else:
                moved = self._checked("advance", advance(state.copy(), between))
                state = np.where(since < index, moved, state)
        return state

    def _learn(self, state: Array, step: _Step, where: Array | None = None) -> Array:
        """The state after a step's feedback, in the episodes that had any."""
        assert step.feedback is not None
        _, labels, told = step.feedback
        if told is not None:
            where = _both(where, told)
        if step.missed is not None:
            where = _both(where, ~step.missed)
        if labels is not None and not (shown := labels >= 0).all():
            state = self._update(state, step, None, _both(where, ~shown))
            labels, where = labels * shown, _both(where, shown)
        return self._update(state, step, labels, where)

    def _update(
        self, state: Array, step: _Step, labels: Array | None, where: Array | None
    ) -> Array:
        assert step.actions is not None and step.feedback is not None
        answers, actions, rewarded = step.trial.answers, step.actions, step.feedback[0]
        chosen = answers == actions.astype(answers.dtype, copy=False)
        fits = chosen == rewarded if labels is None else answers == labels.astype(answers.dtype)
        result = Result(actions.astype(np.intp, copy=False), rewarded, labels, chosen, fits)
        own = state if where is None else state.copy()
        learnt = self._checked("update", self.learner.update(own, step.trial, result))
        return learnt if where is None else np.where(where, learnt, state)

    def _checked(self, method: str, state: Array) -> Array:
        if not isinstance(state, np.ndarray) or state.shape[-1:] != (self.n,):
            raise ValueError(
                f"{type(self.learner).__name__}.{method} must return the state, an array of shape "
                f"(..., n) with n = {self.n}, not {getattr(state, 'shape', type(state).__name__)}"
            )
        return state


class WindowedLearning(Learning):
    """Starts afresh `window` trials before each trial, and replays the feedback since."""

    def __init__(self, learner: Learner, n: int, setting: Setting, window: int) -> None:
        super().__init__(learner, n, replace(setting, contexts=None))  # it stores no state
        self.setting, self._window, self._keeps = setting, window, True
        self._steps = deque(maxlen=max(window, setting.delay) + 1)
        self._prior, self._prior_trial = self.state, -1

    def _recall(self, trial: Trial) -> Array:
        first, *_ = steps = list(self._steps)[-1 - self._window :]
        if first.trial.index > self._prior_trial:
            self._prior = self._advance(self._prior, self._prior_trial, first.trial)
            self._prior_trial = first.trial.index
        state, since = self._prior.copy(), self._prior_trial
        for step in (step for step in steps if step.feedback or step.trial is trial):
            if step.trial.index > since:
                state, since = self._advance(state, since, step.trial), step.trial.index
            if step.feedback:
                here: Any = (
                    None if trial.contexts is None else step.trial.contexts == trial.contexts
                )
                state = self._learn(state, step, here)
        return state


def _copies(*arrays: Array | None) -> Any:
    return [None if array is None else array.copy() for array in arrays]


def _both(mask: Array | None, other: Array) -> Array:
    return other if mask is None else mask & other
