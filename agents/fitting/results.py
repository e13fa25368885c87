"""What every fit reports, and the comparison of fits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array

from .optimize import Estimate, Status
from .uncertainty import Z

POOLED = "pooled"  # the name of a fit to all choices
CLEARLY_BETTER = 1.92  # in log-likelihood: p < 0.05 for one parameter
MAX_NOTES, MAX_NAMED = 12, 6  # on one model's fits; and the subjects named in one
MAX_LOPSIDED = 1.5  # how far an interval may reach, in units of Z standard errors, to show those
_ENDS = ("se", "low", "high")  # of the columns that go with a parameter
_REPORTED = ("model", "params", *_ENDS, "loglik", "aic", "bic", "npar", "nobs", "notes")


def note_on(estimate: Estimate) -> str | None:
    """Why an estimate has no interval."""
    name, value = estimate.axis.name, estimate.reported
    match estimate.status:
        case Status.LOW if estimate.axis.positive and estimate.axis.low == 0:
            cause = "the data are separable: " if name == "tau" else ""
            return f"{cause}the fit improves all the way to {name} = 0, shown as {value:g}"
        case Status.LOW | Status.HIGH if math.isinf(value):
            cause = "the values predict no better than chance: " if name == "tau" else ""
            return f"{cause}the fit improves without bound, all the way to {name} = {value:g}"
        case Status.LOW | Status.HIGH:
            side = "lower" if estimate.status is Status.LOW else "upper"
            return f"{name} is on its {side} bound, {value:g}, so it has no interval"
        case Status.FLAT:
            return f"the fit is flat in {name}: the data say nothing about it"
        case Status.ON_A_RIDGE:
            return f"the likelihood is flat around {name}: other values fit as well"
        case Status.ON_A_STEP:
            return f"the likelihood changes in steps with {name}, so it has no interval"
    return None


def _described(e: Estimate) -> str:
    """Readers take a standard error for an interval, so it is shown only where it is like one."""
    interval = "" if math.isnan(e.low) else f", 95% interval {e.low:.4g} to {e.high:.4g}"
    is_sound = max(e.high - e.value, e.value - e.low) < MAX_LOPSIDED * Z * e.se
    error = f" (standard error {e.se:.6g})" if is_sound else ""
    return f"{e.axis.name} = {e.reported:.6g}{error}{interval}"


class Text(str):
    """Text that an interactive session shows as it is."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """One model fitted to one set of choices."""

    model: str
    fixed: dict[str, float]
    estimates: Sequence[Estimate]
    loglik: float
    nobs: int
    remarks: Sequence[str]  # notes beyond those on the estimates
    covariance: Array | None = field(default=None, kw_only=True)  # in the order of `coef`

    @property
    def coef(self) -> dict[str, float]:
        """The free parameters."""
        return {estimate.axis.name: estimate.reported for estimate in self.estimates}

    @property
    def params(self) -> dict[str, float]:
        """All parameters."""
        return self.fixed | self.coef

    @property
    def se(self) -> dict[str, float]:
        """The free parameters' standard errors. NaN where one would mislead."""
        return {estimate.axis.name: estimate.se for estimate in self.estimates}

    @property
    def low(self) -> dict[str, float]:
        """The lower ends of their 95% intervals. Where one is NaN, a note says why."""
        return {estimate.axis.name: estimate.low for estimate in self.estimates}

    @property
    def high(self) -> dict[str, float]:
        return {estimate.axis.name: estimate.high for estimate in self.estimates}

    @property
    def npar(self) -> int:
        return len(self.estimates)

    @property
    def aic(self) -> float:
        return 2 * self.npar - 2 * self.loglik

    @property
    def bic(self) -> float:
        return self.npar * math.log(self.nobs) - 2 * self.loglik

    @property
    def notes(self) -> list[str]:
        """All that a reader should know before trusting the numbers."""
        return [*self.remarks, *filter(None, map(note_on, self.estimates))]

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _REPORTED}

    def summary(self) -> Text:
        lines = [f"{name} = {value:.6g} (fixed)" for name, value in self.fixed.items()]
        lines += map(_described, self.estimates)
        lines += [self._measures(), *(f"note: {note}" for note in self.notes)]
        return Text("\n  ".join([self._title(), *lines]))

    def _title(self) -> str:
        return f"{self.model}, {self.nobs:,} choices"

    def _measures(self) -> str:
        return f"log-likelihood {self.loglik:.4f}, AIC {self.aic:.4f}, BIC {self.bic:.4f}"

    def __repr__(self) -> str:
        return self.summary()


