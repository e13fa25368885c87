"""Which cognitive model best explains the choices of a trained recurrent agent?"""

import argparse

from hiddenrule_agents import Agent, Softmax
from hiddenrule_agents.fitting import compare, fit_agent, read_log, simulate_log
from hiddenrule_agents.training import train
from hiddenrule_env import Task

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, help="the training budget, in env steps")
steps = parser.parse_args().steps

# With noisy feedback the models disagree about how much one surprise should count.
task = Task(feedback_noise=0.1)
network = Agent(train("recurrent", task, seed=0, steps=steps).learner, Softmax(tau=0.1))
log = read_log(simulate_log(network, task, episodes=10, seed=1))

models = ["wsls", "tabular", "delta:decay=free", "attention", "bayes"]
fits = [fit_agent(model, log, pooled=True, held_out=True) for model in models]
print(compare(*fits).sort_values("bic").round(1).to_string(index=False))
print(min(fits, key=lambda fit: fit.bic).summary())
print(f"The network's own log-likelihood: {fit_agent(network, log, pooled=True).loglik:.1f}")
