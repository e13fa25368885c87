"""Who takes part, under which names. Those that share a name are training seeds of one agent."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from glob import glob
from pathlib import Path
from typing import Any

from hiddenrule_env.checks import one_of
from hiddenrule_env.task import describe

from ..choice_rules import HEADS
from ..specs import Part, Spec
from .members import trained_in

DEFAULT_AGENTS = (
    *(
        learner if head == "argmax" else f"{learner}+{head}"
        for learner in ("bayes", "wsls", "attention", "delta", "tabular")
        for head in HEADS
    ),
    "fixed",
    "random",
)

Agents = Mapping[str, Any] | Iterable[Any]
Entrant = dict[str, list[Any]]  # by task, the spec or policy of each seed
_Entry = tuple[str, str | None, Any]  # a name, its task or None for all, and a spec or policy

_NAMED = re.compile(r"([^:=/\\]+)=(.+)")
_TASK = "{task}"


def entrants(agents: Agents, tasks: Collection[str]) -> dict[str, Entrant]:
    """The agents by name, with their specs parsed and patterns of files expanded."""
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        agents = [agents]
    entries = _named(agents) if isinstance(agents, Mapping) else _with_names(agents, tasks)
    entered: dict[str, Entrant] = {}
    for name, task, given in entries:
        if task is not None:
            one_of(f"the task of {name}", task, tasks)
        for each, seeds in _by_task(given, tasks if task is None else [task]).items():
            entered.setdefault(name, {}).setdefault(each, []).extend(seeds)
    if not entered:
        raise ValueError("give at least one agent")
    return entered


def _named(agents: Mapping[str, Any]) -> Iterator[_Entry]:
    for name, given in agents.items():
        for task, seeds in given.items() if isinstance(given, Mapping) else [(None, given)]:
            for one in seeds if isinstance(seeds, list | tuple) else [seeds]:
                yield str(name), task, one


def _with_names(agents: Iterable[Any], tasks: Collection[str]) -> Iterator[_Entry]:
    objects: dict[str, object] = {}
    groups: dict[str, dict[str, Spec]] = defaultdict(dict)
    for given in {x if isinstance(x, str) else id(x): x for x in agents}.values():
        if not isinstance(given, str | Path | Spec):
            name = describe(given)
            if objects.setdefault(name, given) is not given:
                raise ValueError(f"two agents are called {name}; name them in a dict")
            yield name, None, given
        elif (match := _NAMED.fullmatch(str(given))) and not Path(str(given)).exists():
            name, at, task = match[1].strip().rpartition("@")
            is_for_one_task = at and len(tasks) > 1
            yield (name, task, match[2]) if is_for_one_task else (name + at + task, None, match[2])
        elif _TASK in str(given):
            yield str(given), None, given
        else:
            for spec in Spec.parse(given).expand():
                groups[_recipe(spec)][str(spec)] = spec

    taken = set()
    for group in groups.values():
        first = next(iter(group))
        name = _pattern(list(group.values())) if len(group) > 1 else first
        name = f"{first} and others" if name in taken else name
        taken.add(name)
        yield from ((name, None, spec) for spec in group.values())


def _by_task(given: Any, tasks: Collection[str]) -> Entrant:
    if not isinstance(given, str | Path | Spec):
        return {task: [given] for task in tasks}
    if _TASK not in str(given):
        return dict.fromkeys(tasks, Spec.parse(given).expand())
    template = Spec.parse(given)
    found = {task: spec.expand() for task in tasks if (spec := _for_task(template, task))}
    if not found:
        raise ValueError(f"no file matches {str(given)!r}, with {_TASK} as {', '.join(tasks)}")
    return found


def _for_task(template: Spec, task: str) -> Spec | None:
    """With the task's name in its paths; None if the task has no such files."""
    part = template.learner
    name = part.name.replace(_TASK, task)
    filled = {k: v.replace(_TASK, task) for k, v in part.settings.items() if _TASK in str(v)}
    paths = [name] if name != part.name else [path for path in filled.values() if path != task]
    if not all(Path(path).exists() or glob(path) for path in paths):
        return None
    return Spec(Part(name, part.source, part.settings | filled), template.heads)


def _recipe(spec: Spec) -> str:
    """The same for trained folders that differ only in their seed, and play with one head."""
    if spec.learner.source != "folder":
        return str(spec)
    trained = trained_in(spec)
    settings = trained.settings | {"seed": None, "device": None}
    return repr(
        (trained.learner.kind, trained.learner.trained_on, settings, trained.steps, spec.heads)
    )


def _pattern(specs: list[Spec]) -> str:
    """Such as `runs/gru-*+softmax`."""
    start = os.path.commonprefix([spec.learner.name for spec in specs])  # noqa: RUF071
    return str(Spec(Part(f"{start}*", "folder", specs[0].learner.settings), specs[0].heads))
