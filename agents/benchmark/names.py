"""Agents under their names. Those that share a name are training seeds of one agent."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from hiddenrule_env import Policy
from hiddenrule_env.task import describe

from ..learners import LEARNERS
from ..specs import split_spec
from ..training import Trained

Given = str | Path | Policy
Agents = Mapping[str, Given | Sequence[Given]] | Iterable[Given]

_NAMED = re.compile(r"([^:=/]+)=(.+)")
_ZIPS = re.compile(r"sb3:(.+?)(:\w+=.*)?")


def by_name(agents: Agents) -> dict[str, list[Given]]:
    """The agents under their names, with patterns of folders expanded."""
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        agents = [agents]
    named: dict[str, list[Given]] = defaultdict(list)
    if isinstance(agents, Mapping):
        for name, given in agents.items():
            for one in cast(Sequence[Given], given if isinstance(given, list | tuple) else [given]):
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

    groups: dict[str, list[str | Path]] = defaultdict(list)
    for spec in dict.fromkeys(unnamed):
        groups[_recipe(spec)].append(spec)
    taken = set()
    for group in groups.values():
        name = _pattern(group) if group[1:] else str(group[0])
        name = f"{group[0]} and others" if name in taken else name
        taken.add(name)
        yield from ((name, spec) for spec in group)


def trained_folder(given: Given) -> Trained | None:
    if isinstance(given, str | Path):
        learner, _ = split_spec(given)
        if learner not in LEARNERS and Path(learner).is_dir():
            return Trained.load(learner)
    return None


def _recipe(spec: str | Path) -> str:
    """The same for trained folders that differ only in their seed, and play with one head."""
    if not (trained := trained_folder(spec)):
        return str(spec)
    learner, settings = trained.learner, trained.settings | {"seed": None, "device": None}
    head = split_spec(spec)[1]
    return repr((learner.kind, learner.feedback, trained.task, settings, trained.steps, head))


def _pattern(specs: Sequence[str | Path]) -> str:
    """Such as `runs/gru-*+softmax`."""
    folders, (head, *_) = zip(*map(split_spec, specs), strict=True)
    start = os.path.commonprefix(folders)  # noqa: RUF071 (by character is what we want)
    return f"{start}*+{head}" if head else f"{start}*"


def _expand(given: Given) -> list[Given]:
    if not isinstance(given, str) or "*" not in given:
        return [given]
    pattern, head = split_spec(given)
    if zips := _ZIPS.fullmatch(pattern):
        found = [f"sb3:{path}{zips[2] or ''}" for path in glob.glob(zips[1])]
    else:
        found = [path for path in glob.glob(pattern) if Path(path).is_dir()]
    if not found:
        raise ValueError(f"no {'file' if zips else 'folder'} matches {pattern!r}")
    return [learner if head is None else f"{learner}+{head}" for learner in sorted(found)]
