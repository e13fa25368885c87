"""`evaluate`: a policy's accuracy, with its uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from ..checks import Array
from ..task import Task
from .policy import Policy
from .rollout import play

_Z95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Accuracy counts true matches with the target, whatever the feedback noise."""

    accuracy: float
    ci_low: float  # the 95% interval over episodes; [0, 1] for a single one
    ci_high: float
    episode_accuracy: Array = field(repr=False)

    @classmethod
    def of(cls, episode_accuracy: Array) -> "Evaluation":
        n, mean = len(episode_accuracy), float(episode_accuracy.mean())
        margin = _Z95 * float(episode_accuracy.std(ddof=1)) / n**0.5 if n > 1 else 1.0
        return cls(mean, max(mean - margin, 0.0), min(mean + margin, 1.0), episode_accuracy)


def evaluate(
    policy: Policy,
    task: Task = Task(),  # noqa: B008 (frozen)
    episodes: int = 10_000,
    seed: int | None = 0,
    feedback: str = "reward",
    *,
    progress: Callable[[int], object] | None = None,
) -> Evaluation:
    """Play a policy on a task. The same task, count and seed give every policy the same episodes.

    Args:
        feedback: what `learn` is told: `none` (it is never called), `reward` or `label`.
        progress: called now and then with the number of trials played since its last call.
    """
    correct = []
    for batch in play(policy, task, episodes, seed, feedback):
        count = np.zeros((), np.int64)
        for block, actions, _ in batch:
            count = count + (actions == block.targets).sum(0, dtype=np.int32)
            if progress:
                progress(actions.size)
        correct.append(count)
    return Evaluation.of(np.concatenate(correct) / task.horizon)
