"""Where each row of a log's table belongs: whose it is, in which episode, and when."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array, whole_number

from ..tables import Table, identities, numbers, refuse_rows, row_name
from .log import MAX_TRIALS, places

MAX_CONTEXTS = 1024
_REPEATED = (
    "If learning starts afresh in each run, name their column: --column episode=NAME. "
    "If it carries on, pass --rows-in-order"
)


class Layout(NamedTuple):
    subjects: Array  # (episodes,), as are the next three
    episodes: Array
    lengths: Array
    firsts: Array  # the number of the first trial
    lane: Array  # (rows,): each row's episode
    place: Array  # (rows,): its trial, counted from the episode's first
    at: Array  # (rows,): its place among all trials, end to end

    @classmethod
    def of(cls, table: Table, rows_in_order: bool) -> "Layout":
        person, people = identities(table["subject"])
        run, runs = identities(table.get("episode", pd.Series(0, table.index)))
        pairs, lane = np.unique(person * len(runs) + run, return_inverse=True)
        trial = _in_order(table, lane) if rows_in_order else _numbered(table["trial"])
        by_episode = pd.Series(trial).groupby(lane)
        firsts = by_episode.min().to_numpy()
        lengths, place = by_episode.max().to_numpy() - firsts + 1, trial - firsts[lane]
        if (total := lengths.sum(dtype=float)) > MAX_TRIALS:
            raise ValueError(
                f"a log holds at most {MAX_TRIALS:,} trials, but with its skipped numbers this one "
                f"has {total:,.0f}; the longest episode ends in "
                + row_name(table.index, int(place.argmax()))
            )
        at = (lengths.cumsum() - lengths)[lane] + place
        if np.bincount(at).max() > 1:
            hint = _REPEATED + ". If each file is a person, --one-per-file" * (
                table.index.nlevels > 1
            )
            repeated = pd.Index(at).duplicated()
            refuse_rows(table["trial"], repeated, "unique within a subject's episode", hint)
        person, run = np.divmod(pairs, len(runs))
        return cls(people[person], _plain(runs)[run], lengths, firsts, lane, place, at)

    @property
    def numbers(self) -> Array:
        return np.repeat(self.firsts, self.lengths) + places(self.lengths)

    def spread(self, values: Array, blank: Any = 0) -> Array:
        """From a value for each row to one for each trial, skipped ones included."""
        array = np.full((self.lengths.sum(), *values.shape[1:]), blank, values.dtype)
        array[self.at] = values
        return array

    def earlier(self, delay: int) -> Array:
        """For each row, the row of the trial `delay` before it: -1 if none, -2 if skipped."""
        rows = self.spread(np.arange(len(self.at)), -2)
        return np.where(self.place >= delay, rows[np.maximum(self.at - delay, 0)], -1)

    def carried(self, values: Array, *within: Array) -> Array:
        """`spread`, where a trial with no value, or -1, keeps the one before it in its episode."""
        values = self.spread(values, -1)
        if values.min() >= 0:
            return values
        keys = [np.repeat(np.arange(len(self.lengths)), self.lengths), *within]
        known = pd.Series(values).where(values >= 0).groupby(keys)
        return known.ffill().fillna(known.bfill()).fillna(0).to_numpy(values.dtype)

    def groups(self, column: pd.Series) -> Array:
        """Each episode's group, which is its subject's."""
        group, names = identities(column)
        first = (
            pd.Series(group).groupby(pd.factorize(self.subjects)[0][self.lane]).transform("first")
        )
        hint = "If one id names different people in the groups, give each their own"
        refuse_rows(column, group != first.to_numpy(), "the same in all of a subject's rows", hint)
        return names[group[np.unique(self.lane, return_index=True)[1]]]

    def contexts(self, column: pd.Series, needed: Array) -> tuple[Array, Array]:
        """Each trial's context as a number from 0, and as it was written."""
        codes, names = identities(column, needed)
        codes, names = self.carried(codes), _plain(names if len(names) else np.array(["0"]))
        if names.dtype.kind == "i" and 0 <= names.min() <= names.max() < MAX_CONTEXTS:
            return names[codes], names[codes]
        # Numbered within each subject, since each may have had stimuli of their own.
        person = np.repeat(pd.factorize(self.subjects)[0], self.lengths)
        ranks = pd.Series(codes).groupby(person).rank("dense").to_numpy(int)
        whole_number(
            f"the number of a subject's {column.name} values", ranks.max(), 1, MAX_CONTEXTS
        )
        return ranks - 1, names[codes]


def _numbered(column: pd.Series) -> Array:
    trial = numbers(column)
    refuse_rows(column, ~(np.abs(trial) < 2**53) | (trial != trial.round()), "a whole number")
    return trial.astype(np.int64)


def _in_order(table: Table, lane: Array) -> Array:
    if table.index.nlevels > 1:  # the order of files is that of their names, not of time
        file = pd.Series(table.index.codes[0])
        strays = (file != file.groupby(lane).transform("first")).to_numpy()
        hint = "Pass --one-per-file, or --column episode=file"
        refuse_rows(table["subject"], strays, "in one file under --rows-in-order", hint)
    return pd.Series(lane).groupby(lane).cumcount().to_numpy()


def _plain(names: Array) -> Array:
    """Names as integers, where that loses nothing."""
    is_plain = pd.Series(names, dtype=object).str.fullmatch("0|-?[1-9][0-9]{0,14}").all()
    return names.astype(np.int64) if is_plain else names
