"""Recurrent Q-learning in one file, in the manner of CleanRL, for the tasks of the memory suite.

python cleanrl_style.py capacity-8 delay-3
hiddenrule profile --agent 'mine=cleanrl_style:load:path=runs/{task}.pt'
"""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from torch import nn

from hiddenrule_agents.benchmark import MEMORY_SUITE, ObservationPolicy
from hiddenrule_env import evaluate
from hiddenrule_env.wrappers import Feedback, Regions

ENVS, UNROLL, WIDTH = 32, 32, 64  # UNROLL divides every horizon, so no rollout spans two episodes
LEARNING_RATE, TEMPERATURE = 1e-2, 1.5


class Agent(nn.Module):
    def __init__(self, regions, history):
        super().__init__()
        self.regions = regions
        self.embed = nn.Sequential(nn.Linear(history * (regions + 8), WIDTH), nn.ReLU())
        self.gru = nn.GRU(WIDTH, WIDTH)
        self.read = nn.Linear(WIDTH, regions * 4)  # each region has a read-out of its own

    def unroll(self, observations, state):
        """(trials, envs, features) -> each action's log odds of a reward, and the last state."""
        region, past = observations.tensor_split([self.regions], -1)
        remembered, state = self.gru(self.embed(past), state)
        return (self.read(remembered).unflatten(-1, (-1, 4)) * region[..., None]).sum(-2), state

    def forward(self, observations, state):
        values, state = self.unroll(observations[None], state)
        return values[0], state


def train(task, steps, seed=0):
    torch.manual_seed(seed)
    delay = task.feedback_delay
    envs = gym.make_vec("HiddenRule-v0", ENVS, autoreset_mode="SameStep", **task.keywords())
    envs = Feedback(Regions(envs), history=1 + delay)  # back to the trial that was just paid
    agent = Agent(task.rule_set.regions, history=1 + delay)
    optimiser = torch.optim.Adam(agent.parameters(), LEARNING_RATE)
    (observation, _), state = envs.reset(seed=seed), None

    updates = steps // (ENVS * UNROLL)
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        first_state, rollout = state, []
        for _ in range(UNROLL):
            with torch.no_grad():
                values, state = agent(shown := torch.as_tensor(observation), state)
            action = (values / TEMPERATURE).softmax(-1).multinomial(1)
            observation, reward, _, truncated, _ = envs.step(action[:, 0].numpy())
            rollout.append((shown, action, torch.as_tensor(reward).float()))
        state = None if truncated.all() else state

        # Pair each action with the reward that it earned. No later reward depends on it: gamma = 0.
        observations, actions, rewards = map(torch.stack, zip(*rollout, strict=True))
        values, _ = agent.unroll(observations[: UNROLL - delay], first_state)
        chosen = values.gather(-1, actions[: UNROLL - delay])[..., 0]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(chosen, rewards[delay:]).backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimiser.step()
    return agent


def load(path):
    """The saved network as a policy, for `--agent`."""
    saved = torch.load(path)
    agent = Agent(saved["regions"], saved["history"])
    agent.load_state_dict(saved["weights"])
    return ObservationPolicy(agent, saved["history"], regions=True, recurrent=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["capacity-8", "delay-3"])
    parser.add_argument("--steps", type=int, default=1_000_000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    Path("runs").mkdir(exist_ok=True)
    for name in arguments.tasks:
        task, path = MEMORY_SUITE[name], f"runs/{name}.pt"
        weights = train(task, arguments.steps).state_dict()
        sizes = {"regions": task.rule_set.regions, "history": 1 + task.feedback_delay}
        torch.save({"weights": weights, **sizes}, path)
        print(name, evaluate(load(path), task, episodes=200))
