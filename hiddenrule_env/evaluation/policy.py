"""What `evaluate` asks of a policy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, has_methods, one_of

FEEDBACK = ("none", "reward", "label")


@dataclass(frozen=True)
class Outcome:
    """One step of n episodes: its points and actions, and the feedback that has just arrived.

    Under a delay, that is the feedback of an earlier trial, and at first there is none.
    """

    points: Array  # (n, 2)
    actions: Array  # (n,)
    rewards: Array  # (n,), 1.0 or 0.0
    labels: Array | None = None  # (n,), the targets, under `label` feedback only
    # Only in the design of a log, where these differ among episodes, and a label of -1 is none:
    missed: Array | None = None
    told: Array | None = None


@runtime_checkable
class Policy(Protocol):
    """Plays n episodes side by side.

    A policy that needs to know the task may also have `for_task(task)`, which returns the policy
    to run on it. One that was trained may have `trained_on`: the task's settings and `feedback`.
    """

    def reset(self, n: int, rng: np.random.Generator) -> None:
        """Start n new episodes. All randomness should come from `rng`."""

    def act(self, points: Array) -> ArrayLike:
        """Move on one trial, and answer: (n, 2) -> (n,) integers from 0 to 3."""

    def learn(self, outcome: Outcome) -> None:
        """Take in the feedback on the last `act`. Never called without feedback."""


def check_policy(policy: object) -> None:
    has_methods("a policy", policy, "reset", "act", "learn")


def feedback_for(policies: Iterable[object], feedback: str | None) -> str:
    """The kind of feedback that was asked for. It is `reward` unless that would be a guess."""
    if feedback is not None:
        one_of("feedback", feedback, FEEDBACK)
        return feedback
    if any(
        (getattr(each, "trained_on", None) or {}).get("feedback") == "label" for each in policies
    ):
        raise ValueError(
            "an agent was trained with labels, so say what it is told: --feedback label "
            '(in Python, feedback="label"), or --feedback reward to test it without them'
        )
    return "reward"
