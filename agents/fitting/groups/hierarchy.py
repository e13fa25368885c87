"""The hierarchical fit of an agent: a population, and each person as one of it."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hiddenrule_env.checks import Array
from hiddenrule_env.seeds import Purpose, generator

from ..agents.likelihood import Likelihood
from ..agents.result import AgentFit
from ..optimize import Estimate, axis_of
from ..results import Fit, Text
from ..uncertainty import Z
from .integration import Moments
from .space import Space

if TYPE_CHECKING:
    from .population import Population

MAX_PARAMETERS = 8
MAX_GROUPS = 12
MAX_ERROR = 0.3  # in one person's log evidence. A sample that rests on a single point gives 1
_UNSETTLED = "the integral over the parameters did not settle, so do not trust these numbers"
POPULATION_COLUMNS = [
    "scale",
    *(f"{name}{part}" for name in ("mean", "sd") for part in ("", "_se", "_low", "_high")),
    *("median", "median_low", "median_high"),
]
DIFFERENCE_COLUMNS = ["parameter", "group", "minus", "difference", "se", "low", "high"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PersonFit(Fit):
    """Posterior means with 95% intervals. In `loglik` the parameters are integrated out."""

    @property
    def npar(self) -> int:
        return 0  # only the population's parameters are fitted

    def row(self) -> dict[str, Any]:
        return {k: v for k, v in super().row().items() if k not in ("aic", "bic", "npar")}

    def _measures(self) -> str:
        return f"marginal log-likelihood {self.loglik:.4f}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HierarchicalFit(AgentFit):
    """docs/groups.md describes the tables. `npar` counts the means and spreads."""

    population: pd.DataFrame
    differences: pd.DataFrame
    evidence_error: float

    @property
    def evidence(self) -> float:
        """The marginal log-likelihood."""
        return self.loglik

    @property
    def npar(self) -> int:
        return len(self.population) + len(self.population.index.unique("parameter"))

    @property
    def aic(self) -> float:
        return 2 * self.npar - 2 * self.evidence

    @property
    def bic(self) -> float:
        return self.npar * math.log(self.nobs) - 2 * self.evidence

    def population_of(self, group: str) -> pd.DataFrame:
        """One group's rows of `population`, by parameter. Without groups, all of them."""
        if self.group is None:
            return self.population
        own = self.population.index.get_level_values("group") == group
        return self.population[own].droplevel("group")

    @property
    def title(self) -> str:
        return (
            f"{self.model}: {len(self.fits):,} people, {self.nobs:,} choices, marginal loglik "
            f"{self.evidence:.2f} (numerical error {self.evidence_error:.2f})"
        )

    def summary(self) -> Text:
        population = self.population.drop(columns=["mean_low", "mean_high", "sd_se"])
        tables = (population, self.differences.set_index(DIFFERENCE_COLUMNS[:3]))
        lines = [
            self.title,
            *(table.to_string(float_format="{:.3f}".format) for table in tables if len(table)),
            *(f"note: {note}" for note in (*self.notes, *self.notes_on_fits())),
        ]
        return Text("\n".join(lines))


def fit_hierarchy(likelihood: Likelihood, people: Mapping[str, Array]) -> HierarchicalFit:
    """`people` holds each subject's episodes. Each of the log's groups has its own means."""
    from .population import fit_population  # SciPy's optimiser is slow to load

    model, log, episodes = likelihood.model, likelihood.log, list(people.values())
    space = Space(likelihood, episodes)
    labels = [""] * len(people) if log.groups is None else [log.groups[own[0]] for own in episodes]
    names, groups = np.unique(np.array(labels, object), return_inverse=True)
    _check_size(model.name, len(space.axes), len(people), len(names))

    if space.axes:
        rng = generator(0, Purpose.FITTING)
        with threadpool_limits(1, "blas"):  # on matrices this small, more threads only spin
            found = fit_population(space.log_likelihood, groups, space.centre, rng, space.natural)
        (evidences, errors, _), error = found.integral, found.error
        estimates = _people(found, space, groups)
        population = _population(found, space, names)
        differences = _differences(found, space, names)
    else:
        evidences, error, estimates = space.without_dimensions(), 0, np.empty((4, len(people), 0))
        errors, population, differences = np.zeros(len(people)), [], []

    fits, whole = {}, space.best_whole_values(estimates[0])
    for place, (subject, own) in enumerate(people.items()):
        own_estimates = [Estimate(axis_of(n, model.free[n]), v) for n, v in whole[place].items()]
        own_estimates += [
            Estimate(axis, value, se, low=low, high=high)
            for axis, value, se, low, high in zip(
                space.axes.values(), *estimates[:, place].tolist(), strict=True
            )
        ]
        fits[subject] = PersonFit(
            model.name,
            model.fixed,
            own_estimates,
            float(evidences[place]),
            likelihood.choices(own),
            [_UNSETTLED] if errors[place] > MAX_ERROR else [],
        )

    index = ["group", "parameter"]
    table = pd.DataFrame(population, columns=index + POPULATION_COLUMNS).set_index(index)
    contrasts = pd.DataFrame(differences, columns=DIFFERENCE_COLUMNS)
    for name in set(names) - set(names[groups[evidences > -np.inf]]):  # only the prior is left
        table.loc[table.index.get_level_values("group") == name, POPULATION_COLUMNS[1:]] = np.nan
        contrasts.loc[(contrasts[["group", "minus"]] == name).any(axis=1), "difference":] = np.nan
    return HierarchicalFit(
        model.name,
        "subject",
        fits,
        _notes(model.name, table, evidences),
        likelihood,
        population=table.droplevel("group") if log.groups is None else table,
        differences=contrasts,
        evidence_error=error,
    )


