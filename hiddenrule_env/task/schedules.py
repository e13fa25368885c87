"""Schedules: when the rule switches."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, number, one_of, whole_number

MAX_HORIZON = 10**9  # trials in an episode
LONG_AGO = -(2**28)


@runtime_checkable
class Schedule(Protocol):
    """The chance that the rule switches on a trial, given a small counter.

    Two optional attributes say what the counter is:

    - `counts`: "switches" for the switches so far, or "age" for the trials that the current block
      has lasted (at least 1). Without it, the counter is always 0.
    - `max_count`: where the counter stops rising; by default the horizon. The exact Bayes filter
      keeps a belief for each value, so its cost grows with this.
    """

    def switch_probability(self, trial: Array, counter: Array, horizon: int) -> ArrayLike:
        """`trial` (1 ... horizon - 1) and `counter` are integer arrays that broadcast together."""


@dataclass(frozen=True)
class Hazard:
    """A switch on each trial, independently."""

    rate: float

    def switch_probability(self, trial: Array, counter: Array, horizon: int) -> ArrayLike:
        return self.rate

    def __str__(self) -> str:
        return f"hazard:{self.rate}"


@dataclass(frozen=True)
class Every:
    period: int

    def switch_probability(self, trial: Array, counter: Array, horizon: int) -> ArrayLike:
        return trial % self.period == 0

    def __str__(self) -> str:
        return f"every:{self.period}"


@dataclass(frozen=True)
class At:
    times: tuple[int, ...]

    def switch_probability(self, trial: Array, counter: Array, horizon: int) -> ArrayLike:
        return np.isin(trial, self.times)

    def __str__(self) -> str:
        return f"at:{','.join(map(str, self.times))}" if self.times else "never"


@dataclass(frozen=True)
class RandomTimes:
    """A number of switches at distinct uniform times, away from both ends of the episode."""

    max_count: int
    margin: int = 20
    counts = "switches"

    def window(self, horizon: int) -> range:
        return range(max(self.margin, 1), horizon - self.margin)

    def switch_probability(self, trial: Array, counter: Array, horizon: int) -> ArrayLike:
        window = self.window(horizon)
        inside = (trial >= window.start) & (trial < window.stop)
        times_left = np.maximum(window.stop - trial, 1)
        return inside * np.minimum((self.max_count - counter) / times_left, 1.0)

    def __str__(self) -> str:
        margin = "" if self.margin == RandomTimes.margin else f",margin={self.margin}"
        return f"random:{self.max_count}{margin}"


@dataclass(frozen=True)
class Blocks:
    """Block lengths uniform from `shortest` to `max_count`, ends included."""

    shortest: int
    max_count: int
    counts = "age"

    def switch_probability(self, trial: Array, counter: Array, horizon: int) -> ArrayLike:
        return (counter >= self.shortest) / (self.max_count + 1 - counter)

    def __str__(self) -> str:
        return f"blocks:{self.shortest}-{self.max_count}"


BUILT_IN = (Hazard, Every, At, RandomTimes, Blocks)
_EXAMPLES = ("hazard:0.02", "every:50", "random:4,margin=20", "blocks:20-60", "at:30,90", "never")
KINDS = {example.partition(":")[0] for example in _EXAMPLES}
FORMS = " or ".join(_EXAMPLES)


def parse_schedule(schedule: object, horizon: int) -> Schedule:
    """A schedule from its text, from a list of switch times, or the user's own object."""
    if isinstance(schedule, Schedule) and not isinstance(schedule, (type, *BUILT_IN)):
        return schedule
    if isinstance(schedule, (str, *BUILT_IN)):
        try:
            return _parse(str(schedule), horizon)
        except ValueError as error:
            raise ValueError(f"schedule {schedule!r}: {error}. Write it like {FORMS}") from None
    if isinstance(schedule, Iterable):
        return _at(schedule, horizon)
    raise TypeError(
        f"schedule must be text ({FORMS}), a list of switch times, or an object with a "
        f"switch_probability method, not {schedule!r}"
    )


def _parse(text: str, horizon: int) -> Schedule:
    match text.replace(" ", "").lower().split(":"):
        case ["never"]:
            return At(())
        case ["hazard", rate]:
            return Hazard(number("the hazard", float(rate), 0, 1))
        case ["every", period]:
            return Every(whole_number("the period", int(period), 1, MAX_HORIZON))
        case ["at", times]:
            return _at(map(int, times.split(",")), horizon)
        case ["blocks", lengths]:
            low, _, high = lengths.partition("-")
            shortest = whole_number("the shortest block", int(low), 1, MAX_HORIZON)
            return Blocks(
                shortest, whole_number("the longest block", int(high), shortest, MAX_HORIZON)
            )
        case ["random", settings]:
            schedule = RandomTimes(*map(int, settings.split(",margin=", 1)))
            whole_number("the margin", schedule.margin, 0, MAX_HORIZON)
            room = len(schedule.window(horizon))
            name = f"with horizon {horizon} and margin {schedule.margin}, the number of switches"
            whole_number(name, schedule.max_count, 0, room)
            return schedule
    raise ValueError("no such schedule")


