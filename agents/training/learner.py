"""A network as a learner, and as an agent that SB3's tools can drive too."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from hiddenrule_env import Task
from hiddenrule_env.checks import Array, one_of
from hiddenrule_env.features import Encoder
from hiddenrule_env.learning import Setting
from hiddenrule_env.task import ACTIONS

from ..agent import Agent
from ..choice_rules import Argmax, Head, choose
from .memories import State
from .network import Network

KINDS = ("recurrent", "dqn", "ppo")


@dataclass(frozen=True, eq=False)
class NeuralLearner:
    """Values actions from the points and its own feedback. The rules' answers are never read."""

    kind: str
    network: Network = field(repr=False)
    task: dict[str, Any] = field(repr=False)  # that it was trained on, as `Task.settings` gives it

    def __post_init__(self) -> None:
        one_of("kind", self.kind, KINDS)

    @property
    def feedback(self) -> str:
        """What it was trained with, and so what it can read."""
        return self.network.feedback

    @property
    def trained_on(self) -> dict[str, Any]:
        return {**self.task, "feedback": self.feedback}

    @property
    def weights(self) -> dict[str, Array]:
        return {name: each.numpy(force=True) for name, each in self.network.state_dict().items()}

    def agent(self, head: Head = Argmax(), task: Task | None = None) -> NeuralAgent:  # noqa: B008
        return NeuralAgent(self, head, task)

    def learning(self, n: int, setting: Setting) -> NeuralLearning:
        return NeuralLearning(self, n, setting)

    def zoom(self, task: Task | None) -> float:
        """What brings the points of a task to the scale that the network knows."""
        return 1.0 if task is None else self.network.sizes["bound"] / task.bound

    @cached_property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    @torch.no_grad()
    def step(self, observations: Array, state: State) -> tuple[Array, Array, State]:
        """One trial: (n, features) -> values (n, actions), what it remembered, and the state."""
        inputs = torch.as_tensor(observations, device=self._device)[None]
        outputs, remembered, state = self.network(inputs, state)
        # In float64, so that two likely actions do not both round to 1.
        values = self.network.values(outputs[0].cpu().double()).numpy()
        if not np.isfinite(values).all():
            raise ValueError("the network's outputs are not finite; its memory may have overflowed")
        return values, remembered[0].numpy(force=True), state


class NeuralLearning:
    """A network on its way through n episodes. It gets feedback as it arrives, unpaired."""

    state: Array  # the memory's output behind the last values: (units, n)
    observations: Array  # the network's input behind them: (n, features)

    def __init__(self, learner: NeuralLearner, n: int, setting: Setting) -> None:
        if setting.actions != ACTIONS:
            raise ValueError(f"a trained agent chooses among 4 actions, not {setting.actions}")
        self._learner, self._encoder = learner, learner.network.encoder
        self._past, self._state = self._encoder.blank(n), None
        self._task, self._waits = setting.task, setting.delay
        if regions := learner.network.regions:
            task = setting.task or Task(**{key: learner.task[key] for key in ("m", "s", "rules")})
            self._region = task.rule_set.region
            if task.rule_set.regions != regions:
                raise ValueError(
                    f"this agent reads the {regions} regions of rules={learner.task['rules']}, "
                    f"and {task} has {task.rule_set.regions or 'none'}"
                )

    def values(self, answers: Any, points: Array | None, contexts: Array | None = None) -> Array:
        if points is None:
            raise ValueError("a network needs the points, but the log has only the rules' answers")
        if self._learner.network.regions:
            stimuli = self._region(points)[:, None] + 1.0
        else:
            stimuli = np.multiply(points, self._learner.zoom(self._task), dtype=float)
        self._encoder.show(self._past, stimuli)
        self.observations, self._waits = self._encoder.observe(self._past), self._waits - 1
        values, remembered, self._state = self._learner.step(self.observations, self._state)
        self.state = remembered.T
        return values.T

    def choose(self, actions: Array, missed: Array | None = None) -> None:
        self._actions, self._missed = actions.astype(np.intp), missed
        if self._waits >= 0:  # until the first feedback is due, the env pays 0
            self.update(np.zeros(len(actions)))

    def update(
        self, rewards: Array, labels: Array | None = None, told: Array | None = None
    ) -> None:
        self._encoder.tell(self._past, self._actions, rewards, labels)
        if self._missed is not None:
            self._past.outcome = np.where(self._missed, -1, self._past.outcome)
        if told is not None and self._waits < 0:
            self._past.outcome = np.where(told, self._past.outcome, -1)


class _Cohort(NamedTuple):
    """Envs whose episodes began together. A state cannot be split, as only its memory knows it."""

    envs: Array
    playing: Array  # which of them are still in that episode
    state: State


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
        state: tuple[Any, ...] | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = False,
    ) -> tuple[Array, tuple[Any, ...]]:
        """The actions for one observation or a batch, and the state to pass back next time."""
        observations = self._inputs(np.asarray(observation, np.float32))
        n = len(observations)
        starts = np.broadcast_to(np.asarray(state is None or episode_start, bool), n)
        cohorts = [old._replace(playing=old.playing & ~starts[old.envs]) for old in state or ()]
        cohorts.append(_Cohort(np.flatnonzero(starts), starts[starts], None))
        values, following = np.empty((n, ACTIONS)), []
        for envs, playing, before in cohorts:
            if playing.any():
                own, _, after = self.learner.step(observations[envs], before)
                values[envs[playing]] = own[playing]
                following.append(_Cohort(envs, playing, after))
        actions = choose(Argmax() if deterministic else self.head, values, self._rng)
        return actions.reshape(np.shape(observation)[:-1]), tuple(following)

    def _inputs(self, observations: Array) -> Array:
        """From the wrappers' observations to the network's: (n, features)."""
        regions, feedback = self.learner.network.regions, self.learner.feedback
        shown = Encoder.for_feedback(feedback, regions=regions)
        if observations.ndim not in (1, 2) or observations.shape[-1] != shown.size:
            env = "Regions(env)" if regions else "env"
            envs = {"reward": f"Feedback({env})", "label": f"RevealLabel(Feedback({env}))"}
            raise ValueError(
                f"this agent reads the {shown.size} features of {envs.get(feedback, env)}, "
                f"not an observation of shape {observations.shape}"
            )
        end = shown.stimulus_size * (1 + shown.history)  # this stimulus and the last come first
        stimuli, rest = np.split(np.atleast_2d(observations), [end], axis=1)
        if regions:
            stimuli = stimuli.reshape(len(rest), -1, regions) @ np.arange(1, regions + 1)
        else:
            stimuli = np.multiply(stimuli, self.learner.zoom(self.task), dtype=float)
        return np.concatenate([stimuli, rest], axis=1, dtype=np.float32)
