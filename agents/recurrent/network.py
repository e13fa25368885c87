"""The networks in torch, for training. `training.learner` runs their exported weights."""

from collections.abc import Iterable

import gymnasium as gym
import torch
from torch import Tensor, nn

from hiddenrule_env.checks import ACTIONS, Array
from hiddenrule_env.features import Encoder

POINT = Encoder().size
TRIAL = Encoder(history=1).size - POINT


class Embedding(nn.Module):
    """Turns an observation into features of its point, and a short summary of each past trial.

    Every point goes through the same layer, and so does every past trial, so what is learnt at one
    lag serves them all.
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
        self.trial = perceptron(point_units + TRIAL - POINT + self.label, 32, summary_units)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """(..., features) -> (..., point units), (..., history × summary units)."""
        batch, history = observations.shape[:-1], self.history
        now, trials, labels = observations.tensor_split([POINT, POINT + history * TRIAL], -1)
        trials = trials.reshape(*batch, history, TRIAL)
        labels = labels.reshape(*batch, history, self.label)
        past = torch.cat([self._see(trials[..., :POINT]), trials[..., POINT:], labels], -1)
        return self._see(now), self.trial(past).flatten(-2)

    def _see(self, points: Tensor) -> Tensor:
        return torch.tanh(self.point(points / self.scale) * self.GAIN)


class RecurrentNetwork(nn.Module):
    """A GRU over the trials. Its output is the log-odds that each action will be rewarded."""

    def __init__(self, embedding: Embedding, memory_units: int, readout_units: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.gru = nn.GRU(embedding.size, memory_units)
        self.readout = perceptron(
            embedding.point.out_features + memory_units, readout_units, ACTIONS
        )

    def forward(self, observations: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """(trials, envs, features) -> (trials, envs, actions), and the memory after them."""
        point, last_trial = self.embedding(observations)
        memories, memory = self.gru(torch.cat([point, last_trial], -1), memory)
        return self.readout(torch.cat([point, memories], -1)), memory

    def export(self) -> dict[str, Array]:
        return export(self.embedding, self.readout, self.gru)


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def export(
    embedding: Embedding, readout: Iterable[nn.Module], gru: nn.GRU | None = None
) -> dict[str, Array]:
    """A copy of the weights, under the names that a trained agent's folder uses."""
    point, gain = embedding.point, embedding.GAIN
    layers = {"point": (point.weight * gain, point.bias * gain)}
    for name, modules in [("trial", embedding.trial), ("readout", readout)]:
        linear = (module for module in modules if isinstance(module, nn.Linear))
        layers |= {f"{name}.{i}": (layer.weight, layer.bias) for i, layer in enumerate(linear)}
    if gru is not None:
        own = dict(gru.named_parameters())
        layers["gru.input"] = own["weight_ih_l0"], own["bias_ih_l0"]
        layers["gru.memory"] = own["weight_hh_l0"], own["bias_hh_l0"]
    tensors = {"scale": torch.tensor(embedding.scale)}
    for name, (weight, bias) in layers.items():
        tensors |= {f"{name}.weight": weight, f"{name}.bias": bias}
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
