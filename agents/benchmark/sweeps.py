"""Sweeps: an agent again at each of several values of one parameter."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from inspect import signature
from typing import NamedTuple

import numpy as np

from hiddenrule_env.checks import whole_number

from ..choice_rules import HEADS
from ..specs import Part, parse_part, parse_spec, split_spec
from .names import Given

MOST_VALUES = 1000


class SweepPoint(NamedTuple):
    agent: str  # the name of the agent that is swept
    parameter: str
    value: float

    def __str__(self) -> str:
        return f"{self.agent} @ {self.parameter}={self.value}"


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
                n = whole_number("the count", int(count), 2, MOST_VALUES)
                return parameter, [float(f"{x:.6g}") for x in space(float(low), float(high), n)]
        raise ValueError("it has the wrong number of colons")
    except ValueError as error:
        raise ValueError(
            f"sweep {text!r}: {error}. Write NAME=A,B,C or NAME=FROM:TO:COUNT[:log]"
        ) from None


def sweep_points(
    agents: Mapping[str, list[Given]], sweeps: Mapping[str, Iterable[float]]
) -> Iterator[tuple[SweepPoint, Sequence[Given]]]:
    """Each value of each parameter, for every agent that is given as a spec and has it."""
    for parameter, values in sweeps.items():
        swept = {
            name: templates
            for name, given in agents.items()
            if all(templates := [_template(one, parameter) for one in given])
        }
        if not swept:
            raise ValueError(f"no agent given as a spec has a parameter {parameter!r} to sweep")
        numbers = [int(x) if float(x).is_integer() else float(x) for x in dict.fromkeys(values)]
        for name, templates in swept.items():
            for value in numbers:
                specs = [f"{before}{value}{after}" for before, after in filter(None, templates)]
                yield SweepPoint(name, parameter, value), specs


def _template(given: Given, parameter: str) -> tuple[str, str] | None:
    """The spec's text before and after the parameter's value, if it has that parameter."""
    if not isinstance(given, str):
        return None
    learner, head = split_spec(given)
    if head and (opened := _opened(parse_part(head, HEADS, "head"), parameter)):
        return f"{learner}+{opened}", ""
    if not learner.startswith("train:") and (opened := _opened(parse_spec(given)[0], parameter)):
        return opened, f"+{head}" if head else ""
    return None


def _opened(part: Part, parameter: str) -> str | None:
    if parameter not in signature(part.make).parameters:
        return None
    others = "".join(f"{key}={value}," for key, value in part.settings.items() if key != parameter)
    return f"{part.name}:{others}{parameter}="
