"""The one encoding of past trials as features, for the wrappers, training and evaluation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from .checks import ACTIONS, Array, whole_number

LONGEST_HISTORY = 10_000

# A trial's slot: its point, its action (one-hot if rewarded, then one-hot if not), its target.
_POINT, _OUTCOME, _TARGET, _SLOT = slice(0, 2), slice(2, 10), slice(10, 14), 14
_OUTCOME_CODES = np.eye(2 * ACTIONS, dtype=np.float32)
_TARGET_CODES = np.eye(ACTIONS, dtype=np.float32)


@dataclass(frozen=True)
class Encoder:
    """Turns the recent past into an observation.

    The observation is the current point (2 numbers), then the point and outcome of each of the last
    `history` trials (10 each), then the target of each of the last `labels` trials (4 each). The
    newest comes first, and what was not seen is zeros.

    The past lives in a `memory` array that the caller keeps, with any batch shape in front. On each
    trial: `show` the point, `observe`, then `tell` the feedback if there is any.
    """

    history: int = 0
    labels: int = 0

    def __post_init__(self) -> None:
        whole_number("history", self.history, 0, LONGEST_HISTORY)
        whole_number("labels", self.labels, 0, LONGEST_HISTORY)

    @classmethod
    def of_space(cls, space: gym.Space[Any]) -> Encoder:
        """The encoder whose observations have this space. Only points have a negative bound."""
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
    def size(self) -> int:
        return len(self._columns)

    def space(self, bound: float) -> gym.spaces.Box:
        is_point = self._columns % _SLOT < _POINT.stop
        low, high = np.where(is_point, -bound, 0), np.where(is_point, bound, 1)
        return gym.spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def blank(self, *batch: int) -> Array:
        """The memory before an episode's first trial: all zeros."""
        return np.zeros((*batch, _SLOT * (1 + max(self.history, self.labels))), np.float32)

    def show(self, memory: Array, points: Array) -> None:
        """Start a new trial."""
        memory[..., _SLOT:] = memory[..., :-_SLOT]
        memory[..., :_SLOT] = 0
        memory[..., _POINT] = points

    def tell(self, memory: Array, actions: Any, rewards: Any, labels: Any = None) -> None:
        """Add the feedback of the trial last shown."""
        memory[..., _OUTCOME] = _OUTCOME_CODES.take(actions + ACTIONS * (rewards <= 0), axis=0)
        if labels is not None:
            memory[..., _TARGET] = _TARGET_CODES.take(labels, axis=0)

    def observe(self, memory: Array) -> Array:
        """The observation, as a new array."""
        return memory.take(self._columns, axis=-1)

    @cached_property
    def _columns(self) -> Array:
        slots = np.arange(self.blank().size).reshape(-1, _SLOT)
        now, past = slots[0], slots[1:]
        parts = now[_POINT], past[: self.history, : _OUTCOME.stop], past[: self.labels, _TARGET]
        return np.concatenate(parts, axis=None)
