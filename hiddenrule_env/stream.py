"""Episode after episode for the envs, drawn ahead so that a step is a look-up."""

import numpy as np
from gymnasium.error import ResetNeeded

from .checks import Array
from .seeds import Purpose, generator
from .task import Task, Trials
from .task.sampler import BLOCK_TRIALS, Sampler, even_parts


def _keyed(env_rng: np.random.Generator) -> np.random.Generator:
    # `action_space.seed(n)` starts the very stream that `reset(seed=n)` gives `env.np_random`,
    # so that one only supplies a key.
    return generator(int.from_bytes(env_rng.bit_generator.random_raw(2).tobytes()), Purpose.ENV)


class Stream:
    """Hands out blocks of an episode's horizon + 1 rows; the last row is the final observation."""

    def __init__(self, task: Task, lanes: int, env_rng: np.random.Generator) -> None:
        self._episode_rng = _keyed(env_rng)
        self.seed_restarts(env_rng)
        self._task = task
        self._lanes = lanes
        self._rows = even_parts(task.horizon + 1, BLOCK_TRIALS // lanes)
        self._most_ahead = max(1, BLOCK_TRIALS // (lanes * (task.horizon + 1)))
        self._ahead = 1
        self._waiting: list[tuple[Trials, int]] = []
        self._sampler: Sampler | None = None

    def next_episode(self) -> Trials:
        """The first block of a new episode in every lane."""
        self._sampler = None
        if not self._waiting:
            # A stream per draw: what follows does not depend on where an episode was cut short.
            lanes, rng = self._lanes, self._episode_rng.spawn(1)[0]
            sampler = Sampler(self._task, lanes * self._ahead, rng)
            block = sampler.draw(self._rows)
            if self._ahead == 1:
                self._sampler = sampler
            self._waiting = [(block, first) for first in range(0, lanes * self._ahead, lanes)]
            # Short episodes are drawn many at a time, but not at first: seeding stays cheap.
            self._ahead = min(8 * self._ahead, self._most_ahead)
        block, first = self._waiting.pop()
        return block[first : first + self._lanes]

    def next_block(self) -> Trials:
        """The rows that follow the last block."""
        assert self._sampler is not None, "an episode that fits one block has no more rows"
        return self._sampler.draw(self._rows)

    def seed_restarts(self, env_rng: np.random.Generator) -> None:
        self._restart_rng = _keyed(env_rng)

    def restart(self, lanes: Array, block: Trials, row: int) -> None:
        """Begin new episodes in these lanes at `row` of the last block, which is overwritten."""
        fresh = Sampler(self._task, len(lanes), self._restart_rng)
        for name, new in fresh.draw(self._rows - row).arrays().items():
            getattr(block, name)[lanes, row:] = new
        if self._sampler is None:  # the other lanes' episodes end within this block
            self._sampler = Sampler(self._task, self._lanes, self._restart_rng.spawn(1)[0])
        self._sampler.adopt(lanes, fresh)


class Seeded:
    """For an env whose episodes come from a stream that its `np_random` keys."""

    np_random: np.random.Generator
    _stream: Stream | None = None
    _keyed_by: np.random.Generator | None = None

    def _new_stream(self, task: Task, lanes: int) -> None:
        self._stream, self._keyed_by = Stream(task, lanes, self.np_random), self.np_random

    def _is_reseeded(self) -> bool:
        """Whether `np_random` is another generator than the one that keyed the stream."""
        return self.np_random is not self._keyed_by

    def _started(self) -> Stream:
        if self._stream is None:
            raise ResetNeeded("call reset() first")
        return self._stream
