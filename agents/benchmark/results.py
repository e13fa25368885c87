"""From finished cells to ranked rows."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hiddenrule_env.checks import Array, one_of
from hiddenrule_env.evaluation import Measures, score
from hiddenrule_env.evaluation.ceilings import bounds_text

from .cells import Json
from .intervals import Bootstrap, middle, over_seeds
from .plan import AGGREGATE

if TYPE_CHECKING:
    import pandas as pd


class Difference(NamedTuple):
    """One accuracy less another on the same episodes, with its 95% interval."""

    difference: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class _Estimate:
    """A figure, and its value in each bootstrap resample. NaN stands for one that is missing."""

    value: float
    resampled: Array

    def __sub__(self, other: _Estimate) -> _Estimate:
        return _Estimate(self.value - other.value, self.resampled - other.resampled)

    @classmethod
    def mean(cls, parts: list[_Estimate]) -> _Estimate:
        resampled = reduce(operator.add, (part.resampled for part in parts))
        return cls(sum(part.value for part in parts) / len(parts), resampled / len(parts))

    def stated(self) -> Difference:
        return Difference(None if np.isnan(self.value) else self.value, *middle(self.resampled))


_MISSING = _Estimate(np.nan, np.array([np.nan]))
_UNFINISHED = {"error": "it has not finished"}


class Results:
    """What `benchmark` found. docs/benchmark.md lists the fields of a row."""

    def __init__(self, plan: Json, cells: dict[str, Json], reused: int = 0) -> None:
        self.reused = reused  # cells that an earlier run had finished
        self._plan, self._cells = plan, cells
        self._agents = {agent["name"]: agent for agent in plan["agents"]}
        self._accuracies: dict[tuple[str | None, str], _Estimate] = {}
        self.tasks: list[str] = list(plan["tasks"])

    @property
    def settings(self) -> Json:
        """The seeds, settings and package versions of the run."""
        settings = {key: value for key, value in self._plan.items() if key != "references"}
        agents = [{k: v for k, v in a.items() if k != "cells"} for a in self._agents.values()]
        return {**settings, "agents": agents}

    @cached_property
    def rows(self) -> list[Json]:
        """A row for each task and agent, best first; then, with several tasks, their aggregate."""
        rows = []
        for task in [*self.tasks, AGGREGATE] if len(self.tasks) > 1 else self.tasks:
            unranked = [self._row(name, task) for name in self._agents]
            rows += sorted(unranked, key=_rank, reverse=True)
        return rows

    @property
    def overall(self) -> str:
        """The `task` of the rows that sum up the run."""
        return AGGREGATE if len(self.tasks) > 1 else self.tasks[0]

    @property
    def failures(self) -> list[str]:
        return [
            f"{name or 'the reference'} failed on {task}: {error}"
            for name in [None, *self._agents]
            for task in self.tasks
            if (error := self._error(name, task))
        ]

    @cached_property
    def switch_curves(self) -> dict[str, dict[str, Json]]:
        """By task and agent: accuracy by trials since a switch, and the trials behind each."""
        return {
            task: {
                name: {"accuracy": measures.switch_curve, "n": measures.switch_curve_n}
                for name in self._agents
                if (measures := self.measures(name, task))
            }
            for task in self.tasks
        }

    @property
    def measure_names(self) -> list[str]:
        """The behavioural measures in the rows, if they were asked for."""
        bayes = self.measures(None, self.tasks[0])
        return [name for name in bayes.summary() if name != "accuracy"] if bayes else []

    def ranking(self, task: str | None = None) -> list[Json]:
        """The rows of one task, or by default those that sum up the run; best first."""
        return [row for row in self.rows if row["task"] == (task or self.overall)]

    def optimum(self, task: str) -> str:
        """The bounds on the best accuracy of any policy, in words."""
        if bounds := self._ceilings(task).get("optimum"):
            return f"{bounds_text(*bounds[:2])} ({bounds[2]})"
        return "unknown"

    def agent(self, name: str) -> Json:
        one_of("the agent to compare with", name, self._agents)
        return self._agents[name]

    def compare(self, agent: str, other: str, task: str | None = None) -> Difference:
        """How much more accurate `agent` is than `other`, on a task or on average over all."""
        task = task or self.overall
        one_of("task", task, [*self.tasks, AGGREGATE])
        self.agent(agent), self.agent(other)
        return (self._accuracy(agent, task) - self._accuracy(other, task)).stated()

    def measures(self, agent: str | None, task: str) -> Measures | None:
        """The measures of an agent, pooled over its seeds. The agent None is greedy Bayes."""
        cells = self._cells_of(agent, task)
        if not all("tallies" in cell for cell in cells):
            return None
        parts = (
            Measures({k: np.array(v) for k, v in cell["tallies"].items()}, np.array(cell["curve"]))
            for cell in cells
        )
        return reduce(operator.add, parts)

    def frame(self) -> pd.DataFrame:
        """The rows as a table."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def _row(self, name: str, task: str) -> Json:
        agent, accuracy = self._agents[name], self._accuracy(name, task)
        versus, sweep = self._plan["versus"], agent["sweep"] or {}
        row: Json = {"task": task, "agent": name}
        gap = accuracy - self._accuracy(versus, task)
        row |= zip(("accuracy", "ci_low", "ci_high"), accuracy.stated(), strict=True)
        for key, estimate in (("score", self._score(name, task)), ("difference", gap)):
            row |= zip((key, f"{key}_low", f"{key}_high"), estimate.stated(), strict=True)
        row |= {
            "versus": versus or "greedy Bayes",
            "seeds": len(agent["training_seeds"]),
            "episodes": self._plan["episodes"],
            "swept_agent": sweep.get("agent"),
            "swept_parameter": sweep.get("parameter"),
            "swept_value": sweep.get("value"),
            "error": self._error(name, task),
        }
        if task == AGGREGATE:
            return row

        cells, ceilings = self._cells_of(name, task), self._ceilings(task)
        if not row["error"]:
            each = [(cell["accuracy"], *cell["interval"]) for cell in cells]
            row["ci_low"], row["ci_high"] = over_seeds(each) if each[1:] else cells[0]["interval"]
        row["no_feedback"] = ceilings.get("no_feedback")
        row["bayes"] = self._accuracy(None, task).stated()[0]
        bounds = ceilings.get("optimum", [None] * 3)
        row |= zip(("optimum_low", "optimum_high", "optimum_kind"), bounds, strict=True)
        if measures := self.measures(name, task):
            for measure, (value, n) in measures.summary().items():
                if measure != "accuracy":
                    row |= {measure: None if np.isnan(value) else value, f"{measure}_n": n}
        return row

    def _accuracy(self, name: str | None, task: str) -> _Estimate:
        if task == AGGREGATE:
            return _Estimate.mean([self._accuracy(name, each) for each in self.tasks])
        cells = self._cells_of(name, task)
        if any("error" in cell for cell in cells):
            return _MISSING
        if (name, task) not in self._accuracies:
            correct, horizon = [c["correct"] for c in cells], self._plan["tasks"][task]["horizon"]
            self._accuracies[name, task] = _Estimate(
                float(np.mean([cell["accuracy"] for cell in cells])),
                self._bootstrap.accuracies(name or "", correct, horizon),
            )
        return self._accuracies[name, task]

    def _score(self, name: str, task: str) -> _Estimate:
        if task == AGGREGATE:
            scored = [each for each in self.tasks if self._ceilings(each).get("can_gain", True)]
            return _Estimate.mean([self._score(name, each) for each in scored] or [_MISSING])
        ceilings = self._ceilings(task)
        own, bayes = self._accuracy(name, task), self._accuracy(None, task)
        if not ceilings.get("can_gain"):
            return _MISSING
        floor = ceilings["no_feedback"]
        value = score(own.value, bayes.value, floor)
        if value is None:
            return _MISSING
        gains = bayes.resampled - floor
        return _Estimate(value, (own.resampled - floor) / np.where(gains > 0, gains, np.nan))

    def _error(self, name: str | None, task: str) -> str | None:
        if task == AGGREGATE:
            return next(filter(None, (self._error(name, each) for each in self.tasks)), None)
        cells = self._cells_of(name, task) + ([] if name else [self._ceilings(task)])
        return next((cell["error"] for cell in cells if "error" in cell), None)

    def _cells_of(self, name: str | None, task: str) -> list[Json]:
        bayes = self._plan["references"][task]["bayes"]
        keys = [bayes] if name is None else self.agent(name)["cells"][task]
        return [self._cells.get(key, _UNFINISHED) for key in keys]

    def _ceilings(self, task: str) -> Json:
        return self._cells.get(self._plan["references"][task]["ceilings"], _UNFINISHED)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self._plan["episodes"], self._plan["seed"])


def _rank(row: Json) -> tuple[float, ...]:
    return tuple(-np.inf if row[key] is None else row[key] for key in ("score", "accuracy"))
