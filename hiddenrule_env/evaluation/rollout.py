"""Playing a policy on the episodes of a seed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..checks import Array, categories, one_of
from ..rules import rule_answers
from ..sampler import Block, batches
from ..seeds import Purpose, generator
from ..task import Task
from .policy import FEEDBACK, Outcome, Policy, check_policy


class Played(NamedTuple):
    """A block of trials with the policy's actions and rewards, (rows, lanes)."""

    block: Block
    actions: Array
    rewards: Array


@dataclass(frozen=True)
class Record:
    """All that happened in a batch of episodes. Arrays are (n, T) unless noted."""

    points: Array  # (n, T, 2)
    answers: Array  # (4, n, T): the label under each rule
    rules: Array
    targets: Array
    switches: Array
    actions: Array
    rewards: Array  # bool, with any feedback noise

    @classmethod
    def of(cls, task: Task, batch: Iterable[Played]) -> "Record":
        columns = zip(
            *((*block, actions, rewards) for block, actions, rewards in batch), strict=True
        )
        points, rules, targets, switches, _, actions, rewards = map(np.concatenate, columns)
        answers = rule_answers(points, task.rules).swapaxes(1, 2)
        return cls(
            points.swapaxes(0, 1), answers, rules.T, targets.T, switches.T, actions.T, rewards.T
        )


def play(
    policy: Policy, task: Task, episodes: int, seed: int | None, feedback: str
) -> Iterator[Iterator[Played]]:
    """Batches of episodes, each as its played blocks. Finish a batch before taking the next."""
    check_policy(policy)
    if not isinstance(task, Task):
        raise TypeError(f"task must be a Task, not {task!r}")
    one_of("feedback", feedback, FEEDBACK)
    if hasattr(policy, "for_task"):
        policy = policy.for_task(task)
    for index, (lanes, blocks) in enumerate(batches(task, episodes, seed)):
        policy.reset(lanes, generator(seed, Purpose.POLICY, index))
        yield (_play_block(policy, block, feedback) for block in blocks)


def records(
    policy: Policy, task: Task, episodes: int, seed: int | None = 0, feedback: str = "reward"
) -> Iterator[Record]:
    """Trial-by-trial records of what `evaluate` scores, a batch of episodes at a time."""
    return (Record.of(task, batch) for batch in play(policy, task, episodes, seed, feedback))


def _play_block(policy: Policy, block: Block, feedback: str) -> Played:
    shape = block.targets.shape
    played = Played(block, np.empty(shape, np.uint8), np.empty(shape, bool))
    for row, points in enumerate(block.points):
        # The policy gets copies: it can neither change the record nor reach later trials.
        played.actions[row] = categories("a policy's actions", policy.act(points.copy()), shape[1:])
        played.rewards[row] = rewards = block.rewards(row, played.actions[row])
        if feedback != "none":
            labels = block.targets[row].astype(np.int64) if feedback == "label" else None
            actions = played.actions[row].astype(np.int64)
            policy.learn(Outcome(points.copy(), actions, rewards, labels))
    return played