def _check_size(model: str, parameters: int, people: int, groups: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise ValueError(
            f"{model} has {parameters} free parameters, and a hierarchical fit takes at most "
            f"{MAX_PARAMETERS}: fix some"
        )
    if groups > MAX_GROUPS:
        raise ValueError(f"the group column has {groups} values, and may have at most {MAX_GROUPS}")
    if people <= groups:
        raise ValueError(
            "a hierarchical fit learns how people vary, so it needs a group of two or more; "
            "fit separately, without --hierarchical and --group"
        )


def _people(found: "Population", space: Space, groups: Array) -> Array:
    """Means, standard errors and the intervals' two ends: (4, people, parameters)."""
    possible = found.integral.log_evidence[:, None] > -np.inf
    means = np.where(possible, found.integral.means, space.natural(found.means[groups]))
    centre, sd = (np.nan_to_num(each) for each in found.people)
    ends = [space.natural(centre + shift * sd) for shift in (-Z, -1, 1, Z)]
    rest = (ends[2] - ends[1]) / 2, np.minimum(ends[0], means), np.maximum(ends[3], means)
    return np.array([means, *np.where(possible, rest, np.nan)])


def _population(found: "Population", space: Space, names: Array) -> list[tuple[Any, ...]]:
    rows = []
    for group, name in enumerate(names):
        for place, (parameter, axis) in enumerate(space.axes.items()):
            mean = _summary(
                found.means[group, place], found.mean_draws[group, place], found.weights
            )
            sd = np.maximum(
                _summary(found.spreads[place], found.spread_draws[place], found.weights), 0
            )
            median = axis.value(mean[[0, 2, 3]])
            rows.append((name, parameter, axis.bijector.name, *mean, *sd, *median))
    return rows


def _differences(found: "Population", space: Space, names: Array) -> list[tuple[Any, ...]]:
    rows = []
    for place, parameter in enumerate(space.axes):
        means, draws = found.means[:, place], found.mean_draws[:, place]
        for a, b in itertools.combinations(range(len(names)), 2):
            summary = _summary(means[b] - means[a], draws[b] - draws[a], found.weights)
            rows.append((parameter, names[b], names[a], *summary))
    return rows


def _summary(estimate: float, draws: Array, weights: Array) -> Array:
    """The estimate, the posterior's standard deviation, and a 95% interval that holds the estimate.

    The interval comes from moments, which need far fewer draws than quantiles do.
    """
    mean, sd = Moments.of(draws, weights)
    return np.array([estimate, sd, min(mean - Z * sd, estimate), max(mean + Z * sd, estimate)])


def _notes(model: str, population: pd.DataFrame, evidences: Array) -> list[str]:
    notes = []
    if alike := ", ".join(population[population["sd"] == 0].index.unique("parameter")):
        notes.append(
            f"{model}: the data do not show that people differ in {alike}. The sd is estimated "
            "as 0, so a group's members share one estimate; the intervals allow for differences"
        )
    if lost := np.isneginf(evidences).sum():
        notes.append(
            f"{lost} of {len(evidences)} people made choices that {model} cannot make. They do "
            "not count in its population, and show their group's medians. A head with lapses, "
            "such as +epsilon_greedy, allows any choice"
        )
    return notes
