"""Training a network with a memory: it learns to predict the reward of the action that it takes."""

from abc import abstractmethod
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hiddenrule_env import Outcome
from hiddenrule_env.checks import Array
from hiddenrule_env.evaluation import play
from hiddenrule_env.learning import Setting
from hiddenrule_env.task.sampler import Sampler

from ...choice_rules import ChoiceRule, Softmax, choose
from ..learner import NeuralLearner
from ..memories import State, detached
from ..network import Network, PointNetwork, RegionNetwork
from ..optimizer import Soap
from .base import ADAM, Job, Recipe


@dataclass(frozen=True)
class _RecurrentRecipe(Recipe):
    rollout: int  # trials that the envs play before the network learns; at least one unroll
    batch_envs: int  # an update learns from this many of the envs,
    unroll: int  # and this many trials of each, which is the reach of backpropagation
    memory_units: int
    warm_up: int = 1  # updates over which the learning rate rises
    clip: float = 1.0  # the largest norm of a gradient
    averaging: float = 0.1  # the share of the updates so far that the average spans

    @abstractmethod
    def network(self, job: Job) -> Network: ...

    @abstractmethod
    def optimizer(self, network: Network) -> torch.optim.Optimizer: ...

    def run(self, job: Job) -> None:
        network = self.network(job).to(job.device)
        optimizer = self.optimizer(network)
        # The agent is a running average of the weights, in which the updates' noise cancels.
        average = deepcopy(network).eval()
        pairs = list(zip(average.state_dict().values(), network.state_dict().values(), strict=True))
        steps = updates = 0
        job.report(steps, average)

        while True:
            states: dict[int, State] = {}  # of each batch of envs, through these episodes
            for observations, actions, rewards in self._rollouts(job, network):
                network.train()
                for env in range(0, self.envs, self.batch_envs):
                    for trial in range(0, len(actions), self.unroll):
                        batch = np.s_[trial : trial + self.unroll, env : env + self.batch_envs]
                        outputs, _, state = network(observations[batch], states.get(env))
                        states[env] = detached(state)
                        loss = network.loss(outputs, actions[batch], rewards[batch])

                        updates += 1
                        rate = self.rate(min(1 - steps / self.steps, updates / self.warm_up))
                        optimizer.param_groups[0]["lr"] = rate
                        optimizer.zero_grad()
                        torch.autograd.backward(loss)
                        torch.nn.utils.clip_grad_norm_(network.parameters(), self.clip)
                        optimizer.step()

                        share = 1 / max(self.averaging * updates, 1)
                        for mean, now in pairs:
                            mean.lerp_(now, share) if now.is_floating_point() else mean.copy_(now)
                        steps += actions[batch].numel()
                        job.report(steps, average)
                        if steps >= self.steps:
                            return
                network.eval()

    def _rollouts(self, job: Job, network: Network) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """An episode in each env, a rollout at a time: its inputs, actions and their own rewards.

        Under a delay, the inputs hold the rewards as they arrive. Only the loss gets them paired.
        """
        task, explorer = job.task, _Explorer(job, network.eval(), self.envs)
        sampler = Sampler(task, self.envs, job.rng)
        paid = task.horizon - task.feedback_delay  # the last trials' rewards never arrive
        length = max(self.rollout, self.unroll)
        blocks = (sampler.draw(min(length, paid - first)) for first in range(0, paid, length))
        for block in play(explorer, blocks, job.feedback, task.feedback_delay):
            seen, explorer.seen = explorer.seen, []
            yield (
                torch.as_tensor(np.stack(seen), device=job.device),
                torch.as_tensor(block.actions.T, device=job.device).long(),
                torch.as_tensor(block.earned(block.actions).T, device=job.device).float(),
            )


class _Explorer:
    """A policy that plays the network as it is now, and keeps the inputs that it was given."""

    def __init__(self, job: Job, network: Network, n: int) -> None:
        learner = NeuralLearner("recurrent", network, job.task.settings())
        self._job, self._learning = job, learner.learning(n, Setting.of(job.task))
        self.seen: list[Array] = []

    def act(self, points: Array) -> Array:
        actions = choose(self._job.head, self._learning.values(None, points).T, self._job.rng)
        self._learning.choose(actions)
        self.seen.append(self._learning.observations)
        return actions

    def learn(self, outcome: Outcome) -> None:
        self._learning.update(outcome.rewards, outcome.labels)


@dataclass(frozen=True)
class PointRecipe(_RecurrentRecipe):
    """A small network that learns the rules' borders too, and is updated every few trials."""

    explores_by = Softmax(tau=0.2)
    spans_delay = "unroll"

    steps: int = 4_000_000
    envs: int = 128
    learning_rate: float = 0.015
    rollout: int = 1
    batch_envs: int = 128
    unroll: int = 10
    memory_units: int = 24
    point_units: int = 16
    summary_units: int = 8
    readout_units: int = 48

    def network(self, job: Job) -> Network:
        units = [self.point_units, self.summary_units, self.readout_units]
        return PointNetwork(job.feedback, job.memory, job.task.bound, units, self.memory_units)

    def optimizer(self, network: Network) -> torch.optim.Optimizer:
        is_real = not any(weights.is_complex() for weights in network.parameters())
        return torch.optim.Adam(network.parameters(), betas=ADAM["betas"], fused=is_real)


@dataclass(frozen=True)
class MixedSoftmax(ChoiceRule):
    """Envs take turns at eight temperatures, so a network sees both greedy and curious play."""

    coldest: float
    hottest: float

    def _probabilities(self, values: Array) -> Array:
        steps = np.arange(len(values))[:, None] % 8 / 7
        weights = np.exp((values - 1) / (self.coldest * (self.hottest / self.coldest) ** steps))
        return weights / weights.sum(-1, keepdims=True)


@dataclass(frozen=True)
class RegionRecipe(_RecurrentRecipe):
    """The profile's recipe, which is the same for every memory and task.

    A step of play costs little more for many envs than for few, while learning gains from many
    small updates. So it plays wide, and learns narrow.
    """

    explores_by = MixedSoftmax(0.03, 0.3)
    check_gaps = 10**6, 10**6

    steps: int = 2_000_000
    envs: int = 256
    learning_rate: float = 0.005
    rollout: int = 512
    batch_envs: int = 16
    unroll: int = 128
    memory_units: int = 64
    warm_up: int = 20
    weight_decay: float = 0.1

    def network(self, job: Job) -> Network:
        assert job.task.rule_set.regions
        return RegionNetwork(job.feedback, job.memory, job.task.rule_set.regions, self.memory_units)

    def optimizer(self, network: Network) -> torch.optim.Optimizer:
        return Soap(network.parameters(), self.weight_decay)
