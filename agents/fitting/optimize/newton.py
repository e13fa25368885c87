"""Newton's method for many small problems at once, with derivatives from finite differences.

`scipy.optimize.minimize` asks for one point at a time, and a pass over the trials costs almost the
same for one set of parameters as for a thousand. So every problem takes its next step in one pass.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from hiddenrule_env.checks import Array

# Which problems (m,), and some points for each (m, points, k) -> their heights (m, points).
Surface = Callable[[Array, Array], Array]


def tolerance(height: Array) -> Array:
    """Heights that differ by less count as equal."""
    return 1e-9 + 1e-14 * np.abs(np.nan_to_num(height, neginf=0.0))


def climb(
    surface: Surface,
    problems: Array,
    starts: Array,
    axes: Sequence[int],
    spacing: float = 1e-4,
    first_step: float = 0.5,
    steps_per_axis: int = 8,
) -> tuple[Array, Array]:
    """From points (m, starts, k), climb along these axes to the nearest peaks, with their heights.

    `spacing` is that of the finite differences, and so about how closely a sharp peak is found.
    """
    u, owners = starts.reshape(-1, starts.shape[2]).copy(), np.repeat(problems, starts.shape[1])
    height, slope, bend = derivatives(surface, owners, u, axes, spacing)
    peaks, heights = u.reshape(starts.shape), height.reshape(starts.shape[:2])  # views of them
    reach = np.full(len(u), first_step)
    active = np.ones(len(u), bool)
    for _ in range(steps_per_axis * len(axes)):
        rows = np.flatnonzero(active & ~_is_following(peaks, heights).ravel())
        step, promised = _step(slope[rows], bend[rows], reach[rows])
        hopeful = promised > tolerance(height[rows]) / 100
        rows, step, promised = rows[hopeful], step[hopeful], promised[hopeful]
        if not len(rows):
            break
        tried = u[rows]
        tried[:, axes] += step
        found = derivatives(surface, owners[rows], tried, axes, spacing)
        gain, length = found[0] - height[rows], np.abs(step).max(1)
        better = gain > 0
        for known, new in zip((u, height, slope, bend), (tried, *found), strict=True):
            known[rows[better]] = new[better]
        wider = np.clip(2 * length, reach[rows], 4.0)
        reach[rows] = np.where(gain > promised / 4, wider, length / 3)
        active[:] = False
        active[rows] = np.where(better, gain > tolerance(height[rows]) / 10, length > spacing / 10)
    return peaks, heights


def _is_following(points: Array, heights: Array) -> Array:
    """Whether each climber is right behind a higher one on its problem, and so may as well stop."""
    near = np.abs(points[:, :, None] - points[:, None]).max(3) < 0.01
    return (near & (heights[:, :, None] < heights[:, None])).any(2)


def _step(slope: Array, bend: Array, reach: Array) -> tuple[Array, Array]:
    """The best step within reach along each principal direction, and the gain that it promises."""
    curvature, directions = np.linalg.eigh(bend)
    along = np.einsum("mij,mi->mj", directions, slope)
    with np.errstate(divide="ignore", invalid="ignore"):
        length = np.where(curvature > 0, np.abs(along) / curvature, np.inf)
    is_level = (np.abs(along) < 1e-9) & (np.abs(curvature) < 1e-4)  # all that is left is rounding
    step = np.copysign(np.minimum(length, reach[:, None]), along) * ~is_level
    promised = (along * step - curvature * step**2 / 2).sum(1)
    return np.einsum("mij,mj->mi", directions, step), promised


def derivatives(
    surface: Surface, problems: Array, u: Array, axes: Sequence[int], spacing: float
) -> tuple[Array, Array, Array]:
    """The height (m,), gradient (m, a) and minus the Hessian (m, a, a) along these axes."""
    count = len(axes)
    unit = np.eye(u.shape[1])[list(axes)]
    pairs = list(itertools.combinations(range(count), 2))
    offsets = spacing * np.vstack([unit, *(unit[i] + unit[j] for i, j in pairs)])
    heights = surface(problems, u[:, None] + np.vstack([np.zeros(u.shape[1]), offsets, -offsets]))
    ahead, behind = np.split(heights[:, 1:], 2, axis=1)
    with np.errstate(invalid="ignore"):
        first = (ahead - behind) / (2 * spacing)
        second = (2 * heights[:, :1] - ahead - behind) / spacing**2
    beside_a_cliff = ~np.isfinite(second).all(1)
    first[beside_a_cliff] = second[beside_a_cliff] = 0
    bend = second[:, :count, None] * np.eye(count)
    for place, (i, j) in enumerate(pairs, count):
        bend[:, i, j] = bend[:, j, i] = (second[:, place] - second[:, i] - second[:, j]) / 2
    return heights[:, 0], first[:, :count], bend
