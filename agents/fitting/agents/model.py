"""A learner and a head, with each parameter either fixed or free."""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hiddenrule_env import Policy
from hiddenrule_env.checks import ACTIONS, Array

from ...agent import Agent
from ...choice_rules import HEADS, Head, Softmax, policy, shares
from ...learners import LEARNERS, Fixed, Learner
from ...parameters import Parameter, parameters_of
from ...specs import Part, parse_spec, split_spec
from ..optimize.axes import Axis, axis_of

AgentLike = str | Path | Agent | Learner
FREE = "free"
MOST_WHOLE_VALUES = 256


@dataclass(frozen=True)
class Component:
    """A learner or a head. `prefix` sets its parameters' names apart, where they would clash."""

    instance: Any
    free: dict[str, Parameter]
    prefix: str = ""

    @classmethod
    def of(cls, instance: Any, settings: Mapping[str, Any]) -> Self:
        """Given parameters are fixed; the rest are free, optional ones only if set to "free"."""
        declared = parameters_of(instance)
        given = {k: v for k, v in settings.items() if k in declared and v != FREE}
        for name, value in given.items():
            declared[name].check(name, value)
        free = {
            name: parameter
            for name, parameter in declared.items()
            if name not in given and (name in settings or not parameter.optional)
        }
        return cls(dataclasses.replace(instance, **given) if given else instance, free)

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters that are set, but for optional ones that are off."""
        return {
            self.prefix + name: value
            for name, declared in parameters_of(self.instance).items()
            if name not in self.free
            if (value := getattr(self.instance, name)) != declared.default or not declared.optional
        }

    def at(self, values: Mapping[str, Any]) -> Any:
        """The instance with these values of its free parameters."""
        own = {name: values[self.prefix + name] for name in self.free}
        return dataclasses.replace(self.instance, **own) if own else self.instance


@dataclass(frozen=True)
class HeadComponent(Component):
    options: int = ACTIONS

    def _sample(self, power: float = 1.0) -> Array:
        """Rows of shares on which to try the head: one more than the options, to tell the axes.

        A `power` changes them, but not their order.
        """
        tops = np.geomspace(1.1, 6, self.options + 1)
        rows = [np.roll(np.linspace(1, top, self.options), i) for i, top in enumerate(tops)]
        return shares(np.array(rows) ** power)

    def at(self, values: Mapping[str, Any]) -> Any:
        if self._wants_columns:
            values = {k: v[:, None] if np.ndim(v) else v for k, v in values.items()}
        return super().at(values)

    @cached_property
    def _wants_columns(self) -> bool:
        """Whether it needs a value for each row as (rows, 1), as `values / self.tau` does.

        Ours take (rows,). The answer is the shape that gives what single numbers give.
        """
        axes = [axis_of(n, declared) for n, declared in self.free.items() if not declared.integer]
        if type(self.instance) in HEADS.values() or not axes:
            return False
        count = len(self._sample())
        rows = {a.name: a.value(a.typical(np.linspace(0.4, 0.7, count))) for a in axes}

        def probabilities(index: Any) -> Array:
            chosen = {name: row[index] for name, row in rows.items()}
            return policy(dataclasses.replace(self.instance, **chosen), self._sample())

        singly = np.array([probabilities(i)[i] for i in range(count)])
        for index in (np.s_[:], np.s_[:, None]):
            try:
                together = probabilities(index)
            except (ValueError, TypeError):
                continue
            if together.shape == singly.shape and np.allclose(together, singly):
                return index != np.s_[:]
        raise TypeError(
            f"to be fitted, {type(self.instance).__name__} must accept parameters that are arrays, "
            "with a value for each row: use NumPy's functions, not `math` or `if`"
        )

    @property
    def is_stepwise(self) -> bool:
        """Whether, like argmax, it ignores small changes in the values."""
        head = self.instance
        unset = {n: axis_of(n, d).start for n, d in self.free.items() if d.default is None}
        head = dataclasses.replace(head, **unset) if unset else head
        return np.array_equal(policy(head, self._sample()), policy(head, self._sample(1.05)))


@dataclass(frozen=True)
class Model:
    name: str
    learner: Component
    head: HeadComponent

    @classmethod
    def of(cls, agent: AgentLike, fix: Mapping[str, Any] | None = None) -> "Model":
        """In an object, the parameters that differ from their defaults count as given."""
        if isinstance(agent, str | Path):
            learner_part, head_part = parse_spec(agent)
            name = "+".join(part or "softmax" for part in split_spec(agent))
            learner, given = built(learner_part)
            head, head_given = built(head_part or Part("softmax", Softmax))
        else:
            learner = agent.learner if isinstance(agent, Agent) else agent
            head = agent.head if isinstance(agent, Agent) else Softmax()
            name = f"{name_of(learner)}+{name_of(head)}"
            given, head_given = changed(learner), changed(head)
        if isinstance(learner, Policy) and not isinstance(learner, Learner):
            raise TypeError(f"{name}: a whole policy has no likelihood; fit a learner and a head")
        Agent(learner, head)  # checks both

        ours, theirs = parameters_of(learner), parameters_of(head)
        prefix = "head." if ours.keys() & theirs.keys() else ""
        for key, value in (fix or {}).items():
            if key in ours:
                given[key] = value
            elif key.removeprefix(prefix) in theirs:
                head_given[key.removeprefix(prefix)] = value
            else:
                known = ", ".join([*ours, *(prefix + own for own in theirs)]) or "none"
                raise ValueError(f"{name} has no parameter {key!r}; it has: {known}")
        chooser = dataclasses.replace(HeadComponent.of(head, head_given), prefix=prefix)
        return cls(name, Component.of(learner, given), chooser)

    def among(self, actions: int) -> Self:
        """The model for a log with this many actions."""
        return dataclasses.replace(self, head=dataclasses.replace(self.head, options=actions))

    @property
    def notes(self) -> list[str]:
        """On numbers in a user's class that look like parameters, but are not declared as such."""
        return [
            f"{type(part).__name__}'s {name} is not fitted; to fit it, declare it with parameter()"
            for part in (self.learner.instance, self.head.instance)
            for name, argument in inspect.signature(type(part)).parameters.items()
            if isinstance(argument.default, float) and name not in parameters_of(part)
        ]

    @property
    def fixed(self) -> dict[str, float]:
        return self.learner.fixed | self.head.fixed

    @property
    def free(self) -> dict[str, Parameter]:
        return self.learner.free | {self.head.prefix + k: v for k, v in self.head.free.items()}

    def axes(self) -> list[Axis]:
        """The free parameters that are not whole numbers, the learner's first."""
        stepwise = self.learner.free if self.head.is_stepwise else ()
        return [
            axis_of(name, declared, smooth=name not in stepwise)
            for name, declared in self.free.items()
            if not declared.integer
        ]

    def whole_values(self, rules: int) -> dict[str, range]:
        """Every value of each free parameter that is a whole number."""
        spans = {name: (d.low, d.high) for name, d in self.free.items() if d.integer}
        if isinstance(self.learner.instance, Fixed) and "rule" in spans:
            spans["rule"] = (0, rules - 1)
        if math.prod(high - low + 1 for low, high in spans.values()) > MOST_WHOLE_VALUES:
            raise ValueError(
                f"{', '.join(spans)}: every whole number is tried, so declare a range of at most "
                f"{MOST_WHOLE_VALUES} values, or fix it"
            )
        return {name: range(int(low), int(high) + 1) for name, (low, high) in spans.items()}


def built(part: Part) -> tuple[Any, dict[str, Any]]:
    """The object that a part of a spec names, and the settings that were written."""
    instance = part.make(**{key: value for key, value in part.settings.items() if value != FREE})
    for key, value in part.settings.items():
        if value == FREE and key not in parameters_of(instance):
            raise ValueError(f"{key} cannot be free: {part.name} must declare it with parameter()")
    return instance, dict(part.settings)


def changed(instance: Learner | Head) -> dict[str, Any]:
    """The parameters of an object that differ from their defaults."""
    values = {name: (getattr(instance, name), d) for name, d in parameters_of(instance).items()}
    for name, (value, _) in values.items():
        if np.ndim(value):
            raise TypeError(f"to be fitted, {name} must be one number, not an array")
    return {name: value for name, (value, declared) in values.items() if value != declared.default}


def name_of(instance: object) -> str:
    names: dict[type, str] = {kind: name for name, kind in (LEARNERS | HEADS).items()}
    return names.get(type(instance), type(instance).__name__)
