"""From recorded choices to the choice rule, or the whole agent, that made them."""

from ..logs import read_log, simulate_log
from .agents.result import AgentFit
from .checks.recovery import Recovery, recover
from .checks.report import write_report
from .choice_tables.fit import argmax, epsilon, epsilon_greedy, fit_rule, fit_rule_by, luce, softmax
from .choice_tables.result import TableFit
from .fit import fit_agent
from .groups.comparison import compare
from .groups.hierarchy import HierarchicalFit
from .results import Fit, anova

__all__ = [
    "AgentFit",
    "Fit",
    "HierarchicalFit",
    "Recovery",
    "TableFit",
    "anova",
    "argmax",
    "compare",
    "epsilon",
    "epsilon_greedy",
    "fit_agent",
    "fit_rule",
    "fit_rule_by",
    "luce",
    "read_log",
    "recover",
    "simulate_log",
    "softmax",
    "write_report",
]
