"""What a log says about the actions that were not taken."""

import numpy as np

from hiddenrule_env import Trials
from hiddenrule_env.checks import Array

from .evidence import related, shares

_UNSAID = "the log does not say what another action would have earned"


def hidden_columns(trials: Trials, judged: Array, actions: int) -> tuple[Array, Array]:
    """Each trial's target, and whether its reward was flipped, wherever feedback followed.

    Args:
        judged: for each trial, the one whose feedback arrives on it.
        actions: how many there are.
    """
    at, won = judged[trials.told], trials.rewards[trials.told] > 0
    chosen, answers = trials.actions[at], trials.answers[at]
    labels = np.full(len(at), -1) if trials.labels is None else trials.labels[trials.told]
    targets, flips = np.zeros(len(judged), np.uint8), np.zeros(len(judged), bool)
    if trials.targets is not None or (labels >= 0).all():
        targets[at] = labels if trials.targets is None else trials.targets[at]
        right = chosen == targets[at]
        if related(right, right != won):
            raise ValueError(
                f"{_UNSAID}: {shares(right, won)} were rewarded, so the noise is not a flip that "
                "would have met any action alike"
            )
    elif actions == 2 and (answers != answers[0]).any():
        # One of two answers is right, so the other gets the opposite verdict. That does not hold
        # where each rule stands for an action: the arms of a bandit may pay independently.
        targets[at] = np.where(labels >= 0, labels, chosen ^ ~won)
    else:
        raise ValueError(
            f"{_UNSAID}. It needs a column 'target' (the right action) or 'rule' (the rule in "
            "force, from 0) that fits the rewards. To map yours: --column target=NAME"
        )
    flips[at] = (chosen == targets[at]) != won
    return targets, flips
