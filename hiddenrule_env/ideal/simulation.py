"""Estimated bounds, from greedy play on the exact posterior. They suit any schedule and rules."""

from dataclasses import dataclass, field

import numpy as np

from ..checks import Array
from ..evaluation import Outcome, mean_interval, rollout
from ..learning import Learning, Result, Setting, Trial
from ..seeds import Purpose, generator
from ..task import ACTIONS, Task
from . import belief
from .observer import Observer, episode_work

CONFIDENCE = 0.999  # of each end
MAX_TRIALS = 10_000
MAX_EPISODE_WORK = 2 * 10**6


def estimated_bounds(task: Task, feedback: str) -> tuple[float, float]:
    """Greedy play is a policy, so it is a lower bound.

    It is also the best policy when actions cannot change the feedback. So with feedback that
    holds whatever any action would have brought, it is an upper bound.
    """
    lower, upper = limits(greedy_accuracy(task, feedback))
    if feedback == "reward":
        _, upper = limits(greedy_accuracy(task, "label", _EveryReward(noise=task.feedback_noise)))
    return lower, upper


def limits(draws: Array, low: float = 0.0) -> tuple[float, float]:
    """Confidence limits for the mean of independent draws, which lie from `low` to 1."""
    return mean_interval(draws, low, 1.0, confidence=2 * CONFIDENCE - 1)


def greedy_accuracy(task: Task, feedback: str, observer: Observer = Observer()) -> Array:  # noqa: B008
    """By episode. It counts the posterior chance of being right, which varies less than luck."""
    episodes = int(np.clip(8e7 / (episode_work(task) + 80 * task.horizon), 100, 100_000))
    greedy, accuracies = _Greedy(task, observer), []
    for batch in rollout(greedy, task, episodes, 0, feedback):
        for _ in batch:
            pass
        accuracies.append(greedy.right / task.horizon)
    return np.concatenate(accuracies)


class _Greedy:
    def __init__(self, task: Task, observer: Observer) -> None:
        self._task, self._observer = task, observer

    def reset(self, n: int, rng: np.random.Generator) -> None:
        self._learning = Learning(self._observer, n, Setting.of(self._task))
        self.right = np.zeros(n)

    def act(self, points: Array) -> Array:
        rules = self._task.rule_set
        chances = self._learning.values(rules.answers(points), points, rules.context(points))
        self.right += chances.max(0)
        return chances.argmax(0)

    def learn(self, outcome: Outcome) -> None:
        self._learning.choose(outcome.actions)
        self._learning.update(outcome.rewards, outcome.labels)


@dataclass(frozen=True)
class _EveryReward(Observer):
    """Turns each label into the reward of every action, each with its own noise."""

    rng: np.random.Generator = field(default_factory=lambda: generator(0, Purpose.POLICY))

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        gives = trial.gives
        asked = gives.any(1)
        # With only two answers to choose from, the reward for one stands for the other's.
        asked &= (asked.sum(0) > 2) | (asked.cumsum(0) == 1)
        right = np.arange(ACTIONS)[:, None] == np.asarray(result.labels)
        told = right ^ (self.rng.random(right.shape) < self.noise)
        each = belief.likelihood(gives == told[:, None], self.noise)
        return belief.condition(state, np.where(asked[:, None], each, 1.0).prod(0))
