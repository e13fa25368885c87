"""`evaluate`: a policy's accuracy, with its uncertainty, and its score."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from ..checks import Array
from ..task import Task
from .measures import Measures, Measuring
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
    measures: Measures | None = field(default=None, repr=False)  # if they were asked for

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
    measures: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Evaluation:
    """Play a policy on a task. The same task, count and seed give every policy the same episodes.

    Args:
        feedback: what `learn` is told: `none` (it is never called), `reward` or `label`.
        measures: also work out the behavioural measures.
        progress: called now and then with the number of trials played since its last call.
    """
    correct, measuring = [], None
    for batch in play(policy, task, episodes, seed, feedback):
        if measures and measuring is None:  # only now has `play` checked the arguments
            measuring = Measuring(task, feedback)
        count = np.zeros((), np.int64)
        for played in batch:
            count = count + (played.actions == played.block.targets).sum(0, dtype=np.int32)
            if measuring:
                measuring.add(played)
            if progress:
                progress(played.actions.size)
        correct.append(count)
        if measuring:
            measuring.end_batch()
    result = Evaluation.of(np.concatenate(correct) / task.horizon)
    return replace(result, measures=measuring.pooled) if measuring else result


def score(accuracy: float, bayes_accuracy: float, no_feedback_ceiling: float) -> float | None:
    """0 if feedback was of no use, and 1 for greedy Bayes' accuracy on the same episodes.

    None where Bayes gained nothing. Luck can lift it over the ceiling on a task where it cannot
    gain, as without feedback, so check `ceiling(task, feedback).can_gain` first.
    """
    gain = bayes_accuracy - no_feedback_ceiling
    return (accuracy - no_feedback_ceiling) / gain if gain > 1e-9 else None
