"""The likelihood of a log, from the very learner and head that act."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hiddenrule_env.checks import Array

from ...choice_rules import check_logs, log_policy, policy
from ...learners import Learning, Setting
from ...logs import Log
from .model import Model

# A lane is one episode under one set of parameters. These sizes keep a block in the cache.
LANES = 4096
BLOCK = 2**13  # trials × lanes
MOST_LANES_LISTED = 2**20

Values = Mapping[str, Any]  # the free parameters: one number, or one for each lane


class Likelihood:
    """Replays a log's episodes to a model, many sets of parameters at a time."""

    def __init__(self, model: Model, log: Log) -> None:
        self.model, self.log = model, log
        self._setting = Setting(len(log.answers), len(log.action_names))
        # With episodes on the last axis, as learners want them.
        self._answers = np.ascontiguousarray(log.answers.transpose(2, 0, 1))
        self._actions, self._rewards, self._untold, self._missed = (
            np.ascontiguousarray(array.T)
            for array in (log.actions, log.rewards, ~log.told, log.missed)
        )
        self._labels = None if log.labels is None else np.ascontiguousarray(log.labels.T)
        self._points = None if log.points is None else log.points.swapaxes(0, 1).copy()

    def of_groups(self, groups: Sequence[Array], which: Array, values: Values) -> Array:
        """The log-likelihood of the episodes `groups[which[i]]` under the i-th set of values."""
        sizes = np.array(list(map(len, groups)))
        members, firsts = np.concatenate(groups), np.cumsum(sizes) - sizes
        totals = np.empty(len(which))
        for part in _slices(len(which), max(MOST_LANES_LISTED // sizes.max(), 1)):
            counts = sizes[which[part]]
            owners = np.repeat(np.arange(len(counts)), counts)
            places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
            episodes = members[firsts[which[part]][owners] + places]
            each = self.of_episodes(episodes, _pick(_pick(values, part), owners))
            totals[part] = np.bincount(owners, each)
        return totals

    def of_episodes(self, episodes: Array, values: Values) -> Array:
        """Each episode's log-likelihood. It is -inf where the model gives no numbers."""
        totals = np.zeros(len(episodes))
        with np.errstate(all="ignore"):  # the search tries extremes, where users' code may overflow
            for lanes in self._batches(episodes):
                totals[lanes] = self._total(episodes[lanes], _pick(values, lanes))
        return np.where(np.isnan(totals), -np.inf, totals)

    def trials(self, values: Values) -> tuple[Array, Array, Array]:
        """The values and probabilities (n, T, actions), and each choice's log-probability (n, T).

        `values` has a set of parameters for each of the log's episodes.
        """
        worth = self._all_values(values).transpose(2, 1, 0)
        each_row = np.repeat(np.arange(len(worth)), worth.shape[1])
        head, rows = self.model.head.at(_pick(values, each_row)), worth.reshape(len(each_row), -1)
        logs, probabilities = log_policy(head, rows.copy()), policy(head, rows.copy())
        check_logs(head, logs, probabilities)
        chosen = logs[np.arange(len(rows)), self.log.actions.ravel()]
        scores = np.where(self.log.missed, np.nan, chosen.reshape(worth.shape[:2]))
        return worth, probabilities.reshape(worth.shape), scores

    def _batches(self, episodes: Array) -> Iterator[Array]:
        """Lanes of similar length go together, so that little time is spent on padding."""
        order = np.argsort(self.log.lengths[episodes], kind="stable")
        return (order[part] for part in _slices(len(order), LANES))

    def _stretches(self, episodes: Array) -> Iterator[slice]:
        return _slices(self.log.lengths[episodes].max(), BLOCK // len(episodes))

    def _total(self, episodes: Array, values: Values) -> Array:
        lanes, total = len(episodes), np.zeros(len(episodes))
        head, rows = None, np.arange(0)
        for trials, block in self._blocks(episodes, values):
            if block[0].size != len(rows):
                rows = np.arange(block[0].size)
                head = self.model.head.at(_pick(values, rows % lanes))
            if not np.isfinite(block.sum()):
                broken = ~np.isfinite(block).all((0, 1))
                block, total[broken] = np.where(broken, 0.0, block), -np.inf
            assert head is not None
            logs = log_policy(head, block.reshape(len(block), -1).T).T
            actions = self._actions[trials].take(episodes, 1).ravel().astype(np.intp)
            chosen = logs.take(actions * len(rows) + rows).reshape(-1, lanes)
            np.copyto(chosen, 0.0, where=self._missed[trials].take(episodes, 1))
            chosen[0] += total  # one running sum, so that its rounding is the same in any batch
            total = chosen.sum(0)
        return total

    def _blocks(self, episodes: Array, values: Values) -> Iterator[tuple[slice, Array]]:
        """Some trials at a time, with their values: (actions, trials, lanes)."""
        if self.model.learner.free:
            return self._replay(episodes, values)
        blocks = self._stretches(episodes)
        return ((trials, self._settled_values[:, trials].take(episodes, 2)) for trials in blocks)

    @cached_property
    def _settled_values(self) -> Array:
        """A learner with no free parameter, such as a trained network, need only run once."""
        return self._all_values({})

    def _all_values(self, values: Values) -> Array:
        worth = np.zeros((self._setting.actions, *self._actions.shape))
        for episodes in self._batches(np.arange(worth.shape[2])):
            for trials, block in self._replay(episodes, _pick(values, episodes)):
                worth[:, trials, episodes] = block
        if not np.isfinite(worth).all():
            raise ValueError(f"the learner of {self.model.name} gives values that are not finite")
        return worth

    def _replay(self, episodes: Array, values: Values) -> Iterator[tuple[slice, Array]]:
        learning = Learning(self.model.learner.at(values), len(episodes), self._setting)
        for trials in self._stretches(episodes):
            answers = self._answers[trials].take(episodes, 2)
            actions, rewards, untold = (
                array[trials].take(episodes, 1)
                for array in (self._actions, self._rewards, self._untold)
            )
            points, labels = (
                [None] * len(answers) if array is None else array[trials].take(episodes, 1)
                for array in (self._points, self._labels)
            )
            actions = actions.astype(np.intp)
            untold_counts = untold.sum(1).tolist()
            block = np.empty((self._setting.actions, *actions.shape))
            for t in range(len(answers)):
                block[:, t] = learning.values(answers[t], points[t])
                if untold_counts[t] < len(episodes):
                    missed = untold[t] if untold_counts[t] else None
                    learning.update(actions[t], rewards[t], labels[t], missed)
            yield trials, block


def _slices(total: int, size: int) -> Iterator[slice]:
    return (slice(first, min(first + size, total)) for first in range(0, total, size))


def _pick(values: Values, index: Array | slice) -> Values:
    return {name: value[index] if np.ndim(value) else value for name, value in values.items()}