def flat_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Fits' rows with a column for each parameter, and for each one's error and interval."""
    rows = list(rows)
    table = pd.DataFrame(rows)
    table["notes"] = table.pop("notes").map("; ".join)
    suffixes = {"params": "", **{end: f"_{end}" for end in _ENDS}}
    table = table.drop(columns=list(suffixes), errors="ignore")
    own = [
        pd.DataFrame([row.get(key, {}) for row in rows]).add_suffix(suffix)
        for key, suffix in suffixes.items()
    ]
    place = table.columns.get_loc("loglik")
    return pd.concat([table.iloc[:, :place], *own, table.iloc[:, place:]], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Total(ABC):
    """One model fitted to each of several sets of choices. The measures are the sums of theirs."""

    model: str
    by: str | None  # the column that names each set; None if all choices are one set
    fits: Mapping[str, Fit]
    notes: Sequence[str]  # on how the data were read; each of `fits` has its own too

    def rows(self) -> list[dict[str, Any]]:
        return [own | fit.row() for own, fit in zip(self.labels(), self.fits.values(), strict=True)]

    def labels(self) -> list[dict[str, str]]:
        """For each of `fits`, the cells that say whose it is."""
        if self.by is None:
            return [{} for _ in self.fits]
        column = self.column_for(self.by)
        return [{column: name} for name in self.fits]

    def column_for(self, name: str) -> str:
        """A user's column keeps its name, unless one of ours has that."""
        fit = next(iter(self.fits.values()))
        ours = {*fit.row(), *fit.params, *(f"{key}_{end}" for key in fit.coef for end in _ENDS)}
        return "group" if name in ours | {"held_out"} else name

    def table(self) -> pd.DataFrame:
        """A row for each fit, with the estimates, their errors and the measures of fit."""
        return flat_table(self.rows())

    @abstractmethod
    def trials(self) -> pd.DataFrame:
        """A row for each trial, with its values and probabilities at the fitted parameters."""

    def notes_on_fits(self) -> list[str]:
        """Each note on `fits` once, with those whom it concerns. The most common come first."""
        concerned: dict[str, list[str]] = {}
        for name, fit in self.fits.items():
            for note in (note for note in fit.notes if note not in self.notes):
                concerned.setdefault(note, []).append(name)
        notes = [
            f"{_listed(names)}: {note}" if self.by else note
            for note, names in sorted(concerned.items(), key=lambda item: -len(item[1]))
        ]
        if len(notes) > MAX_NOTES:
            notes[MAX_NOTES:] = [f"{len(notes) - MAX_NOTES:,} more notes are in the fits' rows"]
        return notes

    def summary(self) -> Text:
        if self.by is None:
            (fit,) = self.fits.values()
            lines = [fit.summary(), *(f"  note: {n}" for n in self.notes if n not in fit.notes)]
        else:
            errors = [f"{name}_se" for name in next(iter(self.fits.values())).coef]
            table = self.table().drop(columns=["model", "npar", "notes", *errors])
            notes = (f"note: {note}" for note in (*self.notes, *self.notes_on_fits()))
            lines = [self.model, table.to_string(index=False), *notes]
        return Text("\n".join(lines))

    def __repr__(self) -> str:
        return self.summary()

    @property
    def npar(self) -> int:
        return sum(fit.npar for fit in self.fits.values())

    @property
    def nobs(self) -> int:
        return sum(fit.nobs for fit in self.fits.values())

    @property
    def loglik(self) -> float:
        return sum(fit.loglik for fit in self.fits.values())

    @property
    def aic(self) -> float:
        return sum(fit.aic for fit in self.fits.values())

    @property
    def bic(self) -> float:
        return sum(fit.bic for fit in self.fits.values())


def _listed(names: list[str]) -> str:
    more = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def left_out(names: Iterable[str], fits: Mapping[str, Fit]) -> list[str]:
    """A note on those who have no fit, if there are any."""
    silent = ", ".join(repr(name) for name in dict.fromkeys(names) if name not in fits)
    return [f"left out, with no choices: {silent}"] if silent else []


def anova(*models: Fit | Total) -> pd.DataFrame:
    """Compare models of the same choices by AIC and BIC, in the order given.

    A weight is the model's share of exp(-criterion / 2) among these models.
    """
    if not models or not all(isinstance(model, Fit | Total) for model in models):
        raise TypeError("anova takes one or more fitted models: anova(first, second)")
    columns = ["model", "npar", "nobs", "loglik", "aic", "bic"]
    table = pd.DataFrame({name: [getattr(model, name) for model in models] for name in columns})
    if table["nobs"].nunique() > 1:
        counts = ", ".join(map(str, table["nobs"]))
        raise ValueError(f"models must be fitted to the same choices, but their nobs are {counts}")
    for criterion in ("aic", "bic"):
        support = np.exp((table[criterion].min() - table[criterion]) / 2)
        table[f"{criterion}_weight"] = support / support.sum()
    return table
