"""The global search for the best parameters of many problems.

Nothing here is random, and no problem's path depends on the others in its batch.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from hiddenrule_env.checks import Array

from .axes import Axis, coordinates_of, spread, typical_points, values_at
from .newton import FAR_BEHIND, Pace, best_of_each, climb
from .optimum import Estimate, Objective, Optimum, Status

MAX_STARTS = 100
PROBLEMS_AT_ONCE = 256
MAX_CANDIDATES = 48  # points tried for each start
MAX_FACES = 81  # all those of four intervals
BESIDE = 12.0  # in log odds: a few millionths from a bound
ROUGHLY = Pace(4, 1e-3)  # only the winner is polished
TO_THE_TOP = Pace(10, 1e-12, spacing=1e-3, central=True, lengths=(1, 4, 1 / 4, 1 / 16))
ONTO_A_KINK = Pace(5, 1e-9, spacing=1e-6, radius=3e-4, lengths=TO_THE_TOP.lengths)
MAX_SCANS = 5
STEP_SCAN_POINTS, MAX_STEP_POINTS, STEPS_KEPT = 2000, 8192, 8  # where the objective is stepwise
STEP_ZOOMS = (0.2, 0.07, 0.02, 0.005)
STEP_GRIDS = (20, 10)  # parts into which each range is cut: the finest that has few enough points


def maximise(
    objective: Objective,
    axes: Sequence[Axis],
    problems: int = 1,
    starts: int = 5,
    guesses: Array | None = None,
) -> list[Optimum]:
    """Each problem's optimum, which is at least as good as its `guesses` (problems, n, k)."""
    if not axes:
        found = objective(np.arange(problems), np.empty((0, problems)))
        return [Optimum(each, [], np.empty((0, 0))) for each in found.tolist()]
    optima = []
    for batch in np.split(np.arange(problems), range(PROBLEMS_AT_ONCE, problems, PROBLEMS_AT_ONCE)):
        search = _Search(objective, axes, batch)
        search.climb_from_everywhere(starts, None if guesses is None else guesses[batch])
        search.cover_steps()
        search.scan_each_axis()
        search.polish()
        optima += search.settle()
    return optima


def _tolerance(objective: Array) -> Array:
    """Objectives that differ by less count as equal."""
    return 1e-9 + 1e-14 * np.abs(np.nan_to_num(objective, neginf=0.0))


