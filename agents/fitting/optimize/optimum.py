"""What a search is given, and what it finds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from hiddenrule_env.checks import Array

from .axes import Axis

# Which problems (m,), and parameter values (k, m) -> what is to be maximised (m,).
Objective = Callable[[Array, Array], Array]


class Status(Enum):
    """Where the search for a parameter ended."""

    INSIDE = auto()
    LOW = auto()
    HIGH = auto()
    FLAT = auto()
    ON_A_RIDGE = auto()
    ON_A_STEP = auto()


@dataclass(frozen=True)
class Estimate:
    axis: Axis
    value: float  # what the model runs with: it may stand for an infinite end
    se: float = math.nan
    status: Status = Status.INSIDE
    low: float = math.nan  # the ends of a 95% interval
    high: float = math.nan

    @property
    def reported(self) -> float:
        end = {Status.LOW: self.axis.low, Status.HIGH: self.axis.high}.get(self.status, 0.0)
        return end if math.isinf(end) else self.value


@dataclass(frozen=True, eq=False)
class Optimum:
    objective: float
    estimates: list[Estimate]
    rivals: Array  # (n, k): other places where the search ended that are nearly as good
    covariance: Array | None = None

    @property
    def values(self) -> dict[str, float]:
        return {estimate.axis.name: estimate.value for estimate in self.estimates}
