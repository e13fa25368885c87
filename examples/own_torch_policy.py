"""Train a PyTorch policy of your own on five seeds, and set it beside the baselines.

It writes a table, a figure and a report to ./own_policy_results.
"""

import argparse

import gymnasium as gym
import torch
from torch import nn

from hiddenrule_agents.benchmark import ObservationPolicy, benchmark
from hiddenrule_env.wrappers import Feedback

HISTORY, ENVS = 4, 256


def train(seed, steps):
    """Predict each action's chance of a reward. Actions do not move the world, so that suffices."""
    torch.manual_seed(seed)
    envs = Feedback(gym.make_vec("HiddenRule-v0", ENVS, autoreset_mode="SameStep"), HISTORY)
    (features,) = envs.single_observation_space.shape
    layers = nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4)
    network = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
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


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
steps = parser.parse_args().steps

agents = {"mine": [ObservationPolicy(train(seed, steps), HISTORY) for seed in range(5)]}
agents |= {name: name for name in ("bayes", "wsls", "tabular", "fixed")}
results = benchmark(agents, episodes=2000, out="own_policy_results")
print(results.frame()[["agent", "seeds", "accuracy", "ci_low", "ci_high", "score"]])
