"""From a log's codes to positions: which actions there are, and what each rule answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hiddenrule_env import Task
from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.learning.learner import MAX_ACTIONS
from hiddenrule_env.task import ACTIONS

from ..tables import MissingColumn, Table, code_of, listed, numbers, refuse_rows, refuse_slips
from .log import MAX_ANSWERS

BLANK, OTHER = -1, -2


class Choices(NamedTuple):
    """What was on offer and what was chosen, in each row of the table."""

    codes: list[Any]  # of the actions
    names: tuple[str, ...]  # the same, in the user's own letter case
    actions: Array  # BLANK for a miss
    points: Array | None
    answers: Array  # (rows, rules)

    @classmethod
    def of(cls, table: Table, rules: Any, actions: Sequence[object] | None) -> "Choices":
        actions = None if actions is None else list(actions)
        has_points, by_action = "x1" in table and "x2" in table, is_by_action(rules)
        given = [] if by_action else _rule_columns(table)
        if not (given or by_action or has_points):
            missing = MissingColumn("x2" if "x1" in table else "rule_0", table.header)
            raise ValueError(
                f"{missing.problem}. For a plain bandit or reversal task, pass --rules actions. "
                "Other logs need each rule's answer as rule_0, rule_1, ..., or a point as x1 and "
                "x2; see --column"
            )
        sources = [table["action"]] if by_action else given
        if actions is not None and not sources:
            raise ValueError("with points the actions are 0-3; map other codes with --recode")
        stated = [code for code in dict.fromkeys(map(code_of, actions or ())) if code is not None]
        codes = stated or _action_codes(sources, has_points)
        whole_number("the number of different actions (see --actions)", len(codes), 2, MAX_ACTIONS)
        hint = "Mark a miss with a blank, map codes (--recode action:-1=), or list all --actions"
        chosen = positions(table["action"], codes, False, hint)
        made = chosen >= 0
        points = (
            np.stack([_finite(table[x], made) for x in ("x1", "x2")], 1) if has_points else None
        )
        if by_action:
            whole_number("rows × actions", len(made) * len(codes), 1, MAX_ANSWERS)
            answers = np.tile(np.arange(len(codes), dtype=np.uint8), (len(made), 1))
        elif given:
            each = [positions(column, codes, made).clip(0).astype(np.uint8) for column in given]
            answers = np.stack(each, 1)
        else:
            answers = _answers_on(points, rules)
        cells = (cell for column in (*given, table["action"]) for cell in column.unique())
        written = {code_of(cell): str(cell) for cell in (*(actions or ()), *cells)}
        names = tuple(f"{c:.15g}" if isinstance(c, float) else written[c] for c in codes)
        return cls(codes, names, chosen, points, answers)


def is_by_action(rules: Any) -> bool:
    return isinstance(rules, str) and rules == "actions"


def answers_in_force(table: Table) -> pd.Series:
    """In each row, the cell of the rule that the column `rule` names."""
    cells = np.stack([column.to_numpy(object) for column in _rule_columns(table)])
    rules = lookup(table["rule"], range(len(cells)))
    found = np.where(rules < 0, np.nan, cells[rules.clip(0), np.arange(len(rules))])
    return pd.Series(found, table.index, name="rule")


def lookup(column: pd.Series, codes: Sequence[Any]) -> Array:
    """Where each cell is among the codes, or BLANK, or OTHER."""
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    known = {code: index for index, code in enumerate(codes)} | {None: BLANK}
    return np.array([known.get(code_of(cell), OTHER) for cell in distinct], np.int32)[places]


def positions(
    column: pd.Series, codes: Sequence[Any], needed: Array | bool, hint: str = ""
) -> Array:
    found = lookup(column, codes)
    refuse_rows(column, found == OTHER, f"one of {listed(codes)}", hint)
    refuse_rows(column, needed & (found == BLANK), "filled in where there is an action", hint)
    return found


def _rule_columns(table: Table) -> list[pd.Series]:
    count = sum(name.removeprefix("rule_").isdecimal() for name in table)
    for name in (names := [f"rule_{index}" for index in range(count)]):
        if name not in table:
            raise ValueError(
                f"{MissingColumn(name, table.header).problem}. The rules' columns are counted "
                "from 0, without gaps; map yours: --column rule_0=NAME --column rule_1=NAME"
            )
    return [table[name] for name in names]


def _action_codes(columns: list[pd.Series], has_points: bool) -> list[Any]:
    ours = [float(action) for action in range(ACTIONS)]
    found = {code_of(cell): column.name for column in columns for cell in column.unique()}
    found.pop(None, None)
    if has_points and set(found) <= set(ours):
        return ours
    refuse_slips({code: name for code, name in found.items() if isinstance(code, str)})
    return sorted(found, key=lambda code: (isinstance(code, str), code))


def _answers_on(points: Any, rules: Any) -> Array:
    rule_set = Task(rules="standard" if rules is None else rules).rule_set
    if rule_set.contexts:  # its borders depend on m and s, which a log does not give
        raise ValueError("for a grid, put each point's cell in rule_context; pass --rules actions")
    whole_number("rows × rules", len(points) * rule_set.count, 1, MAX_ANSWERS)
    return np.ascontiguousarray(rule_set.answers(points).T, np.uint8)


def _finite(column: pd.Series, needed: Array) -> Array:
    with np.errstate(over="ignore"):
        values = numbers(column).astype(np.float32)
    refuse_rows(column, needed & ~np.isfinite(values), "a finite number")
    return np.where(np.isfinite(values), values, np.float32(0))
