"""Where a learner's state is kept between trials, with the trial up to which it has been moved."""

import numpy as np

from ..checks import Array
from .learner import Trial

MAX_BYTES = 2**30


class OneState:
    def __init__(self, start: Array) -> None:
        self._state, self._trial = start, -1

    def get(self, trial: Trial) -> tuple[Array, int]:
        return self._state, self._trial

    def put(self, trial: Trial, state: Array) -> None:
        self._state, self._trial = state, trial.index


class StatePerContext:
    """A trial touches only its own context's state, so its cost does not grow with their number."""

    def __init__(self, start: Array, contexts: int) -> None:
        self._shape, self._contexts, n = start.shape, contexts, start.shape[-1]
        if start.nbytes * contexts > MAX_BYTES:
            raise ValueError(
                f"a state for each of {contexts:,} contexts takes over 1 GB for {n:,} episodes at "
                f"once; play at most {MAX_BYTES * n // (start.nbytes * contexts):,}"
            )
        # A row for each context of each episode, so that a visit is one fetch from memory.
        self._rows = np.repeat(start.reshape(-1, n).T, contexts, axis=0)
        self._trials = np.full(n * contexts, -1, np.int32)
        self._firsts = contexts * np.arange(n)

    def get(self, trial: Trial) -> tuple[Array, Array]:
        slots = self._slots(trial)
        state = np.ascontiguousarray(self._rows.take(slots, axis=0).T).reshape(self._shape)
        return state, self._trials.take(slots)

    def put(self, trial: Trial, state: Array) -> None:
        if not np.can_cast(state.dtype, self._rows.dtype):  # as when counts become shares
            self._rows = self._rows.astype(np.result_type(state, self._rows))
        slots, item = self._slots(trial), np.dtype((np.void, self._rows[0].nbytes))
        rows = np.ascontiguousarray(state.reshape(-1, len(slots)).T, self._rows.dtype)
        self._rows.view(item)[slots, 0] = rows.view(item)[:, 0]  # each row as one item is faster
        self._trials[slots] = trial.index

    def _slots(self, trial: Trial) -> Array:
        if trial.contexts is None:
            raise ValueError("this setting has contexts, so each trial needs its own")
        return self._firsts + trial.contexts


def states(start: Array, contexts: int | None) -> OneState | StatePerContext:
    return OneState(start) if contexts is None else StatePerContext(start, contexts)
