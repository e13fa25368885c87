"""Parameters of learners and heads: declared once, for checking, specs and fitting."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenrule_env.checks import Array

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
    return dataclasses.field(default=default, metadata={"parameter": declared})


def parameters_of(model: Any) -> dict[str, Parameter]:
    """The declared parameters of a learner or head, or of its class."""
    fields = dataclasses.fields(model) if dataclasses.is_dataclass(model) else ()
    return {f.name: f.metadata["parameter"] for f in fields if "parameter" in f.metadata}


def check_parameters(model: object) -> None:
    if any(isinstance(value, dataclasses.Field) for value in vars(type(model)).values()):
        raise TypeError(f"{type(model).__name__} uses parameter(), so it needs @dataclass")
    for name, declared in parameters_of(model).items():
        declared.check(name, getattr(model, name))


class Checked:
    """A base for dataclasses whose declared parameters are checked when one is made."""

    def __post_init__(self) -> None:
        check_parameters(self)
