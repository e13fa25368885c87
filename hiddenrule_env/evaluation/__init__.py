"""Judging policies."""

from .measures import Measure, Measures
from .policy import FEEDBACK, Outcome, Policy
from .scoring import Evaluation, evaluate, score

__all__ = [
    "FEEDBACK",
    "Evaluation",
    "Measure",
    "Measures",
    "Outcome",
    "Policy",
    "evaluate",
    "score",
]
