"""The networks. Each one serves both training and playing."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from hiddenrule_env.features import Encoder
from hiddenrule_env.task import ACTIONS

from ..torch_base.embedding import Embedding, RegionEmbedding, perceptron
from .memories import Maker, State


class Network(nn.Module, ABC):
    """Reads one trial at a time, as `encoder` lays it out, and carries the rest in a state.

    `sizes` are the keywords that build it again, with its feedback and its memory.
    """

    name: ClassVar[str]
    regions = 0  # how many it reads; 0 if it reads points

    def __init__(self, feedback: str, **sizes: Any) -> None:
        super().__init__()
        self.feedback, self.sizes = feedback, sizes
        # A region is one number here. As a one-hot, it would dwarf the rest on a large grid.
        self.encoder = Encoder.for_feedback(feedback, regions=int("regions" in sizes))

    @abstractmethod
    def forward(self, observations: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """(trials, n, features) -> outputs (trials, n, actions), what it remembered, the state."""

    def values(self, outputs: Tensor) -> Tensor:
        """What a head chooses from."""
        return outputs

    def loss(self, outputs: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        """How badly it predicts the rewards of the actions that were taken."""
        raise NotImplementedError


class PointNetwork(Network):
    """A memory over points. Its outputs are the log-odds that each action will be rewarded."""

    name = "points"

    def __init__(
        self, feedback: str, memory: Maker, bound: float, units: list[int], width: int
    ) -> None:
        super().__init__(feedback, bound=bound, units=units, width=width)
        point_units, summary_units, readout_units = units
        self.embedding = Embedding(self.encoder.space(bound), point_units, summary_units)
        size = self.embedding.size
        self.resize = nn.Identity() if size == width else nn.Linear(size, width, bias=False)
        self.memory = memory(width)
        self.readout = perceptron(point_units + width, readout_units, ACTIONS)

    def forward(self, observations: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        point, last_trial = self.embedding(observations)
        remembered, state = self.memory(self.resize(torch.cat([point, last_trial], -1)), state)
        return self.readout(torch.cat([point, remembered], -1)), remembered, state

    def values(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def loss(self, outputs: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(_taken(outputs, actions), rewards)


class RegionNetwork(Network):
    """A memory over regions. Its outputs are the logits of which action is the right one.

    It learns the chance that a reward is flipped as one more parameter. So its logits can be sums
    of evidence, as those of Bayes are, and it explores alike under any noise.
    """

    name = "regions"
    GAIN = 3.0  # a slow memory's outputs are small at first, and the read-out must learn quickly

    def __init__(self, feedback: str, memory: Maker, regions: int, width: int) -> None:
        super().__init__(feedback, regions=regions, width=width)
        self.regions = regions
        self.embedding = RegionEmbedding(regions, feedback == "label", width)
        self.memory = memory(width)
        self.hidden = nn.Linear(2 * width, width)
        self.shared_readout = nn.Parameter(torch.zeros(ACTIONS, width))
        self.own_readout = nn.Parameter(torch.zeros(regions * ACTIONS, width))
        self.noise = nn.Parameter(torch.tensor(-0.2))

    def forward(self, observations: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        inputs = self.embedding(observations)
        remembered, state = self.memory(inputs, state)
        hidden = self.hidden(torch.cat([remembered, inputs], -1)).relu()
        readout = self.own_readout.view(self.regions, ACTIONS, -1) + self.shared_readout
        logits = hidden.add(remembered, alpha=self.GAIN) @ (self.GAIN * readout).flatten(0, 1).T
        own = (observations[..., :1].long() - 1) * ACTIONS + torch.arange(ACTIONS).to(logits.device)
        return logits.gather(-1, own), remembered, state

    def values(self, outputs: Tensor) -> Tensor:
        return _softmax(outputs)

    def loss(self, outputs: Tensor, actions: Tensor, rewards: Tensor) -> Tensor:
        flipped = torch.sigmoid(10 * self.noise) / 2
        predicted = torch.lerp(flipped, 1 - flipped, _taken(_softmax(outputs), actions))
        # A logit that is sure and wrong passes for noise, and gets no gradient; so keep them small.
        return binary_cross_entropy(predicted, rewards) + 1e-4 * outputs.square().mean()


class WindowNetwork(Network):
    """A perceptron over summaries of the last trials: the Q-network or the policy that SB3 trained.

    Its outputs are Q-values, or the logits of a `policy`.
    """

    name = "window"

    def __init__(
        self, feedback: str, bound: float, units: list[int], history: int, policy: bool
    ) -> None:
        super().__init__(feedback, bound=bound, units=units, history=history, policy=policy)
        point_units, summary_units, *readout_units = units
        self.embedding = Embedding(self.encoder.space(bound), point_units, summary_units)
        self.readout = perceptron(point_units + history * summary_units, *readout_units, ACTIONS)

    def forward(self, observations: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        point, last_trials = self.embedding(observations)
        if state is None:  # SB3's network saw zeros for the trials before the first
            unseen = self.embedding(torch.zeros_like(observations[0]))[1]
            state = unseen.tile(self.sizes["history"])
        windows = []
        for last_trial in last_trials:
            windows.append(state := torch.cat([last_trial, state], -1)[:, : state.shape[1]])
        remembered = torch.stack(windows)
        return self.readout(torch.cat([point, remembered], -1)), remembered, state

    def values(self, outputs: Tensor) -> Tensor:
        return _softmax(outputs) if self.sizes["policy"] else outputs


def _taken(outputs: Tensor, actions: Tensor) -> Tensor:
    return outputs.gather(-1, actions[..., None])[..., 0]


def _softmax(logits: Tensor) -> Tensor:
    return logits.movedim(-1, 0).softmax(0).movedim(0, -1)  # torch is slow on a short last axis
