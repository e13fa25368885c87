"""How well the data determine maximum-likelihood estimates.

The Hessian gives a first answer. It describes the peak from close by, and so is too sure of itself
on a kink, on a bent ridge, or where a second peak is nearly as high. Each standard error is
therefore checked against the profile likelihood: the best fit with that parameter held at an end
of its interval. Where the fit is still good there, the error is widened until it is not.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from hiddenrule_env.checks import Array

from .optimize import Axis, Objective, Optimum, Status
from .optimize.axes import coordinates_of, values_at
from .optimize.newton import SAME_PLACE, Pace, best_of_each, climb, derivatives

Z = 1.96  # standard errors from an estimate to the end of its 95% interval
# How far the log-likelihood must drop at both ends of an interval. A normal one drops by 1.92.
NEARLY_NORMAL_DROP = 1.55
# Where it is not nearly normal, 1.92 is too little: these were set by simulation, to cover 93%.
MIN_DROP, AIMED_DROP = 2.2, 2.55
MAX_WIDENINGS, MAX_WIDENING = 4, 4.0
SPACING = 1e-3  # of the finite differences
CENTRAL = Pace(0, 0, SPACING, central=True)
MIN_CURVATURE = 1e-6  # less is rounding error
MAX_SPREAD = 30.0  # in log odds or logs: a wider peak is a ridge
OFF_THE_BOUND = 3.0  # in log odds or logs
MAX_RIVALS = 4
REFIT = Pace(4, 0.03, lengths=(1, 1 / 4))


def with_uncertainty(loglik: Objective, optima: Sequence[Optimum]) -> list[Optimum]:
    """The optima of problems 0, 1, ..., with their standard errors and covariance."""
    axes = [estimate.axis for estimate in optima[0].estimates]
    if not axes:
        return list(optima)
    values = np.array([list(optimum.values.values()) for optimum in optima])
    inside = np.array([[e.status is Status.INSIDE for e in each.estimates] for each in optima])
    profile = _Profile(loglik, axes, optima, coordinates_of(axes, values), inside)

    spread = np.sqrt(np.einsum("mii->mi", profile.covariance))
    above, below = (values_at(axes, profile.u + h) for h in (SPACING, -SPACING))
    errors = np.abs(above - below) / (2 * SPACING) * spread
    is_stretched = np.array([axis.bijector.name != "identity" for axis in axes])
    errors[~inside | (spread > MAX_SPREAD) & is_stretched] = np.nan
    errors = _widened(profile, values, errors)
    scale = errors / spread
    covariance = profile.covariance * scale[:, :, None] * scale[:, None]

    found = []
    for optimum, row, matrix in zip(optima, errors.tolist(), covariance, strict=True):
        estimates = [
            dataclasses.replace(e, se=se, status=Status.ON_A_RIDGE if np.isnan(se) else e.status)
            if e.status is Status.INSIDE
            else e
            for e, se in zip(optimum.estimates, row, strict=True)
        ]
        found.append(dataclasses.replace(optimum, estimates=estimates, covariance=matrix))
    return found


def _widened(profile: "_Profile", values: Array, errors: Array) -> Array:
    """Errors (m, k) whose intervals end where the fit is clearly worse; NaN if none are found."""
    low, high = np.array([axis.limits for axis in profile.axes]).T
    errors, unsure = np.maximum(errors, profile.reach(values) / Z), np.isfinite(errors)
    for widening in range(MAX_WIDENINGS + 1):
        ends = values[..., None] + Z * errors[..., None] * [-1, 1]
        probed = unsure[..., None] & (ends > low[:, None]) & (ends < high[:, None])
        drops = np.full(ends.shape, np.inf)
        if probed.any():
            problems, held, _ = np.nonzero(probed)
            drops[probed] = profile.drop(problems, held, ends[probed])
        drop = drops.min(2)
        unsure = drop < MIN_DROP
        if widening == 0:
            is_normal = (drop > NEARLY_NORMAL_DROP) & np.isfinite(errors)
            unsure[is_normal.all(1)] = False
        factor = np.sqrt(AIMED_DROP / np.maximum(drop[unsure], AIMED_DROP / MAX_WIDENING**2))
        errors[unsure] *= factor if widening < MAX_WIDENINGS else np.nan
    return np.minimum(errors, np.maximum(values - low, high - values) / Z)  # the whole range


class _Profile:
    """The likelihood around each optimum `u` (m, k), and its `covariance` in those coordinates."""

    def __init__(
        self,
        loglik: Objective,
        axes: Sequence[Axis],
        optima: Sequence[Optimum],
        u: Array,
        inside: Array,
    ) -> None:
        self.loglik, self.axes, self.u = loglik, axes, u
        self.best, _, hessian = derivatives(self._at, np.arange(len(u)), u, inside, CENTRAL)
        curvature, directions = np.linalg.eigh(np.eye(len(axes)) * ~inside[:, None] - hessian)
        scaled = directions / np.maximum(np.abs(curvature), MIN_CURVATURE)[:, None]
        self.covariance = scaled @ directions.swapaxes(1, 2)
        self.others = [
            _distinct(own, coordinates_of(axes, optimum.rivals))
            for own, optimum in zip(u, optima, strict=True)
        ]

    def reach(self, values: Array) -> Array:
        """How far from each estimate lies another peak that is nearly as high: (m, k)."""
        problems = np.arange(len(values)).repeat(list(map(len, self.others)))
        points, reach = np.vstack(self.others), np.zeros(values.shape)
        if len(points):
            is_high = self._at(problems, points) > self.best[problems] - MIN_DROP
            distances = np.abs(values_at(self.axes, points) - values[problems])
            np.maximum.at(reach, problems[is_high], distances[is_high])
        return reach

    def drop(self, problems: Array, held: Array, values: Array) -> Array:
        """How much worse each problem's best fit is with the axis `held` at this value."""
        is_held = held[:, None] == np.arange(len(self.axes))
        at = coordinates_of(self.axes, np.where(is_held, values[:, None], np.nan))[is_held]
        slopes = self.covariance[problems, held] / self.covariance[problems, held, held, None]
        shift = slopes * (at - self.u[problems, held])[:, None]
        others = [self.others[problem] for problem in problems]
        probes = np.arange(len(problems))
        probes = np.concatenate([probes, np.repeat(probes, list(map(len, others)))])
        starts = np.vstack([self.u[problems] + shift.clip(-OFF_THE_BOUND, OFF_THE_BOUND), *others])
        starts[is_held[probes]] = at[probes]
        movable = np.array([axis.smooth for axis in self.axes]) & ~is_held[probes]

        def surface(probes: Array, u: Array) -> Array:
            return self._at(problems[probes], u)

        found = climb(surface, probes, starts, movable, REFIT)[1]
        return np.asarray(self.best[problems] - found[best_of_each(probes, found)])

    def _at(self, problems: Array, u: Array) -> Array:
        return self.loglik(problems, values_at(self.axes, u).T.copy())


def _distinct(u: Array, rivals: Array) -> Array:
    """More places from which to refit: the optimum with its bounds let go, and other peaks."""
    kept = [u]
    with np.errstate(invalid="ignore"):
        for point in [np.nan_to_num(u, posinf=OFF_THE_BOUND, neginf=-OFF_THE_BOUND), *rivals]:
            if (np.abs(np.array(kept) - point) > SAME_PLACE).any(1).all():
                kept.append(point)
    return np.array(kept)[1 : MAX_RIVALS + 2]
