"""An interval for the mean of independent draws, such as the accuracies of episodes."""

from statistics import NormalDist

import numpy as np

from ..checks import Array


def mean_interval(
    values: Array, low: float = 0.0, high: float = 1.0, confidence: float = 0.95
) -> tuple[float, float]:
    """For values that lie from `low` to `high`.

    The normal approximation alone is too narrow where the draws are few or skewed, since a rare
    value may not have been drawn yet. So each end is worked out with one imagined draw on its
    side, as far out as a value can lie.
    """
    n, z = len(values), NormalDist().inv_cdf((1 + confidence) / 2)
    if n == 1:
        return low, high
    ends = []
    for side, imagined in ((-1, low), (1, high)):
        draws = np.append(values, imagined)
        end = draws.mean() + side * z * draws.std(ddof=1) / n**0.5
        ends.append(float(np.clip(end, low, high)))
    return ends[0], ends[1]
