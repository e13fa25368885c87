"""Train a PyTorch policy of your own on five seeds, and set it beside the baselines.

It writes a table, a figure and a report to ./own_policy_results.
"""

import argparse

import gymnasium as gym
import torch
from torch import nn

from hiddenrule_agents.benchmark import benchmark
from hiddenrule_env.features import Encoder
from hiddenrule_env.wrappers import Feedback

HISTORY, ENVS = 4, 256
encoder = Encoder(history=HISTORY)  # builds the very observations that Feedback does


def train(seed, steps):
    """Predict each action's chance of a reward. Actions do not move the world, so that suffices."""
    torch.manual_seed(seed)
    layers = nn.Linear(encoder.size, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4)
    network = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
    envs = Feedback(gym.make_vec("HiddenRule-v0", ENVS, autoreset_mode="SameStep"), HISTORY)
    observations, _ = envs.reset(seed=seed)
    for _ in range(steps // ENVS):
        logits = network(torch.as_tensor(observations))
        actions = torch.distributions.Categorical(logits=logits).sample()
        observations, rewards, *_ = envs.step(actions.numpy())
        chosen = logits[torch.arange(ENVS), actions]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(chosen, torch.as_tensor(rewards)).backward()
        optimiser.step()
    return network


class Greedy:
    def __init__(self, network):
        self.network = network

    def reset(self, n, rng):
        self.memory = encoder.blank(n)

    @torch.no_grad()
    def act(self, points):
        encoder.show(self.memory, points)
        return self.network(torch.as_tensor(encoder.observe(self.memory))).argmax(1).numpy()

    def learn(self, outcome):
        encoder.tell(self.memory, outcome.actions, outcome.rewards)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
steps = parser.parse_args().steps

agents = {"mine": [Greedy(train(seed, steps)) for seed in range(5)]}
agents |= {name: name for name in ("bayes", "wsls", "tabular", "fixed")}
results = benchmark(agents, episodes=2000, out="own_policy_results")
print(results.frame()[["agent", "seeds", "accuracy", "ci_low", "ci_high", "score"]])
