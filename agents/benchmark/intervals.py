"""95% intervals: over episodes, and over training seeds where an agent has several."""

import math
import zlib
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from hiddenrule_env.checks import Array
from hiddenrule_env.seeds import Purpose, generator

from .cells import bin_edges

RESAMPLES = 1000


class Bootstrap:
    """Resamples the same episodes for every agent and task, so that differences are paired."""

    def __init__(self, episodes: int, seed: int) -> None:
        self._seed = seed
        sizes = np.diff(bin_edges(episodes))
        self._counts = _resample(len(sizes), generator(seed, Purpose.BOOTSTRAP))
        self._episodes = self._counts @ sizes

    def accuracies(self, name: str, correct: Sequence[Sequence[int]], horizon: int) -> Array:
        """Resampled accuracies of an agent, from each seed's right answers by bin of episodes."""
        # Sums of whole numbers are exact, so they do not depend on how BLAS splits them.
        by_seed = self._counts @ np.array(correct, float).T / (horizon * self._episodes[:, None])
        mean, n = by_seed.mean(1), len(correct)
        if len(self._counts[0]) == 1:
            return mean * np.nan  # one episode says nothing of the spread
        if n == 1:
            return mean
        rng = generator(self._seed, Purpose.BOOTSTRAP, zlib.crc32(name.encode()))
        shift = (_resample(n, rng) * by_seed).mean(1) - mean
        # A plain bootstrap over a few seeds is too narrow, so widen it to Student's t.
        return mean + shift * _student(n) / NormalDist().inv_cdf(0.975) * np.sqrt(n / (n - 1))


def middle(resampled: Array) -> tuple[float, float] | tuple[None, None]:
    """The middle 95%, if it is defined."""
    if not np.isfinite(resampled).all():
        return None, None
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def over_seeds(seeds: Sequence[Sequence[float]]) -> tuple[float, float]:
    """From each seed's accuracy and the ends of its own interval.

    All seeds met the same episodes, so their spread leaves out the luck of those; it is added.
    """
    accuracies, lows, highs = np.array(seeds).T
    n, mean = len(seeds), float(accuracies.mean())
    margin = math.hypot(_student(n) * accuracies.std(ddof=1) / n**0.5, (highs - lows).mean() / 2)
    return max(mean - margin, 0.0), min(mean + margin, 1.0)


def _student(n: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(n - 1, 0.975))


def _resample(n: int, rng: np.random.Generator) -> Array:
    """How often each of n things is drawn in each resample: (RESAMPLES, n)."""
    draws = rng.integers(n, size=(RESAMPLES, n))
    return np.array([np.bincount(row, minlength=n) for row in draws], float)
