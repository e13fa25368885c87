"""What `evaluate` asks of a policy."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, has_methods

FEEDBACK = ("none", "reward", "label")


@dataclass(frozen=True)
class Outcome:
    """One trial of n episodes, as the policy may know it."""

    points: Array  # (n, 2)
    actions: Array  # (n,)
    rewards: Array  # (n,), 1.0 or 0.0
    labels: Array | None = None  # (n,), the targets, under `label` feedback only


@runtime_checkable
class Policy(Protocol):
    """Plays n episodes side by side.

    A policy that needs to know the task may also have `for_task(task)`, which returns the policy
    to run on it.
    """

    def reset(self, n: int, rng: np.random.Generator) -> None:
        """Start n new episodes. All randomness should come from `rng`."""

    def act(self, points: Array) -> ArrayLike:
        """Move on one trial, and answer: (n, 2) -> (n,) integers from 0 to 3."""

    def learn(self, outcome: Outcome) -> None:
        """Take in the feedback on the last `act`. Never called without feedback."""


def check_policy(policy: object) -> None:
    has_methods("a policy", policy, "reset", "act", "learn")
