"""An agent that has been fitted to a log."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array
from hiddenrule_env.seeds import Purpose, generator

from ..results import POOLED, Total
from .likelihood import Likelihood
from .simulation import played


@dataclass(frozen=True, eq=False, repr=False)
class AgentFit(Total):
    """`fits` holds each subject's `Fit`, or one named "pooled". The measures here are their sums.

    `params`, `coef`, `se`, `low` and `high` hold numbers if pooled, else a Series by subject.
    """

    likelihood: Likelihood
    held_out: Mapping[str, float] = field(default_factory=dict)  # of those with several episodes

    @property
    def pooled(self) -> bool:
        return self.by is None

    @property
    def group(self) -> str | None:
        """The column that names each subject's group."""
        return self.likelihood.log.group

    @property
    def groups(self) -> dict[str, str]:
        log = self.likelihood.log
        return {} if log.groups is None else dict(zip(log.subjects, log.groups, strict=True))

    @property
    def params(self) -> dict[str, Any]:
        return self._collected("params")

    @property
    def coef(self) -> dict[str, Any]:
        return self._collected("coef")

    @property
    def se(self) -> dict[str, Any]:
        return self._collected("se")

    @property
    def low(self) -> dict[str, Any]:
        return self._collected("low")

    @property
    def high(self) -> dict[str, Any]:
        return self._collected("high")

    def rows(self) -> list[dict[str, Any]]:
        rows = super().rows()
        for name, row in zip(self.fits, rows, strict=True) if self.held_out else ():
            row["held_out"] = self.held_out.get(name, math.nan)
        return rows

    def labels(self) -> list[dict[str, str]]:
        labels, groups = super().labels(), self.groups
        if self.pooled or self.group is None:
            return labels
        column = self.column_for(self.group)
        return [own | {column: groups[name]} for name, own in zip(self.fits, labels, strict=True)]

    def values_by_episode(self) -> dict[str, Array]:
        return self.values_of(self.likelihood.log.subjects)

    def values_of(self, subjects: Iterable[str]) -> dict[str, Array]:
        """Their free parameters. A subject with no choices borrows someone else's."""
        anyone = next(iter(self.fits.values()))
        fits = [anyone if self.pooled else self.fits.get(name, anyone) for name in subjects]
        by_parameter = zip(*(fit.estimates for fit in fits), strict=True)
        return {each[0].axis.name: np.array([e.value for e in each]) for each in by_parameter}

    def trials(self) -> pd.DataFrame:
        """Each trial's values, probabilities and state before the choice, at the estimates."""
        log, parameters = self.likelihood.log, self.values_by_episode()
        values, probabilities, scores = self.likelihood.trials(parameters)
        names = np.array([int(n) if n.isdecimal() else n for n in log.action_names], object)
        actions = np.where(log.trials.missed, np.array(None), names[log.trials.actions])
        rewards = pd.arrays.IntegerArray(log.trials.rewards.astype(int), ~log.trials.told)
        parts = [
            log.keys().assign(action=pd.array(actions), reward=rewards),
            pd.DataFrame(values, columns=names).add_prefix("value_"),
            pd.DataFrame(probabilities, columns=names).add_prefix("p_"),
            pd.DataFrame({"loglik": scores}),
            pd.DataFrame(self.likelihood.by_row(parameters, states=True)).add_prefix("state_"),
        ]
        table = pd.concat(parts, axis=1)
        table.insert(0, "model", self.model, allow_duplicates=True)
        is_fitted = self.pooled | pd.Index(log.subjects).isin(list(self.fits))
        return table[log.recorded & is_fitted.repeat(log.lengths)].reset_index(drop=True)

    def simulate(self, seed: int | None = 0) -> pd.DataFrame:
        """A log of the same design, played by the fitted agents."""
        model, log = self.likelihood.model, self.likelihood.log
        return played(model, log, self.values_by_episode(), generator(seed, Purpose.POLICY)).frame()

    def _collected(self, what: str) -> dict[str, Any]:
        each = {name: getattr(fit, what) for name, fit in self.fits.items()}
        return (
            each[POOLED] if self.pooled else dict(pd.DataFrame(each.values(), list(each)).items())
        )
