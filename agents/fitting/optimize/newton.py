"""Newton's method in a trust region, for many small problems at once, by finite differences.

`scipy.optimize.minimize` asks for one point at a time, and a pass over the trials costs almost the
same for one set of parameters as for a thousand. So every climber takes its next step in one pass.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array

# Which problems (m,), and coordinates (m, k) -> the objective (m,).
Surface = Callable[[Array, Array], Array]

MAX_RADIUS = 4.0  # a longer step tends to land on the plateau near a bound
PLAIN_STEPS = 2  # most climbers need no more, and so no choice of lengths
SAME_PLACE = 0.2  # climbers that aim this close in every coordinate are on one peak
FAR_BEHIND = 4.0  # a climber gives up when it trails by this much more than it hopes to gain
HOPE = 6.0  # in all, as a multiple of what its next step promises
ROUNDING_GRADIENT, ROUNDING_CURVATURE = 1e-9, 1e-4  # less than these is rounding error


@dataclass(frozen=True)
class Pace:
    """How closely to climb."""

    steps: int  # at most, for each coordinate that moves
    min_gain: float  # a climber stops when its next step promises less
    spacing: float = 1e-4  # of the finite differences, and about how closely a kink is found
    radius: float = 1.0  # of the first step
    central: bool = False  # differences across two axes too: dearer, but needed along a ridge
    lengths: tuple[float, ...] = (1.0,)  # each step is tried at these multiples, in one pass


def climb(
    surface: Surface, problems: Array, starts: Array, movable: Array, pace: Pace
) -> tuple[Array, Array]:
    """From points (m, k), climb toward the nearest peaks. Returns the ends, with their objectives.

    Only `movable` coordinates that are finite move. Of several climbers on one problem, those that
    cannot win stop early, and one that heads for the same place as the best counts as -inf.
    """
    u, steps = starts.copy(), pace.steps * int(movable.sum(-1).max())
    movable = movable & np.isfinite(u)
    objective, gradient, hessian = derivatives(surface, problems, u, movable, pace)
    radii, rows = np.full(len(u), pace.radius), np.arange(len(u))
    teams, aims = np.unique(problems, return_inverse=True)[1], u.copy()
    merged = np.zeros(len(u), bool)
    for count in range(steps):
        step, promised = _step(gradient[rows], hessian[rows], radii[rows])
        step *= movable[rows]
        aims[rows], leaders = u[rows] + step, best_of_each(teams, objective)[teams[rows]]
        with np.errstate(invalid="ignore"):  # two that are on the same bound differ by NaN
            follows = (leaders != rows) & ~(np.abs(aims[rows] - aims[leaders]) > SAME_PLACE).any(1)
        trails = objective[rows] + HOPE * promised + FAR_BEHIND < objective[leaders]
        goes_on = (promised > pace.min_gain) & ~follows & ~trails
        merged[rows] = follows
        rows, step, promised = rows[goes_on], step[goes_on], promised[goes_on]
        if not len(rows):
            break
        lengths = np.array(pace.lengths if count >= PLAIN_STEPS else [1.0])
        each = rows.repeat(len(lengths))
        moves = (step[:, None] * lengths[:, None]).reshape(len(each), -1)
        found = derivatives(surface, problems[each], u[each] + moves, movable[each], pace)
        best = best_of_each(each, found[0])
        tried, gain = u[rows] + moves[best], found[0][best] - objective[rows]
        better, length = gain > 0, np.abs(moves[best]).max(1)
        u[rows[better]] = tried[better]
        for known, new in zip((objective, gradient, hessian), found, strict=True):
            known[rows[better]] = new[best[better]]
        size = np.abs(np.where(movable[rows], tried, 0)).max(1)
        wider = np.clip(2 * length, radii[rows], np.maximum(MAX_RADIUS, size / MAX_RADIUS))
        radii[rows] = np.where(gain > promised / 4, wider, length / 3)
        rows = rows[np.where(better, gain > pace.min_gain / 10, length > pace.spacing / 10)]
    return u, np.where(merged, -np.inf, objective)


def best_of_each(teams: Array, objective: Array) -> Array:
    """The index of each team's highest member, in the teams' order. The first wins a tie."""
    order = np.lexsort((-objective, teams))
    return order[np.unique(teams[order], return_index=True)[1]]


def _step(gradient: Array, hessian: Array, radius: Array) -> tuple[Array, Array]:
    """The best step within the radius along each principal direction, and its promised gain."""
    curvature, directions = np.linalg.eigh(-hessian)
    slope = np.einsum("mij,mi->mj", directions, gradient)
    with np.errstate(divide="ignore", invalid="ignore"):
        length = np.where(curvature > 0, np.abs(slope) / curvature, np.inf)
    is_level = (np.abs(slope) < ROUNDING_GRADIENT) & (np.abs(curvature) < ROUNDING_CURVATURE)
    step = np.copysign(np.minimum(length, radius[:, None]), slope) * ~is_level
    promised = (slope * step - curvature * step**2 / 2).sum(1)
    return np.einsum("mij,mj->mi", directions, step), promised


def derivatives(
    surface: Surface, problems: Array, u: Array, movable: Array, pace: Pace
) -> tuple[Array, Array, Array]:
    """The objective (m,), gradient (m, k) and Hessian (m, k, k). They are 0 where not `movable`."""
    k = u.shape[1]
    unit, (i, j) = np.eye(k), np.triu_indices(k, 1)
    pairs = unit[i] + unit[j]
    stencil = np.vstack([np.zeros(k), unit, -unit, pairs, -pairs[: len(i) * pace.central]])
    needed = ~(~movable @ (stencil != 0).T)
    order = np.lexsort(stencil.T[::-1])  # an objective may save work on points that start alike
    rows, offsets = np.nonzero(needed[:, order])
    offsets = order[offsets]
    f = np.zeros(needed.shape)
    f[rows, offsets] = surface(problems[rows], u[rows] + pace.spacing * stencil[offsets])
    beside_a_cliff = ~np.isfinite(f).all(1, keepdims=True)
    with np.errstate(invalid="ignore"):
        change = np.where(needed & ~beside_a_cliff, f - f[:, :1], 0)
    _, ahead, behind, both_ahead, both_behind = np.split(change, np.cumsum([1, k, k, len(i)]), 1)
    cross = both_ahead - ahead[:, i] - ahead[:, j]
    if pace.central:
        cross = (cross + both_behind - behind[:, i] - behind[:, j]) / 2
    hessian = (ahead + behind)[:, :, None] * unit
    hessian[:, i, j] = hessian[:, j, i] = cross * (movable[:, i] & movable[:, j])
    return f[:, 0].copy(), (ahead - behind) / (2 * pace.spacing), hessian / pace.spacing**2
