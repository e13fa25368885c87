"""A batched optimiser that knows nothing of agents."""

from .axes import NEAR_ZERO, Axis, axis_of
from .optimum import Estimate, Objective, Optimum, Status
from .search import MAX_STARTS, maximise

__all__ = [
    "MAX_STARTS",
    "NEAR_ZERO",
    "Axis",
    "Estimate",
    "Objective",
    "Optimum",
    "Status",
    "axis_of",
    "maximise",
]
