"""Trial logs: a row for each trial that a person or an agent played. See docs/files.md."""

from .log import MOST_ACTIONS, MOST_TRIALS, Log
from .reading import read_log
from .writing import log_frame, simulate_log

__all__ = ["MOST_ACTIONS", "MOST_TRIALS", "Log", "log_frame", "read_log", "simulate_log"]
