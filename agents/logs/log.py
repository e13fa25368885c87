"""A trial log as arrays."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenrule_env.checks import Array

MOST_ACTIONS = 255
MOST_TRIALS = 10**7  # in a log, with every episode counted at the length of the longest


@dataclass(frozen=True, eq=False)
class Log:
    """A log as arrays, (n, T) unless noted: n episodes, each padded to the longest.

    Actions, answers, labels and targets are positions in `action_names`. A trial that was missed,
    is absent from the file or is padding is `missed`, and holds zeros where nothing is known.
    """

    subjects: Array  # (n,), as typed; a subject's episodes lie together
    episodes: Array  # (n,)
    lengths: Array  # (n,)
    trials: Array  # the trial's number in the file
    recorded: Array  # bool: whether the file has a row for the trial
    answers: Array  # (rules, n, T)
    points: Array | None  # (n, T, 2), float32
    actions: Array
    rewards: Array  # bool
    missed: Array  # bool
    told: Array  # bool: whether feedback followed
    labels: Array | None  # under `label` feedback
    rules: Array | None  # this and the next two are annotations, which a learner never sees
    targets: Array | None
    switches: Array | None
    action_names: tuple[str, ...]
    notes: tuple[str, ...] = ()  # how the file was read, and what was left out

    def take(self, episodes: Array) -> "Log":
        """The log of some episodes, without needless padding."""
        trials = slice(int(self.lengths[episodes].max()))
        parts: dict[str, Any] = {
            name: value[episodes, trials] if value.ndim > 1 else value[episodes]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) and name != "answers"
        }
        return dataclasses.replace(self, answers=self.answers[:, episodes, trials], **parts)
