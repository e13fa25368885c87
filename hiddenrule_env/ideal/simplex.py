"""A grid of beliefs, on which any belief is a mixture of its neighbours."""

import numpy as np

from ..checks import Array


class SimplexGrid:
    """Beliefs over a few states, by stick-breaking: each state takes a share of what is left.

    A belief is linear in each share, so multilinear interpolation in the shares gives a mixture
    of grid points whose mean is exactly that belief. The bounds' proofs need no more than this.
    """

    def __init__(self, states: int, ticks: int, warp: float) -> None:
        even = np.linspace(0, 1, ticks)
        # A warp above 1 crowds the ticks near 0 and 1, and one below 1 crowds them in the middle.
        self._ticks = even**warp / (even**warp + (1 - even) ** warp)
        shares = self._ticks[np.indices((ticks,) * (states - 1)).reshape(states - 1, -1)]
        whole = np.ones_like(shares[:1])
        left = np.cumprod([*whole, *(1 - shares)], axis=0)
        self.beliefs: Array = left * [*shares, *whole]  # (states, nodes)

    def neighbours(self, beliefs: Array, *, keep_doubt: bool = False) -> tuple[Array, Array]:
        """Nodes and their weights: (states, n) -> two of (n, corners).

        With `keep_doubt`, a belief that all but rules a state out is first moved one tick inward.
        """
        ticks, margin = self._ticks, int(keep_doubt)
        nodes, weights = np.zeros((1, 1), np.int32), np.ones((1, 1))
        for state, mass in enumerate(beliefs[:-1]):
            left = beliefs[state:].sum(0)
            share = np.divide(mass, left, out=np.full_like(mass, 0.5), where=left > 0)
            share = share.clip(ticks[margin], ticks[-1 - margin])[:, None]
            below = np.searchsorted(ticks[1:-1], share, side="right").astype(np.int32)
            up = (share - ticks[below]) / (ticks[below + 1] - ticks[below])
            nodes = nodes * len(ticks) + below
            nodes = np.hstack([nodes, nodes + 1])
            weights = np.hstack([weights * (1 - up), weights * up])
        return nodes, weights
