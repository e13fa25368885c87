"""An agent is a learner, which values the actions, and a head, which chooses among them."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hiddenrule_env import Outcome, Task
from hiddenrule_env.checks import Array, has_methods, whole_number
from hiddenrule_env.learning import Running, Setting, start_learning
from hiddenrule_env.task import as_points, categories, describe

from .choice_rules import Argmax, Head, check_head, choose, policy
from .parameters import check_parameters

MAX_EPISODES_AT_ONCE = 10**7


class Agent:
    """A `Policy` for `evaluate`, which also plays a single env one point at a time:

        agent.reset(1, rng)
        action = agent.act(point)
        agent.learn(Outcome(point, action, reward))

    Without a `task`, it takes the one it is evaluated on, and otherwise the default.
    """

    def __init__(
        self,
        learner: Any,
        head: Head = Argmax(),  # noqa: B008 (frozen)
        task: Task | None = None,
    ) -> None:
        if isinstance(learner, type) or not callable(getattr(learner, "learning", None)):
            has_methods("a learner", learner, "start", "values", "update")
        check_head(head)
        check_parameters(learner)
        self.learner, self.head, self.task = learner, head, task
        self._learning: Running | None = None

    @property
    def trained_on(self) -> dict[str, Any] | None:
        return getattr(self.learner, "trained_on", None)

    def for_task(self, task: Task) -> Self:
        if self.task is not None:
            return self
        bound = copy.copy(self)
        bound.task = task
        return bound

    def reset(
        self, n: int = 1, rng: np.random.Generator | None = None, setting: Setting | None = None
    ) -> None:
        """Start n episodes of the task, or of the `setting` of a log."""
        self._n = whole_number("n", n, 1, MAX_EPISODES_AT_ONCE)
        self._setting = setting or Setting.of(self.task or Task())
        self._rng = np.random.default_rng(rng)
        self._learning = start_learning(self.learner, self._n, self._setting)

    def act(
        self, points: ArrayLike | None, answers: Array | None = None, contexts: Array | None = None
    ) -> Array:
        """(n, 2) -> (n,), or one point -> one action.

        A log gives the rules' `answers` (rules, n) and the `contexts`, and may have no points.
        """
        learning, seen = self._started(), None if points is None else as_points(points)
        batch = None if seen is None else seen.reshape(-1, 2)
        if answers is None:
            if batch is None or self._setting.task is None:
                raise ValueError("an agent needs the points of a task, or the answers of a log")
            rules = self._setting.task.rule_set
            answers, contexts = rules.answers(batch), rules.context(batch)
        if answers.shape[1] != self._n:
            raise ValueError(f"the agent was reset for {self._n} episodes, not {answers.shape[1]}")
        self._values = learning.values(answers, batch, contexts).T
        actions = choose(self.head, self._values, self._rng)
        learning.choose(actions)
        return actions[0] if seen is not None and seen.ndim == 1 else actions

    def learn(self, outcome: Outcome) -> None:
        learning, shape = self._started(), (self._n,)
        actions, labels = outcome.actions, outcome.labels
        if outcome.told is None:  # else they are from a log, which has its own actions
            actions = categories("actions", np.atleast_1d(actions), shape)
            if labels is not None:
                labels = categories("labels", np.atleast_1d(labels), shape)
        learning.choose(actions, outcome.missed)
        learning.update(np.reshape(outcome.rewards, shape), labels, outcome.told)

    @property
    def probabilities(self) -> Array:
        """Those from which the last actions were drawn: (n, actions)."""
        return policy(self.head, self._values)

    @property
    def state(self) -> Array:
        """A copy of the learner's state behind the last actions: (n, ...)."""
        return np.moveaxis(self._started().state, -1, 0).copy()

    def _started(self) -> Running:
        if self._learning is None:
            raise ValueError("call the agent's reset() first")
        return self._learning

    def __repr__(self) -> str:
        return f"{type(self).__name__}({describe(self.learner)}, {describe(self.head)})"
