"""The coordinates of a search. Each parameter's bijector maps the real line onto its range.

A coordinate of -inf or inf stands for a bound itself, and stays there during a climb.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hiddenrule_env.checks import Array

from ...bijectors import Bijector, onto
from ...parameters import Parameter

STARTS = {"tau": 2.0, "eps": 0.5}  # as in the R package cognitivemodels
NEAR_ZERO = 1e-4  # stands for a scale whose objective rises all the way to 0
FAR = 1e15  # stands for an infinite end
FAR_COORDINATES = (3.0, 17.0)
USUAL_SCALES = (0.02, 4.0)


@dataclass(frozen=True)
class Axis:
    """A free parameter."""

    name: str
    low: float
    high: float
    start: float  # what is reported if the data say nothing
    smooth: bool = True  # False where the objective changes in steps
    size: float = 1.0  # of a typical value, if the range has no end
    positive: bool = False  # whether 0 itself is out of range, as for a temperature

    @cached_property
    def bijector(self) -> Bijector:
        return onto(self.low, self.high)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that is tried."""
        least = self.size / FAR if self.positive else -self.size * FAR
        return max(self.low, least), min(self.high, self.size * FAR)

    def value(self, u: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(self.bijector.forward(np.asarray(u)), *self.limits))

    def coordinate(self, value: ArrayLike) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.bijector.inverse(np.asarray(value, float)))

    @property
    def bounds(self) -> list[float]:
        """The coordinates of the ends that the parameter can be on."""
        ends = zip((self.low, self.high), self.limits, strict=True)
        return [float(self.coordinate(end)) for end, limit in ends if end == limit]

    def typical(self, share: Array) -> Array:
        """Coordinates of the usual values, as `share` goes from 0 to 1."""
        if self.bijector.name == "logit":  # closer together near the bounds
            return self.coordinate(
                self.low + (self.high - self.low) * np.sin(share * np.pi / 2) ** 2
            )
        if self.bijector.name == "log":
            least, most = np.log(self.size * np.array(USUAL_SCALES))
            return np.asarray(least + share * (most - least))
        return self.size * np.sinh(3 * share - 1.5)

    def scan(self, count: int) -> Array:
        """Coordinates over the whole range: `count` usual values, and some far beyond them."""
        usual = self.typical(np.linspace(0, 1, count))
        if self.bijector.name == "logit":  # round values, at which ties make steps of their own
            usual = self.coordinate(np.linspace(self.low, self.high, count + 1))
        far = np.outer([-1, 1], np.geomspace(*FAR_COORDINATES, max(count // 8, 4))).ravel()
        far = self.size * np.sinh(far) if self.bijector.name == "identity" else far
        return np.unique(np.concatenate([usual, far, self.bounds]))

    def ends(self) -> tuple[list[float], list[float]]:
        """Values that stand for each end of the range, going outward."""
        least, most = self.limits
        if self.positive and self.low == 0:
            return [min(NEAR_ZERO, self.high) / 100**power for power in range(6)], [most] * 2
        return [least] * 2, [most] * 2


def axis_of(name: str, declared: Parameter, *, smooth: bool = True) -> Axis:
    start = STARTS.get(name, declared.default)
    if start is None or not declared.low <= start <= declared.high:
        start = float(declared.bijector.forward(np.zeros(())))
    return Axis(name, declared.low, declared.high, start, smooth, positive=declared.positive)


def values_at(axes: Sequence[Axis], u: Array) -> Array:
    """(..., k) -> (..., k)."""
    return np.stack([axis.value(u[..., i]) for i, axis in enumerate(axes)], -1)


def coordinates_of(axes: Sequence[Axis], values: Array) -> Array:
    return np.stack([axis.coordinate(values[..., i]) for i, axis in enumerate(axes)], -1)


def typical_points(axes: Sequence[Axis], shares: Array) -> Array:
    return np.stack([axis.typical(shares[..., i]) for i, axis in enumerate(axes)], -1)


def spread(count: int, dimensions: int) -> Array:
    """Points that cover the unit cube evenly: multiples of powers of a generalised golden ratio."""
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    return (0.5 + np.arange(count)[:, None] / ratio ** np.arange(1, dimensions + 1)) % 1
