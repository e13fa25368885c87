"""From recorded choices to the choice rule, or the whole agent, that made them."""

from ..logs import read_log, simulate_log
from .agents.result import AgentFit
from .fit import fit_agent
from .results import Fit, anova

__all__ = [
    "AgentFit",
    "Fit",
    "anova",
    "fit_agent",
    "read_log",
    "simulate_log",
]
