"""Learners: models that value each action from what has happened so far."""

from hiddenrule_env.learning import Learner, Result, Running, Setting, Trial, start_learning

from .attention import Attention
from .baselines import Fixed, Random
from .bayes import Bayes
from .delta import Delta, RescorlaWagner
from .feature_weights import Features
from .stay import Stay
from .tabular import Tabular
from .wsls import WinStayLoseShift

__all__ = [
    "LEARNERS",
    "Attention",
    "Bayes",
    "Delta",
    "Features",
    "Fixed",
    "Learner",
    "Random",
    "RescorlaWagner",
    "Result",
    "Running",
    "Setting",
    "Stay",
    "Tabular",
    "Trial",
    "WinStayLoseShift",
    "start_learning",
]

LEARNERS: dict[str, type[Learner]] = {
    "random": Random,
    "fixed": Fixed,
    "wsls": WinStayLoseShift,
    "delta": Delta,
    "rw": RescorlaWagner,
    "features": Features,
    "attention": Attention,
    "bayes": Bayes,
    "tabular": Tabular,
}
