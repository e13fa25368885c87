"""The best accuracy on a grid, where it has a closed form. docs/ceilings.md derives both."""

import math

import numpy as np

from ..task import ACTIONS, Task
from ..task.schedules import persistence


def exact_on_a_grid(task: Task, feedback: str) -> float | None:
    """None where rewards leave a choice between earning and learning."""
    assert task.rule_set.contexts is not None
    visit, delay = 1 / task.rule_set.contexts, task.feedback_delay
    kept = persistence(task.law.probability(np.arange(task.horizon), 0), ACTIONS)
    arrived = np.maximum(np.arange(task.horizon) - delay, 0)  # trials of feedback, before each

    if feedback == "label" and (kept >= 0).all():
        # The best answer is the cell's last label, which has kept a share `fresh` of its worth.
        fresh = [0.0]
        for share in kept[1 : task.horizon - delay].tolist():
            fresh.append(share * (visit + (1 - visit) * fresh[-1]))
        logs = np.cumsum(np.log(np.maximum(kept, 1e-18)))
        worth = np.take(fresh, arrived) * np.exp(logs - logs[arrived])
        return float(1 + (ACTIONS - 1) * worth.mean()) / ACTIONS

    if feedback == "reward" and (kept == 1).all() and task.feedback_noise in (0, 1):
        # Each visit tries another label: after j of them, the best chance is (j + 1) / 4.
        untried, ways = np.zeros(task.horizon), np.ones(task.horizon)
        for j in range(ACTIONS - 1):
            chance = ways / math.factorial(j) * visit**j * (1 - visit) ** np.maximum(arrived - j, 0)
            untried += chance * (ACTIONS - 1 - j)
            ways *= arrived - j
        return float(1 - untried.mean() / ACTIONS)
    return None
