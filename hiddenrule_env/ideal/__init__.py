"""The exact Bayes filter, the observer that runs it, and the ceilings that are built on it."""

from .ceilings import Ceiling, bounds_text, ceiling
from .observer import Observer, check_tractable

__all__ = ["Ceiling", "Observer", "bounds_text", "ceiling", "check_tractable"]
