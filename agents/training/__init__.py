"""Training neural agents, and keeping them. Only a call of `train` loads torch."""

from .agent import NeuralAgent
from .folder import Trained
from .learner import KINDS, NeuralLearner
from .run import train

__all__ = ["KINDS", "NeuralAgent", "NeuralLearner", "Trained", "train"]
