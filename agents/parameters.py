"""Parameters of learners and heads: declared once, for checking, specs and fitting."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hiddenrule_env.checks import Array

from .bijectors import Bijector, onto

Value = float | Array  # one number, or one for each member of the batch


@dataclass(frozen=True)
class Parameter:
    default: float | None
    low: float
    high: float
    optional: bool = False  # a fit leaves it at its default unless asked
    integer: bool = False

    @property
    def positive(self) -> bool:
        """Whether it is a scale, such as a temperature: above 0, with no upper end."""
        return self.low == 0 and self.high == math.inf and not self.integer

    @property
    def bijector(self) -> Bijector:
        return onto(self.low, self.high)

    def within(self, low: float, high: float) -> Self:
        """The same parameter with a narrower range."""
        if not self.low <= low <= high <= self.high:
            raise ValueError(
                f"the bounds {low:g}..{high:g} must rise, and lie within "
                f"{self.low:g}..{self.high:g}"
            )
        return dataclasses.replace(self, low=low, high=high)

    def check(self, name: str, value: object) -> None:
        if value is None and self.default is None:
            return
        kind = "a whole number" if self.integer else "a number"
        span = "above 0" if self.positive else f"from {self.low:g} to {self.high:g}"
        array = np.asarray(value)
        if array.dtype.kind not in "iuf" or isinstance(value, list | tuple):
            raise TypeError(f"{name} must be {kind} {span} (or a NumPy array), not {value!r}")
        valid = (array > 0) if self.positive else (array >= self.low) & (array <= self.high)
        if self.integer:
            valid &= np.isfinite(array) & (array == np.floor(array))
        if not valid.all():
            raise ValueError(f"{name} must be {kind} {span}, not {array[~valid][0]}")


class _UnwrittenFloat(float):
    """A default value, which can be told from the same number that a user wrote."""


class _UnwrittenInt(int):
    pass


def parameter(
    default: float | None,
    low: float = 0.0,
    high: float = 1.0,
    *,
    optional: bool = False,
    integer: bool = False,
) -> Any:
    """Declare a dataclass field as a parameter in [low, high], so that it can be fitted.

    `high=math.inf` with `low=0` declares a scale, which is above 0. While fitting, the field holds
    an array with one value for each member of the batch.
    """
    declared = Parameter(default, low, high, optional, integer)
    if default is not None:
        default = _UnwrittenInt(default) if isinstance(default, int) else _UnwrittenFloat(default)
    return dataclasses.field(default=default, metadata={"parameter": declared})


def part() -> Any:
    """Declare a field as a learner or head whose parameters count as its holder's too."""
    return dataclasses.field(metadata={"part": True})


def _declared(model: Any, kind: str) -> dict[str, Any]:
    fields = dataclasses.fields(model) if dataclasses.is_dataclass(model) else ()
    return {field.name: field.metadata[kind] for field in fields if kind in field.metadata}


def _holders(model: Any) -> list[Any]:
    """The parts of a model, and then the model."""
    parts = [] if isinstance(model, type) else _declared(model, "part")
    return [*(each for name in parts for each in _holders(getattr(model, name))), model]


def parameters_of(model: Any) -> dict[str, Parameter]:
    """The declared parameters of a learner or head, or of its class."""
    return {k: v for each in _holders(model) for k, v in _declared(each, "parameter").items()}


def values_of(model: Any) -> dict[str, Any]:
    return {k: getattr(each, k) for each in _holders(model) for k in _declared(each, "parameter")}


def written(model: Any) -> dict[str, Any]:
    """The values that were given when the model was made, even those that equal the default."""
    unwritten = (type(None), _UnwrittenFloat, _UnwrittenInt)
    return {k: value for k, value in values_of(model).items() if not isinstance(value, unwritten)}


def with_values(model: Any, values: Mapping[str, Any]) -> Any:
    """A copy of the model with those of these values that are its parameters."""
    changes = {name: values[name] for name in _declared(model, "parameter") if name in values}
    changes |= {
        name: with_values(getattr(model, name), values) for name in _declared(model, "part")
    }
    return dataclasses.replace(model, **changes) if changes else model


def fit_bounds(learner: Any, setting: Any) -> dict[str, tuple[float, float]]:
    """The ranges to which a fit keeps by default, where a learner's `fit_bounds` narrows them."""
    declaring = (each for each in _holders(learner) if hasattr(each, "fit_bounds"))
    return {name: span for each in declaring for name, span in each.fit_bounds(setting).items()}


def check_parameters(model: object) -> None:
    if any(isinstance(value, dataclasses.Field) for value in vars(type(model)).values()):
        raise TypeError(f"{type(model).__name__} uses parameter(), so it needs @dataclass")
    names = [name for each in _holders(model) for name in _declared(each, "parameter")]
    for name, declared in _declared(model, "parameter").items():
        declared.check(name, getattr(model, name))
    if len(set(names)) < len(names):
        raise ValueError(f"two parts have a parameter of the same name: {', '.join(names)}")


class Checked:
    """A base for dataclasses whose declared parameters are checked when one is made."""

    def __post_init__(self) -> None:
        check_parameters(self)
