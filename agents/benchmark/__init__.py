"""Many agents on many tasks, beside the best that is possible."""

from .entrants import DEFAULT_AGENTS
from .results import Difference, Results
from .runner import AgentFailed, benchmark
from .store import load_results
from .suite import SUITE

__all__ = [
    "DEFAULT_AGENTS",
    "SUITE",
    "AgentFailed",
    "Difference",
    "Results",
    "benchmark",
    "load_results",
]
