"""Judging policies."""

from .policy import FEEDBACK, Outcome, Policy
from .scoring import Evaluation, evaluate

__all__ = ["FEEDBACK", "Evaluation", "Outcome", "Policy", "evaluate"]
