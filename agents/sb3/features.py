"""The built-in agents' first layers, for any SB3 policy."""

from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from hiddenrule_env.features import Encoder
from hiddenrule_env.task import ACTIONS

from ..torch_base.embedding import Embedding, perceptron


class TrialFeatures(BaseFeaturesExtractor):
    """A `features_extractor_class` that reads every trial of the history with the same layers."""

    def __init__(
        self, observation_space: gym.spaces.Box, point_units: int = 16, summary_units: int = 4
    ) -> None:
        space: Any = observation_space
        if (space.low < 0).any():
            embedding: Any = Embedding(space, point_units, summary_units)
        elif hasattr(space, "layout"):
            embedding = _RegionEmbedding(Encoder(**space.layout), summary_units)
        else:  # many layouts of regions have the same space
            raise ValueError("TrialFeatures takes regions only from HiddenRuleVecEnv(regions=True)")
        super().__init__(observation_space, embedding.size)
        self.embedding = embedding

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.embedding(observations), -1)


class _RegionEmbedding(torch.nn.Module):
    """Each past trial is read with whether its region is the current one, and with its label."""

    def __init__(self, encoder: Encoder, summary_units: int) -> None:
        super().__init__()
        if encoder.labels not in (0, encoder.history):
            raise ValueError(f"the labels must cover the whole history, or none of it: {encoder}")
        self.encoder, self.label = encoder, ACTIONS if encoder.labels else 0
        self.size = encoder.regions + encoder.history * summary_units
        self.trial = perceptron(encoder.trial_size + self.label + 1, 32, summary_units)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        regions, history, size = self.encoder.regions, self.encoder.history, self.encoder.trial_size
        now, trials, labels = observations.tensor_split([regions, regions + history * size], -1)
        trials = trials.reshape(*now.shape[:-1], history, size)
        same = trials[..., :regions] @ now[..., None]
        past = torch.cat([trials, labels.reshape(*trials.shape[:-1], self.label), same], -1)
        return now, self.trial(past).flatten(-2)
