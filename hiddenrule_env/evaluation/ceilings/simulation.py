"""Estimated bounds, from greedy play on the exact posterior. They suit any schedule and rules."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from ... import belief
from ...checks import ACTIONS, Array
from ...rules import RULES, rule_answers
from ...sampler import Block, batches
from ...seeds import Purpose, generator
from ...task import Task

CONFIDENCE = 0.999  # of each end
MOST_TRIALS = 10_000
MOST_BELIEFS = 500_000  # trials × values of the schedule's counter

# The likelihood of a trial's feedback under each rule, (rules, n), from a block, its row, which
# rules give each action (actions, rules, n), and the actions taken.
Hearing = Callable[[Block, int, Array, Array], Array]


def estimated_bounds(task: Task, feedback: str) -> tuple[float, float]:
    """Greedy play is a policy, so it is a lower bound.

    It is also the best policy when actions cannot change the feedback. So with feedback that
    holds whatever any action would have brought, it is an upper bound.
    """
    noise, rng = task.feedback_noise, generator(0, Purpose.POLICY)

    def label(block: Block, row: int, gives: Array, actions: Array) -> Array:
        return _of_actions(gives, block.targets[row])

    def reward(block: Block, row: int, gives: Array, actions: Array) -> Array:
        fits = _of_actions(gives, actions) == block.rewards(row, actions)
        return belief.likelihood(fits, noise)

    def every_reward(block: Block, row: int, gives: Array, actions: Array) -> Array:
        asked = gives.any(1)
        # With only two answers to choose from, the reward for one stands for the other's.
        asked &= (asked.sum(0) > 2) | (asked.cumsum(0) == 1)
        right = block.targets[row] == np.arange(ACTIONS)[:, None]
        told = right ^ (rng.random(right.shape) < noise)
        each = belief.likelihood(gives == told[:, None], noise)
        return np.where(asked[:, None], each, 1.0).prod(0)

    if feedback == "label":
        return interval(_greedy_accuracy(task, label))
    lower, _ = interval(_greedy_accuracy(task, reward))
    _, upper = interval(_greedy_accuracy(task, every_reward))
    return lower, upper


def interval(draws: Array) -> tuple[float, float]:
    """Confidence limits for the mean of independent draws."""
    margin = NormalDist().inv_cdf(CONFIDENCE) * draws.std(ddof=1) / len(draws) ** 0.5
    return float(draws.mean() - margin), float(draws.mean() + margin)


def _greedy_accuracy(task: Task, hear: Hearing) -> Array:
    """By episode. It counts the posterior chance of being right, which varies less than luck."""
    law = task.law
    episodes = int(np.clip(2e7 / (task.horizon * (law.counters + 20)), 100, 100_000))
    counters, accuracies = np.arange(law.counters)[:, None, None], []
    for lanes, blocks in batches(task, episodes, seed=0):
        state, right, trial = belief.prior(law.counters, RULES, lanes), np.zeros(lanes), 0
        for block in blocks:
            for row, answers in enumerate(rule_answers(block.points, task.rules).swapaxes(0, 1)):
                state = belief.predict(state, law.probability(trial, counters), law.counts)
                gives = answers == np.arange(ACTIONS)[:, None, None]
                votes = np.einsum("arn,rn->an", gives, state.sum(0))
                right += votes.max(0)
                state = belief.condition(state, hear(block, row, gives, votes.argmax(0)))
                trial += 1
        accuracies.append(right / task.horizon)
    return np.concatenate(accuracies)


def _of_actions(gives: Array, actions: Array) -> Array:
    """Which rules give these actions: (rules, n)."""
    return np.take_along_axis(gives, actions[None, None], 0)[0]
