"""From a formula and a table to values and choices."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array, whole_number

from ...tables import Recoding, Source, as_table, code_of, numbers, refuse_rows, select

_NAME = r"\s*(?:`[^`]+`\s*|[^`~|\s][^`~|]*)"
_FORMULA = re.compile(rf"{_NAME}~{_NAME}(?:\|{_NAME})*")


@dataclass(frozen=True)
class Formula:
    """`response ~ option | option | ...`: names of columns, and nothing that could be evaluated."""

    response: str
    options: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Formula":
        if not isinstance(text, str):
            raise TypeError(f"a formula is text, such as 'y ~ a | b', not {type(text).__name__}")
        if not _FORMULA.fullmatch(text):
            raise ValueError(
                f"cannot read the formula {text!r}: write 'y ~ a | b', with one column of values "
                "for each option, and `backticks` around a name that holds ~ or |"
            )
        names = [name.strip().strip("`") for name in re.findall(_NAME, text)]
        if names[0] in names[1:] or len(set(map(code_of, names[1:]))) < len(names) - 1:
            raise ValueError(f"the formula {text!r} names a column twice")
        return cls(names[0], tuple(names[1:]))

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each option. A single column stands against its complement."""
        return self.options if len(self.options) > 1 else (*self.options, f"1 - {self.options[0]}")

    def values(self, table: Mapping[str, pd.Series], needed: Array | bool = True) -> Array:
        """(rows, options). A value may be blank only in a row that is not needed."""
        columns = [numbers(table[name]) for name in self.options]
        for name, column in zip(self.options, columns, strict=True):
            refuse_rows(table[name], needed & ~np.isfinite(column), "a finite number")
        return np.array(columns if len(columns) > 1 else [columns[0], 1 - columns[0]]).T

    def __str__(self) -> str:
        return f"{self.response} ~ {' | '.join(self.options)}"


@dataclass(frozen=True, eq=False)
class Choices:
    formula: Formula
    rows: pd.Index  # each row's label
    values: Array  # (rows, options)
    chosen: Array  # (rows, options): each option's share of the choices; NaN if missed
    discounted: Array  # (rows,), bool
    coding: str  # how the response was read
    columns: Mapping[str, str]  # the user's name for each of the formula's that differs
    empty_rows: int = 0
    by: str | None = None
    groups: Mapping[str, Array] = field(default_factory=dict)  # the rows of each value of `by`

    @property
    def scored(self) -> Array:
        return ~(np.isnan(self.chosen[:, 0]) | self.discounted)

    @property
    def scored_arrays(self) -> tuple[Array, Array]:
        """The values and choices of the scored rows, with the options apart in memory."""
        scored = self.scored
        if scored.all():
            return self.values, self.chosen
        return self.values.T.compress(scored, 1).T, self.chosen.T.compress(scored, 1).T

    @property
    def notes(self) -> list[str]:
        counts = {
            "empty rows left out": self.empty_rows,
            f"rows left out for a blank {self.formula.response}": np.isnan(self.chosen[:, 0]).sum(),
            "rows discounted": self.discounted.sum(),
        }
        return [self.coding, *(f"{what}: {count:,}" for what, count in counts.items() if count)]

    def take(self, rows: Array) -> "Choices":
        parts = (self.rows[rows], self.values[rows], self.chosen[rows], self.discounted[rows])
        return Choices(self.formula, *parts, self.coding, self.columns)


