"""How the hidden rule moves from trial to trial: one for each episode, or one for each context.

Arrays are (rows, lanes): consecutive trials of a batch of episodes. `uniform` holds a random
31-bit integer for each.
"""

from collections.abc import Iterable

import numpy as np

from ..checks import Array
from .schedules import LONG_AGO, SwitchLaw


class OneRule:
    """The rule of each lane. `state` is all that is carried on, with the lanes first."""

    def __init__(self, law: SwitchLaw, lanes: int, rng: np.random.Generator) -> None:
        self._law = law
        # Sums of jumps may wrap round where the number of rules divides 256.
        self._dtype = np.uint32 if 256 % law.rules else np.uint8
        self.state = np.zeros((2, lanes), np.int32).T  # the rule, and the schedule's counter
        self.state[:, 0] = rng.integers(law.rules, size=lanes, dtype=self._dtype)

    def draw(self, trials: Array, uniform: Array, contexts: Array | None) -> tuple[Array, Array]:
        """The rules, and where they switched."""
        law, (rule, counter) = self._law, self.state.T
        if law.counts is None:
            chance = law.probability(trials, 0)
        else:
            chance, counter[:] = self._follow_counter(trials, counter.astype(np.int64), uniform)
        switches = uniform < _below(chance)
        rules = _jumps(switches, uniform, chance, law.rules, self._dtype)
        rules[0] += rule.astype(self._dtype)
        # A running sum by doubling: `cumsum` is slow down the columns, and so is `%`.
        for power in range((len(rules) - 1).bit_length()):
            rules[2**power :] += rules[: -(2**power)]
        if self._dtype is np.uint8:
            rules &= law.rules - 1
        else:
            rules -= rules // law.rules * law.rules
        rule[:] = rules[-1]
        return rules, switches

    def _follow_counter(self, trials: Array, counter: Array, uniform: Array) -> tuple[Array, Array]:
        """Switch probabilities that depend on earlier switches, and the counter after them."""
        law, chance = self._law, np.empty(uniform.shape)
        # With few lanes, look ahead as if nothing switched, and keep the rows to the first switch.
        steps = np.arange(max(1, 256 // len(counter)))[:, None]
        row = 0
        while row < len(uniform):
            ahead = slice(row, row + len(steps))
            counters = law.after_stay(counter, steps[: len(uniform) - row])
            chance[ahead] = law.probability(trials[ahead], counters)
            switched = uniform[ahead] < _below(chance[ahead])
            last = int(switched.any(1).argmax()) if switched.any() else len(switched) - 1
            counter = counters[last]
            counter = np.where(switched[last], law.after_switch(counter), law.after_stay(counter))
            row += last + 1
        return chance, counter


class RulePerContext:
    """A rule for each context of each lane. It is brought up to date only when it is visited."""

    def __init__(self, law: SwitchLaw, lanes: int, contexts: int) -> None:
        self._law, self._bits = law, (law.rules - 1).bit_length()
        # The trial of the last visit, and in the low bits the rule then: one fetch gets both.
        self.state = np.full((lanes, contexts), LONG_AGO << self._bits, np.int32)

    def draw(self, trials: Array, uniform: Array, contexts: Array) -> tuple[Array, Array]:
        """The rules, and whether each differs from that of its context's last visit."""
        law, bits, (lanes, count) = self._law, self._bits, self.state.shape
        state, slots = self.state.ravel(), (contexts + count * np.arange(lanes)).ravel()
        times = np.broadcast_to(trials.astype(np.int32), uniform.shape).ravel()
        rules, switches = np.empty(uniform.shape, np.uint8), np.empty(uniform.shape, bool)
        for visits in _rounds(slots, lanes):
            now, mark, last = times[visits], uniform.ravel()[visits], state.take(slots[visits])
            chance = law.change_probability(last >> bits, now)
            changed = mark < _below(chance)
            rule = (last + _jumps(changed, mark, chance, law.rules, np.uint8)) & (law.rules - 1)
            state[slots[visits]] = (now << bits) | rule
            rules.ravel()[visits], switches.ravel()[visits] = rule, changed & (last >= 0)
        return rules, switches


def _rounds(slots: Array, lanes: int) -> Iterable[Array | slice]:
    """The trials in few groups, in order of time, such that no group visits a slot twice."""
    if lanes >= 256:
        return (slice(first, first + lanes) for first in range(0, len(slots), lanes))
    # Rows of few lanes would be slow. Take each slot's first visit, then its second, and so on.
    order = np.argsort(slots * len(slots) + np.arange(len(slots)))
    visits = np.bincount(slots)
    firsts = np.cumsum(visits) - visits
    return (order[firsts[visits > rank] + rank] for rank in range(visits.max()))


def _jumps(switches: Array, uniform: Array, chance: Array, rules: int, dtype: type) -> Array:
    """How far the rule's index moves: 0, or at a switch any of 1 ... rules - 1."""
    # Given a switch, `uniform` is uniform below the bound, so its share of that picks the jump.
    jumps: Array = switches.astype(dtype)
    if rules <= 4:  # a few comparisons are faster than finding the switches
        for part in range(1, rules - 1):
            jumps += (uniform < _below(chance * (part / (rules - 1)))).view(np.uint8)
    else:
        at = np.flatnonzero(switches)
        bound = chance.take(at // (switches.size // chance.size)) * 2**31
        jumps.put(at, rules - np.ceil((uniform.take(at) + 1.0) / bound * (rules - 1)))
    return jumps


def _below(chance: Array) -> Array:
    """The bound below which a uniform 31-bit integer falls with this chance."""
    return (chance * 2**31).astype(np.uint32)
