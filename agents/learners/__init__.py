"""Learners: models that value each action from what has happened so far."""

from .attention import Attention
from .base import Learner, Learning, Result, Setting, Trial
from .baselines import Fixed, Random
from .bayes import Bayes
from .delta import Delta
from .tabular import Tabular
from .wsls import WinStayLoseShift

__all__ = [
    "LEARNERS",
    "Attention",
    "Bayes",
    "Delta",
    "Fixed",
    "Learner",
    "Learning",
    "Random",
    "Result",
    "Setting",
    "Tabular",
    "Trial",
    "WinStayLoseShift",
]

LEARNERS: dict[str, type[Learner]] = {
    "random": Random,
    "fixed": Fixed,
    "wsls": WinStayLoseShift,
    "delta": Delta,
    "attention": Attention,
    "bayes": Bayes,
    "tabular": Tabular,
}
