"""A person as a policy: what they are shown, and the episode that they play."""

from collections.abc import Callable, Iterator
from itertools import zip_longest

import numpy as np

from hiddenrule_env import Outcome, Task, Trials
from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.evaluation import play, rollout
from hiddenrule_env.rendering import Frame, text

from .specs import make_agent

MAX_TRIALS = 10_000
MAX_MAPS = 4
# Each number is the octant whose label goes there.
_MAP = r"""
 \ {2} | {1} /
 {3} \ | / {0}
 ----+----
 {4} / | \ {7}
 / {5} | {6} \
"""


class Person:
    """Plays the episode that `evaluate` plays for this seed. `ask(screen)` gets each answer."""

    def __init__(self, task: Task, seed: int, feedback: str, *, show_rules: bool = True) -> None:
        whole_number("to be played by a person, horizon", task.horizon, 1, MAX_TRIALS)
        if task.rule_set.contexts:
            raise ValueError("a person cannot play a grid, since the screen cannot show its cells")
        self.task, self.feedback = task, feedback
        self.bayes = Trials.join(next(rollout(make_agent("bayes"), task, 1, seed, feedback)), 1)
        self._maps = _rule_maps(task) if show_rules and task.rule_set.exact else []
        self._actions: list[int] = []
        self._verdict: list[str] = []

    def play(self, ask: Callable[[str], int]) -> Iterator[Trials]:
        """Each trial, (1, 1), as soon as it is answered."""
        self._ask = ask
        trials = (self.bayes[:, t : t + 1] for t in range(self.task.horizon))
        return play(self, trials, self.feedback, self.task.feedback_delay)

    def act(self, points: Array) -> list[int]:
        self._actions.append(self._ask(self.screen()))
        return self._actions[-1:]

    def learn(self, outcome: Outcome) -> None:
        delay = self.task.feedback_delay
        if (trial := len(self._actions) - delay) > 0:
            answer = f"trial {trial}, answer" if delay else "last answer"
            verdict = "right" if outcome.rewards[0] else "wrong"
            label = "" if outcome.labels is None else f"; the target was {outcome.labels[0]}"
            self._verdict = [f"{answer} {self._actions[trial - 1]}: {verdict}{label}"]

    def screen(self) -> str:
        """The next point and the last feedback, beside the rules that might be in force."""
        trial = len(self._actions)
        point = self.bayes.points[0, min(trial, self.task.horizon - 1)]
        title, *lines = text(Frame(self.task, trial, point, None, 0)).splitlines()
        beside = zip_longest(lines + self._verdict, self._maps, fillvalue="")
        return "\n".join([title, *(f"{left:40}{right}".rstrip() for left, right in beside)])


def _rule_maps(task: Task) -> list[str]:
    """Each different rule's label in each octant, two rules to a row."""
    rules = task.rule_set
    maps = [_MAP.format(*rules.survey[rule]).splitlines() for rule in np.unique(rules.behaviours)]
    lines = ["", " One of these rules is in force:"]
    if len(maps) > MAX_MAPS:
        lines[1] = f" One of {len(maps)} rules is in force, such as:"
    for first in range(0, min(len(maps), MAX_MAPS), 2):
        lines += ["     ".join(row) for row in zip(*maps[first : first + 2], strict=True)]
    return lines
