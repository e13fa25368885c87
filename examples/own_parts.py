"""A learner, a head and a schedule from outside the package: benchmarked, then fitted."""

import math
from dataclasses import dataclass

import numpy as np

from hiddenrule_agents import Agent, parameter
from hiddenrule_agents.benchmark import benchmark
from hiddenrule_env import Task


@dataclass
class Tally:
    """A leaky count of how often each rule has fitted."""

    memory: float = parameter(0.5, low=0, high=1)

    def start(self, n, setting):
        return np.ones((setting.rules, n))

    def values(self, state, trial):
        return trial.vote(state**4)

    def update(self, state, trial, result):
        return self.memory * state + result.fits


@dataclass
class Power:
    """Luce's rule on the values raised to a power."""

    gamma: float = parameter(2.0, high=math.inf)
    takes_shares = True

    def probabilities(self, values):
        weights = (values / values.max(-1, keepdims=True)) ** np.expand_dims(self.gamma, -1)
        return weights / weights.sum(-1, keepdims=True)


@dataclass
class Fatigue:
    """The longer a rule has lasted, the likelier it is to go."""

    rate: float = 0.002
    counts = "age"
    max_count = 30

    def switch_probability(self, trial, counter, horizon):
        return self.rate * counter


if __name__ == "__main__":
    agent, task = Agent(Tally(), Power()), Task(schedule=Fatigue())
    results = benchmark({"mine": agent, "wsls": "wsls"}, task, episodes=500)
    print(results.frame()[["agent", "accuracy", "score"]])
