"""Rule sets. A rule is a function from points (..., 2) to labels 0-3."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, whole_number
from ..seeds import Purpose, generator
from .points import OCTANT_POINTS, coordinates, draw_points, octant, quantiles, sides
from .shape import ACTIONS, as_points, categories

MAX_RULES = 1024
MAX_GRID_SIDE = 32

Rule = Callable[[Array], ArrayLike]
Rules = str | Sequence[Rule]  # as a user names a rule set


class RuleSet(ABC):
    """The rules that may be in force, and all that follows from them."""

    setting: str | tuple[Rule, ...]  # the value of `Task.rules`
    count: int
    regions: int | None = len(OCTANT_POINTS)  # equally likely; the answers depend on them alone
    contexts: int | None = None  # parts of the plane that each have a hidden rule of their own
    exact = True  # whether `survey` stands for the plane exactly, so that bounds can be proven

    @abstractmethod
    def answers(self, points: Array) -> Array:
        """Every rule's label for every point: (..., 2) -> (count, ...), uint8."""

    def targets(self, points: Array, rules: Array) -> Array:
        """The label of the rule in force: (..., 2) and (...) -> (...)."""
        return answer_of(self.answers(points), rules)

    def region(self, points: Array) -> Array:
        return octant(points)

    def context(self, points: Array) -> Array | None:
        return None

    @cached_property
    def survey(self) -> Array:
        """The answers on equally likely points that stand for the plane: (count, points)."""
        return self.answers(OCTANT_POINTS)

    @cached_property
    def behaviours(self) -> Array:
        """For each rule, the first one that is the same function."""
        return behaviours(self.survey)


class Standard(RuleSet):
    """Rules 1 and 2 are the same function, as in the study that defined the task."""

    setting, count = "standard", 4

    def answers(self, points: Array) -> Array:
        right, top, above_rising, above_falling = sides(points)
        f1 = 2 * top + right
        return np.array([2 * right + top, f1, f1, 2 * above_rising + above_falling])


class Relabellings(RuleSet):
    """Each rule gives the four quadrants of standard rule 0 its own labels."""

    def __init__(self, setting: str, labels: ArrayLike) -> None:
        self._labels = np.array(labels, np.uint8)  # (count, quadrants)
        self.setting, self.count = setting, len(self._labels)

    def answers(self, points: Array) -> Array:
        return self._labels.take(self._quadrant(points), axis=1)

    def targets(self, points: Array, rules: Array) -> Array:
        return self._labels.take(ACTIONS * rules + self._quadrant(points))

    @staticmethod
    def _quadrant(points: Array) -> Array:
        right, top, *_ = sides(points)
        return 2 * right + top


class Grid(RuleSet):
    """A hidden table. Each cell is a small task whose rule r says "the answer is r"."""

    count = ACTIONS

    def __init__(self, columns: int, rows: int, m: float, s: float) -> None:
        self.setting = f"grid:{columns}x{rows}"
        self.regions = self.contexts = columns * rows
        self._borders, self._rows = (quantiles(m, s, columns), quantiles(m, s, rows)), rows

    def answers(self, points: Array) -> Array:
        shape = points.shape[:-1]
        return (
            np.arange(ACTIONS, dtype=np.uint8).repeat(np.prod(shape, dtype=int)).reshape(-1, *shape)
        )

    def targets(self, points: Array, rules: Array) -> Array:
        return rules

    def region(self, points: Array) -> Array:
        # Comparing with every border is many times faster than a binary search.
        column, row = (
            np.less_equal.outer(borders, x).view(np.uint8).sum(0, np.uint8)
            for borders, x in zip(self._borders, coordinates(points), strict=True)
        )
        return column * np.uint16(self._rows) + row

    context = region


class OwnRules(RuleSet):
    """A user's functions. Nothing is known of them but what they answer."""

    regions, exact = None, False

    def __init__(self, functions: Sequence[Rule], m: float, s: float) -> None:
        self.setting = self._functions = tuple(functions)
        self.count = whole_number("the number of rules", len(functions), 2, MAX_RULES)
        self._scale = m, s
        self.answers(np.tile(OCTANT_POINTS * np.float32(m / 2), (3, 1, 1)))  # fails now, if at all

    def answers(self, points: Array) -> Array:
        return np.array([self._ask(rule, points) for rule in range(self.count)], np.uint8)

    def targets(self, points: Array, rules: Array) -> Array:
        targets = np.empty(rules.shape, np.uint8)
        for rule in np.flatnonzero(np.bincount(rules.ravel())):
            in_force = np.unravel_index(np.flatnonzero(rules == int(rule)), rules.shape)
            targets[in_force] = self._ask(int(rule), points[in_force])
        return targets

    def region(self, points: Array) -> Array:
        raise ValueError("your own rules have no regions; only the built-in rules have them")

    @cached_property
    def survey(self) -> Array:
        size = min(2**20, 2**25 // self.count)
        return self.answers(draw_points(*self._scale, (size,), generator(0, Purpose.EPISODES, 0)))

    def _ask(self, rule: int, points: Array) -> Array:
        labels = self._functions[rule](points.copy())
        return categories(f"the labels of rule {rule}", labels, points.shape[:-1])


def rule_set(rules: Any, m: float = 1.5, s: float = 0.8) -> RuleSet:
    """The rule set that a user names, for points of this law."""
    labels = range(ACTIONS)
    match rules:
        case "standard":
            return Standard()
        case "rotations":
            return Relabellings("rotations", [np.roll(labels, -turn) for turn in labels])
        case "permutations":
            return Relabellings("permutations", list(permutations(labels)))
        case str() if grid := re.fullmatch(r"grid:(\d+)[x×](\d+)", rules.replace(" ", "").lower()):
            a, b = (whole_number("a grid's side", int(n), 1, MAX_GRID_SIDE) for n in grid.groups())
            return Grid(a, b, m, s)
        case [*functions] if all(map(callable, functions)):
            return OwnRules(functions, m, s)
    raise ValueError(
        "rules must be standard, rotations, permutations, grid:AxB or a list of functions, "
        f"not {rules!r:.200}"
    )


def apply_rule(rule: int, points: ArrayLike, rules: Rules = "standard") -> Array:
    """The labels that a rule gives: (..., 2) -> (...). Points are read as float32."""
    answers = rule_set(rules).answers(as_points(points))
    return answers[whole_number("rule", rule, 0, len(answers) - 1)].astype(np.int64)


def answer_of(answers: Array, rules: Array) -> Array:
    """The answer of the rule in force: (count, ...) and (...) -> (...)."""
    if len(answers) > 8:
        return np.take_along_axis(answers, rules[None], 0)[0]
    # A few masks are several times faster than an indexed look-up.
    in_force = np.equal.outer(np.arange(len(answers), dtype=np.uint8), rules).view(np.uint8)
    return (answers * in_force).sum(0, answers.dtype)


def behaviours(answers: Array) -> Array:
    """For each rule, the first one that always gives the same answer: (count, n) -> (count,)."""
    firsts: dict[bytes, int] = {}
    return np.array([firsts.setdefault(own.tobytes(), rule) for rule, own in enumerate(answers)])


def best_share(answers: Array) -> Array:
    """The largest share of the rules that agree on each point: (count, ...) -> (...).

    Its mean over points is the best accuracy without feedback.
    """
    votes = [(answers == action).sum(0, dtype=np.uint16) for action in range(ACTIONS)]
    return np.max(votes, axis=0) / len(answers)
