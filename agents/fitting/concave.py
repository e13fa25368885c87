"""Exact maximum likelihood for the built-in rules. Each is concave, so there is just one peak.

`values` and `chosen` are (rows, options); `chosen` holds each option's share of a row's choices.
"""

import math

import numpy as np

from hiddenrule_env.checks import Array

from ..choice_rules import Argmax, Softmax
from .axes import NEAR_ZERO, Axis
from .estimates import Estimate, Status

_ROWS_AT_ONCE = 2**14  # few enough to stay in the processor's cache


def best_tau(axis: Axis, values: Array, chosen: Array) -> Estimate:
    """The log-likelihood is concave in beta = 1 / tau."""
    is_best = Argmax().probabilities(values) > 0
    if is_best.all():
        return Estimate(axis, axis.start, status=Status.FLAT)
    gaps = np.multiply(values, 0.5, dtype=float)  # halves, whose differences cannot overflow
    gaps -= gaps.max(1, keepdims=True)
    gaps *= ~is_best
    widest = -float(gaps.min())
    gaps /= widest
    observed = float(np.einsum("ij,ij", chosen, gaps))
    if observed == 0:  # every choice was a best option
        greedy = min(NEAR_ZERO, -gaps[~is_best].max() * widest / 25, axis.high)
        return Estimate(axis, axis.low or float(greedy), status=Status.LOW)

    def slope_and_bend(beta: float) -> tuple[float, float]:
        head, slope, bend = Softmax(1 / beta if beta else math.inf), observed, 0.0
        for first in range(0, len(gaps), _ROWS_AT_ONCE):
            part = gaps[first : first + _ROWS_AT_ONCE]
            weighted = head.probabilities(part) * part
            mean = weighted.sum(1)
            slope -= mean.sum()
            bend += np.einsum("ij,ij", weighted, part) - np.einsum("i,i", mean, mean)
        return float(slope), float(bend)

    beta, below, above = 0.0, 0.0, math.inf
    slope, bend = slope_and_bend(beta)
    if slope <= -1e-13 * observed:
        return Estimate(axis, axis.high, status=Status.HIGH)
    # Newton's method, kept within what is known to bracket the peak.
    while abs(step := slope / max(bend, 1e-300)) > 1e-8 * beta and above - below > 1e-12 * beta:
        below, above = (beta, above) if slope > 0 else (below, beta)
        beta = beta + step if below < beta + step < above else (below + above) / 2
        slope, bend = slope_and_bend(beta)
    tau = widest / (beta + step) * 2
    return _within_bounds(axis, tau, tau / beta / math.sqrt(bend))


def best_eps(axis: Axis, without_lapses: Array, chosen: Array) -> Estimate:
    """The probabilities are linear in eps, from `without_lapses` to uniform."""
    from scipy.optimize import brentq

    made = chosen > 0
    weight, base = chosen[made], without_lapses[made]
    pull = 1 / chosen.shape[1] - base
    if np.abs(pull).max() < 1e-13:
        return Estimate(axis, axis.start, status=Status.FLAT)

    def slope(eps: float) -> float:
        return float((weight * pull / (base + eps * pull)).sum())

    least, rounding = 1e-100, 1e-13 * len(weight)
    if slope(1.0) >= -rounding:
        return _within_bounds(axis, 1.0, math.nan)
    if slope(least) <= rounding:
        return _within_bounds(axis, 0.0, math.nan)
    eps = brentq(slope, least, 1.0, xtol=1e-14, maxiter=500)
    return _within_bounds(
        axis, eps, float((weight * (pull / (base + eps * pull)) ** 2).sum()) ** -0.5
    )


def _within_bounds(axis: Axis, value: float, se: float) -> Estimate:
    if value <= axis.low:
        return Estimate(axis, axis.low, status=Status.LOW)
    if value >= axis.high:
        return Estimate(axis, axis.high, status=Status.HIGH)
    return Estimate(axis, value, se)
