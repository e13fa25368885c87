"""`ceiling`: bounds on the best accuracy of any policy."""

import math
from dataclasses import dataclass

import numpy as np

from ...checks import one_of
from ...rules import best_share
from ...task import Task
from ..behaviours import survey
from ..policy import FEEDBACK
from .game import Game
from .simulation import CONFIDENCE, MOST_BELIEFS, MOST_TRIALS, estimated_bounds, interval

_ESTIMATED = f"estimated, {CONFIDENCE:.1%} sure of each end"
_MOST_PROVEN_TRIALS, _MOST_STRETCHES = 10**6, 1_000
_LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Ceiling:
    """Some policy reaches `lower`, and none passes `upper`, in expected accuracy."""

    lower: float
    upper: float
    kind: str  # how far to trust them: exact, proven, estimated or trivial
    without_feedback: float  # the same task's ceiling under `none`

    @property
    def can_gain(self) -> bool:
        """Whether feedback can be worth enough for a `score` to mean anything."""
        return self.upper - self.without_feedback > _LEAST_GAIN


def bounds_text(lower: float, upper: float) -> str:
    """Rounded outward, so that what is printed is still a bound."""
    low, high = math.floor(lower * 1e5) / 1e5, math.ceil(upper * 1e5) / 1e5
    return f"{low:.5f}" if low == high else f"{low:.5f} to {high:.5f}"


def ceiling(task: Task = Task(), feedback: str = "reward") -> Ceiling:  # noqa: B008 (frozen)
    """The best accuracy of a policy that knows the rules, the kind of schedule and the trial."""
    if not isinstance(task, Task):
        raise TypeError(f"task must be a Task, not {task!r}")
    one_of("feedback", feedback, FEEDBACK)
    shares = best_share(survey(task))
    blind = float(shares.mean())
    built_in = isinstance(task.rules, str)
    floor, top = (blind, blind) if built_in else interval(shares)

    coin_flips = feedback == "reward" and task.feedback_noise == 0.5
    if feedback == "none" or coin_flips or task.horizon == 1:
        lower, upper, kind = floor, top, "exact" if built_in else _ESTIMATED
    elif built_in and (proven := _proven(task, feedback)):
        lower, upper, kind = *proven, "proven"
    elif task.horizon <= MOST_TRIALS and task.horizon * task.law.counters <= MOST_BELIEFS:
        lower, upper, kind = *estimated_bounds(task, feedback), _ESTIMATED
    else:
        lower, upper, kind = floor, 1.0, "trivial, as the task is too large"
    # A policy may always ignore the feedback.
    lower, upper = sorted(min(max(end, floor), 1.0) for end in (lower, upper))
    return Ceiling(lower, upper, kind, blind)


def _proven(task: Task, feedback: str) -> tuple[float, float] | None:
    """None unless switches depend on the trial alone, in a pattern of a workable size."""
    if task.law.counts is not None or task.horizon > _MOST_PROVEN_TRIALS:
        return None
    from .induction import proven_bounds, stretches  # loads SciPy

    schedule = stretches(task.law.probability(np.arange(1, task.horizon + 1), 0))
    if len(schedule) > _MOST_STRETCHES:
        return None
    return proven_bounds(Game(survey(task), task.feedback_noise, feedback), schedule)
