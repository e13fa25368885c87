"""Behavioural measures from a trial log that says which rule was in force."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from hiddenrule_env.evaluation import Measures
from hiddenrule_env.task.rules import behaviours

from .logs import Log, read_log
from .tables import Source


def measures_by_subject(data: Log | Source, **reading: Any) -> dict[str, Measures]:
    """Each subject's measures, pooled over their episodes. `reading` goes to `read_log`."""
    log = read_log(data, **reading)
    if log.trials.rules is None:
        raise ValueError(
            "measures need a column 'rule' that gives the rule in force, from 0 to "
            f"{log.setting.rules - 1}, wherever there is an action"
            + "".join(f", but {note}" for note in log.notes if "is not used" in note)
            + ". To map yours: --column rule=NAME, --recode rule:OLD=NEW"
        )
    made = ~log.trials.missed
    if not made.any():
        raise ValueError("the log has no choices: every action is blank")
    same_rules = behaviours(log.trials.answers[made].T)
    log = log.take(np.flatnonzero(np.logical_or.reduceat(made, log.starts)))
    return {
        subject: Measures.of(log.trials[log.rows(own)], log.lengths[own], same_rules, log.delay)
        for subject, own in log.by_subject().items()
    }


def pool(by_subject: dict[str, Measures]) -> Measures:
    """Everyone's trials together, so that each trial or switch counts once."""
    return reduce(operator.add, by_subject.values())
