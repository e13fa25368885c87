"""From finished cells to ranked rows."""

from __future__ import annotations

import operator
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from hiddenrule_env.checks import one_of
from hiddenrule_env.evaluation import Measures, score
from hiddenrule_env.ideal import bounds_text

from .cells import Json
from .intervals import MISSING, Difference, Estimate, known
from .plan import AGGREGATE

if TYPE_CHECKING:
    import pandas as pd

_UNFINISHED = {"error": "it has not finished"}
_TRAINING = ("parameters", "training_steps", "training_seconds", "still_improving")


class Results:
    """What `benchmark` found. docs/benchmark.md lists the fields of a row.

    Where a method takes an agent's name, None is the reference, `bayes`.
    """

    def __init__(self, plan: Json, cells: dict[str, Json], reused: int = 0) -> None:
        self.plan, self.cells = plan, cells
        self.reused = reused  # cells that an earlier run had finished
        self.swept_tasks: dict[str, Json] = plan.get("swept_tasks", {})
        self.tasks: list[str] = [task for task in plan["tasks"] if task not in self.swept_tasks]
        self.overall = AGGREGATE if len(self.tasks) > 1 else self.tasks[0]  # it sums up the run
        self._agents = {agent["name"]: agent for agent in plan["agents"]}
        self._accuracies: dict[tuple[str | None, str], Estimate] = {}

    @property
    def settings(self) -> Json:
        """The seeds, settings and package versions of the run."""
        settings = {k: v for k, v in self.plan.items() if k not in ("references", "uncertain")}
        agents = [{k: v for k, v in a.items() if k != "cells"} for a in self._agents.values()]
        return {**settings, "agents": agents}

    @cached_property
    def rows(self) -> list[Json]:
        """A row for each task and agent, best first; then, with several tasks, their aggregate."""
        rows = []
        for task in dict.fromkeys([*self.plan["tasks"], self.overall]):
            unranked = [self._row(name, task) for name in self._names(task)]
            rows += sorted(unranked, key=_rank, reverse=True)
        return rows

    @cached_property
    def seed_rows(self) -> list[Json]:
        """A row for each finished seed of each agent on each task."""
        rows = []
        for name, agent in self._agents.items():
            for task in agent["cells"]:
                for seed, cell in enumerate(self.cells_of(name, task)):
                    if "error" not in cell:
                        training = cell.get("training", {})
                        row = {"task": task, "agent": name, "seed": seed}
                        row["accuracy"] = cell["accuracy"]
                        row["score"] = self._score_of(cell["accuracy"], task)
                        rows.append(row | {key: training.get(key) for key in _TRAINING})
        return rows

    @cached_property
    def key(self) -> str:
        """What agents are ranked by: `score`, or `accuracy` where no task has a score."""
        return "score" if any(row["score"] is not None for row in self.rows) else "accuracy"

    @property
    def failures(self) -> list[str]:
        return [
            f"{name or 'the reference'} failed on {task}: {error}"
            for name in [None, *self._agents]
            for task in self.plan["tasks"]
            if (error := self._error(name, task))
        ]

    @property
    def tracebacks(self) -> list[str]:
        """Those of the failures that came from a user's own code."""
        return list({trace: 0 for cell in self.cells.values() if (trace := cell.get("traceback"))})

    @property
    def notes(self) -> list[str]:
        """What each agent observed, and how its training differed from the tasks."""
        notes = []
        for name, agent in self._agents.items():
            if agent["sweep"]:
                continue
            cells = {task: self.cells_of(name, task) for task in agent["cells"]}
            every = [cell for group in cells.values() for cell in group]
            if layout := _joined(every, "layout"):
                notes.append(f"{name} observes {layout}.")
            if other := _joined(every, "trained_on"):
                tasks = [task for task, group in cells.items() if _joined(group, "trained_on")]
                where = ", ".join(tasks) if len(self.plan["tasks"]) > 1 else "this task"
                notes.append(f"{name} was trained on {other}, unlike {where}.")
        return notes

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
        one_of("task", task, [*self.plan["tasks"], AGGREGATE])
        return (self._accuracy(agent, task) - self._accuracy(other, task)).stated(-1, 1)

    def measures(self, agent: str | None, task: str) -> Measures | None:
        """The measures of an agent, pooled over its seeds."""
        cells = self.cells_of(agent, task)
        if not cells or not all("tallies" in cell for cell in cells):
            return None
        return reduce(operator.add, map(measures_of, cells))

    def by_seed(self, agent: str, task: str) -> list[float]:
        """Each seed's score (see `key`), for an agent that has several and has finished."""
        tasks = self._scored(task) if self.key == "score" else self._parts(task)
        rows = [row for row in self.seed_rows if row["agent"] == agent]
        values = [[row[self.key] for row in rows if row["task"] == each] for each in tasks]
        counts = set(map(len, values))
        if len(counts) != 1 or min(counts) < 2 or self._error(agent, task):
            return []
        return [mean for mean in np.array(values, float).mean(0) if np.isfinite(mean)]

    def cells_of(self, agent: str | None, task: str) -> list[Json]:
        """One for each seed; none if the agent has no model for this task."""
        bayes = self.plan["references"][task]["bayes"]
        keys = [bayes] if agent is None else self.agent(agent)["cells"].get(task, [])
        return [self.cells.get(key, _UNFINISHED) for key in keys]

    def frame(self) -> pd.DataFrame:
        """The rows as a table."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def _names(self, task: str) -> list[str]:
        return [name for name in self._agents if task == AGGREGATE or self.cells_of(name, task)]

    def _row(self, name: str, task: str) -> Json:
        accuracy, versus = self._accuracy(name, task), self.plan["versus"]
        sweep = self._agents[name]["sweep"] or self.swept_tasks.get(task, {})
        groups = [self.cells_of(name, each) for each in self._parts(task)]
        cells = [cell for group in groups for cell in group]
        row: Json = {"task": task, "agent": name}
        row |= zip(("accuracy", "ci_low", "ci_high"), accuracy.stated(0, 1), strict=True)
        scored = self._score(name, task).stated()
        gap = (accuracy - self._accuracy(versus, task)).stated(-1, 1)
        for key, stated in (("score", scored), ("difference", gap)):
            row |= zip((key, f"{key}_low", f"{key}_high"), stated, strict=True)
        row |= {
            "versus": versus or "greedy Bayes",
            "seeds": max(map(len, groups)),
            "episodes": self.plan["episodes"],
            **{f"swept_{key}": sweep.get(key) for key in ("agent", "task", "parameter", "value")},
            "trained_on": _joined(cells, "trained_on"),
            "layout": _joined(cells, "layout"),
            "error": self._error(name, task),
        }
        if task == AGGREGATE:
            return row

        if len(cells) == 1 and not row["error"]:
            row["ci_low"], row["ci_high"] = map(known, cells[0]["interval"])
        ceilings = self._ceilings(task)
        row["no_feedback"] = ceilings.get("no_feedback")
        row["bayes"] = known(self._accuracy(None, task).value)
        bounds = ceilings.get("optimum", [None] * 3)
        row |= zip(("optimum_low", "optimum_high", "optimum_kind"), bounds, strict=True)
        if measures := self.measures(name, task):
            for measure, (value, n) in measures.summary().items():
                if measure != "accuracy":
                    row |= {measure: known(value), f"{measure}_n": n}
        return row

    def _parts(self, task: str) -> list[str]:
        return self.tasks if task == AGGREGATE else [task]

    def _scored(self, task: str) -> list[str]:
        return [each for each in self._parts(task) if self._ceilings(each).get("can_gain", True)]

    def _accuracy(self, name: str | None, task: str) -> Estimate:
        if (name, task) not in self._accuracies:
            if task == AGGREGATE:
                estimate = Estimate.mean([self._accuracy(name, each) for each in self.tasks])
            elif (cells := self.cells_of(name, task)) and not any("error" in c for c in cells):
                correct = np.array([cell["correct"] for cell in cells])
                horizon = self.plan["tasks"][task]["horizon"]
                sources = Estimate.of(name, correct, self.plan["episodes"], horizon).sources
                estimate = Estimate(float(np.mean([c["accuracy"] for c in cells])), sources)
            else:
                estimate = MISSING
            self._accuracies[name, task] = estimate
        return self._accuracies[name, task]

    def _score(self, name: str, task: str) -> Estimate:
        if task == AGGREGATE:
            return Estimate.mean([self._score(name, each) for each in self._scored(task)])
        own = self._accuracy(name, task)
        if (value := self._score_of(own.value, task)) is None:
            return MISSING
        bayes, ceilings = self._accuracy(None, task), self._ceilings(task)
        return own.scored(bayes, ceilings["no_feedback"], ceilings["optimum"][1], value)

    def _score_of(self, accuracy: float, task: str) -> float | None:
        ceilings = self._ceilings(task)
        if not ceilings.get("can_gain"):
            return None
        return known(score(accuracy, self._accuracy(None, task).value, ceilings["no_feedback"]))

    def _error(self, name: str | None, task: str) -> str | None:
        cells = [cell for each in self._parts(task) for cell in self.cells_of(name, each)]
        cells += [] if name else [self._ceilings(task)]
        return next((cell["error"] for cell in cells if "error" in cell), None)

    def _ceilings(self, task: str) -> Json:
        return self.cells.get(self.plan["references"][task]["ceilings"], _UNFINISHED)


def measures_of(cell: Json) -> Measures:
    return Measures({k: np.array(v) for k, v in cell["tallies"].items()}, np.array(cell["curve"]))


def _joined(cells: list[Json], key: str) -> str | None:
    """What the cells say under a key, each thing once."""
    separator = "; " if key == "layout" else ", "  # a layout has commas of its own
    return separator.join({text: 0 for cell in cells for text in cell.get(key, ())}) or None


def _rank(row: Json) -> tuple[float, ...]:
    return tuple(-np.inf if row[key] is None else row[key] for key in ("score", "accuracy"))
