"""What a learner is, and the one runner of learners: to act, to be fitted, or to bound a task."""

from .learner import Learner, Result, Setting, Trial
from .runner import Learning, Running, WindowedLearning, start_learning

__all__ = [
    "Learner",
    "Learning",
    "Result",
    "Running",
    "Setting",
    "Trial",
    "WindowedLearning",
    "start_learning",
]
