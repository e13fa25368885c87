"""The one container of trials, whether they were drawn from a task or read from a log."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..checks import Array

# The type of an array that may be None. Whoever makes the trials says which ones they hold.
Column = Any
_UINT8 = np.dtype(np.uint8)


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Arrays that share their leading axes, such as (episodes, trials). Any may be None."""

    # What the agent is shown.
    points: Column = None  # (..., 2)
    answers: Column = None  # (..., rules); only where they do not follow from a task's points
    contexts: Column = None  # where each context, such as a grid's cell, has a rule of its own
    # What is hidden from it.
    rules: Column = None
    targets: Column = None
    switches: Column = None
    flips: Column = None  # where feedback noise turns the reward round
    # What it did.
    actions: Column = None
    missed: Column = None
    # The feedback that arrived on each step. Under a delay it is that of an earlier trial.
    told: Column = None  # whether any did
    rewards: Column = None
    labels: Column = None  # -1 where none was shown

    def earned(self, actions: Array, at: Any = ...) -> Array:
        """Whether these actions earn a reward on the trials `at`."""
        return (actions.astype(_UINT8) == self.targets[at]) ^ self.flips[at]

    def arrays(self) -> dict[str, Array]:
        """Those that are there, by name."""
        return {name: array for name, array in vars(self).items() if array is not None}

    def __getitem__(self, index: Any) -> Self:
        # An env does this for each episode, and a frozen dataclass's `__init__` is slow.
        part = object.__new__(type(self))
        vars(part).update((k, a[index]) for k, a in vars(self).items() if a is not None)
        return part

    @classmethod
    def join(cls, parts: Iterable[Self], axis: int = 0) -> Self:
        each = [part.arrays() for part in parts]
        return cls(**{name: np.concatenate([own[name] for own in each], axis) for name in each[0]})

    @classmethod
    def stacked(cls, batches: Iterable[Self], episodes: int) -> Self:
        """`join` for batches of this many episodes in all, without holding them twice."""
        whole, first = {}, 0
        for batch in batches:
            for name, array in batch.arrays().items():
                if not first:
                    whole[name] = np.empty((episodes, *array.shape[1:]), array.dtype)
                whole[name][first : first + len(array)] = array
            first += len(array)
        return cls(**whole)

    def flat(self) -> Self:
        """From (episodes, trials) to the episodes laid end to end."""
        return replace(self, **{k: a.reshape(-1, *a.shape[2:]) for k, a in self.arrays().items()})

    def widened(self) -> Self:
        """With int64 in place of the small integers, on which a user's arithmetic would wrap."""
        small = {k: a for k, a in self.arrays().items() if a.dtype.kind in "iu"}
        return replace(self, **{name: array.astype(np.int64) for name, array in small.items()})

    def __repr__(self) -> str:
        arrays = (f"{name}={array!r}" for name, array in self.arrays().items())
        return f"{type(self).__name__}({', '.join(arrays)})"
