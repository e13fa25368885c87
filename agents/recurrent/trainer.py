"""Training the recurrent agent: it learns to predict the reward of the action that it takes."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch.nn.functional import binary_cross_entropy_with_logits

from hiddenrule_env.vector import HiddenRuleVectorEnv
from hiddenrule_env.wrappers import Feedback, RevealLabel

from ..choice_rules import Softmax, draw, policy
from .network import Embedding, RecurrentNetwork
from .recipe import ADAM, Job, Recipe


@dataclass(frozen=True)
class RecurrentRecipe(Recipe):
    explores_by = Softmax(tau=0.2)

    steps: int = 4_000_000
    envs: int = 128
    learning_rate: float = 0.015
    unroll: int = 10  # trials between updates, and so the reach of backpropagation
    averaging: float = 0.1  # the share of the steps so far that the average spans
    summary_units: int = 8
    memory_units: int = 24
    readout_units: int = 48

    def run(self, job: Job) -> None:
        assert job.head is not None
        envs: Any = HiddenRuleVectorEnv(self.envs, AutoresetMode.SAME_STEP, **job.task_keywords)
        if job.feedback != "none":
            envs = Feedback(envs)
        if job.feedback == "label":
            envs = RevealLabel(envs)
        embedding = Embedding(envs.single_observation_space, self.point_units, self.summary_units)
        network = RecurrentNetwork(embedding, self.memory_units, self.readout_units).to(job.device)
        optimizer = torch.optim.Adam(network.parameters(), **ADAM)
        average = deepcopy(network).requires_grad_(False)
        pairs = list(zip(average.parameters(), network.parameters(), strict=True))

        def tensor(values: Any) -> torch.Tensor:
            return torch.as_tensor(np.asarray(values), device=job.device)

        observations, _ = envs.reset(seed=int(job.rng.integers(2**63)))
        steps, memory = 0, None
        job.report(steps, average.export)
        while steps < self.steps:
            memory_before, trials = memory, []
            for _ in range(self.unroll):
                with torch.no_grad():
                    logits, memory = network(tensor(observations)[None], memory)
                values = logits[0].cpu().double().sigmoid().numpy()
                actions = draw(policy(job.head, values), job.rng)
                following, rewards, _, ended, _ = envs.step(actions)
                trials.append((observations, actions, rewards))
                observations = following
                if ended.any():  # the envs are in step, so all have ended
                    memory = None
                    break

            seen, chosen, earned = map(tensor, zip(*trials, strict=True))
            logits, _ = network(seen, memory_before)
            predicted = logits.gather(-1, chosen[..., None])[..., 0]
            optimizer.zero_grad()
            torch.autograd.backward(binary_cross_entropy_with_logits(predicted, earned))
            optimizer.param_groups[0]["lr"] = self.rate(1 - steps / self.steps)
            optimizer.step()
            steps += earned.numel()

            # The agent is a running average of the weights, in which the updates' noise cancels.
            share = earned.numel() / max(self.averaging * steps, earned.numel())
            for mean, weight in pairs:
                mean.lerp_(weight.detach(), share)
            job.report(steps, average.export)
