"""Agents from text: `LEARNER[:key=value,...][+HEAD[:key=value,...]]`."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from hiddenrule_env import Policy, Task

from .agent import Agent
from .choice_rules import HEADS
from .learners import LEARNERS
from .training import NeuralAgent, NeuralLearner, Trained

# `name`, or `module:Class`, then perhaps `:key=value,...`.
_PART = re.compile(r"(?P<name>[\w.-]+(?::[A-Za-z_][\w.]*)?)(?::(?P<settings>.*=.*))?")
_PLUS = re.compile(r"(?<![0-9.][eE])\+|\+(?![0-9])")  # but not the sign in 1e+3
_SB3 = "sb3:"


@dataclass(frozen=True)
class Part:
    """A learner or a head as it was written: what makes it, and the settings given."""

    name: str
    make: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    is_imported: bool = False  # a user's `module:Class`

    def build(self) -> Any:
        return self.make(**self.settings)


def make_agent(spec: str | Path, task: Task | None = None) -> Policy:
    """The agent that a spec names, such as `delta:alpha=0.6+softmax:tau=0.1`.

    The learner may also be a trained agent's folder, or a user's `module:Class`, which may be a
    whole policy, as `sb3:model.zip` is. The head is `argmax` unless given. Without a `task`, the
    agent takes the one that it is evaluated on.
    """
    learner, head = parse_spec(spec)
    made = learner.build()
    if isinstance(made, Policy):
        if head is not None:
            raise ValueError(f"{learner.name} is a whole policy, so it takes no head: {spec!r}")
        return made
    agent = NeuralAgent if isinstance(made, NeuralLearner) else Agent
    return agent(made, HEADS["argmax"]() if head is None else head.build(), task)


def parse_spec(spec: str | Path) -> tuple[Part, Part | None]:
    """The learner, and the head if one is written."""
    if not isinstance(spec, str | Path):
        raise TypeError(f"an agent spec is text, such as 'delta+softmax', not {spec!r}")
    learner, head = split_spec(spec)
    is_stored = isinstance(spec, Path) or (learner not in LEARNERS and _is_path(learner))
    return (
        _stored(learner) if is_stored else parse_part(learner, LEARNERS, "learner"),
        None if head is None else parse_part(head, HEADS, "head"),
    )


def split_spec(spec: str | Path) -> tuple[str, str | None]:
    """The text of the learner and of the head. A folder's own name may hold a plus."""
    text = str(spec).strip()
    pluses = list(_PLUS.finditer(text))
    if not pluses or isinstance(spec, Path) or (Path(text).exists() and "/" in text):
        return text, None
    return text[: pluses[-1].start()].strip(), text[pluses[-1].end() :].strip()


def parse_part(text: str, built_in: Mapping[str, Callable[..., Any]], kind: str) -> Part:
    """One of `built_in`, or a user's `module:Class`, with its settings."""
    match = _PART.fullmatch(text.replace(" ", ""))
    name = match["name"] if match else text
    key = name.lower().replace("-", "_")
    if match and key in built_in:
        make = built_in[key]
    elif match and ":" in name and key.partition(":")[0] not in built_in:
        make = import_name(name)
        if not callable(make):
            raise TypeError(f"{name!r} must be a class, not {make!r}")
    else:
        raise ValueError(
            f"unknown {kind} {text!r}: write NAME or NAME:key=value,... where NAME is "
            + ", ".join([*built_in, "or your own module:Class"])
        )
    return Part(name, make, _settings(name, make, match["settings"]), key not in built_in)


def _settings(name: str, make: Callable[..., Any], text: str | None) -> dict[str, Any]:
    accepted = inspect.signature(make).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in accepted.values())
    settings: dict[str, Any] = {}
    for item in text.split(",") if text else ():
        key, equals, value = item.partition("=")
        if not equals or key in settings:
            raise ValueError(f"{name}: write each setting once, as key=value, not {item!r}")
        if key not in accepted and not takes_any:
            allowed = ", ".join(accepted) or "none"
            raise ValueError(f"{name} has no parameter {key!r}; it has: {allowed}")
        settings[key] = _value(value)
    return settings


def _value(text: str) -> Any:
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def import_name(name: str) -> Any:
    """What `module:NAME` refers to."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {name!r}: {error}") from error


def _is_path(text: str) -> bool:
    if text.startswith(_SB3) or text.endswith(".zip"):
        return True
    return bool(text) and (Path(text).exists() or ("/" in text and "=" not in text))


def _stored(text: str) -> Part:
    """A trained agent's folder, or `sb3:FILE[:key=value,...]`."""
    if text.startswith(_SB3):
        from .sb3 import SB3Policy

        path, *settings = re.split(r":(?=\w+=)", text.removeprefix(_SB3), maxsplit=1)
        load = partial(SB3Policy.load, path)
        return Part(text, load, _settings("sb3", load, "".join(settings)))
    if text.endswith(".zip") and not Path(text).is_dir():
        raise ValueError(
            f"{text} is not a trained agent's folder. An SB3 zip is a pickle, which can run any "
            f"code as it loads; if you trust this one, name it as sb3:{text}"
        )
    return Part(text, partial(copy, Trained.load(text).learner))