def _at(times: Iterable[object], horizon: int) -> At:
    name = f"with horizon {horizon}, a switch time"
    return At(tuple(sorted({whole_number(name, time, 1, horizon - 1) for time in times})))


def persistence(chance: Any, rules: int) -> Any:
    """The share of a belief that outlasts this chance of a switch; the rest becomes even."""
    return 1 - chance * rules / (rules - 1)


def net_change(hazard: Any, trials: Any, rules: int) -> Any:
    """The chance that the rule is another one after some trials. It may have switched back."""
    return (1 - persistence(hazard, rules) ** trials) * (1 - 1 / rules)


class SwitchLaw:
    """A schedule on a given horizon, as the sampler, the Bayes filter and the ceilings read it.

    The counter is 0 before trial 0, and takes `counters` values.
    """

    def __init__(self, schedule: Schedule, horizon: int, rules: int) -> None:
        self.schedule, self.horizon, self.rules = schedule, horizon, rules
        # The chance of a switch, where it is the same on every trial.
        self.hazard = schedule.rate if isinstance(schedule, Hazard) else None
        if schedule == At(()):
            self.hazard = 0.0
        self.counts: str | None = getattr(schedule, "counts", None)
        one_of("a schedule's `counts`", self.counts, ("switches", "age", None))
        most = getattr(schedule, "max_count", horizon) if self.counts else 0
        lowest = int(self.counts == "age")
        self.counters = min(whole_number("a schedule's `max_count`", most, lowest), horizon) + 1

    def probability(self, trial: ArrayLike, counter: ArrayLike) -> Array:
        """The chance of a switch on `trial`; 0 on trial 0 and past the episode's end."""
        trial, counter = np.asarray(trial), np.asarray(counter)
        possible = (trial > 0) & (trial < self.horizon)
        if self.hazard is not None or not possible.any():
            return possible * (self.hazard or 0.0)
        # A schedule is only asked about trials and ages that it may meet.
        trial = np.where(possible, trial, 1)
        counter = np.maximum(counter, 1) if self.counts == "age" else counter
        chance = np.asarray(self.schedule.switch_probability(trial, counter, self.horizon), float)
        valid = (chance >= 0) & (chance <= 1)
        if not valid.all():
            name = type(self.schedule).__name__
            raise ValueError(
                f"{name}.switch_probability must be in [0, 1], not {chance[~valid][0]}"
            )
        masked: Array = chance * possible
        return masked

    def change_probability(self, since: Array, until: Array | int) -> Array:
        """The chance that the rule of trial `until` is not that of trial `since`, with no counter.

        It is a look-up, so that a grid's cell costs nothing between its visits. A `since` of
        `LONG_AGO` stands for a rule that says nothing about the present one.
        """
        if self.hazard is not None:
            return self._changes_by_gap.take(until - since, mode="clip")
        logs = self._log_persistence
        kept = np.exp(logs.take(until + 1, mode="clip") - logs.take(since + 1, mode="clip")).real
        return (1 - kept) * (1 - 1 / self.rules)

    @cached_property
    def _changes_by_gap(self) -> Array:
        assert self.hazard is not None
        changes = net_change(self.hazard, np.arange(self.horizon + 1), self.rules)
        return np.append(changes, 1 - 1 / self.rules)

    @cached_property
    def _log_persistence(self) -> Array:
        """Entry t + 1 sums the logarithms up to trial t. A negative factor makes one complex."""
        kept = persistence(self.probability(np.arange(self.horizon), 0), self.rules)
        kept[0] = 0  # the first rule is drawn afresh
        return np.cumsum(np.emath.log(np.append(1, np.where(kept == 0, 1e-18, kept))))

    def try_out(self) -> None:
        """Ask a user's schedule about a few trials and counters at once."""
        trials = np.linspace(1, self.horizon, 50, dtype=np.int64)[:, None]
        highest = self.counters - 1 if self.counts else self.horizon
        chances = self.probability(trials, np.linspace(0, highest, 7, dtype=np.int64))
        if self.counts is None and np.ptp(chances, axis=1).any():
            raise ValueError(
                f"{type(self.schedule).__name__} reads `counter`, so say what that counts: "
                'give the class `counts = "age"` or `counts = "switches"`'
            )

    def after_stay(self, counter: Array, trials: int | Array = 1) -> Array:
        """The counter after some trials without a switch."""
        if self.counts != "age":
            return counter + 0 * trials
        aged: Array = np.minimum(counter + trials, self.counters - 1)
        return aged

    def after_switch(self, counter: Array) -> Array:
        """The counter after a trial with a switch."""
        return np.minimum(counter * (self.counts == "switches") + 1, self.counters - 1)
