"""From recorded choices to the choice rule, or the whole agent, that made them."""

from ..logs import read_log, simulate_log
from .agents.result import AgentFit
from .choice_tables.fit import argmax, epsilon, epsilon_greedy, fit_rule, fit_rule_by, luce, softmax
from .choice_tables.result import TableFit
from .fit import fit_agent
from .results import Fit, anova

__all__ = [
    "AgentFit",
    "Fit",
    "TableFit",
    "anova",
    "argmax",
    "epsilon",
    "epsilon_greedy",
    "fit_agent",
    "fit_rule",
    "fit_rule_by",
    "luce",
    "read_log",
    "simulate_log",
    "softmax",
]
