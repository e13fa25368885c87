"""The one closed loop: a policy answers trials, and is told what came of them."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import Array, one_of
from ..seeds import Purpose, generator
from ..task import Task, Trials, categories, check_task
from ..task.sampler import batches
from .policy import FEEDBACK, Outcome, Policy, check_policy


def rollout(
    policy: Policy, task: Task, episodes: int, seed: int | None, feedback: str
) -> Iterator[Iterator[Trials]]:
    """The episodes of a seed in batches, each as its played blocks. Finish one before the next."""
    check_policy(policy)
    check_task(task)
    one_of("feedback", feedback, FEEDBACK)
    if hasattr(policy, "for_task"):
        policy = policy.for_task(task)
    for index, (lanes, blocks) in enumerate(batches(task, episodes, seed)):
        policy.reset(lanes, generator(seed, Purpose.POLICY, index))
        yield play(policy, blocks, feedback, task.feedback_delay)


def play(policy: Any, blocks: Iterable[Trials], feedback: str, delay: int = 0) -> Iterator[Trials]:
    """Play a policy that was reset through consecutive blocks (n, t), and fill in what happened.

    The design of a log has `answers`, which only an `Agent` can read. It also says which trials
    are missed, and on which a reward or a label is shown; `feedback` is then not read.
    """
    unpaid: deque[tuple[Array, Array]] = deque()
    for block in blocks:
        n, length = block.targets.shape
        designed = block.answers is not None
        actions, rewards = np.empty((length, n), np.uint8), np.zeros((length, n), bool)
        shows_labels = block.labels is not None if designed else feedback == "label"
        labels = np.full((length, n), -1, np.int16) if shows_labels else None
        arrived = np.zeros(length, bool)
        for t in range(length):
            # The policy gets copies: it can neither change the record nor reach later trials.
            now = ..., t
            points = None if block.points is None else block.points[:, t]
            if designed:
                contexts = None if block.contexts is None else block.contexts[now]
                actions[t] = policy.act(points, block.answers[:, t].T, contexts)
            else:
                actions[t] = categories("a policy's actions", policy.act(_copy(points)), (n,))

            unpaid.append((block.earned(actions[t], now), block.targets[now]))
            if len(unpaid) > delay:
                arrived[t], (rewards[t], targets) = True, unpaid.popleft()
                if labels is not None:
                    labels[t] = targets
                    if designed:
                        labels[t, block.labels[now] < 0] = -1

            if designed or feedback != "none":
                shown = labels[t].astype(np.int64) if labels is not None and arrived[t] else None
                masks = (block.missed[now], block.told[now]) if designed else ()
                paid = rewards[t].astype(np.float32)
                policy.learn(
                    Outcome(_copy(points), actions[t].astype(np.int64), paid, shown, *masks)
                )

        told = np.broadcast_to(arrived & (feedback != "none"), (n, length))
        yield replace(
            block,
            actions=actions.T,
            missed=block.missed if designed else np.broadcast_to(False, (n, length)),
            told=block.told if designed else told,
            rewards=rewards.T,
            labels=None if labels is None else labels.T,
        )


def _copy(points: Array | None) -> Any:
    return None if points is None else points.copy()
