"""A choice rule that has been fitted to a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.seeds import Purpose, generator

from ...choice_rules import Head, RowError, draw
from ...tables import Source, as_table, select
from ..optimize.axes import Axis
from ..results import Fit, Total, anova
from . import measures
from .choices import Choices

MOST_SIMULATED = 10**8


@dataclass(frozen=True, eq=False, repr=False)
class RuleModel(Fit):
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
        count = 1 if nsim is None else whole_number("nsim", nsim, 1, MOST_SIMULATED // rows)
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
        return measures.sse(self.head, *self.choices.scored_arrays)

    @property
    def mse(self) -> float:
        return self.sse / self.nobs

    @property
    def rmse(self) -> float:
        return math.sqrt(self.mse)

    @property
    def accuracy(self) -> float:
        """The share of choices that were the most probable option."""
        return measures.hits(self.head, *self.choices.scored_arrays) / self.nobs

    def trials(self) -> pd.DataFrame:
        """Each row's values, probabilities and log-likelihood, which is NaN if it is not scored."""
        choices, scores = self.choices, np.full(len(self.choices.rows), np.nan)
        scores[choices.scored] = measures.log_terms(self.head, *choices.scored_arrays)
        arrays = {"value": choices.values, "chose": choices.chosen, "p": self._probabilities(None)}
        columns = {
            f"{prefix}_{label}": column
            for prefix, array in arrays.items()
            for label, column in zip(choices.formula.labels, array.T, strict=True)
        }
        return pd.DataFrame({"model": self.model, "row": choices.rows, **columns, "loglik": scores})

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
            frame = as_table(newdata, [columns.get(name, name) for name in formula.options], ())
            values, rows = formula.values(select(frame, formula.options, (), columns)), frame.index
        known = np.isfinite(values).all(1)
        probabilities = np.full(values.shape, np.nan)
        try:
            probabilities[known] = self.head.probabilities(values[known])
        except RowError as error:
            raise in_users_terms(error, rows[known]) from None
        return probabilities


@dataclass(frozen=True, eq=False, repr=False)
class RuleModels(Total):
    fits: Mapping[str, RuleModel]

    def trials(self) -> pd.DataFrame:
        tables = (fit.trials().assign(**self._label(name)) for name, fit in self.fits.items())
        return pd.concat(tables, ignore_index=True)


def in_users_terms(error: RowError, rows: pd.Index) -> RowError:
    """The same error, naming the row by its label: in a file, its row number."""
    return RowError(error.reason, (rows[error.row[0]],), error.values)
