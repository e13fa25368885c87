"""What a set of rules does, as opposed to how it is numbered."""

import numpy as np

from ..checks import Array
from ..rules import OCTANT_POINTS, rule_answers
from ..task import Task

SURVEY_POINTS = 2**20


def survey(task: Task) -> Array:
    """The rules' answers on equally likely points that stand for the plane: (4, points).

    They do so exactly for the built-in rules, and as a fixed random sample for a user's own.
    """
    if isinstance(task.rules, str):
        return rule_answers(OCTANT_POINTS, task.rules)
    points = Task(task.m, task.s, SURVEY_POINTS, "never").sample(1, seed=0).points[0]
    return rule_answers(points, task.rules)


def behaviours(answers: Array) -> Array:
    """For each rule, the first one that always gives the same answer: (rules, n) -> (rules,)."""
    firsts = [[np.array_equal(own, other) for other in answers].index(True) for own in answers]
    return np.array(firsts)
