"""Cells: the units of work. Each depends on its own settings alone, and gives plain JSON."""

import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenrule_env import Task, ceiling, evaluate
from hiddenrule_env.seeds import Purpose, generator
from hiddenrule_env.task.rules import best_share
from hiddenrule_env.task.sampler import batches

from ..errors import in_users_code, one_line
from .intervals import bin_edges
from .members import Member

Json = dict[str, Any]
Progress = Callable[[float], object]  # told the share of a cell done since it was last called


@dataclass(frozen=True)
class Cell:
    """One member on one task, or without a member, the task's ceilings."""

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
        task = self.task
        with _steady_torch(self.seed):
            policy, trained = member.build(task, self.feedback)
        with _steady_torch(self.seed):  # again, as building may have loaded torch
            result = evaluate(
                policy,
                task,
                self.episodes,
                self.seed,
                self.feedback,
                measures=self.measures,
                progress=lambda played: progress(played / (self.episodes * task.horizon)),
            )
        # Sums over runs of episodes serve paired comparisons, and stay small for any count.
        correct = np.rint(result.episode_accuracy * task.horizon).astype(np.int64)
        played = {**task.settings(), "feedback": self.feedback}
        trained_on = getattr(policy, "trained_on", None) or {}
        layout = getattr(policy, "layout", None)
        cell = {
            "accuracy": result.accuracy,
            "interval": [result.ci_low, result.ci_high],
            "correct": np.add.reduceat(correct, bin_edges(self.episodes)[:-1]).tolist(),
            "trained_on": [f"{k}={v}" for k, v in trained_on.items() if v != played.get(k, v)],
            "layout": [] if layout is None else [str(layout)],
        }
        if result.measures is not None:
            cell["tallies"] = {name: t.tolist() for name, t in result.measures.tallies.items()}
            cell["curve"] = result.measures.curve.tolist()
        if trained is not None:
            cell["training"] = {
                "parameters": trained.parameter_count,
                "training_steps": trained.steps,
                "training_seconds": trained.seconds,
                "still_improving": bool(trained.still_improving),
                "recipe": {**(member.recipe(task) or {}), "feedback": self.feedback},
                "learning_curve": [[check.steps, check.accuracy] for check in trained.curve],
            }
        return cell

    def _ceilings(self) -> Json:
        task = self.task
        best = ceiling(task, self.feedback)
        no_feedback = best.without_feedback
        if not task.rule_set.exact:  # from the very points that the agents meet
            blocks = (b for _, batch in batches(task, self.episodes, self.seed) for b in batch)
            total = sum(best_share(task.rule_set.answers(b.points)).sum() for b in blocks)
            no_feedback = total / (self.episodes * task.horizon)
        return {
            "no_feedback": float(no_feedback),
            "can_gain": bool(best.can_gain),
            "optimum": [best.lower, best.upper, best.kind],
        }


def failure(error: BaseException) -> Json:
    trace = "".join(traceback.format_exception(error)) if in_users_code(error) else None
    return {"error": f"{type(error).__name__}: {one_line(error)}", "traceback": trace}


def _steady_torch(seed: int) -> AbstractContextManager[None]:
    """So that a user's network, which may draw from torch's global generator, repeats."""
    if "torch" not in sys.modules:
        return nullcontext()
    from ..torch_base.runtime import find_device, seeded

    return seeded(generator(seed, Purpose.POLICY), find_device("cpu"))
