"""95% intervals that allow for the luck of the episodes, and for that of training seeds.

Each figure is, or is close to, a weighted sum of means of bounded values. So each gets the
interval of a bounded mean, which holds however skewed the values are: training seeds often either
learn a task or fail at it, and a few that all learned say little about the next.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.evaluation import mean_interval

MAX_BINS = 2000


class Difference(NamedTuple):
    """One accuracy less another on the same episodes, with its 95% interval."""

    difference: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class Estimate:
    """A figure, NaN if it is missing, and the independent sources of its error.

    A source is an array of deviations from the figure: the lowest and the highest that are
    possible, then those of each episode or seed.
    """

    value: float
    sources: dict[object, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str | None, correct: Array, episodes: int, horizon: int) -> Estimate:
        """An agent's accuracy, from the right answers of each seed in each bin of episodes."""
        sizes, seeds = np.diff(bin_edges(episodes)), correct.sum(1) / (episodes * horizon)
        mean = float(seeds.mean())
        possible = np.array([-mean, 1 - mean])
        bins = correct.mean(0) / horizon - mean * sizes
        sources: dict[object, Array] = {"episodes": np.append(possible, bins) / sizes.mean()}
        if len(seeds) > 1:
            sources[name, len(seeds)] = np.append(possible, seeds - mean)
        return cls(mean, sources)

    @classmethod
    def sum(cls, terms: Iterable[tuple[float, Estimate]]) -> Estimate:
        """A weighted sum. Terms that share a source are paired: all met the same episodes."""
        value, sources = 0.0, {}  # type: ignore[var-annotated]
        for weight, term in terms:
            value += weight * term.value
            for name, deviations in term.sources.items():
                scaled = weight * deviations
                scaled[:2].sort()
                sources[name] = sources.get(name, 0) + scaled
        return cls(value, sources)

    @classmethod
    def mean(cls, terms: Sequence[Estimate]) -> Estimate:
        return cls.sum((1 / len(terms), term) for term in terms) if terms else MISSING

    def __sub__(self, other: Estimate) -> Estimate:
        if other is self:
            return Estimate(self.value - other.value)
        return Estimate.sum([(1, self), (-1, other)])

    def scored(self, bayes: Estimate, floor: float, optimum: float, score: float) -> Estimate:
        """A score's error is that of `accuracy - score * bayes`, over Bayes' least plausible gain.

        It is unknown unless the best possible gain is well beyond the luck of the episodes.
        Otherwise only the runs in which Bayes was lucky would get an interval, and a wrong one.
        """
        least = bayes.interval()[0]
        is_clear = least > floor and optimum - floor > 2 * (bayes.value - least)
        scale = 1 / (least - floor) if is_clear else math.nan
        return Estimate(score, Estimate.sum([(scale, self), (-score * scale, bayes)]).sources)

    def interval(self) -> tuple[float, float]:
        margins = np.zeros(2)
        for deviations in self.sources.values():
            if not np.isfinite(deviations).all():
                return math.nan, math.nan
            ends = mean_interval(deviations[2:], deviations.min(), deviations.max())
            margins = np.hypot(margins, np.array(ends, float))
        return self.value - margins[0], self.value + margins[1]

    def stated(self, low: float = -math.inf, high: float = math.inf) -> Difference:
        """The figure and its interval, within what is possible; None for what is unknown."""
        return Difference(*map(known, [self.value, *np.clip(self.interval(), low, high)]))


MISSING = Estimate(math.nan)


def share_interval(shares: Array, trials: Array, episodes: int) -> tuple[Array, Array]:
    """Clopper and Pearson's interval for shares of trials that come several to an episode.

    It counts as few trials as would carry this much evidence if those of an episode all agreed.
    """
    from scipy.special import betaincinv

    n = trials * episodes / (trials + episodes)
    right, wrong = n * shares, n * (1 - shares)
    low, high = betaincinv(right, wrong + 1, 0.025), betaincinv(right + 1, wrong, 0.975)
    return np.where(right == 0, 0, low), np.where(wrong == 0, 1, high)


def bin_edges(episodes: int) -> Array:
    bins = min(episodes, MAX_BINS)
    return np.arange(bins + 1) * episodes // bins


def known(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else float(value)
