"""The plan of a run: its settings as JSON, and the cells that it needs."""

import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata

from hiddenrule_env import Task
from hiddenrule_env.checks import one_of, whole_number
from hiddenrule_env.evaluation import FEEDBACK
from hiddenrule_env.sampler import BATCH_TRIALS, MOST_EPISODES

from ..specs import make_agent
from . import suite
from .cells import Cell, Json
from .entrants import Member, enter
from .fingerprints import fingerprint
from .names import Agents, by_name
from .sweeps import sweep_points

FORMAT = 1
AGGREGATE = "aggregate"  # stands for the task in the rows that average over tasks
Tasks = Task | Mapping[str, Task] | Iterable[Task]


def make_plan(
    agents: Agents,
    tasks: Tasks,
    *,
    episodes: int | None,
    seed: int,
    feedback: str,
    sweep: Mapping[str, Iterable[float]],
    train_seeds: int,
    measures: bool,
) -> tuple[Json, dict[str, Cell]]:
    """The plan names each cell by its key in the second result."""
    named_tasks = _named_tasks(tasks)
    is_suite = named_tasks == suite.SUITE
    if episodes is None:
        episodes = suite.EPISODES if is_suite else 10_000
    episodes = whole_number("episodes", episodes, 1, MOST_EPISODES)
    seed = whole_number("seed", seed, 0)
    one_of("feedback", feedback, FEEDBACK)
    cells: dict[str, Cell] = {}
    task_prints = {
        name: fingerprint((task.settings(), task.schedule, task.rules))
        for name, task in named_tasks.items()
    }

    def add(label: object, member: Member | None, measures: bool = False) -> dict[str, str]:
        """Plans a cell on each task, and gives their keys."""
        identity = fingerprint((label, member))
        keys = {name: fingerprint((name, task, identity)) for name, task in task_prints.items()}
        for name, key in keys.items():
            cells[key] = Cell(named_tasks[name], member, episodes, seed, feedback, measures)
        return keys

    ceilings, bayes = add("ceilings", None), add("reference", make_agent("bayes"), measures)
    named = by_name(agents)
    entered = [(name, given, None) for name, given in named.items()]
    swept = [(str(point), specs, point) for point, specs in sweep_points(named, sweep)]
    rows = []
    for name, given, point in [*entered, *swept]:
        entrant = enter(name, given, seed, train_seeds)
        keys = [add((name, i), member, measures) for i, member in enumerate(entrant.members)]
        rows.append(
            {
                "name": name,
                "learner": entrant.learner,
                "head": entrant.head,
                "sweep": point and point._asdict(),
                "training_seeds": entrant.training_seeds,
                "cells": {task: [each[task] for each in keys] for task in named_tasks},
            }
        )

    plan = {
        "format": FORMAT,
        "suite": suite.VERSION if is_suite else None,
        "episodes": episodes,
        "seed": seed,
        "feedback": feedback,
        "tasks": {name: task.settings() for name, task in named_tasks.items()},
        "versions": _versions(),
        "references": {name: {"ceilings": ceilings[name], "bayes": bayes[name]} for name in bayes},
        "agents": rows,
    }
    return plan, cells


def _named_tasks(tasks: Tasks) -> dict[str, Task]:
    if not isinstance(tasks, Mapping):
        listed = [tasks] if isinstance(tasks, Task | str) else list(tasks)
        tasks = {str(task): task for task in listed}
        if len(tasks) < len(listed):
            raise ValueError("two tasks have the same name; name them in a dict")
    if not tasks or AGGREGATE in tasks:
        raise ValueError(f"give at least one task, and call none {AGGREGATE!r}")
    for task in tasks.values():
        if not isinstance(task, Task):
            raise TypeError(f"a task must be a Task, not {task!r}")
        whole_number("to evaluate, horizon", task.horizon, 1, BATCH_TRIALS)
    return {str(name): task for name, task in tasks.items()}


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in ("hiddenrule", "numpy", "gymnasium", "stable-baselines3", "torch"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
