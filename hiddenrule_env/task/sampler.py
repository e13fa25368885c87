"""The one sampler of the task. It draws blocks of trials for a batch of episodes ("lanes")."""

import math
from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np

from ..checks import Array, whole_number
from ..seeds import Purpose, generator
from .hidden import OneRule, RulePerContext
from .points import draw_points, random_words
from .rules import RuleSet
from .schedules import SwitchLaw
from .trials import Trials

BLOCK_TRIALS = 2**15  # drawn at a time: few enough to stay in the processor's cache
BATCH_EPISODES = 2**13  # played side by side
BATCH_TRIALS = 2**24  # the most in one batch, so also the longest episode that can be evaluated
MAX_EPISODES = 10**8

# Until a process has freed one large array, glibc hands a block's memory back to the system after
# each use, and faulting it in again costs a third of the time. This array is never touched.
np.empty(2**23, np.uint8)


class Sampled(Protocol):
    """What the sampler reads of a `Task`."""

    @property
    def m(self) -> float: ...
    @property
    def s(self) -> float: ...
    @property
    def feedback_noise(self) -> float: ...
    @property
    def rule_set(self) -> RuleSet: ...
    @property
    def law(self) -> SwitchLaw: ...


class Sampler:
    """One episode in each lane. Trials past the horizon hold real points."""

    def __init__(self, task: Sampled, lanes: int, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng
        # Its own stream, so that noise does not change the episodes.
        self._noise_rng = rng.spawn(1)[0] if task.feedback_noise else None
        self._trial = np.zeros(lanes, np.int64)
        law, contexts = task.law, task.rule_set.contexts
        self._hidden = (
            RulePerContext(law, lanes, contexts) if contexts else OneRule(law, lanes, rng)
        )

    def draw(self, rows: int) -> Trials:
        """The next trials, (lanes, rows). In memory, the lanes of a trial lie together."""
        task, shape = self._task, (rows, len(self._trial))
        in_step = (self._trial == self._trial[0]).all()
        trials = (self._trial[:1] if in_step else self._trial) + np.arange(rows)[:, None]
        self._trial += rows

        drawn = draw_points(task.m, task.s, shape, self._rng)
        contexts = task.rule_set.context(drawn)
        uniform = random_words(shape, self._rng)
        uniform >>= 1
        rules, switches = self._hidden.draw(trials, uniform, contexts)  # type: ignore[arg-type]
        pairs = drawn[..., :1].astype(np.complex64)  # the fastest way to set x2 beside x1
        pairs.imag = drawn[..., 1:]
        if self._noise_rng is None:
            flips = np.zeros(shape, bool)
        else:
            flips = self._noise_rng.random(shape) < task.feedback_noise
        return Trials(
            points=pairs.view(np.float32).swapaxes(0, 1),
            contexts=None if contexts is None else contexts.T,
            rules=rules.T,
            targets=task.rule_set.targets(drawn, rules).T,
            switches=switches.T,
            flips=flips.T,
        )

    def adopt(self, lanes: Array, other: Self) -> None:
        """Let these lanes carry on the episodes that `other` began."""
        self._trial[lanes] = other._trial
        self._hidden.state[lanes] = other._hidden.state


def even_parts(total: int, most: int) -> int:
    """The size of the fewest equal parts, each at most `most` (or 1), that cover `total`."""
    return math.ceil(total / math.ceil(total / max(most, 1)))


def batches(
    task: Sampled, episodes: int, seed: int | None
) -> Iterator[tuple[int, Iterator[Trials]]]:
    """The episodes of a seed, in batches: each is its number of lanes and its blocks in order."""
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    horizon = whole_number("to sample or evaluate, horizon", task.law.horizon, 1, BATCH_TRIALS)
    width = even_parts(episodes, min(BATCH_EPISODES, BATCH_TRIALS // horizon))

    def blocks(lanes: int, rng: np.random.Generator) -> Iterator[Trials]:
        sampler, rows = Sampler(task, lanes, rng), BLOCK_TRIALS // lanes
        for trial in range(0, horizon, rows):
            yield sampler.draw(min(rows, horizon - trial))

    for index, first in enumerate(range(0, episodes, width)):
        lanes = min(width, episodes - first)
        yield lanes, blocks(lanes, generator(seed, Purpose.EPISODES, index))
