"""The task's settings."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from . import schedules
from .checks import number, whole_number
from .rules import OCTANT_POINTS, Rules, check_rules, rule_answers
from .sampler import Episodes, sample
from .schedules import Schedule, SwitchLaw, parse_schedule

_FLOAT32 = np.finfo(np.float32)


@dataclass(frozen=True)
class Task:
    """Sort points into four categories by a hidden rule that switches without warning.

    Args:
        m: the four centres are (±m, ±m).
        s: the standard deviation of a point around its centre.
        horizon: trials in an episode.
        schedule: when the rule switches: `hazard:0.02`, `every:50`, `random:4`, `blocks:20-60`,
            `at:30,90`, `never`, a list of times, or a `Schedule`.
        rules: `standard`, `rotations`, or four functions from points (..., 2) to labels 0-3.
        feedback_noise: the chance that a reward is flipped.
    """

    m: float = 1.5
    s: float = 0.8
    horizon: int = 200
    schedule: str | Sequence[int] | Schedule = "hazard:0.02"
    rules: Rules = "standard"
    feedback_noise: float = 0.0

    def __post_init__(self) -> None:
        horizon = whole_number("horizon", self.horizon, 1, schedules.LONGEST)
        schedule = parse_schedule(self.schedule, horizon)
        clean = {
            "m": number("m", self.m, 0, float(_FLOAT32.max)),
            "s": number("s", self.s, float(_FLOAT32.tiny), float(_FLOAT32.max)),
            "horizon": horizon,
            "schedule": str(schedule) if type(schedule) in schedules.BUILT_IN else schedule,
            "rules": check_rules(self.rules),
            "feedback_noise": number("feedback_noise", self.feedback_noise, 0, 1),
        }
        for name, value in clean.items():
            object.__setattr__(self, name, value)
        if self.m == 0:
            raise ValueError("m must be above 0, not 0")
        if self.s < 1e-4 * self.m * (1 - 1e-12):
            raise ValueError(
                f"s/m must be at least 1e-4 for float32 to tell the points apart, "
                f"not {self.s:g}/{self.m:g}"
            )
        if self.bound > float(_FLOAT32.max):
            raise ValueError(f"m + 10s must fit in float32 (3.4e38), not {self.bound:g}")
        # The user's own code fails here, not mid-run.
        if not isinstance(self.schedule, str):
            self.law.try_out()
        if not isinstance(self.rules, str):
            rule_answers(np.tile(OCTANT_POINTS * np.float32(self.m / 2), (3, 1, 1)), self.rules)

    @property
    def bound(self) -> float:
        """Every coordinate of every point lies within ±bound."""
        return self.m + 10 * self.s

    @cached_property
    def law(self) -> SwitchLaw:
        return SwitchLaw(parse_schedule(self.schedule, self.horizon), self.horizon)

    def sample(self, episodes: int, seed: int | None = None) -> Episodes:
        """Whole episodes: the ones that `evaluate` plays for the same count and seed."""
        return sample(self, episodes, seed)

    def settings(self) -> dict[str, Any]:
        """The keywords as JSON values. A user's own schedule or rules appear by name only."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if not isinstance(self.schedule, str):
            values["schedule"] = describe(self.schedule)
        if not isinstance(self.rules, str):
            values["rules"] = [describe(rule) for rule in self.rules]
        return values

    def __str__(self) -> str:
        """The schedule, and whatever else differs from the default."""
        values = self.settings()
        schedule = values.pop("schedule")
        changed = (f"{key}={value}" for key, value in values.items() if value != getattr(Task, key))
        return " ".join([schedule, *changed])


def describe(thing: object) -> str:
    """A name for a user's object that is the same in every process, unlike the default repr."""
    text = repr(thing)
    if " at 0x" not in text:
        return text
    if name := getattr(thing, "__qualname__", None):
        return str(name)
    attributes = getattr(thing, "__dict__", {}).items()
    plain = (
        f"{key}={value!r}" for key, value in attributes if isinstance(value, int | float | str)
    )
    return f"{type(thing).__name__}({', '.join(plain)})"
