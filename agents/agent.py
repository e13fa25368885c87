"""An agent is a learner, which values the actions, and a head, which chooses among them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from hiddenrule_env import Outcome, Task
from hiddenrule_env.checks import Array, categories, has_methods, whole_number
from hiddenrule_env.rules import as_points, rule_answers
from hiddenrule_env.task import describe

from .choice_rules import Argmax, Head, check_head, choose
from .learners import Learner, Learning, Setting
from .parameters import check_parameters

MOST_AT_ONCE = 10**7


class Agent:
    """A `Policy` for `evaluate`, which also plays a single env one point at a time:

        agent.reset(1, rng)
        action = agent.act(point)
        agent.learn(Outcome(point, action, reward))

    Without a `task`, it takes the one it is evaluated on, and otherwise the default.
    """

    def __init__(
        self,
        learner: Learner,
        head: Head = Argmax(),  # noqa: B008 (frozen)
        task: Task | None = None,
    ) -> None:
        has_methods("a learner", learner, "start", "values", "update")
        check_head(head)
        check_parameters(learner)
        self.learner, self.head, self.task = learner, head, task
        self._learning: Learning | None = None

    def for_task(self, task: Task) -> Agent:
        return Agent(self.learner, self.head, task) if self.task is None else self

    def reset(self, n: int = 1, rng: np.random.Generator | None = None) -> None:
        n = whole_number("n", n, 1, MOST_AT_ONCE)
        task = self.task or Task()
        self._rules = task.rules
        self._rng = np.random.default_rng(rng)
        self._learning = Learning(self.learner, n, Setting(task=task))

    def act(self, points: ArrayLike) -> Array:
        """(n, 2) -> (n,), or one point -> one action."""
        learning, points = self._started(), as_points(points)
        batch = points.reshape(-1, 2)
        if len(batch) != learning.n:
            raise ValueError(f"the agent was reset for {learning.n} episodes, not {len(batch)}")
        values = learning.values(rule_answers(batch, self._rules), batch)
        actions = choose(self.head, values.T, self._rng)
        return actions[0] if points.ndim == 1 else actions

    def learn(self, outcome: Outcome) -> None:
        learning = self._started()
        shape = (learning.n,)
        actions = categories("actions", np.atleast_1d(outcome.actions), shape)
        labels = outcome.labels
        if labels is not None:
            labels = categories("labels", np.atleast_1d(labels), shape)
        learning.update(actions, np.reshape(outcome.rewards, shape), labels)

    def _started(self) -> Learning:
        if self._learning is None:
            raise ValueError("call the agent's reset() first")
        return self._learning

    def __repr__(self) -> str:
        return f"Agent({describe(self.learner)}, {describe(self.head)})"
