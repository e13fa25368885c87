"""The log of simulated subjects."""

import numpy as np
import pandas as pd

from hiddenrule_env import Policy, Task, Trials
from hiddenrule_env.checks import whole_number
from hiddenrule_env.evaluation import feedback_for, rollout

from .log import MAX_ANSWERS, MAX_TRIALS, Log


def simulate_log(
    policy: Policy,
    task: Task = Task(),  # noqa: B008 (frozen)
    subjects: int = 1,
    episodes: int = 1,
    seed: int | None = 0,
    feedback: str | None = None,
) -> pd.DataFrame:
    """The log of `subjects` copies of a policy, each playing `episodes` episodes."""
    total = whole_number("subjects", subjects, 1) * whole_number("episodes", episodes, 1)
    most = min(MAX_TRIALS, MAX_ANSWERS // task.rule_set.count)
    whole_number("subjects × episodes × horizon", total * task.horizon, 1, most)
    batches = rollout(policy, task, total, seed, feedback_for([policy], feedback))
    played = Trials.stacked((Trials.join(batch, axis=1) for batch in batches), total)
    return Log.of(played, task, *np.divmod(np.arange(total), episodes)).frame()
