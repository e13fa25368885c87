"""Newton's method in a trust region, for many small problems at once, by finite differences.

`scipy.optimize.minimize` asks for one point at a time, and a pass over the trials costs almost the
same for one set of parameters as for a thousand. So every climber takes its next step in one pass.
"""

from collections.abc import Callable

import numpy as np

from hiddenrule_env.checks import Array

# Which problems (m,), and coordinates (m, k) -> the objective (m,).
Surface = Callable[[Array, Array], Array]

MAX_RADIUS = 4.0  # a longer step tends to land on the plateau near a bound
SAME_PLACE = 0.15  # climbers this close in every coordinate are on one peak
FAR_BEHIND = 4.0  # a climber gives up when it trails by this much more than it hopes to gain
HOPE = 6.0  # in all, as a multiple of what its next step promises
ROUNDING_GRADIENT, ROUNDING_CURVATURE = 1e-9, 1e-4  # less than these is rounding error


def tolerance(objective: Array) -> Array:
    """Objectives that differ by less count as equal."""
    return 1e-9 + 1e-14 * np.abs(np.nan_to_num(objective, neginf=0.0))


def climb(
    surface: Surface,
    problems: Array,
    starts: Array,
    movable: Array,
    steps: int,
    *,
    spacing: float = 1e-4,
    radius: float = 1.0,
    min_gain: float = 0.0,
) -> tuple[Array, Array]:
    """From points (m, k), climb toward the nearest peaks. Returns the ends, with their objectives.

    Only `movable` coordinates that are finite move. `spacing` is that of the finite differences,
    and so about how closely a sharp peak is found. Of several climbers on one problem, those that
    cannot win stop early.
    """
    u, movable = starts.copy(), movable & np.isfinite(starts)
    objective, gradient, hessian = derivatives(surface, problems, u, movable, spacing)
    radii, rows = np.full(len(u), radius), np.arange(len(u))
    teams = np.unique(problems, return_inverse=True)[1]
    for _ in range(steps):
        step, promised = _step(gradient[rows], hessian[rows], radii[rows])
        leaders = best_of_each(teams, objective)[teams[rows]]
        with np.errstate(invalid="ignore"):  # two that are on the same bound differ by NaN
            follows = (leaders != rows) & ~(np.abs(u[rows] - u[leaders]) > SAME_PLACE).any(1)
        trails = objective[rows] + HOPE * promised + FAR_BEHIND < objective[leaders]
        goes_on = (promised > min_gain + tolerance(objective[rows]) / 100) & ~follows & ~trails
        rows, step, promised = rows[goes_on], step[goes_on], promised[goes_on]
        if not len(rows):
            break
        tried = u[rows] + step * movable[rows]
        found = derivatives(surface, problems[rows], tried, movable[rows], spacing)
        gain, length = found[0] - objective[rows], np.abs(step).max(1)
        better = gain > 0
        for known, new in zip((u, objective, gradient, hessian), (tried, *found), strict=True):
            known[rows[better]] = new[better]
        size = np.abs(np.where(movable[rows], tried, 0)).max(1)
        wider = np.clip(2 * length, radii[rows], np.maximum(MAX_RADIUS, size / MAX_RADIUS))
        radii[rows] = np.where(gain > promised / 4, wider, length / 3)
        rows = rows[np.where(better, gain > tolerance(objective[rows]) / 10, length > spacing / 10)]
    return u, objective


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
    surface: Surface, problems: Array, u: Array, movable: Array, spacing: float
) -> tuple[Array, Array, Array]:
    """The objective (m,), gradient (m, k) and Hessian (m, k, k). They are 0 where not `movable`."""
    k = u.shape[1]
    unit, (i, j) = np.eye(k), np.triu_indices(k, 1)
    stencil = np.vstack([np.zeros(k), unit, -unit, unit[i] + unit[j]])
    needed = ~(~movable @ (stencil != 0).T)
    rows, offsets = np.nonzero(needed)
    f = np.zeros(needed.shape)
    f[needed] = surface(problems[rows], u[rows] + spacing * stencil[offsets])
    beside_a_cliff = ~np.isfinite(f).all(1, keepdims=True)
    with np.errstate(invalid="ignore"):
        change = np.where(needed & ~beside_a_cliff, f - f[:, :1], 0)
    ahead, behind, both = np.split(change[:, 1:], [k, 2 * k], axis=1)
    hessian = (ahead + behind)[:, :, None] * unit
    hessian[:, i, j] = hessian[:, j, i] = (both - ahead[:, i] - ahead[:, j]) * needed[
        :, 2 * k + 1 :
    ]
    return f[:, 0].copy(), (ahead - behind) / (2 * spacing), hessian / spacing**2
