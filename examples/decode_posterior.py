"""Does a trained network hold the Bayes posterior? Decode it from the state, by least squares."""

import argparse

import numpy as np

from hiddenrule_agents import record
from hiddenrule_agents.training import train
from hiddenrule_env import Task

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
steps = parser.parse_args().steps

# With noisy feedback the belief is graded, so there is more to decode than the last outcome.
task = Task(feedback_noise=0.2)
checks = []
train("recurrent", task, inputs="regions", memory="lstm", steps=steps, progress=checks.append)


def states_and_beliefs(trained, seed):
    data = record(trained.agent(), task, episodes=100, seed=seed)
    states = data.states.reshape(data.actions.size, -1)
    return np.column_stack([states, np.ones(len(states))]), data.posterior.reshape(len(states), -1)


# The first check is of the untrained network. It shows how much any recurrent state gives away.
print("    steps  accuracy  R² on other episodes")
for trained in checks:
    decoder = np.linalg.lstsq(*states_and_beliefs(trained, seed=1), rcond=None)[0]
    states, beliefs = states_and_beliefs(trained, seed=2)
    explained = 1 - (states @ decoder - beliefs).var(0).sum() / beliefs.var(0).sum()
    print(f"{trained.steps:9,}  {trained.curve[-1].accuracy:8.1%}  {explained:.2f}")
