"""The one encoding of past trials as features, for the wrappers, training and evaluation."""

import math
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
import numpy as np

from .checks import Array, whole_number
from .task import ACTIONS, Task

MAX_HISTORY = 10_000

# A row for each outcome (the actions if rewarded, then if not) and label. Row -1 stands for none.
OUTCOME_CODES = np.eye(2 * ACTIONS + 1, 2 * ACTIONS, dtype=np.float32)
LABEL_CODES = np.eye(ACTIONS + 1, ACTIONS, dtype=np.float32)


@dataclass(frozen=True)
class Encoder:
    """Turns the recent past into an observation.

    A *stimulus* is a point (2 numbers), or with `regions` its region, one-hot. The observation is
    the current stimulus, then the stimulus and outcome (8 numbers) of each of the last `history`
    trials, then the label (4 numbers) that arrived on each of the last `labels` trials. The newest
    comes first, and what was not seen is zeros.

    The past lives in a `memory` that the caller keeps. On each trial: `show` the stimuli,
    `observe`, then `tell` the feedback if there is any.
    """

    history: int = 0
    labels: int = 0
    regions: int = 0

    def __post_init__(self) -> None:
        whole_number("history", self.history, 0, MAX_HISTORY)
        whole_number("labels", self.labels, 0, MAX_HISTORY)
        whole_number("regions", self.regions, 0)

    @classmethod
    def for_feedback(cls, feedback: str, history: int = 1, regions: int = 0) -> Self:
        """The encoder that shows all of this kind of feedback, for the last `history` trials."""
        return cls(history * (feedback != "none"), history * (feedback == "label"), regions)

    @classmethod
    def of_space(cls, space: gym.Space[Any]) -> Self:
        """The encoder of points that has this space. Only points have a negative bound."""
        if isinstance(space, gym.spaces.Box) and len(space.shape) == 1 and space.is_bounded():
            history = max(int((space.low < 0).sum()) // 2 - 1, 0)
            encoder = cls(history, max((space.shape[0] - cls(history).size) // ACTIONS, 0))
            if np.array_equal(encoder.space(1.0).low < 0, space.low < 0):
                return encoder
        raise ValueError(
            f"this {type(space).__name__} of shape {space.shape} is not the observation space of "
            "HiddenRule-v0, bare or under only the Feedback and RevealLabel wrappers"
        )

    @property
    def stimulus_size(self) -> int:
        return self.regions or 2

    @property
    def trial_size(self) -> int:
        return self.stimulus_size + 2 * ACTIONS

    @property
    def size(self) -> int:
        return self.stimulus_size + self.history * self.trial_size + self.labels * ACTIONS

    def space(self, bound: float) -> gym.spaces.Box:
        """For points within ±bound."""
        is_point = np.zeros(self.size, bool)
        if not self.regions:
            trials = is_point[2 : self.size - self.labels * ACTIONS].reshape(-1, self.trial_size)
            is_point[:2] = trials[:, :2] = True
        low, high = np.where(is_point, -bound, 0), np.where(is_point, bound, 1)
        return gym.spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def blank(self, *batch: int) -> "Memory":
        """The memory before an episode's first trial."""
        return Memory(self, batch)

    def show(self, memory: "Memory", stimuli: Array) -> None:
        """Start a new trial."""
        size = self.stimulus_size
        if self.history:
            rows = memory.trials.slide()
            _put(rows[..., size : 2 * size], memory.stimuli)
            _put(
                rows[..., 2 * size : size + self.trial_size], OUTCOME_CODES.take(memory.outcome, 0)
            )
        if self.labels:
            _put(memory.labels.slide()[..., :ACTIONS], LABEL_CODES.take(memory.label, 0))
        memory.stimuli[...] = stimuli
        _put(memory.trials.rows[..., :size], memory.stimuli)
        memory.outcome = memory.label = -1

    def tell(self, memory: "Memory", actions: Any, rewards: Any, labels: Any = None) -> None:
        """Add the action of the trial last shown, and the feedback that then arrived."""
        if self.history:
            memory.outcome = np.add(
                actions, np.less_equal(rewards, 0) * np.int8(ACTIONS), dtype=int, casting="unsafe"
            )
        if self.labels and labels is not None:
            memory.label = np.array(labels)

    def observe(self, memory: "Memory") -> Array:
        """The observation, as a new array."""
        if self.labels:
            return np.concatenate([memory.trials.rows, memory.labels.rows], axis=-1)
        return memory.trials.rows.copy()

    def restart(self, memory: "Memory", mask: Array, stimuli: Array) -> None:
        """Where `mask` holds, forget the episode, and show the stimulus as a new one's first."""
        memory.trials.rows[mask] = memory.labels.rows[mask] = 0
        memory.trials.rows[mask, : self.stimulus_size] = memory.stimuli[mask] = stimuli[mask]


class Memory:
    """What an encoder keeps of a batch of episodes."""

    def __init__(self, encoder: Encoder, batch: tuple[int, ...]) -> None:
        labels = encoder.labels * ACTIONS
        self.trials = _SlidingRows((*batch, encoder.size - labels), encoder.trial_size)
        self.labels = _SlidingRows((*batch, labels), ACTIONS)
        self.stimuli = np.zeros((*batch, encoder.stimulus_size), np.float32)
        self.outcome: Any = -1  # these two are rows of the codes, for the trial last shown
        self.label: Any = -1


class _SlidingRows:
    """Rows whose numbers all move to the right without being copied.

    The rows are a view of a flat buffer, and it is the view that moves, to the left. What falls off
    the end of a row lands at the start of the next, where the caller writes the newest trial.
    """

    def __init__(self, shape: tuple[int, ...], step: int) -> None:
        self._shape, self._size, self._step = shape, math.prod(shape), step
        self._start = self._room = 256 * step
        self._buffer = np.zeros(self._room + self._size, np.float32)

    @property
    def rows(self) -> Array:
        return self._buffer[self._start : self._start + self._size].reshape(self._shape)

    def slide(self) -> Array:
        if self._start == 0:
            self._buffer[self._room :], self._start = self._buffer[: self._size], self._room
        self._start -= self._step
        return self.rows


def _put(columns: Array, values: Array) -> None:
    """`columns[:] = values`, with each row as one item: NumPy is slow on a short last axis."""
    item = np.dtype((np.void, values.shape[-1] * values.itemsize))
    columns.view(item)[...] = values.view(item)


def one_hot_regions(task: Task, points: Array) -> Array:
    """The stimuli of an encoder with regions: (..., 2) -> (..., regions)."""
    regions = task.rule_set.region(points)
    stimuli = np.zeros((regions.size, task.rule_set.regions or 0), np.float32)
    stimuli[np.arange(regions.size), regions.ravel()] = 1
    return stimuli.reshape(*regions.shape, -1)
