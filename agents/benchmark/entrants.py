"""Who takes part: from what the user wrote to named agents, each with one or more seeds."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hiddenrule_env import Policy, Task
from hiddenrule_env.checks import one_of, whole_number
from hiddenrule_env.task import describe

from ..agent import Agent
from ..choice_rules import HEADS, Head
from ..specs import make_agent, parse_part, parse_spec, split_spec

DEFAULT_AGENTS = (
    *(
        learner if head == "argmax" else f"{learner}+{head}"
        for learner in ("bayes", "wsls", "attention", "delta", "tabular")
        for head in HEADS
    ),
    "fixed",
    "random",
)

Given = str | Path | Policy
Agents = Mapping[str, Given | Sequence[Given]] | Iterable[Given]

_NAMED = re.compile(r"([^:=/]+)=(.+)")
_TRAINING = re.compile(r"train:(\w+)(?::steps=(\d[\d_]*))?")


@dataclass(frozen=True)
class Training:
    """An agent that is trained afresh on each task."""

    kind: str
    steps: int | None
    seed: int
    head: Head

    def build(self, task: Task, feedback: str) -> Policy:
        from ..training import train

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
    members: tuple[Member, ...]
    learner: str | None = None  # as written, where it was given as a spec
    head: str | None = None


def by_name(agents: Agents) -> dict[str, list[Given]]:
    """The agents under their names, with patterns of folders expanded."""
    if isinstance(agents, str | Path | Policy):
        agents = [agents]
    named: dict[str, list[Given]] = defaultdict(list)
    if isinstance(agents, Mapping):
        for name, given in agents.items():
            for one in [given] if isinstance(given, str | Path | Policy | type) else given:
                named[str(name)] += _expand(one)
    else:
        for name, one in _with_names(agents):
            named[name] += [] if one in named[name] else [one]
    if not named:
        raise ValueError("give at least one agent")
    return dict(named)


def _with_names(agents: Iterable[Given]) -> Iterator[tuple[str, Given]]:
    objects: dict[str, Policy] = {}
    unnamed: list[str | Path] = []
    for given in agents:
        if not isinstance(given, str | Path):
            name = describe(given)
            if objects.setdefault(name, given) is not given:
                raise ValueError(f"two agents are called {name}; name them in a dict")
            yield name, given
        elif (match := _NAMED.fullmatch(str(given))) and not Path(given).exists():
            yield from ((match[1].strip(), one) for one in _expand(match[2]))
        else:
            unnamed += _expand(given)  # type: ignore[arg-type]
    yield from ((str(spec), spec) for spec in unnamed)


def _expand(given: Given) -> list[Given]:
    if not isinstance(given, str) or "*" not in given:
        return [given]
    pattern, head = split_spec(given)
    folders = sorted(path for path in glob.glob(pattern) if Path(path).is_dir())
    if not folders:
        raise ValueError(f"no folder matches {pattern!r}")
    return [folder if head is None else f"{folder}+{head}" for folder in folders]


def enter(name: str, given: Sequence[Given], seed: int, train_seeds: int) -> Entrant:
    """Checks all that can be checked before the run."""
    seeds = range(seed, seed + whole_number("train_seeds", train_seeds, 1, 1000))
    members = tuple(member for one in given for member in _members(one, seeds))
    if len(given) > 1 or not isinstance(given[0], str):
        return Entrant(name, members)
    learner, head = split_spec(given[0])
    return Entrant(name, members, learner, head or "argmax")


def _members(given: Given, seeds: range) -> list[Member]:
    if not isinstance(given, str | Path):
        if isinstance(given, type) or not isinstance(given, Policy):
            raise TypeError(
                f"an agent is a spec, or an object with reset, act and learn: {given!r}"
            )
        return [given]

    learner, head = split_spec(given)
    if learner.startswith("train:"):
        from ..training import KINDS

        if not (match := _TRAINING.fullmatch(learner)):
            raise ValueError(f"write train:KIND or train:KIND:steps=N, not {learner!r}")
        one_of("the kind of agent to train", match[1], KINDS)
        steps = int(match[2]) if match[2] else None
        chooser = parse_part(head or "argmax", HEADS, "head").build()
        return [Training(match[1], steps, seed, chooser) for seed in seeds]

    makers = [part.make for part in parse_spec(given) if part]
    classes = tuple(make for make in makers if not make.__module__.startswith("hiddenrule_agents"))
    return [UsersCode(str(given), classes) if classes else make_agent(given)]
