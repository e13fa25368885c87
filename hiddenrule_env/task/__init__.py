"""The generative model: points, rule sets, schedules, the sampler, and the trials that it draws."""

from .rules import Rules, RuleSet, apply_rule, rule_set
from .schedules import Schedule
from .settings import Task, check_task, describe
from .shape import ACTIONS, as_points, categories
from .trials import Trials

__all__ = [
    "ACTIONS",
    "RuleSet",
    "Rules",
    "Schedule",
    "Task",
    "Trials",
    "apply_rule",
    "as_points",
    "categories",
    "check_task",
    "describe",
    "rule_set",
]