class _Search:
    """Keeps each problem's best point `u` so far, and the objective there, `best`."""

    def __init__(self, objective: Objective, axes: Sequence[Axis], problems: Array) -> None:
        self.objective, self.axes, self.problems = objective, axes, problems
        self.smooth = np.array([axis.smooth for axis in axes])
        self.everyone = np.arange(len(problems))
        start = coordinates_of(axes, np.array([axis.start for axis in axes]))
        self.u = np.tile(start, (len(problems), 1))
        self.best = np.full(len(problems), -np.inf)
        self.visited: list[tuple[Array, Array, Array]] = []

    def climb_from_everywhere(self, starts: int, guesses: Array | None) -> None:
        """Climb inside the range, and along each face of it: with some parameters on a bound.

        A face is often a model of its own that no slope leads to, as where a learning rate of 1
        forgets a rule outright. Each start is the best of a few points in a slice of its face.
        """
        regions = [part for face in _faces(self.axes) for part in _slices(self.axes, face, starts)]
        points = np.concatenate(regions)
        found = self._at_each(self.everyone, np.broadcast_to(points, (len(self.u), *points.shape)))
        parts = np.split(found, np.cumsum(list(map(len, regions)))[:-1], axis=1)
        chosen = np.stack([r[part.argmax(1)] for r, part in zip(regions, parts, strict=True)], 1)
        if guesses is not None:
            chosen = np.concatenate([coordinates_of(self.axes, guesses), chosen], 1)
        self._climb(self.everyone, chosen)

    def cover_steps(self) -> None:
        """Steps have no slope to follow: cover them densely, then close in on the highest few."""
        stepwise = np.flatnonzero(~self.smooth).tolist()
        if not stepwise:
            return
        axes = [self.axes[i] for i in stepwise]
        centre = self.u.copy()
        for i in np.flatnonzero(self.smooth).tolist():  # at eps = 1, say, all steps are equal
            centre[:, i] = centre[:, i].clip(*self.axes[i].typical(np.array([0.05, 0.95])))

        def placed(shares: Array) -> Array:
            points = np.repeat(centre[:, None], shares[0].size // len(axes), 1)
            flat = shares.reshape(len(centre), -1, len(axes))
            points[..., stepwise] = typical_points(axes, flat.clip(0, 1))
            return points

        # Some of the points lie on the bounds, which are often steps of their own.
        cover = spread(min(4 * 64 ** len(axes), MAX_STEP_POINTS), len(axes)) * 1.06 - 0.03
        found = self._at_each(self.everyone, placed(np.tile(cover, (len(centre), 1, 1))))
        kept = cover[[np.resize(np.unique(-f, return_index=True)[1], STEPS_KEPT) for f in found]]
        nearby = np.vstack([np.zeros(len(axes)), cover[: len(cover) // 64] - 0.5])
        for width in STEP_ZOOMS:
            shares = kept[:, :, None] + width * nearby
            found = self._at_each(self.everyone, placed(shares)).reshape(shares.shape[:-1])
            kept = np.take_along_axis(shares, found.argmax(2)[..., None, None], 2)[:, :, 0]
        self._climb(self.everyone, placed(kept))

        # Ties make steps with no width, which lie where all the parameters have round values.
        grids = ([axis.scan(count) for axis in axes] for count in STEP_GRIDS)
        if scans := next((g for g in grids if math.prod(map(len, g)) <= MAX_STEP_POINTS), None):
            grid = np.array(list(itertools.product(*scans)))
            points = np.repeat(centre[:, None], len(grid), 1)
            points[..., stepwise] = grid
            best = np.argsort(-self._at_each(self.everyone, points), kind="stable")[:, :STEPS_KEPT]
            self._climb(self.everyone, points[self.everyone[:, None], best])

    def scan_each_axis(self) -> None:
        """Look for higher ground along each whole axis: far out, on a bound, or just off one."""
        rows, step_points = self.everyone, STEP_SCAN_POINTS // max((~self.smooth).sum(), 1)
        count = 2 * len(self.axes) * (len(self.axes) - 1) + 2  # about two steps of a climb
        scans = [axis.scan(count if axis.smooth else step_points) for axis in self.axes]
        along = np.repeat(np.arange(len(scans)), list(map(len, scans)))
        for _ in range(MAX_SCANS):
            points = np.repeat(self.u[rows, None], len(along), 1)
            points[:, np.arange(len(along)), along] = np.concatenate(scans)
            found = self._at_each(rows, points)
            higher = found.max(1) > self.best[rows] + _tolerance(self.best[rows])
            rows, points = rows[higher], points[higher, found.argmax(1)[higher]]
            if not len(rows):
                break
            self._climb(rows, points[:, None])

    def polish(self) -> None:
        """Climb to the very top. A learner's `max` leaves kinks, and a peak may sit on one."""
        self._climb(self.everyone, self.u[:, None], TO_THE_TOP)
        self._climb(self.everyone, self.u[:, None], ONTO_A_KINK)

    def settle(self) -> list[Optimum]:
        """Move a parameter to its start if it makes no difference, or to an end as good."""
        values, status = values_at(self.axes, self.u), np.empty(self.u.shape, object)
        for i, axis in reversed(list(enumerate(self.axes))):  # a head's first: it can flatten all
            inside = [axis.start, *axis.value(axis.typical(np.array([0.2, 0.5, 0.8])))]
            lows, highs = axis.ends()
            probes = np.array([*inside, *lows, *highs])
            points = np.repeat(values, len(probes), 0)
            points[:, i] = np.tile(probes, len(values))
            problems = np.repeat(self.problems, len(probes))
            found = self.objective(problems, points.T.copy()).reshape(len(values), -1)
            as_good = found >= (self.best - 10 * _tolerance(self.best))[:, None]
            is_flat = as_good[:, : len(inside)].all(1)
            holds = as_good[:, :-1] & as_good[:, 1:]  # an end must be as good farther out too
            holds[:, : len(inside)] = holds[:, len(inside) + len(lows) - 1] = False
            holds[:, 0] = is_flat
            probe, moved = holds.argmax(1), holds.any(1)
            values[moved, i], self.best[moved] = probes[probe[moved]], found[moved, probe[moved]]
            status[:, i] = Status.INSIDE if axis.smooth else Status.ON_A_STEP
            status[moved, i] = Status.HIGH
            status[moved & (probe < len(inside) + len(lows)), i] = Status.LOW
            status[is_flat, i] = Status.FLAT
        rows, ends, found = map(np.concatenate, zip(*self.visited, strict=True))
        ends, close = values_at(self.axes, ends), found > self.best[rows] - FAR_BEHIND
        return [
            Optimum(
                float(self.best[row]),
                [
                    Estimate(axis, float(values[row, i]), status=status[row, i])
                    for i, axis in enumerate(self.axes)
                ],
                ends[close & (rows == row)],
            )
            for row in self.everyone
        ]

    def _at(self, rows: Array, u: Array) -> Array:
        return self.objective(self.problems[rows], values_at(self.axes, u).T.copy())

    def _at_each(self, rows: Array, u: Array) -> Array:
        """(rows, n, k) -> (rows, n)."""
        return self._at(np.repeat(rows, u.shape[1]), u.reshape(-1, u.shape[2])).reshape(u.shape[:2])

    def _climb(self, rows: Array, starts: Array, pace: Pace = ROUGHLY) -> None:
        """From points (rows, n, k)."""
        climbers, starts = np.repeat(rows, starts.shape[1]), starts.reshape(-1, starts.shape[2])
        ends, found = climb(self._at, climbers, starts, self.smooth, pace)
        self.visited.append((climbers, ends, found))
        winners = best_of_each(climbers, found)
        better = found[winners] > self.best[rows]
        rows, winners = rows[better], winners[better]
        self.u[rows], self.best[rows] = ends[winners], found[winners]


def _faces(axes: Sequence[Axis]) -> list[Array]:
    """Coordinates with some axes on a bound, or one beside it. NaN marks a loose axis."""
    faces = np.array(list(itertools.product(*([np.nan, *axis.bounds] for axis in axes))))
    held = np.isinf(faces).sum(1)
    # Two parameters can vanish together, as a hazard and a noise do, where no scan of one looks.
    beside = faces[held == 1].clip(-BESIDE, BESIDE) if held.max() > 1 else []
    return [*faces[np.argsort(held, kind="stable")][:MAX_FACES], *beside]


def _slices(axes: Sequence[Axis], face: Array, starts: int) -> list[Array]:
    """Usual points on a face, in slices along its first loose axis. Smaller faces get fewer."""
    loose = np.flatnonzero(np.isnan(face)).tolist()
    if not loose:
        return [face[None]]
    count = max(starts // 3 ** (len(axes) - len(loose)), 1)
    shares = spread(count * min(1 + len(loose) * 2 ** (len(loose) - 1), MAX_CANDIDATES), len(loose))
    points = np.tile(face, (len(shares), 1))
    points[:, loose] = typical_points([axes[i] for i in loose], shares[np.argsort(shares[:, 0])])
    return np.split(points, count)
