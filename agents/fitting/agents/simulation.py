"""Playing a model through a log's design, with the very learner and head that were fitted."""

import numpy as np

from hiddenrule_env.checks import Array

from ...agent import Agent
from ...logs import Log
from .likelihood import pick
from .model import Model, Values


def played(model: Model, log: Log, values: Values, rng: np.random.Generator) -> Log:
    """The log with the model's choices. `values` has a set of parameters for each episode."""

    def agent_for(episodes: Array) -> Agent:
        agent = model.agent(pick(values, episodes))
        agent.reset(len(episodes), rng, log.setting)
        return agent

    return log.played_by(agent_for)
