"""The built-in agents' first layers, for any SB3 policy."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from ..training.embedding import Embedding


class TrialFeatures(BaseFeaturesExtractor):
    """A `features_extractor_class` that reads every trial of the history with the same layers."""

    def __init__(
        self, observation_space: gym.spaces.Box, point_units: int = 16, summary_units: int = 4
    ) -> None:
        if (observation_space.low >= 0).all():
            raise ValueError(
                "TrialFeatures reads points; with regions, use SB3's default extractor"
            )
        embedding = Embedding(observation_space, point_units, summary_units)
        super().__init__(observation_space, embedding.size)
        self.embedding = embedding

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.embedding(observations), -1)
