"""The hidden-rule task and its judge. Importing this package registers `HiddenRule-v0`."""

import gymnasium

from .evaluation import Evaluation, Outcome, Policy, ceiling, evaluate
from .rules import apply_rule
from .schedules import Schedule
from .task import Task

__all__ = [
    "Evaluation",
    "Outcome",
    "Policy",
    "Schedule",
    "Task",
    "apply_rule",
    "ceiling",
    "evaluate",
]

gymnasium.register(
    "HiddenRule-v0",
    entry_point="hiddenrule_env.env:HiddenRuleEnv",
    vector_entry_point="hiddenrule_env.vector:HiddenRuleVectorEnv",
    # The env checks the order of calls itself; these two wrappers would cost more than its step.
    order_enforce=False,
    disable_env_checker=True,
)