def read_choices(
    formula: str,
    data: Source,
    discount: int = 0,
    by: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    recode: Recoding | None = None,
    sheet: str | None = None,
    count_from: int | None = None,
) -> Choices:
    """The choices that a formula picks from a table, in groups if `by` names a column.

    Args:
        discount: how many first rows of each person, by `subject` or else `by`, not to score.
        columns: your name for each of the formula's, or for `subject`, that differs.
        recode: values to replace: `{"choice": {-1: None}}`.
        sheet: which sheet of a workbook.
        count_from: 0 or 1: the position of the first option, where the response leaves it open.
    """
    parsed, columns = Formula.parse(formula), dict(columns or {})
    discount, person = whole_number("discount", discount, 0), by or "subject"
    count_from = None if count_from is None else whole_number("count_from", count_from, 0, 1)
    required = [parsed.response, *parsed.options, *filter(None, [by])]
    expected = [columns.get(name, name) for name in required]
    frame = as_table(data, expected, [columns.get(n, n) for n in (person, "subject")], sheet)
    optional = ["subject"] if discount or "subject" in columns else []
    known = set(map(code_of, (*frame.columns, *columns)))
    if any("+" in name and code_of(name) not in known for name in parsed.options):
        raise ValueError(f"in {formula!r}, separate the options with |, not +")
    table = select(frame, required, optional, columns, recode)

    chosen, coding = _response(table[parsed.response], parsed.labels, count_from)
    owners = table.get("subject", table.get(person))  # groups may be conditions, not people
    if discount and owners is not None:
        discounted = _grouped(owners).cumcount().to_numpy() < discount
    else:
        discounted = np.arange(len(frame)) < discount
        coding += "; with no subject column, all rows are one person's" if discount else ""
    return Choices(
        parsed,
        frame.index,
        parsed.values(table, needed=~(np.isnan(chosen[:, 0]) | discounted)),
        chosen,
        discounted,
        coding,
        columns,
        frame.attrs.get("empty_rows", 0),
        by,
        {str(name): rows for name, rows in _grouped(table[by]).indices.items()} if by else {},
    )


def _grouped(column: pd.Series) -> Any:
    refuse_rows(column, column.isna().to_numpy(), "filled in")
    return column.groupby(column.to_numpy(), sort=False)


def _response(
    column: pd.Series, labels: tuple[str, ...], count_from: int | None
) -> tuple[Array, str]:
    """Each option's share of each row's choices, and how that was read, in words."""
    count, name = len(labels), column.name
    names = {code_of(label): index for index, label in enumerate(labels)}
    if column.dtype.kind not in "biuf" or any(isinstance(code, float) for code in names):
        places, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = list(map(code_of, distinct))
        unknown = np.array([code is not None and code not in names for code in codes])
        if not unknown.any() or any(isinstance(code, str) and code in names for code in codes):
            refuse_rows(column, unknown[places], f"one of {', '.join(labels)}", _hint(name, labels))
            positions = np.array([names.get(code, np.nan) for code in codes])[places]
            return _one_hot(positions, count), f"{name} was read as the name of the chosen option"

    y = numbers(column, _hint(name, labels)).astype(float, copy=False)
    if count == 2 and count_from is None and not (y == 2).any():
        refuse_rows(column, (y < 0) | (y > 1), "from 0 to 1, or 1 or 2", _hint(name, labels))
        return np.array([y, 1 - y]).T, f"{name} was read as 1 = {labels[0]}, 0 = {labels[1]}"
    if count_from is None:
        count_from = 1 if (y == count).any() else 0 if (y == 0).any() else None
    allowed = np.arange(count) + (1 if count_from is None else count_from)
    wrong = ~(np.isin(y, allowed) | np.isnan(y))
    refuse_rows(
        column, wrong, f"a position from {allowed[0]} to {allowed[-1]}", _hint(name, labels)
    )
    if count_from is None:
        raise ValueError(
            f"{name} holds neither 0 nor {count}, so does 1 mean {labels[0]} or {labels[1]}? "
            "Pass count_from=1 or count_from=0 (--count-from), or write the options' names"
        )
    reading = ", ".join(f"{n} = {label}" for n, label in zip(allowed, labels, strict=True))
    return _one_hot(y - count_from, count), f"{name} was read as {reading}"


def _one_hot(positions: Array, count: int) -> Array:
    return np.where(np.isnan(positions), np.nan, positions == np.arange(count)[:, None]).T


def _hint(name: object, labels: tuple[str, ...]) -> str:
    return (
        f"Map other codes to an option, or to a blank for a miss: --recode {name}:OLD={labels[0]}"
    )
