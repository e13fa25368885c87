"""A learner and a head, with each parameter either fixed or free."""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hiddenrule_env import Policy, Task
from hiddenrule_env.checks import Array
from hiddenrule_env.learning import Setting

from ...agent import Agent
from ...choice_rules import HEADS, Chain, Epsilon, Softmax, policy, shares, stepwise_parameters
from ...learners import LEARNERS, Learner, Stay
from ...parameters import Parameter, fit_bounds, parameters_of, values_of, with_values, written
from ...specs import FREE, Spec
from ..optimize import Axis, axis_of

AgentLike = str | Path | Spec | Agent | Learner
Values = Mapping[str, Any]  # of the free parameters: one number, or one for each lane
MAX_WHOLE_VALUES = 256


@dataclass(frozen=True)
class Parts:
    """A learner or a head. `prefix` sets its parameters' names apart, where they would clash."""

    instance: Any
    free: dict[str, Parameter]
    bounded: frozenset[str]  # the free parameters whose bounds the user gave
    prefix: str = ""
    columns: frozenset[str] = frozenset()  # those that a head takes as (rows, 1)

    @classmethod
    def of(cls, instance: Any, given: Mapping[str, Any], prefix: str = "") -> Self:
        """A number fixes a parameter; "free" or (low, high) frees it, even an optional one."""
        fixed, free, bounded = {}, {}, set()
        for name, declared in parameters_of(instance).items():
            value = given.get(name, FREE)
            if isinstance(value, tuple) and len(value) == 2:
                narrowed = _within(name, declared, *value)
                if narrowed.low < narrowed.high:
                    free[name] = narrowed
                    bounded.add(name)
                    continue
                value = narrowed.low
            if np.ndim(value):
                raise TypeError(f"to be fitted, {name} must be one number, not an array")
            if value != FREE:
                declared.check(name, value)
                fixed[name] = value
            elif name in given or not declared.optional:
                free[name] = declared
        return cls(with_values(instance, fixed), free, frozenset(bounded), prefix)

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters that are set, but for optional ones that are off."""
        values = values_of(self.instance)
        return {
            self.prefix + name: values[name]
            for name, declared in parameters_of(self.instance).items()
            if name not in self.free and (values[name] != declared.default or not declared.optional)
        }

    def at(self, values: Values) -> Any:
        """The instance with these values of its free parameters."""
        own = {name: values[self.prefix + name] for name in self.free}
        own |= {name: own[name][:, None] for name in self.columns if np.ndim(own[name])}
        return with_values(self.instance, own)

    def axes(self) -> list[Axis]:
        declared = parameters_of(self.instance)  # a scale within bounds still cannot be 0
        return [
            dataclasses.replace(
                axis_of(name, free), name=self.prefix + name, positive=declared[name].positive
            )
            for name, free in self.free.items()
            if not free.integer
        ]


@dataclass(frozen=True)
class Model:
    name: str
    learner: Parts
    head: Parts

    @classmethod
    def of(cls, agent: AgentLike, fix: Mapping[str, Any] | None = None) -> Self:
        """The parameters that were written, in a spec, an object or `fix`, are not free."""
        if isinstance(agent, str | Path | Spec):
            spec = Spec.parse(agent)
            learner, head = spec.build_learner(), spec.build_head(Softmax())
            name = str(spec) if spec.heads else f"{spec}+softmax"
            given = written(learner) | spec.learner.settings
            head_given = written(head) | {k: v for h in spec.heads for k, v in h.settings.items()}
        else:
            learner = agent.learner if isinstance(agent, Agent) else agent
            head = agent.head if isinstance(agent, Agent) else Softmax()
            name = f"{name_of(learner)}+{name_of(head)}"
            given, head_given = written(learner), written(head)
        if isinstance(learner, Policy) and not isinstance(learner, Learner):
            raise TypeError(f"{name}: a whole policy has no likelihood; fit a learner and a head")
        Agent(learner, head)  # checks both
        if "stay" in (fix or {}) and "stay" not in parameters_of(learner) | parameters_of(head):
            learner = Stay(learner)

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
        return cls(name, Parts.of(learner, given), Parts.of(head, head_given, prefix))

    def on(self, setting: Setting) -> Self:
        """The model for a log, with the learner's default bounds where the user gave none."""
        learner, free = self.learner, dict(self.learner.free)
        for name, span in fit_bounds(learner.instance, setting).items():
            if name in free and name not in learner.bounded:
                free[name] = parameters_of(learner.instance)[name].within(*span)
        return dataclasses.replace(
            self,
            learner=dataclasses.replace(learner, free=free),
            head=dataclasses.replace(self.head, columns=_columns(self.head, setting.actions)),
        )

    def agent(self, values: Values, task: Task | None = None) -> Agent:
        return Agent(self.learner.at(values), self.head.at(values), task)

    @property
    def notes(self) -> list[str]:
        """On numbers in a user's class that look like parameters, but are not declared as such."""
        return [
            f"{type(part).__name__}'s {name} is not fitted; to fit it, declare it with parameter()"
            for part in (*_leaves(self.learner.instance), *_leaves(self.head.instance))
            for name, argument in inspect.signature(type(part)).parameters.items()
            if isinstance(argument.default, float) and name not in parameters_of(part)
        ]

    @property
    def fixed(self) -> dict[str, float]:
        return self.learner.fixed | self.head.fixed

    @property
    def free(self) -> dict[str, Parameter]:
        return self.learner.free | {self.head.prefix + k: v for k, v in self.head.free.items()}

    @property
    def stepwise(self) -> set[str]:
        """The free parameters in which the likelihood changes in steps."""
        of_head = stepwise_parameters(None, self.head.instance)
        of_learner = self.learner.free if getattr(self.head.instance, "stepwise", False) else ()
        return {*of_learner, *(self.head.prefix + name for name in of_head & self.head.free.keys())}

    @property
    def off_values(self) -> dict[str, float | None]:
        """For each free parameter that adds to a simpler model, the value that takes it away."""
        off = {name: p.default for name, p in self.free.items() if p.optional and not p.integer}
        if isinstance(self.learner.instance, Stay):
            off["stay"] = 0.0
        if Epsilon in map(type, _leaves(self.head.instance)[1:]):
            off[f"{self.head.prefix}eps"] = 0.0
        return {
            name: value
            for name, value in off.items()
            if (free := self.free.get(name)) and (value is None or free.low <= value <= free.high)
        }

    @property
    def temperature(self) -> str | None:
        """The free parameter that makes the agent greedy as it goes to 0, if there is one."""
        tau = self.head.free.get("tau")
        is_first = type(_leaves(self.head.instance)[0]) is Softmax
        return f"{self.head.prefix}tau" if is_first and tau and tau.low == 0 else None

    def axes(self) -> list[Axis]:
        """The free parameters that are not whole numbers, the learner's first."""
        axes, stepwise = self.learner.axes() + self.head.axes(), self.stepwise
        return [dataclasses.replace(axis, smooth=axis.name not in stepwise) for axis in axes]

    def whole_values(self) -> dict[str, range]:
        """Every value of each free parameter that is a whole number."""
        spans = {name: (d.low, d.high) for name, d in self.free.items() if d.integer}
        if math.prod(high - low + 1 for low, high in spans.values()) > MAX_WHOLE_VALUES:
            raise ValueError(
                f"{', '.join(spans)}: every whole number is tried, so give bounds that hold at "
                f"most {MAX_WHOLE_VALUES} values, as in {next(iter(spans))}=0..9, or fix it"
            )
        return {name: range(math.ceil(low), int(high) + 1) for name, (low, high) in spans.items()}


