"""What every task has: a point in the plane to see, and four categories to answer with."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array

ACTIONS = 4
_ALL = frozenset(range(ACTIONS))


def categories(name: str, values: object, shape: tuple[int, ...]) -> Array:
    """Actions or labels: integers from 0 to 3, in the given shape."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be one array {shape}, not a ragged sequence") from None
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers from 0 to 3, not {array.dtype}: {array.flat[:4]}")
    # A short array is checked faster without NumPy. In a long one, high bits show < 0 and > 3.
    if array.size <= 64:
        valid = _ALL.issuperset(array.ravel().tolist())
    else:
        valid = 0 <= int(np.bitwise_or.reduce(array, None)) < ACTIONS
    if not valid:
        raise ValueError(f"{name} must be 0, 1, 2 or 3, not {array[array >> 2 != 0][0]}")
    return array


def as_points(points: ArrayLike) -> Array:
    array = np.asarray(points, np.float32)
    if array.shape[-1:] != (2,):
        raise ValueError(f"points must have shape (..., 2), not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"points must be finite, not {array[~np.isfinite(array)][0]}")
    return array
