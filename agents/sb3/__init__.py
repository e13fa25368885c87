"""Stable-Baselines3 support. Importing this loads torch."""

from .dqn import ChoiceDQN
from .features import TrialFeatures
from .policy import SB3Policy
from .vec_env import HiddenRuleVecEnv

__all__ = ["ChoiceDQN", "HiddenRuleVecEnv", "SB3Policy", "TrialFeatures"]
