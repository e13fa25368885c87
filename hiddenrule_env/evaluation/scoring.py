"""`evaluate`: a policy's accuracy, with its uncertainty, and its score."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from ..checks import Array
from ..task import Task, Trials
from ..task.sampler import BLOCK_TRIALS
from .intervals import mean_interval
from .loop import rollout
from .measures import Measures
from .policy import Policy, feedback_for


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Accuracy counts true matches with the target, whatever the feedback noise."""

    accuracy: float
    ci_low: float  # the 95% interval over episodes; [0, 1] for a single one
    ci_high: float
    episode_accuracy: Array = field(repr=False)
    measures: Measures | None = field(default=None, repr=False)  # if they were asked for


def evaluate(
    policy: Policy,
    task: Task = Task(),  # noqa: B008 (frozen)
    episodes: int = 10_000,
    seed: int | None = 0,
    feedback: str | None = None,
    *,
    measures: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Evaluation:
    """Play a policy on a task. The same task, count and seed give every policy the same episodes.

    Args:
        feedback: what `learn` is told: `none` (it is never called), `reward` or `label`. It is
            `reward` by default, and must be given for a policy that was trained with labels.
        measures: also work out the behavioural measures.
        progress: called now and then with the number of trials played since its last call.
    """
    correct, pooled = [], None
    for batch in rollout(policy, task, episodes, seed, feedback_for([policy], feedback)):
        count, kept = np.zeros((), np.int64), []
        for block in batch:
            count = count + (block.actions == block.targets).sum(1, dtype=np.int32)
            if measures:
                kept.append(replace(block, targets=None, switches=None, flips=None))
            if progress:
                progress(block.actions.size)
        correct.append(count)
        if measures:
            parts = _measures(task, Trials.join(kept, axis=1))
            pooled = reduce(operator.add, parts, pooled) if pooled else reduce(operator.add, parts)
    accuracies = np.concatenate(correct) / task.horizon
    return Evaluation(float(accuracies.mean()), *mean_interval(accuracies), accuracies, pooled)


def _measures(task: Task, batch: Trials) -> Iterator[Measures]:
    """Of a few episodes at a time, so that their answers fit in the processor's cache."""
    rules = task.rule_set
    size = max(1, 16 * BLOCK_TRIALS // (task.horizon * rules.count))
    for first in range(0, len(batch.actions), size):
        part = batch[first : first + size]
        lengths = np.full(len(part.actions), task.horizon)
        answers = rules.answers(part.points).reshape(rules.count, -1).T
        trials = replace(replace(part, points=None).flat(), answers=answers)
        yield Measures.of(trials, lengths, rules.behaviours, task.feedback_delay)


def score(accuracy: float, bayes_accuracy: float, no_feedback_ceiling: float) -> float | None:
    """0 if feedback was of no use, and 1 for greedy Bayes' accuracy on the same episodes.

    None where Bayes gained nothing. Luck can lift it over the ceiling on a task where it cannot
    gain, as without feedback, so check `ceiling(task, feedback).can_gain` first.
    """
    gain = bayes_accuracy - no_feedback_ceiling
    return (accuracy - no_feedback_ceiling) / gain if gain > 1e-9 else None
