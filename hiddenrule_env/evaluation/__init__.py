"""Judging policies."""

from .intervals import mean_interval
from .loop import play, rollout
from .measures import Measure, Measures
from .policy import FEEDBACK, Outcome, Policy, feedback_for
from .scoring import Evaluation, evaluate, score

__all__ = [
    "FEEDBACK",
    "Evaluation",
    "Measure",
    "Measures",
    "Outcome",
    "Policy",
    "evaluate",
    "feedback_for",
    "mean_interval",
    "play",
    "rollout",
    "score",
]
