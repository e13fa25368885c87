"""Many agents on many tasks, beside the best that is possible."""

from .entrants import DEFAULT_AGENTS
from .intervals import Difference
from .observations import ObservationPolicy
from .results import Results
from .runner import AgentFailed, benchmark, profile
from .store import load_results
from .suites import MEMORY_SUITE, SUITE

__all__ = [
    "DEFAULT_AGENTS",
    "MEMORY_SUITE",
    "SUITE",
    "AgentFailed",
    "Difference",
    "ObservationPolicy",
    "Results",
    "benchmark",
    "load_results",
    "profile",
]
