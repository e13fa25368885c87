"""A head that has been fitted to a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.seeds import Purpose, generator

from ...choice_rules import Head, draw
from ...tables import Source, load
from ..optimize import Axis
from ..results import Fit, Total, anova
from . import objectives
from .choices import Choices, naming_rows

MAX_SIMULATED = 10**8


@dataclass(frozen=True, eq=False, repr=False)
class TableFit(Fit):
    """Measures cover the scored rows: not the discounted ones, nor those with a blank response."""

    head: Head  # at the estimates
    choices: Choices
    _axes: Sequence[Axis]  # of all parameters

    def predict(self, newdata: Source | None = None) -> Array:
        """P(first) for each row, or with three or more options, a column for each.

        Without `newdata`, every row is predicted, scored or not; NaN if it has no values.
        """
        probabilities = self._probabilities(newdata)
        return probabilities[:, 0] if probabilities.shape[1] == 2 else probabilities

    def simulate(
        self, nsim: int | None = None, seed: int | None = None, newdata: Source | None = None
    ) -> Array:
        """Draw a response for each row: (rows,), or (rows, nsim).

        With two options 1 is the first and 0 the second; with more, positions count from 1.
        """
        probabilities = self._probabilities(newdata)
        rows, options = probabilities.shape
        count = 1 if nsim is None else whole_number("nsim", nsim, 1, MAX_SIMULATED // rows)
        repeated = np.broadcast_to(probabilities[:, None], (rows, count, options))
        drawn = draw(repeated, generator(seed, Purpose.FITTING))
        responses = 1 - drawn if options == 2 else drawn + 1
        if (blank := np.isnan(probabilities[:, :1])).any():
            responses = np.where(blank, np.nan, responses)
        return responses[:, 0] if nsim is None else responses

    def anova(self, *others: Fit) -> pd.DataFrame:
        return anova(self, *others)

    def parspace(self) -> pd.DataFrame:
        """Each parameter's bounds and start."""
        spans = [(axis.low, axis.high, axis.start) for axis in self._axes]
        return pd.DataFrame(spans, [axis.name for axis in self._axes], ["lb", "ub", "start"])

    def constraints(self) -> dict[str, float]:
        """The parameters that were fixed, with their values."""
        return dict(self.fixed)

    @property
    def sse(self) -> float:
        return objectives.sse(self.head, *self.choices.scored_arrays)

    @property
    def mse(self) -> float:
        return self.sse / self.nobs

    @property
    def rmse(self) -> float:
        return math.sqrt(self.mse)

    @property
    def accuracy(self) -> float:
        """The share of choices that were the most probable option."""
        return objectives.hits(self.head, *self.choices.scored_arrays) / self.nobs

    def trials(self) -> pd.DataFrame:
        """Each row's values, probabilities and log-likelihood, which is NaN if it is not scored."""
        choices, scores = self.choices, np.full(len(self.choices.rows), np.nan)
        scores[choices.scored] = objectives.log_terms(self.head, *choices.scored_arrays)
        arrays = {"value": choices.values, "chose": choices.chosen, "p": self._probabilities(None)}
        columns = {
            f"{prefix}_{label}": column
            for prefix, array in arrays.items()
            for label, column in zip(choices.formula.labels, array.T, strict=True)
        }
        rows = choices.rows.to_frame(False) if choices.rows.nlevels > 1 else {"row": choices.rows}
        return pd.DataFrame({"model": self.model, **rows, **columns, "loglik": scores})

    def row(self) -> dict[str, Any]:
        return super().row() | {"mse": self.mse, "accuracy": self.accuracy}

    def _title(self) -> str:
        return f"{self.model}: {self.choices.formula}, {self.nobs:,} choices"

    def _measures(self) -> str:
        return f"{super()._measures()}, MSE {self.mse:.4f}"

    def _probabilities(self, newdata: Source | None) -> Array:
        formula, values, rows = self.choices.formula, self.choices.values, self.choices.rows
        if newdata is not None:
            columns = {k: v for k, v in self.choices.columns.items() if k in formula.options}
            table = load(newdata, formula.options, columns=columns)
            values, rows = formula.values(table), table.index
        known: Any = np.isfinite(values).all(1)
        probabilities = np.full(values.shape, np.nan)
        with naming_rows(rows, known):
            probabilities[known] = self.head.probabilities(values[known])
        return probabilities


@dataclass(frozen=True, eq=False, repr=False)
class TableFits(Total):
    fits: Mapping[str, TableFit]

    def trials(self) -> pd.DataFrame:
        tables = [fit.trials() for fit in self.fits.values()]
        if self.by:
            column = "group" if self.by in tables[0] else self.column_for(self.by)
            for table, name in zip(tables, self.fits, strict=True):
                table[column] = name
        return pd.concat(tables, ignore_index=True)
