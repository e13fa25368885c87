"""Trial logs: a row for each trial that a person or an agent played. See docs/files.md."""

from .log import MAX_TRIALS, Log
from .reading import read_log
from .simulation import simulate_log

__all__ = ["MAX_TRIALS", "Log", "read_log", "simulate_log"]
