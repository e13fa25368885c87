"""The law of the points, and the two ways of cutting the plane into equally likely regions."""

import math
from statistics import NormalDist

import numpy as np

from ..checks import Array

# A point in each octant, anticlockwise from the +x1 axis.
OCTANT_POINTS = np.array(
    [(2, 1), (1, 2), (-1, 2), (-2, 1), (-2, -1), (-1, -2), (1, -2), (2, -1)], np.float32
)


def draw_points(m: float, s: float, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Points (*shape, 2), by Box-Muller in float32: it is fast, and reaches 6.5 s.

    The two coordinates lie apart in memory.
    """
    words = random_words((2, *shape), rng).view(np.int32)
    # Of each 32-bit word, the low bit is the sign of a centre's coordinate...
    centres = words << 31
    centres |= np.float32(m).view(np.int32)
    # ...and the rest is a uniform number in [-1, 1] that is never 0.
    words |= 1
    radius, angle = words.astype(np.float32)
    radius *= 2.0**-31
    angle *= 2.0**-31 * math.pi
    np.log(np.abs(radius, out=radius), out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    radius *= s
    coordinates: Array = centres.view(np.float32)
    for coordinate, wave in zip(coordinates, (np.cos, np.sin), strict=True):
        offset = wave(angle)
        offset *= radius
        coordinate += offset
    return coordinates.transpose(*range(1, len(shape) + 1), 0)


def random_words(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Random 32-bit integers, at half the cost of `rng.random`."""
    size = math.prod(shape)
    return rng.bit_generator.random_raw((size + 1) // 2).view(np.uint32)[:size].reshape(shape)


def coordinates(points: Array) -> tuple[Array, Array]:
    """x1 and x2, each in one piece of memory, which is faster to compare."""
    return np.asarray(points[..., 0], order="C"), np.asarray(points[..., 1], order="C")


def sides(points: Array) -> tuple[Array, ...]:
    """Whether the points are right, at the top, and above each diagonal, as 0 or 1."""
    x1, x2 = coordinates(points)
    return tuple(
        np.asarray(side).view(np.uint8) for side in (x1 >= 0, x2 >= 0, x2 >= x1, x2 >= -x1)
    )


def octant(points: Array) -> Array:
    """The octant of each point, 0-7. A point on a border goes where the rules put it."""
    right, top, above_rising, above_falling = sides(points)
    below_then_above = np.array([5, 6, 7, 0, 1, 5, 4, 3, 2, 1], np.uint8)
    return below_then_above.take(right + top + above_falling + 6 * above_rising)


def quantiles(m: float, s: float, parts: int) -> Array:
    """The float32 borders that cut a coordinate's law into equally likely parts."""
    cdf = NormalDist().cdf

    def upper(share: float) -> float:
        low, high = 0.0, m / s + 10  # in units of s
        for _ in range(60):
            x = (low + high) / 2
            low, high = (x, high) if cdf(x - m / s) + cdf(x + m / s) < 2 * share else (low, x)
        return high * s

    # By symmetry, since between two far centres the law is too flat to find its median.
    above = [upper(part / parts) for part in range(parts // 2 + 1, parts)]
    exact = np.array([*(-x for x in reversed(above)), *[0.0] * (1 - parts % 2), *above])
    borders = exact.astype(np.float32)
    # Rounded up, so that a float32 point is at or above one just when it is above the exact one.
    return np.where(borders < exact, np.nextafter(borders, np.float32(np.inf)), borders)
