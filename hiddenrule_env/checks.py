"""Checks of users' input. Each returns the clean value, or says what is allowed."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    allowed = f"from {low} to {high:,}" if high < math.inf else f"of at least {low}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number {allowed}, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number {allowed}, not {value}")
    return int(value)


def number(name: str, value: object, low: float, high: float) -> float:
    allowed = f"{name} must be a number from {low:g} to {high:g}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{allowed}, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{allowed}, not {value}")
    return float(value)


def one_of(name: str, value: object, allowed: Collection[str | None]) -> None:
    if value not in list(allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")


def has_methods(kind: str, thing: object, *methods: str) -> None:
    """The check behind each of our protocols."""
    needs = f"{kind} must be an object with {', '.join(f'{name}()' for name in methods)}"
    if isinstance(thing, type):
        raise TypeError(f"{needs}, but {thing.__name__} is a class: call it")
    if missing := [name for name in methods if not callable(getattr(thing, name, None))]:
        hint = ""
        if hasattr(thing, "predict"):
            hint = ". Wrap an SB3 model as SB3Policy(model)"
        elif hasattr(thing, "update") and hasattr(thing, "start") and "act" in missing:
            hint = ". Give a learner a head: Agent(learner, head)"
        raise TypeError(f"{needs}, but {type(thing).__name__} has no {', '.join(missing)}{hint}")
