"""A network that was trained on the env's observations, as a policy."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hiddenrule_env import Outcome, Task
from hiddenrule_env.checks import Array
from hiddenrule_env.features import Encoder, one_hot_regions


@dataclass(eq=False)
class ObservationPolicy:
    """Shows a network just what the wrappers showed it in training.

    Args:
        network: from (n, features) observations to n actions, or to (n, 4) values or logits, of
            which the largest is played. A torch module is put in eval mode and gets tensors; any
            other function gets arrays.
        history: the length of `Feedback`, or 0 if there was none.
        labels: the length of `RevealLabel`.
        regions: whether `Regions` was under those two.
        recurrent: the network maps (observations, state) to (its answer, state). The state is None
            at the start of an episode.
    """

    network: Callable[..., Any] = field(repr=False)
    history: int
    labels: int = 0
    regions: bool = False
    recurrent: bool = False
    task: Task = field(default_factory=Task, repr=False)

    @property
    def trained_on(self) -> dict[str, str]:
        return {"feedback": "label" if self.labels else "reward" if self.history else "none"}

    def for_task(self, task: Task) -> Self:
        return replace(self, task=task)

    def reset(self, n: int, rng: np.random.Generator) -> None:
        regions = (self.task.rule_set.regions or 0) if self.regions else 0
        self._encoder = Encoder(self.history, self.labels, regions)
        self._memory, self._state = self._encoder.blank(n), None

    def act(self, points: Array) -> Array:
        stimuli = one_hot_regions(self.task, points) if self.regions else points
        self._encoder.show(self._memory, stimuli)
        observations = self._encoder.observe(self._memory)
        torch = sys.modules.get("torch")
        if torch and isinstance(self.network, torch.nn.Module):
            self.network.eval()  # or its dropout would lower its score
            weights = next(self.network.parameters(), torch.empty(0))
            observations = torch.as_tensor(observations).to(weights)
        with torch.no_grad() if torch else nullcontext():
            if self.recurrent:
                answer, self._state = self.network(observations, self._state)
            else:
                answer = self.network(observations)
        answer = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
        return answer.argmax(1) if answer.ndim == 2 and answer.shape[1] > 1 else answer

    def learn(self, outcome: Outcome) -> None:
        self._encoder.tell(self._memory, outcome.actions, outcome.rewards, outcome.labels)
