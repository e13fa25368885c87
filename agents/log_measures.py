"""Behavioural measures from a trial log that says which rule was in force."""

import operator
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array
from hiddenrule_env.evaluation import Measures
from hiddenrule_env.evaluation.behaviours import behaviours
from hiddenrule_env.evaluation.measures import Trials

from .logs import MOST_ACTIONS, Log, read_log
from .tables import Source


def measures_by_subject(data: Log | Source, **reading: Any) -> dict[str, Measures]:
    """Each subject's measures, pooled over their episodes. `reading` goes to `read_log`."""
    log = data if isinstance(data, Log) else read_log(data, **reading)
    if log.rules is None:
        raise ValueError(
            "measures need a column 'rule' that gives the rule in force, from 0 to "
            f"{len(log.answers) - 1}, in every row. If it has another name or other codes, "
            "map them: --column rule=NAME, --recode rule:OLD=NEW"
        )
    if log.missed.all():
        raise ValueError("the log has no choices: every action is blank")
    log = log.take(np.flatnonzero(~log.missed.all(1)))  # an episode with no answer says nothing
    assert log.rules is not None
    # A trial that is absent from the file keeps the rule of the last one that is there.
    last_recorded = np.maximum.accumulate(log.recorded * np.arange(log.rules.shape[1]), axis=1)
    rules = np.take_along_axis(log.rules, last_recorded, axis=1)
    actions = np.where(log.missed, np.uint8(MOST_ACTIONS), log.actions)
    same_rules = behaviours(log.answers[:, ~log.missed])

    def measure(episodes: Array) -> Measures:
        lengths = log.lengths[episodes]
        rows, columns = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
        at = episodes[rows], columns
        trials = Trials(
            lengths=lengths,
            answers=log.answers[:, *at],
            rules=rules[at],
            behaviours=same_rules,
            actions=actions[at],
            answered=~log.missed[at],
            rewarded=log.rewards[at],
            told=log.told[at],
            labelled=log.labels is not None,
        )
        return Measures.of(trials)

    episodes_of = pd.Series(log.subjects).groupby(log.subjects, sort=False).indices
    return {subject: measure(episodes) for subject, episodes in episodes_of.items()}


def pool(by_subject: dict[str, Measures]) -> Measures:
    """Everyone's trials together, so that each trial or switch counts once."""
    return reduce(operator.add, by_subject.values())
