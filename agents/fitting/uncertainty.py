"""How well the data determine maximum-likelihood estimates.

The Hessian gives standard errors. It describes the peak from close by, and so is too sure of itself
on a kink, on a bent ridge, or where a second peak is nearly as high. Intervals therefore come from
the profile likelihood: the best fit with one parameter held at an end. Where the fit is still good
there, that end moves outward.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from hiddenrule_env.checks import Array

from .optimize import Axis, Objective, Optimum, Status
from .optimize.axes import coordinates_of, values_at
from .optimize.newton import SAME_PLACE, Pace, best_of_each, climb, derivatives

Z = 1.96  # standard errors from an estimate to the end of its 95% interval
# How far the log-likelihood must drop at the ends of an interval. A normal one drops by 1.92.
# They were set by simulation.
SOUND_DROP = 1.3  # at ±Z standard errors, for the error to be reported
NEARLY_NORMAL_DROP = 1.65  # there, in every parameter, for that to be the interval
MIN_DROP, AIMED_DROP = 2.3, 2.7  # otherwise
MAX_WIDENINGS, MAX_WIDENING = 4, 4.0
CENTRAL = Pace(0, 0, spacing=1e-3, central=True)
REFIT = Pace(4, 0.03, lengths=(1, 1 / 4))
MIN_CURVATURE = 1e-6  # less is rounding error
MAX_SPREAD = 30.0  # in log odds or logs: a wider peak is a ridge
OFF_THE_BOUND = 3.0  # in log odds or logs
MAX_RIVALS = 4


def with_uncertainty(loglik: Objective, optima: Sequence[Optimum]) -> list[Optimum]:
    """The optima of problems 0, 1, ..., with standard errors, intervals and the covariance."""
    axes = [estimate.axis for estimate in optima[0].estimates]
    if not axes:
        return list(optima)
    values = np.array([list(optimum.values.values()) for optimum in optima])
    inside = np.array([[e.status is Status.INSIDE for e in each.estimates] for each in optima])
    profile = _Profile(loglik, axes, optima, coordinates_of(axes, values), inside)

    spread = np.sqrt(np.einsum("mii->mi", profile.covariance))
    above, below = (values_at(axes, profile.u + h) for h in (CENTRAL.spacing, -CENTRAL.spacing))
    errors = (above - below) / (2 * CENTRAL.spacing) * spread
    is_stretched = np.array([axis.bijector.name != "identity" for axis in axes])
    errors[~inside | (spread > MAX_SPREAD) & is_stretched] = np.nan
    ends, is_sound = _intervals(profile, values, errors)
    errors[~is_sound] = np.nan
    scale = errors / spread
    covariances = profile.covariance * scale[:, :, None] * scale[:, None]

    found = []
    for optimum, own, covariance in zip(
        optima, np.dstack([errors, ends]), covariances, strict=True
    ):
        estimates = [
            dataclasses.replace(e, status=Status.ON_A_RIDGE)
            if e.status is Status.INSIDE and np.isnan(low + high)
            else dataclasses.replace(e, se=se, low=low, high=high)
            for e, (se, low, high) in zip(optimum.estimates, own.tolist(), strict=True)
        ]
        found.append(dataclasses.replace(optimum, estimates=estimates, covariance=covariance))
    return found


def _intervals(profile: "_Profile", values: Array, errors: Array) -> tuple[Array, Array]:
    """Ends (m, k, 2), which are NaN if none is found, and whether each standard error is sound."""
    low, high = np.array([(axis.low, axis.high) for axis in profile.axes]).T[..., None]
    reach = np.stack([Z * errors] * 2, -1)
    for i in (i for i, axis in enumerate(profile.axes) if axis.positive):  # it cannot reach 0
        reach[:, i, 0] = -values[:, i] * np.expm1(-reach[:, i, 0] / values[:, i])
    rivals = profile.reach(values)
    is_alone, reach = (rivals <= reach).all(2), np.maximum(reach, rivals)
    unsure = np.isfinite(reach)
    for widening in range(MAX_WIDENINGS + 1):
        ends = np.clip(values[..., None] + reach * [-1, 1], low, high)
        problems, held, _ = probed = np.nonzero(unsure & (ends > low) & (ends < high))
        drops = np.full(ends.shape, np.inf)
        if len(problems):
            drops[probed] = profile.drop(problems, held, ends[probed])
        unsure = drops < MIN_DROP
        if widening == 0:
            least = np.where(is_alone, drops.min(2), 0)
            unsure[(least > NEARLY_NORMAL_DROP).all(1)] = False
        reach[unsure] *= np.sqrt(AIMED_DROP / drops[unsure].clip(AIMED_DROP / MAX_WIDENING**2))
    return np.where(unsure, np.nan, ends), least > SOUND_DROP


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
        """How far below and above each estimate lie other peaks nearly as high: (m, k, 2)."""
        problems = np.arange(len(values)).repeat(list(map(len, self.others)))
        points, reach = np.vstack(self.others), np.zeros((*values.shape, 2))
        if len(points):
            is_high = self._at(problems, points) > self.best[problems] - MIN_DROP
            distances = (values_at(self.axes, points) - values[problems])[..., None] * [-1, 1]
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
