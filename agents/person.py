"""A person's way through one episode: what they see, and what they answered."""

from itertools import zip_longest

import numpy as np

from hiddenrule_env import Task
from hiddenrule_env.checks import whole_number
from hiddenrule_env.evaluation.behaviours import behaviours, survey
from hiddenrule_env.evaluation.rollout import Record, records
from hiddenrule_env.rendering import Frame, text

from .agent import Agent
from .learners.bayes import Bayes

MOST_TRIALS = 10_000
# Each number is the octant whose label goes there.
_MAP = r"""
 \ {2} | {1} /
 {3} \ | / {0}
 ----+----
 {4} / | \ {7}
 / {5} | {6} \
"""


class Sitting:
    """The episode that `evaluate` plays for this seed. Bayes has already played it."""

    def __init__(self, task: Task, seed: int, feedback: str, *, show_rules: bool = True) -> None:
        whole_number("to be played by a person, horizon", task.horizon, 1, MOST_TRIALS)
        self.task, self.feedback = task, feedback
        self.actions: list[int] = []
        self._bayes = bayes = next(records(Agent(Bayes()), task, 1, seed, feedback))
        self._targets = bayes.targets[0]
        self._flips = (bayes.rewards ^ (bayes.actions == bayes.targets))[0]
        self._maps = _rule_maps(task) if show_rules and isinstance(task.rules, str) else []

    @property
    def over(self) -> bool:
        return len(self.actions) == self.task.horizon

    def screen(self) -> str:
        """The next point and the last feedback, beside the rules that might be in force."""
        trial = len(self.actions)
        point = self._bayes.points[0, min(trial, self.task.horizon - 1)]
        told = trial > 0 and self.feedback != "none"
        action = self.actions[-1] if told else None
        reward = (action == self._targets[trial - 1]) != self._flips[trial - 1]
        title, *lines = text(Frame(self.task, trial, point, action, reward)).splitlines()
        if told and self.feedback == "label":
            lines[-1] += f"; the target was {self._targets[trial - 1]}"
        beside = zip_longest(lines, self._maps, fillvalue="")
        return "\n".join([title, *(f"{left:40}{right}".rstrip() for left, right in beside)])

    def record(self) -> Record:
        """The trials answered so far."""
        bayes, done = self._bayes, np.s_[:, : len(self.actions)]
        actions = np.array([self.actions], np.uint8)
        return Record(
            points=bayes.points[done],
            answers=bayes.answers[:, *done],
            rules=bayes.rules[done],
            targets=bayes.targets[done],
            switches=bayes.switches[done],
            actions=actions,
            rewards=(actions == bayes.targets[done]) ^ self._flips[: len(self.actions)],
        )

    def accuracies(self) -> tuple[float, float]:
        """The person's and Bayes', on the trials answered so far."""
        done = len(self.actions)
        both = np.array([self.actions, self._bayes.actions[0, :done]])
        own, bayes = (both == self._targets[:done]).mean(1).tolist()
        return own, bayes


def _rule_maps(task: Task) -> list[str]:
    """Each different rule's label in each octant, two rules to a row."""
    answers = survey(task)
    maps = [_MAP.format(*answers[rule]).splitlines() for rule in np.unique(behaviours(answers))]
    lines = ["", " One of these rules is in force:"]
    for first in range(0, len(maps), 2):
        lines += ["     ".join(row) for row in zip(*maps[first : first + 2], strict=True)]
    return lines
