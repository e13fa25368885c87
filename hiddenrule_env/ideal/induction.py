"""Proven bounds by backward induction over beliefs. docs/ceilings.md has the proofs."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..checks import Array
from . import belief
from .game import Game
from .simplex import SimplexGrid

_ROUNDING = 1e-7
WIDTH = 0.001 - 2 * _ROUNDING  # finer grids are tried until the bounds are this close
_WARPS = (2.0, 1.4, 1.0, 0.7), (2.0, 2.8)  # two ways to go from the usual one
_COARSE_NODES, _MAX_NODES = 2_500, 100_000
_WORK = 3.5e8  # for all the grids of up to 800 trials, in entries of sparse matrices: a second
_SETTLED = 2e-5  # the accuracy that extrapolating a long stretch may cost


class Stretch(NamedTuple):
    """A cycle of runs, each a switch chance and its number of trials, and how often it repeats."""

    runs: tuple[tuple[float, int], ...]
    repeats: int

    @property
    def cycle_trials(self) -> int:
        return sum(length for _, length in self.runs)


class Values(NamedTuple):
    """Expected right answers from a trial to the episode's end."""

    upper: Array  # (nodes,): no policy gets more from this belief
    achieved: Array  # (states, nodes): what our controller gets from this node, in each state


def stretches(chances: Array) -> list[Stretch]:
    """Run-length encodes the chances, and then the pairs of runs, which `every` repeats."""
    starts = np.flatnonzero(np.append(True, chances[1:] != chances[:-1]))
    lengths = np.diff(starts, append=len(chances))
    runs = zip(chances[starts].tolist(), lengths.tolist(), strict=True)
    last = [Stretch(((float(chances[-1]), int(lengths[-1])),), 1)] if len(starts) % 2 else []
    pairs = groupby(zip(runs, runs, strict=False))
    return [Stretch(pair, sum(1 for _ in same)) for pair, same in pairs] + last


def proven_bounds(game: Game, schedule: Sequence[Stretch]) -> tuple[float, float]:
    """Bounds on the best accuracy. `schedule` gives the chance of a switch after each trial."""
    budget = _WORK * np.clip(_trials(schedule) / 800, 1, 8)
    # Where beliefs spend their time depends on the task, so coarse grids pick the warp.
    best = Induction(game, schedule, _COARSE_NODES, _WARPS[0][0], budget / 8)
    tried = [best]
    for before, warp in (pair for way in _WARPS for pair in pairwise(way)):
        if best.warp == before and best.width > WIDTH:
            tried.append(Induction(game, schedule, _COARSE_NODES, warp, budget / 8))
            best = min(tried, key=lambda grid: grid.width)
    budget -= sum(grid.work for grid in tried)
    while best.width > WIDTH:
        # The width falls, and the work rises, in proportion to the nodes.
        growth = min(1.3 * best.width / WIDTH, budget / best.work, _MAX_NODES / best.nodes)
        if growth < 1.2:
            break
        best = Induction(game, schedule, round(best.nodes * growth), best.warp, 1.5 * budget)
        budget -= best.work
        tried.append(best)
    lower, upper = max(grid.lower for grid in tried), min(grid.upper for grid in tried)
    return lower - _ROUNDING, upper + _ROUNDING


def _trials(schedule: Sequence[Stretch]) -> int:
    return sum(stretch.cycle_trials * stretch.repeats for stretch in schedule)


class Induction:
    """The bounds from one grid: `upper`, and `lower` by a controller that follows its choices."""

    def __init__(
        self, game: Game, schedule: Sequence[Stretch], nodes: int, warp: float, budget: float
    ) -> None:
        self.nodes, self.warp, self.work = nodes, warp, 0
        self._game, self._budget = game, budget
        states = len(game.prior)
        self._grid = grid = SimplexGrid(states, round(nodes ** (1 / (states - 1))), warp)
        self._rewards = game.gives @ grid.beliefs  # (options, nodes)
        self._views = [np.flatnonzero(game.view_of == view) for view in np.unique(game.view_of)]
        self._successors = lru_cache(2)(self._build_successors)

        values = Values(np.zeros_like(grid.beliefs[0]), np.zeros_like(grid.beliefs))
        for stretch in reversed(schedule):
            cycle = partial(self._cycle, stretch.runs)
            values = self._repeat(cycle, stretch.repeats, stretch.cycle_trials, values)
        self._successors.cache_clear()

        (starts,), (weights,) = grid.neighbours(game.prior[:, None])
        self.upper = float(weights @ values.upper[starts]) / _trials(schedule)
        self.lower = float((game.prior @ values.achieved).max()) / _trials(schedule)
        self.width = self.upper - self.lower

    def _cycle(self, runs: Sequence[tuple[float, int]], values: Values) -> Values:
        for chance, length in reversed(runs):
            values = self._repeat(partial(self._back_up, chance), length, 1, values)
        return values

    def _repeat(
        self, step: Callable[[Values], Values], times: int, trials: int, values: Values
    ) -> Values:
        """Take a step of some trials many times.

        No later step can gain more than this one's largest gain, nor less than its smallest. So
        once the gains have evened out, or the budget is spent, the rest are extrapolated.
        """
        for left in reversed(range(times)):
            before, values = values, step(values)
            bound, won = values.upper - before.upper, values.achieved - before.achieved
            uneven = max(np.ptp(bound), np.ptp(won, axis=1).max())
            if uneven < _SETTLED * trials or self.work > self._budget:
                return Values(values.upper + left * bound.max(), values.achieved + left * won.min())
        return values

    def _back_up(self, chance: float, later: Values) -> Values:
        game = self._game
        moves, believed, followed = self._successors(chance)
        self.work += believed.nnz
        signals = len(game.signals)
        worth = self._rewards + game.yields @ (believed @ later.upper).reshape(signals, -1)
        chosen = np.zeros_like(worth)  # the chance that each option is met and taken
        for options, view_chance in zip(self._views, game.view_chances, strict=True):
            best = worth[options] == worth[options].max(0)
            chosen[options] = best * (view_chance / best.sum(0))

        received = game.yields.T @ chosen
        achieved = game.gives.T @ chosen
        for state, onward in enumerate(moves.T @ later.achieved):
            after = (followed @ onward).reshape(signals, -1)
            achieved[state] += game.signals[:, state] @ (received * after)
        return Values((chosen * worth).sum(0), achieved)

    def _build_successors(self, chance: float) -> tuple[Array, Any, Any]:
        """Where each signal leads from each node, as two sparse (signals × nodes, nodes) matrices.

        The first is weighted by the signal's chance under the node's belief. The second is the
        controller's, which keeps some doubt so that it can recover from being wrong.
        """
        beliefs, signals = self._grid.beliefs, self._game.signals
        moves = self._game.moves(chance)
        likelihoods = np.repeat(signals.T, beliefs.shape[1], axis=1)
        after = moves @ belief.condition(np.tile(beliefs, len(signals))[None], likelihoods)[0]

        def matrix(nodes: Array, weights: Array) -> Any:
            rows = np.arange(0, nodes.size + 1, nodes.shape[1], dtype=np.int32)
            return csr_array((weights.ravel(), nodes.ravel(), rows), (len(nodes), beliefs.shape[1]))

        nodes, weights = self._grid.neighbours(after)
        self.work += 8 * nodes.size  # building costs as much as several trials
        believed = matrix(nodes, weights * (signals @ beliefs).reshape(-1, 1))
        return moves, believed, matrix(*self._grid.neighbours(after, keep_doubt=True))
