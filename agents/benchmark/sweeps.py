"""Sweeps: an agent, or a task, again at each of several values of one parameter."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hiddenrule_env import Task
from hiddenrule_env.checks import one_of, whole_number

from ..specs import Spec
from .entrants import Entrant

MAX_VALUES = 1000
TASK_PARAMETERS = ("feedback_noise", "feedback_delay", "horizon", "m", "s", "task.hazard")


class Point(NamedTuple):
    swept: str  # the name of the agent or task
    parameter: str
    value: float

    def __str__(self) -> str:
        return f"{self.swept} @ {self.parameter}={self.value}"


def parse_sweeps(texts: Iterable[str]) -> dict[str, list[float]]:
    sweeps: dict[str, list[float]] = {}
    for parameter, values in map(parse_sweep, texts):
        sweeps.setdefault(parameter, []).extend(values)
    return sweeps


def parse_sweep(text: str) -> tuple[str, list[float]]:
    """`tau=0.1,0.2,0.5`, `alpha=0.1:0.9:5` (from, to, count) or `tau=0.01:1:9:log`."""
    parameter, _, values = text.partition("=")
    try:
        match values.split(":"):
            case [listed]:
                return parameter, [float(value) for value in listed.split(",")]
            case [low, high, count, *log] if log in ([], ["log"]):
                space = np.geomspace if log else np.linspace
                n = whole_number("the count", int(count), 2, MAX_VALUES)
                return parameter, [float(f"{x:.6g}") for x in space(float(low), float(high), n)]
        raise ValueError("it has the wrong number of colons")
    except ValueError as error:
        raise ValueError(
            f"sweep {text!r}: {error}. Write NAME=A,B,C or NAME=FROM:TO:COUNT[:log]"
        ) from None


def sweep_points(
    agents: Mapping[str, Entrant], tasks: Mapping[str, Task], sweeps: Mapping[str, Iterable[float]]
) -> Iterator[tuple[Point, Entrant | Task]]:
    """Each value, for every agent whose specs have the parameter, or else for every task."""
    for parameter, values in sweeps.items():
        numbers = [int(x) if float(x).is_integer() else float(x) for x in dict.fromkeys(values)]
        swept = {name: agent for name, agent in agents.items() if _has(agent, parameter)}
        for name, agent in swept.items():
            for value in numbers:
                changed = {
                    task: [spec.with_setting(parameter, value) for spec in specs]
                    for task, specs in agent.items()
                }
                yield Point(name, parameter, value), changed
        if not swept:
            what = "no agent given as a spec has that parameter to sweep, so it"
            one_of(what, parameter, TASK_PARAMETERS)
            for name, task in tasks.items():
                for value in numbers:
                    yield Point(name, parameter, value), _with_value(task, parameter, value)


def _has(agent: Entrant, parameter: str) -> bool:
    return parameter.isidentifier() and all(
        isinstance(spec, Spec) and spec.accepts(parameter)
        for specs in agent.values()
        for spec in specs
    )


def _with_value(task: Task, parameter: str, value: float) -> Task:
    if parameter == "task.hazard":
        return replace(task, schedule=f"hazard:{value}")
    return replace(task, **{parameter: value})  # type: ignore[arg-type]
