"""A trained network as a learner. It runs in NumPy, so using one never waits for torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hiddenrule_env.checks import ACTIONS, Array, one_of
from hiddenrule_env.evaluation import FEEDBACK
from hiddenrule_env.features import Encoder

from ..choice_rules import Softmax
from ..learners import Result, Setting, Trial

KINDS = ("recurrent", "dqn", "ppo")


@dataclass(frozen=True, eq=False)
class NeuralLearner:
    """Values actions from the points and its own feedback. The rules' answers are never read.

    It summarises each trial as it passes, and keeps the summaries in a memory: a GRU for
    `recurrent`, and a window of the latest for `dqn` and `ppo`. The values are the chance of a
    reward (`recurrent`), Q-values (`dqn`), or the probabilities of the policy (`ppo`).

    Its state is the encoder's record of the last trial, then that memory, then the values.
    """

    kind: str
    feedback: str  # what it was trained with, and so what it can read
    weights: Mapping[str, Array] = field(repr=False)

    def __post_init__(self) -> None:
        one_of("kind", self.kind, KINDS)
        one_of("feedback", self.feedback, FEEDBACK)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(history=int(self.feedback != "none"), labels=int(self.feedback == "label"))

    def start(self, n: int, setting: Setting) -> Array:
        if setting.actions != ACTIONS:
            raise ValueError(f"a trained agent chooses among 4 actions, not {setting.actions}")
        values = np.zeros((ACTIONS, n), np.float32)
        return np.concatenate([self.encoder.blank(n).T, self.blank(n), values])

    def advance(self, state: Array, trial: Trial) -> Array:
        record, memory, outputs = self._parts(state)
        self.encoder.show(record, trial.points)
        outputs[:], memory[:] = self.step(self.encoder.observe(record).T, memory)
        return state

    def values(self, state: Array, trial: Trial) -> Array:
        return self.values_of(self._parts(state)[2])

    def update(self, state: Array, trial: Trial, result: Result) -> Array:
        actions = result.actions.astype(np.intp)
        self.encoder.tell(self._parts(state)[0], actions, result.rewarded, result.labels)
        return state

    def blank(self, n: int) -> Array:
        """The memory before an episode: (units, n)."""
        size = self.weights["readout.0.weight"].shape[1] - len(self.weights["point.bias"])
        if self.kind == "recurrent":
            return np.zeros((size, n), np.float32)
        unseen = self._summary(np.zeros((self.encoder.size, 1), np.float32))
        return np.tile(np.resize(unseen, (size, 1)), n)

    def step(self, observations: Array, memory: Array) -> tuple[Array, Array]:
        """One trial: (features, n), (units, n) -> the last layer's outputs, and the new memory."""
        point, last_trial = self._see(observations[:2]), self._summary(observations)
        if self.kind == "recurrent":
            memory = self._gru(np.concatenate([point, last_trial]), memory)
        else:
            memory = np.concatenate([last_trial, memory])[: len(memory)]
        return self._perceptron("readout", np.concatenate([point, memory])), memory

    def values_of(self, outputs: Array) -> Array:
        if self.kind == "ppo":
            return Softmax(tau=1).probabilities(outputs.T).T
        # In float64, so that two likely actions do not both round to 1.
        return _sigmoid(outputs.astype(float)) if self.kind == "recurrent" else outputs.copy()

    def _parts(self, state: Array) -> tuple[Array, Array, Array]:
        size = self.encoder.blank().size
        return state[:size].T, state[size:-ACTIONS], state[-ACTIONS:]

    def _see(self, points: Array) -> Array:
        return np.tanh(self._linear("point", points / self.weights["scale"]))

    def _summary(self, observations: Array) -> Array:
        past = observations[2:]
        if not self.encoder.history:
            return past
        return self._perceptron("trial", np.concatenate([self._see(past[:2]), past[2:]]))

    def _gru(self, inputs: Array, memory: Array) -> Array:
        """One step of `torch.nn.GRU`."""
        shape = (3, *memory.shape)
        new = self._linear("gru.input", inputs).reshape(shape)
        old = self._linear("gru.memory", memory).reshape(shape)
        reset, keep = _sigmoid(new[:2] + old[:2])
        candidate = np.tanh(new[2] + reset * old[2])
        return candidate + keep * (memory - candidate)

    def _perceptron(self, name: str, inputs: Array) -> Array:
        outputs, layer = self._linear(f"{name}.0", inputs), 1
        while f"{name}.{layer}.weight" in self.weights:
            outputs, layer = self._linear(f"{name}.{layer}", np.maximum(outputs, 0)), layer + 1
        return outputs

    def _linear(self, name: str, inputs: Array) -> Array:
        outputs = self.weights[f"{name}.weight"] @ inputs
        outputs += self.weights[f"{name}.bias"][:, None]
        return outputs


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # unlike the form with exp, it cannot overflow
