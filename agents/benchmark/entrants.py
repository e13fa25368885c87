"""Who takes part: from what the user wrote to the members that the cells play."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hiddenrule_env import Policy, Task
from hiddenrule_env.checks import one_of, whole_number

from ..agent import Agent
from ..choice_rules import HEADS, Head
from ..specs import make_agent, parse_part, parse_spec, split_spec
from ..training import KINDS, train
from .names import Given, trained_folder

DEFAULT_AGENTS = (
    *(
        learner if head == "argmax" else f"{learner}+{head}"
        for learner in ("bayes", "wsls", "attention", "delta", "tabular")
        for head in HEADS
    ),
    "fixed",
    "random",
)

_TRAINING = re.compile(r"train:(\w+)(?::steps=(\d[\d_]*))?")


@dataclass(frozen=True)
class Training:
    """An agent that is trained afresh on each task."""

    kind: str
    steps: int | None
    seed: int
    head: Head

    def build(self, task: Task, feedback: str) -> Policy:
        trained = train(self.kind, task, feedback=feedback, seed=self.seed, steps=self.steps)
        return Agent(trained.learner, self.head)


@dataclass(frozen=True)
class UsersCode:
    """A spec that names a user's class. It is built in its cell, so that it may fail alone."""

    spec: str
    classes: tuple[object, ...]  # so that a change to them is noticed

    def build(self, task: Task, feedback: str) -> Policy:
        return make_agent(self.spec, task)


Member = Policy | Training | UsersCode


@dataclass(frozen=True)
class Entrant:
    """A row of the leaderboard. Several members are training seeds of one agent."""

    name: str
    members: list[Member]
    training_seeds: list[int | None]  # of each member, where known
    learner: str | None  # as written, where the agent was given as one spec
    head: str | None


def enter(name: str, given: Sequence[Given], seed: int, train_seeds: int) -> Entrant:
    """Checks all that can be checked before the run."""
    seeds = range(seed, seed + whole_number("train_seeds", train_seeds, 1, 1000))
    members, training_seeds = [], []
    for one in given:
        trained = trained_folder(one)
        for member in _members(one, seeds):
            members.append(member)
            own_seed = member.seed if isinstance(member, Training) else None
            training_seeds.append(trained.settings.get("seed") if trained else own_seed)
    is_spec = len(given) == 1 and isinstance(given[0], str)
    learner, head = split_spec(str(given[0])) if is_spec else (None, None)
    return Entrant(name, members, training_seeds, learner, learner and (head or "argmax"))


def _members(given: Given, seeds: range) -> list[Member]:
    if not isinstance(given, str | Path):
        if isinstance(given, type) or not isinstance(given, Policy):
            raise TypeError(
                f"an agent is a spec, or an object with reset, act and learn: {given!r}"
            )
        return [given]

    learner, head = split_spec(given)
    if learner.startswith("train:"):
        if not (match := _TRAINING.fullmatch(learner)):
            raise ValueError(f"write train:KIND or train:KIND:steps=N, not {learner!r}")
        one_of("the kind of agent to train", match[1], KINDS)
        steps = int(match[2]) if match[2] else None
        chooser = parse_part(head or "argmax", HEADS, "head").build()
        return [Training(match[1], steps, seed, chooser) for seed in seeds]

    parts = [part for part in parse_spec(given) if part]
    classes = tuple(p.make for p in parts if ":" in p.name and not isinstance(p.make, partial))
    return [UsersCode(str(given), classes) if classes else make_agent(given)]
