"""Judging policies."""

from .ceilings import Ceiling, ceiling
from .measures import Measure, Measures
from .policy import FEEDBACK, Outcome, Policy
from .scoring import Evaluation, evaluate, score

__all__ = [
    "FEEDBACK",
    "Ceiling",
    "Evaluation",
    "Measure",
    "Measures",
    "Outcome",
    "Policy",
    "ceiling",
    "evaluate",
    "score",
]
