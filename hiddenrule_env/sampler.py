"""The one sampler of the task. It draws blocks of trials for a batch of episodes ("lanes")."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .checks import Array, whole_number
from .rules import RULES, answer_of, rule_answers
from .seeds import Purpose, generator

if TYPE_CHECKING:
    from .schedules import SwitchLaw
    from .task import Task

BLOCK_TRIALS = 2**15  # drawn at a time: few enough to stay in the processor's cache
BATCH_EPISODES = 2**13  # played side by side
BATCH_TRIALS = 2**24  # the most in one batch, so also the longest episode that can be evaluated
MOST_EPISODES = 10**8
MOST_SAMPLED_TRIALS = 2 * 10**8  # about 5 GB

# Until a process has freed one large array, glibc hands a block's memory back to the system after
# each use, and faulting it in again costs a third of the time. This array is never touched.
np.empty(2**23, np.uint8)


class Block(NamedTuple):
    """Consecutive trials of a batch of lanes. Each array starts with the axes (rows, lanes)."""

    points: Array
    rules: Array
    targets: Array
    switches: Array
    flips: Array  # where feedback noise turns the reward round

    def rewards(self, row: int, actions: Array) -> Array:
        return ((actions == self.targets[row]) ^ self.flips[row]).astype(np.float32)


@dataclass(frozen=True)
class Episodes:
    """Whole episodes: `points` is (n, T, 2) and the rest are (n, T)."""

    points: Array
    rules: Array
    targets: Array
    switches: Array


class Sampler:
    """One episode in each lane. Rows past the horizon hold real points and no switch."""

    def __init__(self, task: Task, lanes: int, rng: np.random.Generator) -> None:
        self._task = task
        self._rng = rng
        # Its own stream, so that noise does not change the episodes.
        self._noise_rng = rng.spawn(1)[0] if task.feedback_noise else None
        self._trial = np.zeros(lanes, np.int64)
        self._counter = np.zeros(lanes, np.int64)
        self._rule = rng.integers(RULES, size=lanes, dtype=np.uint8)

    def draw(self, rows: int) -> Block:
        task, shape = self._task, (rows, len(self._rule))
        coordinates = _coordinates(task.m, task.s, shape, self._rng)
        rules, switches = self._rules(_words(shape, self._rng) >> 1)
        targets = answer_of(rule_answers(coordinates.transpose(1, 2, 0), task.rules), rules)
        points = np.empty((*shape, 2), np.float32)
        points[..., 0], points[..., 1] = coordinates
        if self._noise_rng is None:
            flips = np.zeros(shape, bool)
        else:
            flips = self._noise_rng.random(shape) < task.feedback_noise
        return Block(points, rules, targets, switches, flips)

    def adopt(self, lanes: Array, other: Sampler) -> None:
        """Let these lanes carry on the episodes that `other` began."""
        self._trial[lanes] = other._trial
        self._counter[lanes] = other._counter
        self._rule[lanes] = other._rule

    def _rules(self, uniform: Array) -> tuple[Array, Array]:
        law, rows = self._task.law, len(uniform)
        in_step = (self._trial == self._trial[0]).all()
        trials = (self._trial[:1] if in_step else self._trial) + np.arange(rows)[:, None]
        if law.counts is None:
            chance = law.probability(trials, 0)
        else:
            chance, self._counter = _follow_counter(law, trials, self._counter, uniform)

        # Given a switch, `uniform` is uniform below the bound, so its thirds pick the new rule.
        switches = uniform < _below(chance)
        rules = switches.astype(np.uint8)
        rules += (uniform < _below(chance * (2 / 3))).view(np.uint8)
        rules += (uniform < _below(chance / 3)).view(np.uint8)
        rules[0] += self._rule
        # A running sum by doubling: `cumsum` is slow down the columns. 4 divides uint8's 256.
        for power in range((rows - 1).bit_length()):
            rules[2**power :] += rules[: -(2**power)]
        rules &= RULES - 1

        self._rule = rules[-1].copy()
        self._trial += rows
        return rules, switches


def _follow_counter(
    law: SwitchLaw, trials: Array, counter: Array, uniform: Array
) -> tuple[Array, Array]:
    """Switch probabilities that depend on earlier switches, and the counter after them."""
    chance = np.empty(uniform.shape)
    # With few lanes, look ahead as if nothing switched, and keep the rows up to the first switch.
    steps = np.arange(max(1, 256 // len(counter)))[:, None]
    row = 0
    while row < len(uniform):
        ahead = slice(row, row + len(steps))
        counters = law.after_stay(counter, steps[: len(uniform) - row])
        chance[ahead] = law.probability(trials[ahead], counters)
        switched = uniform[ahead] < _below(chance[ahead])
        last = int(switched.any(1).argmax()) if switched.any() else len(switched) - 1
        counter = counters[last]
        counter = np.where(switched[last], law.after_switch(counter), law.after_stay(counter))
        row += last + 1
    return chance, counter


def _coordinates(m: float, s: float, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Points as (2, rows, lanes), by Box-Muller in float32: it is fast, and reaches 6.5 s."""
    words = _words((2, *shape), rng).view(np.int32)
    # Of each 32-bit word, the low bit is the sign of a centre's coordinate...
    centres = words << 31
    centres |= np.float32(m).view(np.int32)
    # ...and the rest is a uniform number in [-1, 1] that is never 0.
    words |= 1
    radius, angle = uniform = words.astype(np.float32)
    uniform *= 2.0**-31
    angle *= math.pi
    np.log(np.abs(radius, out=radius), out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    radius *= s
    coordinates: Array = centres.view(np.float32)
    for coordinate, wave in zip(coordinates, (np.cos, np.sin), strict=True):
        offset = wave(angle)
        offset *= radius
        coordinate += offset
    return coordinates


def _words(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Random 32-bit integers, at half the cost of `rng.random`."""
    size = math.prod(shape)
    return rng.bit_generator.random_raw((size + 1) // 2).view(np.uint32)[:size].reshape(shape)


def _below(chance: Array) -> Array:
    """The bound below which a uniform 31-bit integer falls with this chance."""
    return (chance * 2**31).astype(np.uint32)


def even_parts(total: int, most: int) -> int:
    """The size of the fewest equal parts, each at most `most` (or 1), that cover `total`."""
    return math.ceil(total / math.ceil(total / max(most, 1)))


def batches(task: Task, episodes: int, seed: int | None) -> Iterator[tuple[int, Iterator[Block]]]:
    """The episodes of a seed, in batches: each is its number of lanes and its blocks in order."""
    episodes = whole_number("episodes", episodes, 1, MOST_EPISODES)
    horizon = whole_number("to sample or evaluate, horizon", task.horizon, 1, BATCH_TRIALS)
    width = even_parts(episodes, min(BATCH_EPISODES, BATCH_TRIALS // horizon))

    def blocks(lanes: int, rng: np.random.Generator) -> Iterator[Block]:
        sampler, rows = Sampler(task, lanes, rng), BLOCK_TRIALS // lanes
        for trial in range(0, horizon, rows):
            yield sampler.draw(min(rows, horizon - trial))

    for index, first in enumerate(range(0, episodes, width)):
        lanes = min(width, episodes - first)
        yield lanes, blocks(lanes, generator(seed, Purpose.EPISODES, index))


def sample(task: Task, episodes: int, seed: int | None) -> Episodes:
    most = MOST_SAMPLED_TRIALS // task.horizon
    name = f"to hold {task.horizon:,} trials of each in memory, episodes"
    shape = (whole_number(name, episodes, 1, most), task.horizon)
    whole = Episodes(
        points=np.empty((*shape, 2), np.float32),
        rules=np.empty(shape, np.int64),
        targets=np.empty(shape, np.int64),
        switches=np.empty(shape, bool),
    )
    first = 0
    for lanes, blocks in batches(task, episodes, seed):
        for name, parts in zip(Block._fields, zip(*blocks, strict=True), strict=True):
            if name != "flips":
                getattr(whole, name)[first : first + lanes] = np.concatenate(parts).swapaxes(0, 1)
        first += lanes
    return whole
