"""From a formula and a table to values and choices."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array, whole_number

from ...choice_rules import RowError
from ...tables import (
    MissingColumn,
    Source,
    code_of,
    identities,
    load,
    numbers,
    refuse_rows,
    row_name,
)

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
    scored: Array  # (rows,), bool: neither missed nor discounted
    columns: Mapping[str, str]  # the user's name for each of the formula's that differs
    notes: list[str]  # how the response was read, and then what was left out
    by: str | None = None
    groups: Mapping[str, Array] = field(default_factory=dict)  # the rows of each value of `by`

    @property
    def scored_arrays(self) -> tuple[Array, Array]:
        """The values and choices of the scored rows, with the options apart in memory."""
        if self.scored.all():
            return self.values, self.chosen
        return self.values.T.compress(self.scored, 1).T, self.chosen.T.compress(self.scored, 1).T

    def take(self, rows: Array) -> "Choices":
        parts = (self.rows[rows], self.values[rows], self.chosen[rows], self.scored[rows])
        return Choices(self.formula, *parts, self.columns, self.notes[:1])


def read_choices(
    formula: str,
    data: Source,
    discount: int = 0,
    by: str | None = None,
    *,
    count_from: int | None = None,
    **reading: Any,
) -> Choices:
    """The choices that a formula picks from a table, in groups if `by` names a column.

    Args:
        discount: how many first rows of each person, by `subject` or else `by`, not to score.
        count_from: 0 or 1: the position of the first option, where the response leaves it open.
        reading: the keywords of `tables.load`, such as `columns`, `recode`, `sheet` and `where`.
    """
    parsed, columns = Formula.parse(formula), dict(reading.get("columns") or {})
    discount = whole_number("discount", discount, 0)
    count_from = None if count_from is None else whole_number("count_from", count_from, 0, 1)
    ids = [by or "subject", "subject"]
    optional = ["subject"] if discount or "subject" in columns else []
    is_in_files = by and not (by == "subject" and reading.get("one_per_file"))
    required = [parsed.response, *parsed.options, *(ids[:1] if is_in_files else [])]
    try:
        table = load(data, required, optional, ids=ids, **reading)
    except MissingColumn as error:
        if "+" in error.name and error.name in parsed.options:
            raise ValueError(f"in {formula!r}, separate the options with |, not +") from None
        raise

    chosen, coding = _response(table[parsed.response], parsed.labels, count_from)
    missed, discounted = np.isnan(chosen[:, 0]), np.arange(len(chosen)) < discount
    people = table.get("subject", table.get(ids[0]))  # groups may be conditions, not people
    if discount and people is not None:
        discounted = people.groupby(identities(people)[0]).cumcount().to_numpy() < discount
    elif discount:
        coding += "; with no subject column, all rows are one person's"
    counts = {f"rows left out for a blank {parsed.response}": missed, "rows discounted": discounted}
    notes = [f"{what}: {rows.sum():,}" for what, rows in counts.items() if rows.any()]
    groups = {}
    if by:
        codes, names = identities(table[by])
        groups = {names[code]: rows for code, rows in table[by].groupby(codes).indices.items()}
    scored = ~(missed | discounted)
    arrays = table.index, parsed.values(table, needed=scored), chosen, scored
    return Choices(parsed, *arrays, columns, [coding, *table.notes, *notes], by, groups)


@contextmanager
def naming_rows(rows: pd.Index, used: Array) -> Iterator[None]:
    """A head names a row that it refuses by its place among those `used`; this gives its label."""
    try:
        yield
    except RowError as error:
        name = row_name(rows[used], error.row[0])
        raise ValueError(f"{error.reason}, but {name} is {error.values}") from None


def _response(
    column: pd.Series, labels: tuple[str, ...], count_from: int | None
) -> tuple[Array, str]:
    """Each option's share of each row's choices, and how that was read, in words."""
    count, name = len(labels), column.name
    hint = f"Map other codes to an option, or a miss to a blank: --recode {name}:OLD={labels[0]}"
    names = {code_of(label): index for index, label in enumerate(labels)}
    if column.dtype.kind not in "biuf" or any(isinstance(code, float) for code in names):
        places, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = list(map(code_of, distinct))
        unknown = np.array([code is not None and code not in names for code in codes])
        if not unknown.any() or any(isinstance(code, str) and code in names for code in codes):
            refuse_rows(column, unknown[places], f"one of {', '.join(labels)}", hint)
            positions = np.array([names.get(code, np.nan) for code in codes])[places]
            return _one_hot(positions, count), f"{name} was read as the name of the chosen option"

    y = numbers(column, hint).astype(float, copy=False)
    if count == 2 and count_from is None and not (y == 2).any():
        refuse_rows(column, (y < 0) | (y > 1), "from 0 to 1, or 1 or 2", hint)
        return np.array([y, 1 - y]).T, f"{name} was read as 1 = {labels[0]}, 0 = {labels[1]}"
    if count_from is None:
        count_from = 1 if (y == count).any() else 0 if (y == 0).any() else None
    allowed = np.arange(count) + (1 if count_from is None else count_from)
    wrong = ~(np.isin(y, allowed) | np.isnan(y))
    refuse_rows(column, wrong, f"a position from {allowed[0]} to {allowed[-1]}", hint)
    if count_from is None:
        raise ValueError(
            f"{name} holds neither 0 nor {count}, so does 1 mean {labels[0]} or {labels[1]}? "
            "Pass count_from=1 or count_from=0 (--count-from), or write the options' names"
        )
    reading = ", ".join(f"{n} = {label}" for n, label in zip(allowed, labels, strict=True))
    return _one_hot(y - count_from, count), f"{name} was read as {reading}"


def _one_hot(positions: Array, count: int) -> Array:
    return np.where(np.isnan(positions), np.nan, positions == np.arange(count)[:, None]).T
