"""A trained agent that SB3's tools can drive too."""

import numpy as np
from numpy.typing import ArrayLike

from hiddenrule_env import Task
from hiddenrule_env.checks import Array

from ..agent import Agent
from ..choice_rules import Argmax, Head, choose
from .learner import NeuralLearner

_ENVS = {"none": "env", "reward": "Feedback(env)", "label": "RevealLabel(Feedback(env))"}


class NeuralAgent(Agent):
    """An `Agent` with SB3's `predict`, which draws from the generator last given to `reset`."""

    learner: NeuralLearner

    def __init__(
        self,
        learner: NeuralLearner,
        head: Head = Argmax(),  # noqa: B008 (frozen)
        task: Task | None = None,
    ) -> None:
        super().__init__(learner, head, task)
        self._rng = np.random.default_rng()

    def predict(
        self,
        observation: ArrayLike,
        state: tuple[Array, ...] | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = False,
    ) -> tuple[Array, tuple[Array, ...]]:
        """The actions for one observation or a batch, and the state to pass back next time."""
        learner, observations = self.learner, np.asarray(observation, np.float32)
        if observations.ndim not in (1, 2) or observations.shape[-1] != learner.encoder.size:
            raise ValueError(
                f"this agent reads the {learner.encoder.size} features of "
                f"{_ENVS[learner.feedback]}, not an observation of shape {observations.shape}"
            )
        batch = np.atleast_2d(observations)
        memory = learner.blank(len(batch))
        if state is not None:
            memory = np.where(False if episode_start is None else episode_start, memory, state[0].T)
        outputs, memory = learner.step(batch.T, memory)
        head = Argmax() if deterministic else self.head
        actions = choose(head, learner.values_of(outputs).T, self._rng)
        return actions.reshape(observations.shape[:-1]), (memory.T,)
