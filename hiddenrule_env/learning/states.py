"""Where a learner's state is kept between trials, with the trial up to which it has been moved."""

import numpy as np

from ..checks import Array
from .learner import Trial

MAX_BYTES = 2**30


class OneState:
    """`get` gives a trial's state and its time; `put` replaces the one last got."""

    def __init__(self, start: Array) -> None:
        self._state, self._time = start, -1

    def get(self, trial: Trial) -> tuple[Array, int]:
        return self._state, self._time

    def put(self, state: Array, time: int) -> None:
        self._state, self._time = state, time


class StatePerContext:
    """A trial touches only its own context's state, so its cost does not grow with their number.

    A state is one row, so that a visit is one fetch from memory. Rows are handed out on a context's
    first visit, so the memory of those that are never visited is never touched.
    """

    def __init__(self, start: Array, contexts: int) -> None:
        self._shape, n = start.shape, start.shape[-1]
        if start.nbytes * contexts > MAX_BYTES:
            raise ValueError(
                f"a state for each of {contexts:,} contexts takes over 1 GB for {n:,} episodes at "
                f"once; play at most {MAX_BYTES * n // (start.nbytes * contexts):,}"
            )
        self._starts = start.reshape(-1, n).T.copy()
        self._rows = np.empty((1 + n * contexts, self._starts.shape[1]), start.dtype)
        self._times = np.empty(len(self._rows), np.int32)
        self._row_of = np.zeros(n * contexts, np.int32)  # 0 before the first visit
        self._firsts, self._used = contexts * np.arange(n), 1

    def get(self, trial: Trial) -> tuple[Array, Array]:
        if trial.contexts is None:
            raise ValueError("this setting has contexts, so each trial needs its own")
        slots = self._firsts + trial.contexts
        self._got = rows = self._row_of.take(slots).astype(np.intp)
        if len(new := np.flatnonzero(rows == 0)):
            first, self._used = self._used, self._used + len(new)
            rows[new] = self._row_of[slots.take(new)] = np.arange(first, self._used)
            self._rows[first : self._used] = self._starts.take(new, axis=0)
            self._times[first : self._used] = -1
        state = np.ascontiguousarray(self._rows.take(rows, axis=0).T).reshape(self._shape)
        return state, self._times.take(rows)

    def put(self, state: Array, time: int) -> None:
        if not np.can_cast(state.dtype, self._rows.dtype):  # as when counts become shares
            self._rows = self._rows.astype(np.result_type(state, self._rows))
        item = np.dtype((np.void, self._rows[0].nbytes))  # a row as one item is faster to move
        rows = np.ascontiguousarray(state.reshape(-1, len(self._got)).T, self._rows.dtype)
        self._rows.view(item).put(self._got, rows.view(item))
        self._times[self._got] = time


def states(start: Array, contexts: int | None) -> OneState | StatePerContext:
    return OneState(start) if contexts is None else StatePerContext(start, contexts)
