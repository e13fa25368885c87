"""`record`: a policy's trials as arrays, beside the exact posterior and the policy's own state."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hiddenrule_env import Outcome, Policy, Task, Trials
from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.evaluation import feedback_for, rollout
from hiddenrule_env.evaluation.policy import check_policy
from hiddenrule_env.ideal import Observer, check_tractable
from hiddenrule_env.learning import Learning, Setting
from hiddenrule_env.task import check_task
from hiddenrule_env.task.trials import Column

from .agent import Agent
from .files import atomically

MAX_BYTES = 4 * 10**9
_TRIAL_BYTES = 50  # of the arrays that every recording has


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Trials):
    """Played trials, (episodes, trials, ...), and three arrays from just before each answer."""

    posterior: Column = None  # (..., rules): Bayes' belief, given this policy's history
    probabilities: Column = None  # (..., actions), of an `Agent`
    states: Column = None  # its learner's state

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """As an .npz file, with an array for each name."""
        with atomically(path, overwrite=overwrite) as scratch, scratch.open("wb") as file:
            np.savez(file, **self.arrays())  # type: ignore[arg-type]


def record(
    policy: Policy,
    task: Task = Task(),  # noqa: B008 (frozen)
    episodes: int = 100,
    seed: int | None = 0,
    feedback: str | None = None,
) -> Recording:
    """The trials that `evaluate` scores for the same arguments."""
    check_policy(policy)
    check_task(task)
    feedback = feedback_for([policy], feedback)
    check_tractable(task, whole_number("episodes", episodes, 1))
    watched = policy.for_task(task) if hasattr(policy, "for_task") else policy
    watcher = _Watcher(watched, task, episodes)

    def batches() -> Iterator[Recording]:
        for batch in rollout(watcher, task, episodes, seed, feedback):
            played = Trials.join(batch, axis=1).widened().arrays()
            played["rewards"] = played["rewards"].astype(np.float32)  # as the env pays them
            seen = {name: np.stack(watcher.seen.pop(name), 1) for name in list(watcher.seen)}
            yield Recording(**played, **seen)

    return Recording.stacked(batches(), episodes)


class _Watcher:
    """Plays a policy, and tells the ideal observer all that the policy is told."""

    def __init__(self, policy: Policy, task: Task, episodes: int) -> None:
        self._policy, self._task, self._episodes = policy, task, episodes
        self.seen: dict[str, list[Array]] = defaultdict(list)
        self._check_size(8 * task.rule_set.count)

    def reset(self, n: int, rng: np.random.Generator) -> None:
        self._policy.reset(n, rng)
        self._bayes = Learning(Observer(), n, Setting.of(self._task))

    def act(self, points: Array) -> Array:
        rules = self._task.rule_set
        self._bayes.values(rules.answers(points), None, rules.context(points))
        now = {"posterior": self._bayes.state.sum(0).T}
        actions = np.asarray(self._policy.act(points))
        if isinstance(self._policy, Agent):
            now |= {"probabilities": self._policy.probabilities, "states": self._policy.state}
        if not self.seen:
            self._check_size(sum(array[0].nbytes for array in now.values()))
        for name, array in now.items():
            self.seen[name].append(array)
        return actions

    def learn(self, outcome: Outcome) -> None:
        self._bayes.choose(outcome.actions)
        self._bayes.update(outcome.rewards, outcome.labels)
        self._policy.learn(outcome)

    def _check_size(self, more_bytes: int) -> None:
        most = MAX_BYTES // (self._task.horizon * (_TRIAL_BYTES + more_bytes))
        whole_number("for a recording of at most 4 GB, episodes", self._episodes, 1, most)
