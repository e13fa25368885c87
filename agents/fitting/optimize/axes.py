"""Coordinates for the search: each parameter's range, stretched over the whole real line."""

import math
from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array

from ...parameters import Parameter

STARTS = {"tau": 2.0, "eps": 0.5}  # as in the R package cognitivemodels
NEAR_ZERO = 1e-4  # stands for a scale whose likelihood rises all the way to 0
_FARTHEST = 35.0  # exp(35) is 1.6e15


@dataclass(frozen=True)
class Axis:
    """A free parameter on an interval, as low + (high - low) sin²(u).

    An optimum on a bound is then an ordinary peak in u, and no step can leave the range.
    """

    name: str
    low: float
    high: float
    start: float  # what is reported if the data say nothing
    smooth: bool = True  # False where the likelihood changes in steps
    size: float = 1.0  # of a typical value, if the range has no end

    def value(self, u: Array) -> Array:
        return np.clip(self.low + (self.high - self.low) * np.sin(u) ** 2, self.low, self.high)

    def coordinate(self, value: Array) -> Array:
        return np.arcsin(np.sqrt((value - self.low) / (self.high - self.low)))

    def typical(self, share: Array) -> Array:
        """Coordinates of the usual values, as `share` goes from 0 to 1."""
        return share * (math.pi / 2)

    def scan(self, count: int) -> Array:
        """Coordinates over the whole range: round values, and a quarter as many near the ends."""
        even = self.coordinate(np.linspace(self.low, self.high, count + 1))
        return np.concatenate([even, self.typical(np.linspace(0, 1, count // 4 + 2)[1:-1] ** 4)])

    def ends(self) -> tuple[list[float], list[float]]:
        """Values that stand for each end of the range, going outward."""
        return [self.low] * 2, [self.high] * 2


class Scale(Axis):
    """A parameter with a lower end only, or a temperature within bounds, as size · exp(u)."""

    @property
    def _origin(self) -> float:
        return min(self.low, 0.0)

    def value(self, u: Array) -> Array:
        grown = self.size * np.exp(np.clip(u, -_FARTHEST, _FARTHEST))
        return np.clip(self._origin + grown, self.low, self.high)

    def coordinate(self, value: Array) -> Array:
        return np.log(np.maximum((value - self._origin) / self.size, math.exp(-_FARTHEST)))

    def typical(self, share: Array) -> Array:
        return math.log(0.02) + share * math.log(200)

    def scan(self, count: int) -> Array:
        return np.concatenate([self.typical(np.linspace(0, 1, count // 2)), np.arange(-18, 19, 6)])

    def ends(self) -> tuple[list[float], list[float]]:
        lowest, highest = self.value(np.array([-_FARTHEST, _FARTHEST])).tolist()
        decades = [min(NEAR_ZERO, self.high) / 10**power for power in range(10)]
        return decades if self.low == 0 else [lowest] * 2, [highest] * 2


class Line(Axis):
    """A parameter with no lower end, as sinh(u)."""

    def value(self, u: Array) -> Array:
        return np.minimum(np.sinh(np.clip(u, -_FARTHEST, _FARTHEST)), self.high)

    def coordinate(self, value: Array) -> Array:
        return np.arcsinh(value)

    def typical(self, share: Array) -> Array:
        return min(math.asinh(self.high), 2.0) - 4 * share

    def scan(self, count: int) -> Array:
        return np.concatenate([self.typical(np.linspace(0, 1, count)), np.arange(-18, 19, 6)])

    def ends(self) -> tuple[list[float], list[float]]:
        lowest, highest = self.value(np.array([-_FARTHEST, _FARTHEST])).tolist()
        return [lowest] * 2, [highest] * 2


def axis_of(name: str, declared: Parameter, *, smooth: bool = True) -> Axis:
    low, high = declared.low, declared.high
    kind = Line if low == -math.inf else Scale if high == math.inf else Axis
    start = STARTS.get(name, declared.default)
    if start is None or not low <= start <= high:
        start = (low + high) / 2 if kind is Axis else min(max(1.0, low), high)
    return kind(name, low, high, start, smooth)
