"""The hidden-rule task and its judge. Importing this package registers `HiddenRule-v0`."""

import gymnasium

from .evaluation import Evaluation, Outcome, Policy, evaluate
from .ideal import ceiling
from .task import Schedule, Task, Trials, apply_rule

__all__ = [
    "Evaluation",
    "Outcome",
    "Policy",
    "Schedule",
    "Task",
    "Trials",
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
