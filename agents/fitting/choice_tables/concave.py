"""Exact maximum likelihood for the built-in heads. Each is concave, so there is just one peak.

`values` and `chosen` are (rows, options); `chosen` holds each option's share of a row's choices.
With few choices the likelihood is skewed, so an interval is longer above the estimate than below.
"""

import math

import numpy as np

from hiddenrule_env.checks import Array

from ...choice_rules import ties_for_best
from ..optimize import NEAR_ZERO, Axis, Estimate, Status
from ..uncertainty import Z
from .objectives import batches


def best_tau(axis: Axis, values: Array, chosen: Array) -> Estimate:
    """The log-likelihood is concave in beta = 1 / tau."""
    parts, observed = zip(*(_gaps(values[r], chosen[r]) for r in batches(values)), strict=True)
    widest = -min(float(gaps.min()) for gaps in parts)
    if widest == 0:
        return Estimate(axis, axis.start, status=Status.FLAT)
    for gaps in parts:
        gaps /= widest
    if not any(observed):  # every choice was a best option
        narrowest = -max(float(gaps.max(where=gaps < 0, initial=-1)) for gaps in parts) * widest
        greedy = min(NEAR_ZERO, narrowest / 25, axis.high)  # exp(-50) is lost in rounding
        return Estimate(axis, axis.low or greedy, status=Status.LOW)

    # A long table starts from the answer for some of its parts, which saves most passes over all.
    sums = [mean / widest * gaps.shape[1] for mean, gaps in zip(observed, parts, strict=True)]
    guess = _best_beta(parts[::8], sum(sums[::8]), 0.0)[0] if len(parts) >= 8 else 0.0
    beta, information = _best_beta(parts, sum(sums), guess)
    if beta == 0:
        return Estimate(axis, axis.high, status=Status.HIGH)
    tau, ratio = widest / beta * 2, 1 / beta / math.sqrt(information)
    high = tau / (1 - Z * ratio) if Z * ratio < 1 else math.inf  # it is symmetric in beta
    return _within_bounds(axis, tau, tau * ratio, tau / (1 + Z * ratio), high)


def _gaps(values: Array, chosen: Array) -> tuple[Array, float]:
    """How far each option but the best lies below it, (options - 1, rows); and the chosen's mean.

    The best option's weight is always 1, and leaving it out saves an `exp`. The gaps are halved,
    so that they cannot overflow.
    """
    gaps = np.multiply(values, 0.5, dtype=float)
    gaps -= gaps.max(1, keepdims=True)
    gaps *= ~ties_for_best(values)
    observed = float(np.einsum("ij,ij", chosen, gaps / len(gaps)))
    best, *others = gaps.T
    for option, other in enumerate(others):
        others[option], best = np.minimum(best, other), np.maximum(best, other)
    return np.array(others), observed


def _best_beta(parts: tuple[Array, ...], observed: float, beta: float) -> tuple[float, float]:
    """The peak and its curvature, by Newton's method, kept within what is known to bracket it.

    It gives 0 where there is no peak above 0.
    """
    at_chance = sum(float(gaps.sum()) / (len(gaps) + 1) for gaps in parts)
    if observed == 0 or observed <= at_chance * (1 - 1e-13):
        return 0.0, math.nan
    below, above = 0.0, math.inf
    while True:
        gradient, information = observed, 1e-300
        for gaps in parts:
            weights = np.exp(beta * gaps)
            weighted = weights / (1 + weights.sum(0)) * gaps
            mean = weighted.sum(0)
            gradient -= float(mean.sum())
            information += float(np.einsum("ij,ij", weighted, gaps) - np.einsum("i,i", mean, mean))
        step = gradient / information
        if abs(step) <= 1e-6 * beta:  # so this last step leaves an error near 1e-12
            return beta + step, information
        below, above = (beta, above) if gradient > 0 else (below, beta)
        if above - below <= 1e-12 * beta:
            return beta, information
        beta = beta + step if below < beta + step < above else (below + above) / 2


def best_eps(axis: Axis, without_lapses: Array, chosen: Array) -> Estimate:
    """The probabilities are linear in eps, from `without_lapses` to uniform."""
    from scipy.optimize import brentq

    made = chosen > 0
    weight, base = chosen[made], without_lapses[made]
    pull = 1 / chosen.shape[1] - base
    if np.abs(pull).max() < 1e-13:
        return Estimate(axis, axis.start, status=Status.FLAT)

    def gradient(eps: float) -> float:
        return float((weight * pull / (base + eps * pull)).sum())

    least, rounding = 1e-100, 1e-13 * len(weight)
    if gradient(1.0) >= -rounding:
        return _within_bounds(axis, 1.0)
    if gradient(least) <= rounding:
        return _within_bounds(axis, 0.0)
    eps = brentq(gradient, least, 1.0, xtol=1e-14, maxiter=500)
    se = float((weight * (pull / (base + eps * pull)) ** 2).sum()) ** -0.5
    high = math.exp(min(math.log(eps) + Z * se / eps, 0))  # in logs, as for a small count
    return _within_bounds(axis, eps, se, eps - Z * se, high)


def _within_bounds(
    axis: Axis, value: float, se: float = 0, low: float = 0, high: float = 0
) -> Estimate:
    if value <= axis.low:
        return Estimate(axis, axis.low, status=Status.LOW)
    if value >= axis.high:
        return Estimate(axis, axis.high, status=Status.HIGH)
    return Estimate(axis, value, se, low=max(low, axis.low), high=min(high, axis.high))
