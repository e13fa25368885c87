"""Training neural agents, and keeping them. Importing this package loads torch."""

from .checkpoint import Trained
from .learner import KINDS, NeuralAgent, NeuralLearner
from .memories import MEMORIES, check_memory
from .run import recipe_of, train

__all__ = [
    "KINDS",
    "MEMORIES",
    "NeuralAgent",
    "NeuralLearner",
    "Trained",
    "check_memory",
    "recipe_of",
    "train",
]
