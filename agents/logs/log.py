"""A trial log as arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hiddenrule_env import Task, Trials
from hiddenrule_env.checks import Array
from hiddenrule_env.evaluation import play
from hiddenrule_env.learning import Setting
from hiddenrule_env.task import ACTIONS, rule_set

from .design import hidden_columns

MAX_TRIALS = 10**7  # in a log, skipped numbers included
MAX_ANSWERS = 10**9  # trials × rules
COLUMNS = (
    *("subject", "episode", "trial", "x1", "x2", "rule_context", "action", "reward", "label"),
    *("feedback", "feedback_delay", "rule", "target", "switch"),
)
_DIGITS = tuple(map(str, range(ACTIONS)))


@dataclass(frozen=True, eq=False)
class Log:
    """Episodes laid end to end, those of a subject together.

    Actions, answers, labels and targets are positions in `action_names`. A trial whose number the
    file skips is `missed`, and holds zeros where nothing is known.
    """

    trials: Trials  # (trials,); always with answers, actions, missed, told and rewards
    lengths: Array  # (episodes,), as are the next two
    subjects: Array  # as typed
    episodes: Array
    numbers: Array  # (trials,): each trial's number in the file
    recorded: Array  # (trials,): whether the file has a row for it
    action_names: tuple[str, ...] = _DIGITS
    delay: int = 0
    groups: Array | None = None  # (episodes,)
    group: str | None = None  # the name of their column
    context_names: Array | None = None  # (trials,)
    notes: tuple[str, ...] = ()  # how the files were read, and what was left out

    @classmethod
    def of(cls, played: Trials, task: Task, subjects: Any = None, episodes: Any = 0) -> Self:
        """Played episodes (n, T) of a task. By default, each is a subject of its own."""
        (n, horizon), flat = played.actions.shape, played.flat()
        contexts = task.rule_set.context(flat.points)
        subjects = np.arange(n) if subjects is None else np.broadcast_to(subjects, n)
        return cls(
            replace(flat, answers=task.rule_set.answers(flat.points).T, contexts=contexts),
            lengths=np.full(n, horizon),
            subjects=subjects.astype(str).astype(object),
            episodes=np.broadcast_to(episodes, n),
            numbers=np.tile(np.arange(horizon), n),
            recorded=np.ones(n * horizon, bool),
            delay=task.feedback_delay,
            context_names=contexts,
        )

    @cached_property
    def starts(self) -> Array:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def setting(self) -> Setting:
        trials = self.trials
        contexts = None if trials.contexts is None else int(trials.contexts.max()) + 1
        return Setting(trials.answers.shape[1], len(self.action_names), None, contexts, self.delay)

    @property
    def feedback(self) -> str:
        told, labels = self.trials.told, self.trials.labels
        return "none" if not told.any() else "reward" if labels is None else "label"

    def by_subject(self) -> dict[str, Array]:
        """Each subject's episodes."""
        return pd.Series(self.subjects).groupby(self.subjects, sort=False).indices

    def rows(self, episodes: Array) -> Array:
        """Where the trials of these episodes lie."""
        lengths = self.lengths[episodes]
        return np.repeat(self.starts[episodes], lengths) + places(lengths)

    def take(self, episodes: Array) -> Self:
        """The log of these episodes."""
        rows = self.rows(episodes)
        index = dict.fromkeys(("lengths", "subjects", "episodes", "groups"), episodes)
        index |= dict.fromkeys(("trials", "numbers", "recorded", "context_names"), rows)
        parts = {name: getattr(self, name) for name in index}
        return replace(self, **{k: v[index[k]] for k, v in parts.items() if v is not None})

    def padded(self, episodes: Array) -> Trials:
        """These episodes side by side, (n, T). Past its end, an episode's trials are missed."""
        ends = self.lengths[episodes, None]
        steps = np.arange(ends.max())
        block = self.trials[self.starts[episodes, None] + np.minimum(steps, ends - 1)]
        return replace(
            block, missed=block.missed | (steps >= ends), told=block.told & (steps < ends)
        )

    def batches(self) -> Iterator[Array]:
        """The episodes, in sets so alike in length that padding at most doubles their trials."""
        sizes = np.log2(self.lengths).astype(int)
        return (np.flatnonzero(sizes == size) for size in np.unique(sizes))

    def design(self) -> Self:
        """With the `targets` and `flips` that say what any action would have earned."""
        if self.trials.flips is not None:
            return self
        judged = np.maximum(np.arange(len(self.numbers)) - self.delay, 0)
        targets, flips = hidden_columns(self.trials, judged, len(self.action_names))
        return replace(self, trials=replace(self.trials, targets=targets, flips=flips))

    def played_by(self, policy_for: Callable[[Array], Any]) -> Self:
        """The same trials, with agents' choices. `policy_for(episodes)` gives one that is reset."""
        design, own = self.design(), self.trials.arrays()
        new = {name: own[name].copy() for name in ("actions", "rewards", "labels") if name in own}
        for episodes in self.batches():
            blocks = [design.padded(episodes)]
            (played,) = play(policy_for(episodes), blocks, self.feedback, self.delay)
            inside = np.arange(played.actions.shape[1]) < self.lengths[episodes, None]
            for name, array in new.items():
                array[self.rows(episodes)] = getattr(played, name)[inside]
        new["actions"][own["missed"]], new["rewards"][~own["told"]] = 0, False
        return replace(self, trials=replace(self.trials, **new), notes=())

    def keys(self) -> pd.DataFrame:
        """The columns that say which trial each one is."""
        each = {"subject": self.subjects, self.group: self.groups, "episode": self.episodes}
        columns = {k: v.repeat(self.lengths) for k, v in each.items() if v is not None}
        columns["trial"] = self.numbers
        if self.context_names is not None:
            columns["rule_context"] = self.context_names
        return pd.DataFrame(columns)

    def frame(self) -> pd.DataFrame:
        """The log as a table, with all the columns that `read_log` needs to read it the same."""
        trials, made = self.trials, ~self.trials.missed
        names = pd.Series(self.action_names)
        names = (names.astype(int) if names.str.fullmatch(r"-?\d{1,9}").all() else names).to_numpy()
        columns: dict[str, Any] = {}
        if trials.points is not None:
            columns |= {"x1": trials.points[:, 0], "x2": trials.points[:, 1]}
        if trials.rules is None or not self._has_standard_rules():  # `rule` confirms those
            narrow = names.astype(np.int16) if self.action_names == _DIGITS else names
            columns |= {f"rule_{i}": narrow[own] for i, own in enumerate(trials.answers.T)}
        # A row without feedback needs a word for it, unless none was due.
        due = made & np.roll(made, self.delay) & (places(self.lengths) >= self.delay)
        silent = due & ~trials.told
        unseen = (silent | ~made) & ~trials.told if trials.told.any() else ~made
        columns["action"] = _blank(names[trials.actions], ~made)
        columns["reward"] = _blank(trials.rewards.astype(int), unseen)
        shown = np.zeros_like(made) if trials.labels is None else trials.labels >= 0
        if shown.any():
            columns["label"] = _blank(names[trials.labels], ~shown)
        if silent.any() or (shown.any() and trials.targets is None):
            columns["feedback"] = np.array(["none", "reward", "label"], object)[
                1 * trials.told + shown
            ]
        if self.delay:
            columns["feedback_delay"] = self.delay
        truth = {"rule": trials.rules, "target": trials.targets, "switch": trials.switches}
        for name, values in truth.items():
            if values is not None:
                columns[name] = names[values] if name == "target" else values.astype(int)
        frame = pd.concat([self.keys(), pd.DataFrame(columns)], axis=1)
        return frame[self.recorded].reset_index(drop=True)

    def _has_standard_rules(self) -> bool:
        trials = self.trials
        if trials.points is None or self.action_names != _DIGITS:
            return False
        standard = rule_set("standard").answers(trials.points[self.recorded])
        return np.array_equal(standard.T, trials.answers[self.recorded])


def places(lengths: Array) -> Array:
    """Each trial's place in its episode, for episodes end to end."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def _blank(values: Array, where: Array) -> Any:
    return pd.Series(values).mask(where)
