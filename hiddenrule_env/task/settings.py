"""The task's settings."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..checks import number, whole_number
from . import schedules
from .rules import Rules, RuleSet, rule_set
from .sampler import batches
from .schedules import Schedule, SwitchLaw, parse_schedule
from .trials import Trials

MAX_DELAY = 1000
MAX_GRID_HORIZON = 10**6
MAX_SAMPLED_TRIALS = 2 * 10**8  # about 6 GB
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
        rules: `standard`, `rotations`, `permutations`, `grid:8x4`, or 2 to 1,024 functions from
            points (..., 2) to labels 0-3.
        feedback_noise: the chance that a reward is flipped.
        feedback_delay: each step pays the reward of the trial this many steps before.
    """

    m: float = 1.5
    s: float = 0.8
    horizon: int = 200
    schedule: str | Sequence[int] | Schedule = "hazard:0.02"
    rules: Rules = "standard"
    feedback_noise: float = 0.0
    feedback_delay: int = 0

    def __post_init__(self) -> None:
        horizon = whole_number("horizon", self.horizon, 1, schedules.MAX_HORIZON)
        schedule = parse_schedule(self.schedule, horizon)
        clean = {
            "m": number("m", self.m, 0, float(_FLOAT32.max)),
            "s": number("s", self.s, float(_FLOAT32.tiny), float(_FLOAT32.max)),
            "horizon": horizon,
            "schedule": str(schedule) if type(schedule) in schedules.BUILT_IN else schedule,
            "feedback_noise": number("feedback_noise", self.feedback_noise, 0, 1),
            "feedback_delay": whole_number("feedback_delay", self.feedback_delay, 0, MAX_DELAY),
        }
        vars(self).update(clean)
        if self.m == 0:
            raise ValueError("m must be above 0, not 0")
        if self.s < 1e-4 * self.m * (1 - 1e-12):
            raise ValueError(
                f"s/m must be at least 1e-4 for float32 to tell the points apart, "
                f"not {self.s:g}/{self.m:g}"
            )
        if self.bound > float(_FLOAT32.max):
            raise ValueError(f"m + 10s must fit in float32 (3.4e38), not {self.bound:g}")

        rules = rule_set(self.rules, self.m, self.s)
        law = SwitchLaw(schedule, horizon, rules.count)
        vars(self).update(rules=rules.setting, _rule_set=rules, _law=law)
        if not isinstance(self.schedule, str):
            law.try_out()  # a user's own code fails here, not mid-run
        if rules.contexts:
            whole_number("on a grid, horizon", horizon, 1, MAX_GRID_HORIZON)
            if law.counts:
                raise ValueError(
                    "a grid takes no schedule with a counter, such as random or blocks: "
                    "use hazard, every, at or never"
                )

    @property
    def rule_set(self) -> RuleSet:
        return vars(self)["_rule_set"]

    @property
    def law(self) -> SwitchLaw:
        """When the rule switches."""
        return vars(self)["_law"]

    @property
    def bound(self) -> float:
        """Every coordinate of every point lies within ±bound."""
        return self.m + 10 * self.s

    @property
    def is_built_in(self) -> bool:
        """Whether it holds no code of the user's, so that `settings` says all about it."""
        return isinstance(self.schedule, str) and self.rule_set.exact

    def sample(self, episodes: int, seed: int | None = None) -> Trials:
        """Whole episodes, (n, T): the ones that `evaluate` plays for the same count and seed."""
        name = f"to hold {self.horizon:,} trials of each in memory, episodes"
        whole_number(name, episodes, 1, MAX_SAMPLED_TRIALS // self.horizon)
        drawn = (Trials.join(blocks, axis=1) for _, blocks in batches(self, episodes, seed))
        return Trials.stacked((batch.widened() for batch in drawn), episodes)

    def keywords(self) -> dict[str, Any]:
        """What makes this task again, through `Task` or `gym.make`."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def settings(self) -> dict[str, Any]:
        """The keywords as JSON values. A user's own schedule or rules appear by name only."""
        values = self.keywords()
        if not isinstance(self.schedule, str):
            values["schedule"] = describe(self.schedule)
        if not self.rule_set.exact:
            values["rules"] = [describe(rule) for rule in self.rules]
        return values

    def __getstate__(self) -> dict[str, Any]:
        return self.keywords()  # without the tables that it has built

    def __setstate__(self, keywords: dict[str, Any]) -> None:
        vars(self).update(keywords)
        self.__post_init__()

    def __str__(self) -> str:
        """The schedule, and whatever else differs from the default."""
        values = self.settings()
        schedule = values.pop("schedule")
        if not self.rule_set.exact and self.rule_set.count > 4:
            values["rules"] = f"[{values['rules'][0]} and {self.rule_set.count - 1} more]"
        changed = (f"{key}={value}" for key, value in values.items() if value != getattr(Task, key))
        return " ".join([schedule, *changed])


def check_task(task: object) -> None:
    if not isinstance(task, Task):
        raise TypeError(f"task must be a Task, not {task!r}")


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
