"""Who takes part: from what the user wrote to the members that the cells play."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hiddenrule_env import Policy, Task
from hiddenrule_env.checks import one_of, whole_number
from hiddenrule_env.evaluation.policy import check_policy

from ..agent import Agent
from ..choice_rules import HEADS, Head
from ..specs import make_agent, parse_part, parse_spec, split_spec
from ..training import KINDS, train
from .fingerprints import fingerprint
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
    content: object  # so that a change to the class, or to weights that it loads, is noticed
    has_head: bool

    def build(self, task: Task, feedback: str) -> Policy:
        return make_agent(self.spec, task)


Member = Policy | Training | UsersCode


@dataclass(frozen=True)
class Entrant:
    """A row of the leaderboard. Several members are training seeds of one agent."""

    name: str
    members: list[Member]
    training_seeds: list[int | None]  # of each member, where known
    learner: str | None  # as written, for an agent that is a learner with a head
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
    specs = [split_spec(one) for one in given if isinstance(one, str)]
    heads = {head or "argmax" for _, head in specs}
    if len(specs) < len(given) or len(heads) != 1 or not all(map(_has_head, members)):
        return Entrant(name, members, training_seeds, None, None)
    (head,) = heads
    learner = name.removesuffix(f"+{head}") if specs[1:] else specs[0][0]
    return Entrant(name, members, training_seeds, learner, head)


def _has_head(member: Member) -> bool:
    return (
        member.has_head if isinstance(member, UsersCode) else isinstance(member, Agent | Training)
    )


def _members(given: Given, seeds: range) -> list[Member]:
    if not isinstance(given, str | Path):
        check_policy(given)
        return [given]

    learner, head = split_spec(given)
    if learner.startswith("train:"):
        if not (match := _TRAINING.fullmatch(learner)):
            raise ValueError(f"write train:KIND or train:KIND:steps=N, not {learner!r}")
        one_of("the kind of agent to train", match[1], KINDS)
        steps = int(match[2]) if match[2] else None
        chooser = parse_part(head or "argmax", HEADS, "head").build()
        return [Training(match[1], steps, seed, chooser) for seed in seeds]

    classes = [part.make for part in parse_spec(given) if part and part.is_imported]
    if not classes:
        return [make_agent(given)]
    with suppress(Exception, SystemExit):  # a failure is reported by its cell
        made = make_agent(given)
        if (content := fingerprint(made)) == fingerprint(made):
            return [UsersCode(str(given), content, isinstance(made, Agent))]
    return [UsersCode(str(given), classes, has_head=False)]
