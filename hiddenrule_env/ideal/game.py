"""One trial of the task, reduced to what matters to a belief."""

import numpy as np

from ..checks import Array
from ..task import ACTIONS
from ..task.rules import behaviours
from . import belief


class Game:
    """Built from the rules' answers on equally likely points, (rules, points).

    A *state* is a set of rules that behave alike. A *view* is a way in which a point groups the
    states by their answer, and an *option* is one action in one view. A *signal* is a piece of
    feedback, known by its likelihood in each state.

    Under a delay, `drift` is the chance that the rule changes before the answer that a belief
    serves is given. That is right only for labels, which do not depend on the actions.
    """

    def __init__(self, answers: Array, noise: float, feedback: str, drift: float = 0) -> None:
        same_as = behaviours(answers)
        states, sizes = np.unique(same_as, return_counts=True)
        states = states[np.argsort(-sizes, kind="stable")]  # likeliest first suits the grid best
        self._members = (states[:, None] == same_as).astype(float)  # (states, rules)
        self.prior = self._members.mean(1)

        # Actions are renamed after the first state that gives them, so that equal views merge.
        seen = answers[states]
        views, counts = np.unique((seen == seen[:, None]).argmax(0), axis=1, return_counts=True)
        self.view_chances = counts / counts.sum()
        gives = views.T[:, None] == np.arange(ACTIONS)[:, None]  # (views, actions, states)
        # An action that no rule gives earns nothing and teaches nothing, so it is left out.
        self.view_of, actions = np.nonzero(gives.any(2))
        options = gives[self.view_of, actions]
        self.gives = options @ self.moves(drift)  # (options, states): the chance of being right

        if feedback == "label":
            outcomes = gives[self.view_of].astype(float)
        else:
            outcomes = belief.likelihood(np.stack([options, ~options], 1), noise).astype(float)
        possible = np.unique(outcomes.reshape(-1, len(states)), axis=0)
        self.signals = possible[possible.any(1)]  # (signals, states)
        # How many of each option's outcomes are each signal: (options, signals).
        self.yields = (outcomes[:, :, None] == self.signals).all(3).sum(1).astype(float)

    def moves(self, chance: float) -> Array:
        """The chance of each next state given this one: (next, this)."""
        spread = self._members.T / self._members.sum(1)
        return self._members @ belief.predict(spread[None], chance)[0]
