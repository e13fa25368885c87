"""From recorded choices to the rule, or the whole agent, that made them."""

from ..logs import read_log, simulate_log
from .agents.fit import AgentFit, compare, fit_agent
from .checks.recovery import Recovery, recover
from .choice_tables.rule_model import RuleModel
from .choice_tables.rules import (
    argmax,
    epsilon,
    epsilon_greedy,
    fit_rule,
    fit_rule_by,
    luce,
    softmax,
)
from .results import Fit, anova

__all__ = [
    "AgentFit",
    "Fit",
    "Recovery",
    "RuleModel",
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
]
