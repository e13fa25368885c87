"""`ceiling`: bounds on the best accuracy of any policy."""

import math
from dataclasses import dataclass

import numpy as np

from ..checks import one_of
from ..evaluation import FEEDBACK
from ..task import Task, check_task
from ..task.rules import best_share
from ..task.schedules import net_change
from .closed_forms import exact_on_a_grid
from .game import Game
from .observer import episode_work
from .simulation import (
    CONFIDENCE,
    MAX_EPISODE_WORK,
    MAX_TRIALS,
    estimated_bounds,
    greedy_accuracy,
    limits,
)

_ESTIMATED = f"estimated, {CONFIDENCE:.1%} sure of each end"
_MAX_PROVEN_TRIALS, _MAX_STRETCHES, _MAX_STATES = 10**6, 1_000, 4
_MIN_GAIN = 0.002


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
        return self.upper - self.without_feedback > _MIN_GAIN


def bounds_text(lower: float, upper: float) -> str:
    """Rounded outward, so that what is printed is still a bound."""
    if lower == upper:
        return f"{lower:.5f}"
    return f"{math.floor(lower * 1e5) / 1e5:.5f} to {math.ceil(upper * 1e5) / 1e5:.5f}"


def ceiling(task: Task = Task(), feedback: str = "reward") -> Ceiling:  # noqa: B008 (frozen)
    """The best accuracy of a policy that knows the rules, the kind of schedule and the trial."""
    check_task(task)
    one_of("feedback", feedback, FEEDBACK)
    shares = best_share(task.rule_set.survey)
    blind = float(shares.mean())
    floor, top = (blind, blind) if task.rule_set.exact else limits(shares)

    coin_flips = feedback == "reward" and task.feedback_noise == 0.5
    if feedback == "none" or coin_flips or task.horizon <= task.feedback_delay + 1:
        lower, upper, kind = floor, top, "exact" if task.rule_set.exact else _ESTIMATED
    elif task.rule_set.contexts and (best := exact_on_a_grid(task, feedback)):
        lower, upper, kind = best, best, "exact"
    elif proven := _proven(task, feedback, blind):
        lower, upper, kind = *proven, "proven"
    elif task.horizon > MAX_TRIALS or episode_work(task) > MAX_EPISODE_WORK:
        lower, upper, kind = floor, 1.0, "trivial, as the task is too large"
    elif not task.feedback_noise and (proven := _proven(task, "label", blind)):
        # Labels are worth little more than clean rewards, and on the same episodes the gap
        # between the two varies far less than either does.
        gaps = greedy_accuracy(task, "label") - greedy_accuracy(task, "reward")
        lower, upper, kind = proven[0] - limits(gaps, low=-1)[1], proven[1], _ESTIMATED
    else:
        lower, upper, kind = *estimated_bounds(task, feedback), _ESTIMATED
    # A policy may always ignore the feedback.
    lower, upper = sorted(min(max(end, floor), 1.0) for end in (lower, upper))
    return Ceiling(lower, upper, kind, blind)


def _proven(task: Task, feedback: str, blind: float) -> tuple[float, float] | None:
    """None unless the belief is over a few states, and switches depend on the trial alone."""
    rules, law, delay = task.rule_set, task.law, task.feedback_delay
    if not rules.exact or rules.contexts or len(set(rules.behaviours)) > _MAX_STATES:
        return None
    if law.counts or task.horizon > _MAX_PROVEN_TRIALS:
        return None
    if delay and (feedback == "reward" or law.hazard is None):
        return None  # the actions on their way would be part of the state
    from .induction import proven_bounds, stretches  # loads SciPy

    informed = task.horizon - delay  # the trials before these are played blind
    schedule = stretches(law.probability(np.arange(1, informed + 1), 0))
    if len(schedule) > _MAX_STRETCHES:
        return None
    drift = net_change(law.hazard, delay, rules.count) if delay else 0.0
    lower, upper = proven_bounds(Game(rules.survey, task.feedback_noise, feedback, drift), schedule)
    share = informed / task.horizon
    return lower * share + blind * (1 - share), upper * share + blind * (1 - share)
