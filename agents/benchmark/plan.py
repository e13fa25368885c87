"""The plan of a run: its settings as JSON, and the cells that it needs."""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from typing import Any

from hiddenrule_env import Task
from hiddenrule_env.checks import whole_number
from hiddenrule_env.evaluation import feedback_for
from hiddenrule_env.ideal import check_tractable
from hiddenrule_env.task.sampler import BATCH_TRIALS, MAX_EPISODES

from ..agent import Agent
from ..specs import Spec
from . import suites
from .cells import Cell, Json
from .entrants import Agents, Entrant, entrants
from .members import Member, members_of
from .sweeps import Point, sweep_points

FORMAT = 1
AGGREGATE = "aggregate"  # stands for the task in the rows that average over tasks
Tasks = Task | Mapping[str, Task] | Iterable[Task]


def make_plan(
    agents: Agents,
    tasks: Tasks,
    *,
    episodes: int | None,
    seed: int,
    feedback: str | None,
    sweep: Mapping[str, Iterable[float]],
    train_seeds: int,
    measures: bool,
) -> tuple[Json, dict[str, Cell]]:
    """The plan names each cell by its key in the second result, which is in running order."""
    tasks = _named_tasks(tasks)
    is_suite = tasks in (suites.SUITE, suites.MEMORY_SUITE)
    if episodes is None:
        episodes = 2000 if is_suite else 10_000
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    seed = whole_number("seed", seed, 0)
    seeds = range(seed, seed + whole_number("train_seeds", train_seeds, 1, 1000))

    entered = entrants(agents, tasks)
    swept_agents, swept_tasks = _add_sweeps(entered, tasks, sweep)
    for task in tasks.values():
        whole_number("to evaluate, horizon", task.horizon, 1, BATCH_TRIALS)
        check_tractable(task, episodes)
    members = {name: _members(entrant, seeds) for name, entrant in entered.items()}
    samples = {name: _samples(by_task) for name, by_task in members.items()}
    played = feedback_for([policy for each in samples.values() for policy in each], feedback)

    cells: dict[str, Cell] = {}
    turns: dict[str, int] = {}
    uncertain = []
    versions = _versions()
    run = [episodes, seed, played, versions.get("hiddenrule"), versions["numpy"]]

    def add(label: object, task_name: str, member: Member | None, turn: int) -> str:
        task = tasks[task_name]
        identity = member and [member.identity, member.recipe(task)]
        text = json.dumps([run, label, task_name, task.settings(), identity], sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()[:20]
        cells[key], turns[key] = Cell(task, member, episodes, seed, played, measures), turn
        if not task.is_built_in or (member and not member.certain):
            uncertain.append(key)
        return key

    (bayes,) = members_of(Spec.parse("bayes"), seeds)
    plan = {
        "format": FORMAT,
        "suite": suites.VERSION if is_suite else None,
        "episodes": episodes,
        "seed": seed,
        "feedback": played,
        "tasks": {name: task.settings() for name, task in tasks.items()},
        "swept_tasks": {name: _sweep("task", point) for name, point in swept_tasks.items()},
        "versions": versions,
        "references": {
            task: {
                "ceilings": add("ceilings", task, None, 0),
                "bayes": add("bayes", task, bayes, 0),
            }
            for task in tasks
        },
        "agents": [
            {
                "name": name,
                **_description(name, next(iter(by_task.values())), samples[name]),
                "sweep": _sweep("agent", swept_agents[name]) if name in swept_agents else None,
                "cells": {
                    task: [add([name, i], task, member, i) for i, member in enumerate(group)]
                    for task, group in by_task.items()
                },
            }
            for name, by_task in members.items()
        ],
        "uncertain": uncertain,
    }
    # Seed by seed, so that a run that is cut short has something of every agent.
    return plan, {key: cells[key] for key in sorted(cells, key=turns.__getitem__)}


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
    return {str(name): task for name, task in tasks.items()}


def _add_sweeps(
    entered: dict[str, Entrant], tasks: dict[str, Task], sweep: Mapping[str, Iterable[float]]
) -> tuple[dict[str, Point], dict[str, Point]]:
    """Adds each point as an agent or a task of its own, and says which those are."""
    swept_agents, swept_tasks, given = {}, {}, list(entered.values())
    for point, changed in list(sweep_points(entered, tasks, sweep)):
        name = str(point)
        if isinstance(changed, Task):
            tasks[name], swept_tasks[name] = changed, point
            for entrant in given:
                if point.swept in entrant:
                    entrant[name] = entrant[point.swept]
        else:
            entered[name], swept_agents[name] = changed, point
    return swept_agents, swept_tasks


def _sweep(kind: str, point: Point) -> Json:
    return {kind: point.swept, "parameter": point.parameter, "value": point.value}


def _members(entrant: Entrant, seeds: range) -> dict[str, list[Member]]:
    """A model that plays many tasks is read once."""
    made: dict[object, list[Member]] = {}

    def once(given: Any) -> list[Member]:
        key = repr(given) if isinstance(given, Spec) else id(given)
        return made.get(key) or made.setdefault(key, members_of(given, seeds))

    return {task: [m for given in group for m in once(given)] for task, group in entrant.items()}


def _samples(by_task: Mapping[str, list[Member]]) -> list[Any]:
    distinct = {id(member): member for group in by_task.values() for member in group}
    return [policy for member in distinct.values() if (policy := member.sample()) is not None]


def _description(name: str, members: list[Member], samples: list[Any]) -> Json:
    """The learner and head as written, where all the seeds have a head and it is the same."""
    specs = [member.spec for member in members if member.spec]
    heads = {"+".join(map(str, spec.heads)) or "argmax" for spec in specs}
    learners = {str(spec.learner) for spec in specs}
    learner = head = None
    if len(specs) == len(members) and len(heads) == 1:
        (head,) = heads
        learner = name.removesuffix(f"+{head}") if len(learners) > 1 else learners.pop()
    if not all(isinstance(policy, Agent) for policy in samples):
        learner = head = None
    parts = [part for spec in specs for part in spec.parts]
    built_in = [part.name for part in parts if part.source == "built-in"]
    memories = [part.settings.get("memory") for part in parts if part.source == "train"]
    return {
        "learner": learner,
        "head": head,
        "parts": sorted({part for part in built_in + memories if isinstance(part, str)}),
        "training_seeds": [member.training_seed for member in members],
    }


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in ("hiddenrule", "numpy", "gymnasium", "stable-baselines3", "torch"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