def name_of(instance: object) -> str:
    names: dict[object, str] = {kind: name for name, kind in (LEARNERS | HEADS).items()}
    own = "+".join(names.get(type(leaf), type(leaf).__name__) for leaf in _leaves(instance))
    return f"{own}:stay" if isinstance(instance, Stay) else own


def _leaves(instance: Any) -> list[Any]:
    if isinstance(instance, Chain):
        return [*_leaves(instance.first), *_leaves(instance.second)]
    return [instance.learner if isinstance(instance, Stay) else instance]


def _within(name: str, declared: Parameter, low: float, high: float) -> Parameter:
    try:
        return declared.within(low, high)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _columns(head: Parts, options: int) -> frozenset[str]:
    """The parameters that a user's head needs as (rows, 1), as `values / self.tau` does.

    Ours take (rows,). The right shape is the one that gives what single numbers give.
    """
    if all(type(leaf) in HEADS.values() for leaf in _leaves(head.instance)):
        return frozenset()
    rows = options + 1  # so that the two axes cannot be mistaken for each other
    sample = shares(np.linspace(1, 6, rows * options).reshape(rows, options) ** 3 % 5)
    tried = {
        axis.name.removeprefix(head.prefix): axis.value(axis.typical(np.linspace(0.4, 0.7, rows)))
        for axis in head.axes()
    }

    def probabilities(name: str, value: Any) -> Array:
        values = {other: each[0] for other, each in tried.items()} | {name: value}
        return policy(with_values(head.instance, values), sample.copy())

    def is_column(name: str) -> bool:
        singly = np.array([probabilities(name, each)[i] for i, each in enumerate(tried[name])])
        for shaped in (tried[name], tried[name][:, None]):
            with suppress(ValueError, TypeError):
                together = probabilities(name, shaped)
                if together.shape == singly.shape and np.allclose(together, singly):
                    return shaped.ndim > 1
        raise TypeError(
            f"to be fitted, {name_of(head.instance)} must accept a {name} that is an array, with a "
            "value for each row: use NumPy's functions, not `math` or `if`"
        )

    return frozenset(filter(is_column, tried))
