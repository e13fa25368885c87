"""Ctrl-C and its kin, for commands that must save something before they end."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def uninterrupted() -> AbstractContextManager[None]:
    """Nothing cuts this short."""
    return _handled_by(signal.SIG_IGN)


def stoppable() -> AbstractContextManager[None]:
    """The first request to stop raises `KeyboardInterrupt`, and later ones are ignored."""
    return _handled_by(_stop)


def _stop(*_: object) -> None:
    for number in _STOP_SIGNALS:  # a terminal that closes sends several
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
