"""The ideal observer, with parameters that can be fitted."""

from dataclasses import dataclass

from hiddenrule_env.checks import whole_number
from hiddenrule_env.ideal import Observer
from hiddenrule_env.learning import Learning, Setting, WindowedLearning

from ..parameters import Checked, Value, parameter

MAX_WINDOW = 1024


@dataclass(frozen=True)
class Bayes(Observer, Checked):
    """The exact posterior over the rule and the schedule's counter.

    `hazard` and `noise` replace the task's own schedule and feedback noise. With a `window`, it
    starts from the prior that many trials ago, and uses only the feedback of the trials since.
    """

    hazard: Value | None = parameter(None)
    noise: Value | None = parameter(None)
    window: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window is not None:
            whole_number("window", self.window, 0, MAX_WINDOW)

    def fit_bounds(self, setting: Setting) -> dict[str, tuple[float, float]]:
        """Past these, rewards would mean their opposite, or a rule be never what it just was."""
        return {"hazard": (0, 1 - 1 / setting.rules), "noise": (0, 0.5)}

    def learning(self, n: int, setting: Setting) -> Learning:
        if self.window is None:
            return Learning(self, n, setting)
        return WindowedLearning(self, n, setting, self.window)
