"""The likelihood of a log, from the very learner and head that act.

A lane is one episode under one set of parameters. Lanes go through their trials side by side.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hiddenrule_env import Trials
from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Running, start_learning

from ...choice_rules import Softmax, check_logs, log_policy, policy
from ...logs import Log
from .model import Model, Values

# These sizes keep the work in the processor's cache.
MAX_STATE = 2**14  # rules × lanes, in a batch
MAX_STORED = 2**21  # contexts × rules × lanes
MIN_LANES = 64  # fewer would spend their time in Python
BLOCK = 2**16  # actions × trials × lanes, given to the head at once
GATHERED = 2**18  # rules × trials × lanes, read from the log at once
MAX_LANES_LISTED = 2**20
LOGITS = (-80.0, -1e-16)  # `exp` is slow beyond these, where it is 0 or 1 up to rounding
_SEEN = ("points", "answers", "contexts", "actions", "missed", "rewards", "labels", "told")


class Likelihood:
    """Replays a log's episodes to a model, many sets of parameters at a time.

    Unless `precise`, a softmax is computed in float32, to about 1e-7 of each term.
    """

    def __init__(self, model: Model, log: Log, *, precise: bool = True) -> None:
        self.setting, self.log = log.setting, log
        self.model, arrays = model.on(self.setting), log.trials.arrays()
        self._seen = {name: np.ascontiguousarray(arrays[name]) for name in _SEEN if name in arrays}
        self._is_softmax = type(model.head.instance) is Softmax
        self._dtype = float if precise or not self._is_softmax else np.float32

    def of_groups(self, groups: Sequence[Array], which: Array, values: Values) -> Array:
        """The log-likelihood of the episodes `groups[which[i]]` under the i-th set of values."""
        sizes = np.array(list(map(len, groups)))
        members, firsts = np.concatenate(groups), np.cumsum(sizes) - sizes
        if sizes.max() == 1:
            return self.of_episodes(members[which], values)
        totals = np.empty(len(which))
        shares = np.cumsum(sizes[which]) // MAX_LANES_LISTED
        for part in np.split(np.arange(len(which)), np.flatnonzero(np.diff(shares)) + 1):
            counts = sizes[which[part]]
            owners = np.repeat(np.arange(len(part)), counts)
            places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
            episodes = members[firsts[which[part]][owners] + places]
            each = self.of_episodes(episodes, pick(values, part[owners]))
            totals[part] = np.bincount(owners, each)
        return totals

    def of_episodes(self, episodes: Array, values: Values) -> Array:
        """Each lane's log-likelihood. It is -inf where the model gives no numbers."""
        totals = np.zeros(len(episodes))
        with np.errstate(all="ignore"):  # a search tries extremes, where users' code may overflow
            for lanes in self._batches(episodes):
                totals[lanes] = self._total(episodes[lanes], pick(values, lanes))
        return np.where(np.isnan(totals), -np.inf, totals)

    def choices(self, episodes: Array) -> int:
        """How many trials of these episodes are scored."""
        return int((~self.log.trials.missed[self.log.rows(episodes)]).sum())

    def trials(self, values: Values) -> tuple[Array, Array, Array]:
        """Each row's values and probabilities (rows, actions), and its choice's log-probability.

        `values` has a set of parameters for each of the log's episodes.
        """
        worth, log = self.by_row(values), self.log
        head = self.model.head.at(pick(values, np.arange(len(log.lengths)).repeat(log.lengths)))
        logs, probabilities = log_policy(head, worth.copy()), policy(head, worth.copy())
        check_logs(head, logs, probabilities)
        chosen = logs[np.arange(len(worth)), log.trials.actions]
        return worth, probabilities, np.where(log.trials.missed, np.nan, chosen)

    def by_row(self, values: Values, *, states: bool = False) -> Array:
        """The actions' values before each row's choice, or the flattened state behind them."""
        rows, parts = [], []
        for episodes in self._batches(np.arange(len(self.log.lengths))):
            learning = self._learning(pick(values, episodes), len(episodes))
            for stretch in self._stretches(episodes):
                for t, real in enumerate(stretch.real):
                    worth = stretch.values(learning, t)
                    parts.append(
                        (learning.state if states else worth).reshape(-1, len(real)).T[real]
                    )
                    rows.append(stretch.rows[t, real])
                    stretch.teach(learning, t)
        found = np.concatenate(parts, dtype=float)[np.argsort(np.concatenate(rows))]
        if not states and not np.isfinite(found).all():
            raise ValueError(f"the learner of {self.model.name} gives values that are not finite")
        return found

    def _batches(self, episodes: Array) -> Iterator[Array]:
        """Lanes of similar length go together, so that padding at most doubles the work."""
        lengths = self.log.lengths[episodes]
        order = np.lexsort((episodes, -lengths))
        shortfalls, first = -lengths[order], 0
        room = min(MAX_STATE, MAX_STORED // (self.setting.contexts or 1)) // self.setting.rules
        while first < len(order):
            similar = np.searchsorted(shortfalls, shortfalls[first] / 2, "right") - first
            batches = -(-similar // max(room, MIN_LANES))
            yield from np.array_split(order[first : first + similar], batches)
            first += similar

    def _stretches(self, episodes: Array) -> Iterator["_Stretch"]:
        firsts, counts = _runs([episodes])
        starts, lengths = self.log.starts[episodes[firsts]], self.log.lengths[episodes[firsts]]
        step = max(GATHERED // (self.setting.rules * len(episodes)), 1)
        for first in range(0, lengths.max(), step):
            times = np.arange(first, min(first + step, lengths.max()))[:, None]
            rows = starts + np.minimum(times, lengths - 1)
            yield _Stretch(self._seen, rows, times < lengths, counts)

    def _total(self, episodes: Array, values: Values) -> Array:
        """Neighbouring lanes that differ only in the head's parameters share a learner."""
        learner, total = self.model.learner, np.zeros(len(episodes))
        own = [values[name] for name in learner.free if np.ndim(values[name])]
        firsts, counts = _runs([episodes, *own])
        learning = self._learning(pick(values, firsts), len(firsts)) if learner.free else None
        size = max(BLOCK // (self.setting.actions * len(episodes)), 1)
        score = self._softmax_scores if self._is_softmax else self._head_scores

        def to_lanes(array: Array) -> Array:
            return array if len(firsts) == len(episodes) else array.repeat(counts, -1)

        for stretch in self._stretches(episodes[firsts]):
            for first in range(0, len(stretch.actions), size):
                times = slice(first, first + size)
                if learning is None:
                    block = self._settled_values.take(stretch.rows[times], 1)
                else:
                    shape = (self.setting.actions, *stretch.actions[times].shape)
                    block = np.empty(shape, self._dtype)
                    for t in range(block.shape[1]):
                        block[:, t] = stretch.values(learning, first + t)
                        stretch.teach(learning, first + t)
                chosen = to_lanes(stretch.actions[times]).astype(np.intp)
                chosen *= chosen.size
                chosen += np.arange(chosen.size).reshape(chosen.shape)
                scores = score(to_lanes(block), chosen, values).astype(float, copy=False)
                if stretch.any_missed:
                    np.copyto(scores, 0.0, where=to_lanes(stretch.missed[times]))
                scores[0] += total  # one running sum, so that its rounding is the same in any batch
                total = scores.sum(0)
        return total

    def _softmax_scores(self, block: Array, chosen: Array, values: Values) -> Array:
        """As `_head_scores`, for the usual head: in place, and only for the chosen actions."""
        tau = values.get(f"{self.model.head.prefix}tau", self.model.head.instance.tau)
        block -= block.max(0)
        block *= np.asarray(1 / tau, self._dtype)
        logits = block.take(chosen)
        np.exp(block.clip(*LOGITS, out=block), out=block)
        return np.asarray(logits - np.log(block.sum(0)))

    def _head_scores(self, block: Array, chosen: Array, values: Values) -> Array:
        """Values (actions, trials, lanes) -> the log-probabilities at the flat places `chosen`."""
        head = self.model.head.at(pick(values, np.tile(np.arange(block.shape[2]), block.shape[1])))
        broken = False if np.isfinite(block.sum()) else ~np.isfinite(block).all(0)
        if np.any(broken):
            block[:, broken] = 0
        logs = log_policy(head, block.reshape(len(block), -1).T).T.take(chosen)
        return np.where(broken, np.nan, logs)

    def _learning(self, values: Values, lanes: int) -> Running:
        return start_learning(self.model.learner.at(values), lanes, self.setting)

    @cached_property
    def _settled_values(self) -> Array:
        """A learner with no free parameter, such as a trained network, need only run once."""
        return np.ascontiguousarray(self.by_row({}).T, self._dtype)


class _Stretch:
    """Some consecutive trials of a batch, as (trials, ..., lanes).

    `rows` (trials, episodes) are the log's, and each episode takes `counts` lanes in a row. Past an
    episode's end they are not `real`, and count as missed.
    """

    def __init__(self, seen: dict[str, Array], rows: Array, real: Array, counts: Array) -> None:
        self.rows, self.real, self._counts = rows, real, counts
        trials = Trials(**{name: array.take(rows, 0) for name, array in seen.items()})
        missed, told = trials.missed | ~real, trials.told & real
        self.actions, self.missed = self._each(trials.actions), self._each(missed)
        self._answers = self._each(trials.answers.swapaxes(1, 2))
        self._rewards, self._told = self._each(trials.rewards), self._each(told)
        self._labels, self._contexts = self._each(trials.labels), self._each(trials.contexts)
        self._points = None if trials.points is None else trials.points.repeat(counts, 1)
        # Masks slow a learner down. What happens past the end of an episode does not matter.
        self._some_missed = (missed & real).any(1).tolist()
        self._some_told, self._all_told = told.any(1).tolist(), (told | ~real).all(1).tolist()
        self.any_missed = bool(missed.any())

    def _each(self, array: Array | None) -> Any:
        """(..., episodes) -> (..., lanes)."""
        return None if array is None else array.repeat(self._counts, -1)

    def values(self, learning: Running, t: int) -> Array:
        return learning.values(self._answers[t], _at(self._points, t), _at(self._contexts, t))

    def teach(self, learning: Running, t: int) -> None:
        learning.choose(self.actions[t], self.missed[t] if self._some_missed[t] else None)
        if self._some_told[t]:
            told = None if self._all_told[t] else self._told[t]
            learning.update(self._rewards[t], _at(self._labels, t), told)


def pick(values: Values, index: Array) -> Values:
    return {name: value[index] if np.ndim(value) else value for name, value in values.items()}


def _runs(arrays: Sequence[Array]) -> tuple[Array, Array]:
    """Where each run of equal values in all the arrays starts, and its length."""
    changes = np.any([array[1:] != array[:-1] for array in arrays], axis=0)
    firsts = np.flatnonzero(np.append(True, changes))
    return firsts, np.diff(firsts, append=len(arrays[0]))


def _at(array: Array | None, t: int) -> Array | None:
    return None if array is None else array[t]
