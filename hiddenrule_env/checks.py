"""Checks of users' input. Each returns the clean value, or says what is allowed."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ACTIONS = 4
_HIGH_BITS = np.array(2, np.uint8)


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


def categories(name: str, values: object, shape: tuple[int, ...]) -> Array:
    """Actions or labels: integers from 0 to 3, in the given shape."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be one array {shape}, not a ragged sequence") from None
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers from 0 to 3, not {array.dtype}: {array.flat[:4]}")
    if np.count_nonzero(array >> _HIGH_BITS):  # one pass finds both < 0 and > 3
        raise ValueError(f"{name} must be 0, 1, 2 or 3, not {array[array >> 2 != 0][0]}")
    return array
