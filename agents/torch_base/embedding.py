"""A network's first layers, for points or for regions."""

from itertools import pairwise

import gymnasium as gym
import torch
from torch import Tensor, nn

from hiddenrule_env.features import Encoder
from hiddenrule_env.task import ACTIONS

POINT, OUTCOMES = 2, 2 * ACTIONS


class Embedding(nn.Module):
    """Turns an observation into features of its point, and a short summary of each past trial.

    Every point goes through the same layer, and so does every past trial, so what is learnt at one
    lag serves them all. Stored SB3 zips hold the names of its parameters.
    """

    # Steep units can draw a category's sharp border within a few thousand updates.
    GAIN = 40.0

    def __init__(self, space: gym.spaces.Box, point_units: int, summary_units: int) -> None:
        super().__init__()
        encoder = Encoder.of_space(space)
        if encoder.labels not in (0, encoder.history):
            raise ValueError(f"the labels must cover the whole history, or none of it: {encoder}")
        self.history, self.label = encoder.history, ACTIONS if encoder.labels else 0
        self.scale = float(space.high[0]) / 5  # about the size of a coordinate
        self.size = point_units + self.history * summary_units
        self.point = nn.Linear(POINT, point_units)
        nn.init.zeros_(self.point.bias)
        self.trial = perceptron(point_units + OUTCOMES + self.label, 32, summary_units)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """(..., features) -> (..., point units), (..., history × summary units)."""
        batch, history, trial = observations.shape[:-1], self.history, POINT + OUTCOMES
        now, trials, labels = observations.tensor_split([POINT, POINT + history * trial], -1)
        trials = trials.reshape(*batch, history, trial)
        labels = labels.reshape(*batch, history, self.label)
        past = torch.cat([self._see(trials[..., :POINT]), trials[..., POINT:], labels], -1)
        return self._see(now), self.trial(past).flatten(-2)

    def _see(self, points: Tensor) -> Tensor:
        return torch.tanh(self.point(points / self.scale) * self.GAIN)


class RegionEmbedding(nn.Module):
    """Turns this trial's region, and the last trial's region and feedback, into one vector.

    The last trial is embedded part by part, so that attention can match its region with a later
    one, and also jointly, so that a sum over trials can keep the regions apart.
    """

    GAIN = 3.0  # the tables are stored this much smaller, so they learn faster than the layers

    def __init__(self, regions: int, labels: bool, width: int) -> None:
        super().__init__()
        size, self.kinds = 3 * width // 8, OUTCOMES + ACTIONS * labels  # of a region's code
        rest = width - 2 * size
        codes = size**0.5 * nn.functional.normalize(torch.randn(regions + 1, size))
        outcomes = 1.5 * torch.randn(2, 1, rest) + 0.7 * torch.randn(ACTIONS, rest)
        feedback = torch.cat([outcomes.flatten(0, 1), torch.randn(ACTIONS * labels, rest)])
        joint = 1.5 * torch.randn((regions + 1) * self.kinds, width)
        joint[:, : 2 * size] = 0  # at first it leaves the two codes clear
        self.region = nn.Parameter(codes / self.GAIN)
        self.feedback = nn.Parameter(feedback / self.GAIN)
        self.joint = nn.Parameter(joint / self.GAIN)

    def forward(self, observations: Tensor) -> Tensor:
        """(..., features) -> (..., width). A region is its number from 1, and 0 is none."""
        regions, feedback = observations[..., :2].long(), observations[..., 2:]
        if not feedback.shape[-1]:  # an agent without feedback has no last trial
            regions = nn.functional.pad(regions, (0, 1))
            feedback = observations.new_zeros(*regions.shape[:-1], self.kinds)
        codes = nn.functional.embedding(regions, self.GAIN * self.region).flatten(-2)
        embedded = torch.cat([codes, feedback @ (self.GAIN * self.feedback)], -1)
        for first in range(0, self.kinds, OUTCOMES):  # the outcome, then any label
            shown, kind = feedback[..., first : first + OUTCOMES].max(-1)
            rows = (regions[..., 1] * self.kinds + first + kind) * shown.long()
            embedded = embedded.add(nn.functional.embedding(rows, self.joint), alpha=self.GAIN)
        return embedded


def perceptron(*sizes: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        layers.extend([nn.Linear(inputs, outputs), nn.ReLU()])
    del layers[-1]
    return layers
