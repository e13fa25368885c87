"""The global search for the best parameters of many problems, and how well each is determined.

Nothing here is random, and no problem's path depends on the others in its batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenrule_env.checks import Array

from ..results import Estimate, Status
from .axes import Axis
from .newton import climb, derivatives, tolerance

# Which problems (m,), and parameter values (k, m) -> what is to be maximised (m,).
Objective = Callable[[Array, Array], Array]

PROBLEMS_AT_ONCE = 256
MOST_STARTS = 100


@dataclass(frozen=True)
class Optimum:
    height: float
    estimates: list[Estimate]


def maximise(
    objective: Objective, axes: Sequence[Axis], problems: int, starts: int
) -> list[Optimum]:
    """Each problem's optimum. Standard errors assume that the objective is a log-likelihood."""
    if not axes:
        heights = objective(np.arange(problems), np.empty((0, problems)))
        return [Optimum(height, []) for height in heights.tolist()]
    batches = np.split(np.arange(problems), range(PROBLEMS_AT_ONCE, problems, PROBLEMS_AT_ONCE))
    return [best for batch in batches for best in _Search(objective, axes, batch).run(starts)]


class _Search:
    """Keeps each problem's best point `u` so far, and its `height`."""

    def __init__(self, objective: Objective, axes: Sequence[Axis], problems: Array) -> None:
        self.objective, self.axes, self.problems = objective, axes, problems
        self.smooth = [i for i, axis in enumerate(axes) if axis.smooth]
        self.stepwise = [i for i, axis in enumerate(axes) if not axis.smooth]
        self.intervals = [i for i in self.smooth if type(axes[i]) is Axis]
        self.everyone = np.arange(len(problems))
        start = np.array([axis.coordinate(np.array(axis.start)) for axis in axes])
        self.u = np.tile(start, (len(problems), 1))
        self.height = np.full(len(problems), -np.inf)

    def run(self, starts: int) -> list[Optimum]:
        self._climb_from(self.everyone, self._promising(starts))
        if self.stepwise:
            self._climb_from(self.everyone, self._high_steps())
        self._climb_along_bounds()
        unsure = self.everyone
        for _ in range(5):
            unsure = self._scan_each_axis(unsure)
            if not len(unsure):
                break
        moving = self._follow_ridges()
        # A learner's `max` leaves kinks in the likelihood, and a peak may sit on one.
        self._climb_from(
            self.everyone, self.u[:, None], spacing=1e-6, first_step=1e-4, steps_per_axis=4
        )
        status = np.empty(self.u.shape, object)
        values = self._values(self.u)
        for index in reversed(range(len(self.axes))):  # the head first: it can flatten the rest
            status[:, index] = self._settle(values, index)
        errors = self._standard_errors(values, status, moving)
        return [
            Optimum(height, list(map(Estimate, self.axes, *row)))
            for height, *row in zip(
                self.height.tolist(), values.tolist(), errors.tolist(), status, strict=True
            )
        ]

    def _values(self, u: Array) -> Array:
        return np.stack([axis.value(u[..., i]) for i, axis in enumerate(self.axes)], -1)

    def _heights_of_values(self, rows: Array, values: Array) -> Array:
        problems = np.repeat(self.problems[rows], values.shape[1])
        flat = np.ascontiguousarray(values.reshape(-1, len(self.axes)).T)
        return self.objective(problems, flat).reshape(values.shape[:2])

    def _heights(self, rows: Array, u: Array) -> Array:
        return self._heights_of_values(rows, self._values(u))

    def _straightened(self, u: Array) -> Array:
        """With intervals as half their log odds. A ridge into a corner, such as a learning rate
        and a temperature that go to 0 together, is then a straight line.
        """
        w = u.copy()
        w[..., self.intervals] = np.log(np.abs(np.tan(u[..., self.intervals])) + 1e-17)
        return w

    def _unstraightened(self, w: Array) -> Array:
        u = w.copy()
        u[..., self.intervals] = np.arctan(np.exp(w[..., self.intervals].clip(-40, 40)))
        return u

    def _straight_heights(self, rows: Array, w: Array) -> Array:
        return self._heights(rows, self._unstraightened(w))

    def _climb_from(self, rows: Array, starts: Array, **closely: Any) -> None:
        """Climb from points (rows, starts, k)."""
        self._keep_best(rows, *climb(self._heights, rows, starts, self.smooth, **closely))

    def _climb_along_bounds(self) -> None:
        """A bound can be a model of its own that no slope leads to, as where a learning rate of 1
        forgets a rule outright. Where the height jumps up at a bound, climb on with that one held.
        """
        for i in self.intervals:
            points = np.repeat(self.u[:, None], 4, 1)
            points[..., i] = self.axes[i].typical(np.array([0, 1, 1e-4, 1 - 1e-4]))
            on, beside = np.split(self._heights(self.everyone, points), 2, axis=1)
            others = [other for other in self.smooth if other != i]
            for end, jumps in enumerate((on > beside + 1e-3).T):
                if len(rows := np.flatnonzero(jumps)):
                    starts = points[rows, end, None]
                    self._keep_best(rows, *climb(self._heights, rows, starts, others))

    def _follow_ridges(self) -> Array:
        """Climb on in log odds. Returns whether each problem was still moving after that."""
        moving = np.ones(len(self.u), bool)
        for steps in (8, 2):
            if len(rows := np.flatnonzero(moving)):
                starts, before = self._straightened(self.u[rows])[:, None], self.height[rows]
                peaks, heights = climb(
                    self._straight_heights, rows, starts, self.smooth, steps_per_axis=steps
                )
                self._keep_best(rows, self._unstraightened(peaks), heights)
                rose = heights[:, 0] > before + tolerance(before)
                moving[rows] = rose & (np.abs(peaks - starts).max((1, 2)) > 1e-3)
        return moving

    def _keep_best(self, rows: Array, points: Array, heights: Array) -> None:
        peak, height = _highest(points, heights)
        better = height > self.height[rows]
        self.u[rows[better]], self.height[rows[better]] = peak[better], height[better]

    def _promising(self, starts: int) -> Array:
        """The best of a few points in each of `starts` slices of the first parameter's range."""
        shares = _spread(starts * max(4, min(3 * 2 ** (len(self.axes) - 1), 48)), len(self.axes))
        shares = shares[np.argsort(shares[:, 0])]
        points = np.stack([axis.typical(shares[:, i]) for i, axis in enumerate(self.axes)], -1)
        points = np.tile(points, (len(self.u), 1, 1))
        heights = self._heights(self.everyone, points).reshape(len(self.u), starts, -1)
        return _highest(points.reshape(*heights.shape, -1), heights)[0]

    def _high_steps(self, keep: int = 8) -> Array:
        """Steps have no slope to follow: cover them densely, then close in on the highest few."""
        count = min(4 * 64 ** len(self.stepwise), 8192)
        shares = _spread(count, len(self.stepwise))
        points = np.repeat(self.u[:, None], count, 1)
        for i in self.smooth:  # at an end, such as eps = 1, all steps may be equally high
            points[..., i] = np.clip(points[..., i], *np.sort(self.axes[i].typical(_INSIDE)))
        for share, i in zip(shares.T, self.stepwise, strict=True):
            # A share of the points lies on the bounds, which are often steps of their own.
            points[..., i] = self.axes[i].typical(np.clip(1.06 * share - 0.03, 0, 1))
        heights = self._heights(self.everyone, points)
        best = [np.resize(np.unique(-row, return_index=True)[1], keep) for row in heights]
        centres = np.take_along_axis(points, np.array(best)[..., None], 1)
        nearby = np.zeros((1 + count // 64, len(self.axes)))
        nearby[1:, self.stepwise] = shares[: count // 64] - 0.5
        for width in (0.2, 0.07, 0.02, 0.005):
            points = centres[:, :, None] + width * nearby
            heights = self._heights(self.everyone, points.reshape(len(points), -1, len(self.axes)))
            centres = _highest(points, heights.reshape(points.shape[:-1]))[0]
        return centres

    def _scan_each_axis(self, rows: Array) -> Array:
        """Look for higher ground along each whole axis. Returns the rows that found some."""
        lines = []
        for i, axis in enumerate(self.axes):
            scan = axis.scan(10 if axis.smooth else 2000 // len(self.stepwise))
            lines.append(np.repeat(self.u[rows, None], len(scan), 1))
            lines[-1][..., i] = scan
        points = np.concatenate(lines, 1)
        point, height = _highest(points, self._heights(rows, points))
        higher = height > self.height[rows] + 1000 * tolerance(height)
        if higher.any():
            self._climb_from(rows[higher], point[higher, None])
        return rows[higher]

    def _settle(self, values: Array, index: int) -> Array:
        """Move a parameter to its start if it makes no difference, or to an end that is as good."""
        axis = self.axes[index]
        lows, highs = axis.ends()
        inside = [axis.start, *axis.value(axis.typical(np.array([0.2, 0.5, 0.8])))]
        probes = np.array([*inside, *lows, *highs])
        points = np.repeat(values[:, None], len(probes), 1)
        points[..., index] = probes
        heights = self._heights_of_values(self.everyone, points)
        as_good = heights >= (self.height - 10 * tolerance(self.height))[:, None]
        is_flat = as_good[:, : len(inside)].all(1)
        # An end counts only if the next value outward is as good too.
        holds = as_good[:, :-1] & as_good[:, 1:]
        holds[:, : len(inside)] = holds[:, len(inside) + len(lows) - 1] = False
        holds[:, 0] = is_flat
        probe, moved = holds.argmax(1), holds.any(1)
        values[moved, index] = probes[probe[moved]]
        self.height[moved] = heights[moved, probe[moved]]
        status = np.full(len(values), Status.INSIDE if axis.smooth else Status.ON_A_STEP)
        status[moved] = Status.HIGH
        status[moved & (probe < len(inside) + len(lows))] = Status.LOW
        status[is_flat] = Status.FLAT
        return status

    def _standard_errors(self, values: Array, status: Array, moving: Array) -> Array:
        """From the curvature, with the parameters that are not at a peak held still."""
        u = np.stack([axis.coordinate(values[:, i]) for i, axis in enumerate(self.axes)], -1)
        w, inside = self._straightened(u), status == Status.INSIDE

        def bend_at(rows: Array, spacing: float) -> Array:
            return derivatives(self._straight_heights, rows, w[rows], range(w.shape[1]), spacing)[2]

        bend, finer = bend_at(self.everyone, 2e-3), bend_at(self.everyone, 6e-4)
        # On a kink the curvature grows as the spacing shrinks. Measure it across the whole peak.
        kinked = np.flatnonzero((inside & (_diagonal(finer) > 1.2 * _diagonal(bend))).any(1))
        if len(kinked):
            bend[kinked] = bend_at(kinked, 0.15)
        bend = np.where(inside[:, :, None] & inside[:, None], bend, np.eye(len(self.axes)))
        curvature, directions = np.linalg.eigh(bend)
        variance = (directions**2 / np.maximum(curvature, 1e-12)[:, None]).sum(2)
        above, below = (self._values(self._unstraightened(w + h)) for h in (1e-4, -1e-4))
        errors = np.abs(above - below) / 2e-4 * np.sqrt(variance)
        # An error that spans many powers of ten, yet is tiny in itself, is from far along a ridge.
        far_along = (variance > 25) & (errors < 1e-3)
        trading_off = variance * _diagonal(bend)  # 1 for a parameter that is independent
        on_a_ridge = (variance > 1e5) | far_along | (moving[:, None] & (trading_off > 3))
        loose = (inside & (variance > 0.5)).any(1, keepdims=True)
        doubtful = inside & ~on_a_ridge & loose & (trading_off > 2)
        on_a_ridge |= self._fits_far_off(doubtful, values, errors)
        status[inside & on_a_ridge] = Status.ON_A_RIDGE
        return np.where(status == Status.INSIDE, errors, np.nan)

    def _fits_far_off(self, doubtful: Array, values: Array, errors: Array) -> Array:
        """Whether a parameter, held four errors away, costs no more than one error should.

        A bent ridge looks like a peak from close by; only refitting the others shows it.
        """
        fits = np.zeros_like(doubtful)
        for i, axis in enumerate(self.axes):
            away = values[:, i, None] + errors[:, i, None] * [-4, 4]
            rows, side = np.nonzero(doubtful[:, i, None] & (away > axis.low) & (away < axis.high))
            if len(rows):
                starts, others = self.u[rows, None], [j for j in self.smooth if j != i]
                starts[:, 0, i] = axis.coordinate(away[rows, side])
                heights = climb(self._heights, rows, starts, others, steps_per_axis=5)[1][:, 0]
                fits[rows[heights > self.height[rows] - 0.5], i] = True
        return fits


_INSIDE = np.array([0.05, 0.95])


def _diagonal(matrices: Array) -> Array:
    return np.einsum("mii->mi", matrices)


def _highest(points: Array, heights: Array) -> tuple[Array, Array]:
    """Of points (..., n, k) with heights (..., n), the highest (..., k) and its height."""
    best = heights.argmax(-1)[..., None, None]
    return np.take_along_axis(points, best, -2)[..., 0, :], heights.max(-1)


def _spread(count: int, dimensions: int) -> Array:
    """Points that cover the unit cube evenly: multiples of powers of a generalised golden ratio."""
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    return (0.5 + np.arange(count)[:, None] / ratio ** np.arange(1, dimensions + 1)) % 1
