"""Cells: the units of work. Each depends on its own settings alone, and gives plain JSON."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenrule_env import Task, ceiling, evaluate
from hiddenrule_env.rules import best_share, rule_answers
from hiddenrule_env.sampler import batches
from hiddenrule_env.seeds import Purpose, generator

from ..errors import one_line
from .entrants import Member, Training, UsersCode

MOST_BINS = 2000
Json = dict[str, Any]
Progress = Callable[[float], object]  # told the share of a cell done since it was last called


@dataclass(frozen=True)
class Cell:
    """One agent on one task, or without an agent, the task's ceilings."""

    task: Task
    member: Member | None
    episodes: int
    seed: int
    feedback: str
    measures: bool

    def run(self, progress: Progress = lambda share: None) -> Json:
        try:
            return self._ceilings() if self.member is None else self._play(self.member, progress)
        except (Exception, SystemExit) as error:  # a user's policy may raise anything
            return failure(error)

    def _play(self, member: Member, progress: Progress) -> Json:
        if isinstance(member, Training | UsersCode):
            member = member.build(self.task, self.feedback)
        trials = self.episodes * self.task.horizon
        with _steady_torch(self.seed):
            result = evaluate(
                member,
                self.task,
                self.episodes,
                self.seed,
                self.feedback,
                measures=self.measures,
                progress=lambda played: progress(played / trials),
            )
        # Sums over runs of episodes serve the paired bootstrap, and stay small for any count.
        correct = np.rint(result.episode_accuracy * self.task.horizon).astype(np.int64)
        cell = {
            "accuracy": result.accuracy,
            "interval": [result.ci_low, result.ci_high],
            "correct": np.add.reduceat(correct, bin_edges(self.episodes)[:-1]).tolist(),
        }
        if result.measures is not None:
            cell["tallies"] = {name: t.tolist() for name, t in result.measures.tallies.items()}
            cell["curve"] = result.measures.curve.tolist()
        return cell

    def _ceilings(self) -> Json:
        task = self.task
        if isinstance(task.rules, str):
            no_feedback = ceiling(task, "none").lower
        else:  # from the very points that the agents meet
            blocks = (b for _, batch in batches(task, self.episodes, self.seed) for b in batch)
            total = sum(best_share(rule_answers(b.points, task.rules)).sum() for b in blocks)
            no_feedback = total / (self.episodes * task.horizon)
        best = ceiling(task, self.feedback)
        return {
            "no_feedback": float(no_feedback),
            "can_gain": bool(best.can_gain),
            "optimum": [best.lower, best.upper, best.kind],
        }


def bin_edges(episodes: int) -> np.typing.NDArray[np.int64]:
    bins = min(episodes, MOST_BINS)
    return np.arange(bins + 1) * episodes // bins


def failure(error: BaseException) -> Json:
    return {"error": f"{type(error).__name__}: {one_line(error)}"}


def _steady_torch(seed: int) -> AbstractContextManager[None]:
    """So that a user's network, which may draw from torch's global generator, repeats."""
    if "torch" not in sys.modules:
        return nullcontext()
    from ..recurrent.runtime import find_device, seeded

    return seeded(generator(seed, Purpose.POLICY), find_device("cpu"))
