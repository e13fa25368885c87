"""The rules: functions from points (..., 2) to labels 0-3."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .checks import ACTIONS, Array, categories, whole_number

RULES = 4
Rule = Callable[[Array], ArrayLike]
Rules = str | Sequence[Rule]

# A point in each octant, anticlockwise from the +x1 axis. The built-in rules depend on the octant
# alone, and the octants are equally likely, so these eight points stand for the whole plane.
OCTANT_POINTS = np.array(
    [(2, 1), (1, 2), (-1, 2), (-2, 1), (-2, -1), (-1, -2), (1, -2), (2, -1)], np.float32
)


def _sides(points: Array) -> tuple[Array, ...]:
    """On which side of each axis and diagonal the points lie, as 0 or 1."""
    x1, x2 = (np.asarray(points[..., axis], order="C") for axis in (0, 1))  # faster to compare
    return tuple(
        np.asarray(side).view(np.uint8) for side in (x1 >= 0, x2 >= 0, x2 >= x1, x2 >= -x1)
    )


def _standard(points: Array) -> Array:
    right, top, above_rising, above_falling = _sides(points)
    f1 = 2 * top + right
    # f1 and f2 are the same function in the study that defined the task.
    return np.array([2 * right + top, f1, f1, 2 * above_rising + above_falling])


def _rotations(points: Array) -> Array:
    f0 = _standard(points)[0]
    return np.array([(f0 + turn) & 3 for turn in range(RULES)])


BUILT_IN = {"standard": _standard, "rotations": _rotations}


def check_rules(rules: object) -> str | tuple[Rule, ...]:
    if isinstance(rules, str) and rules in BUILT_IN:
        return rules
    if isinstance(rules, Sequence) and len(rules) == RULES and all(map(callable, rules)):
        return tuple(rules)
    raise ValueError(f"rules must be standard, rotations or four callables, not {rules!r}")


def rule_answers(points: Array, rules: Rules) -> Array:
    """Every rule's label for every point: (..., 2) -> (4, ...), uint8."""
    if isinstance(rules, str):
        return BUILT_IN[rules](points)
    labels = [
        categories(f"the labels of rule {index}", rule(points.copy()), points.shape[:-1])
        for index, rule in enumerate(rules)
    ]
    return np.array(labels, np.uint8)


def answer_of(answers: Array, rules: Array) -> Array:
    """The answer of the rule in force: (4, ...) and (...) -> (...)."""
    # Four masks are several times faster than an indexed look-up.
    return np.asarray(sum(answer * (rules == rule) for rule, answer in enumerate(answers)))


def apply_rule(rule: int, points: ArrayLike, rules: Rules = "standard") -> Array:
    """The labels that a rule gives: (..., 2) -> (...). Points are read as float32."""
    rule = whole_number("rule", rule, 0, RULES - 1)
    labels: Array = rule_answers(as_points(points), check_rules(rules))[rule]
    return labels.astype(np.int64)


def as_points(points: ArrayLike) -> Array:
    array = np.asarray(points, np.float32)
    if array.shape[-1:] != (2,):
        raise ValueError(f"points must have shape (..., 2), not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"points must be finite, not {array[~np.isfinite(array)][0]}")
    return array


def octant(points: Array) -> Array:
    """The octant of each point, 0-7. A point on a border goes where the rules put it."""
    right, top, above_rising, above_falling = _sides(points)
    sides = right + top + above_rising + above_falling
    upper_left_half = np.array([5, 4, 3, 2, 1], np.uint8)
    lower_right_half = np.array([5, 6, 7, 0, 1], np.uint8)
    return np.where(above_rising, upper_left_half[sides], lower_right_half[sides])


def best_share(answers: Array) -> Array:
    """The largest share of the rules that agree on each point: (4, ...) -> (...).

    Its mean over points is the best accuracy without feedback.
    """
    votes = [(answers == action).sum(0, dtype=np.uint8) for action in range(ACTIONS)]
    share: Array = np.max(votes, axis=0) / len(answers)
    return share
