"""Agents for the hidden-rule task, and studies of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agent import Agent
    from .choice_rules import Argmax, Chain, ChoiceRule, Epsilon, EpsilonGreedy, Head, Luce, Softmax
    from .parameters import parameter
    from .recording import record
    from .specs import make_agent

__all__ = [
    "Agent",
    "Argmax",
    "Chain",
    "ChoiceRule",
    "Epsilon",
    "EpsilonGreedy",
    "Head",
    "Luce",
    "Softmax",
    "make_agent",
    "parameter",
    "record",
]
_HOMES = {
    "Agent": ".agent",
    "make_agent": ".specs",
    "parameter": ".parameters",
    "record": ".recording",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `hiddenrule --help` does not wait for NumPy and Gymnasium.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".choice_rules"), __name__), name)
