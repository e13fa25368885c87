"""Agents from text: `LEARNER[:key=value,...][+HEAD[:key=value,...]]...`, parsed once."""

import glob
import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from hiddenrule_env import Policy, Task

from .agent import Agent
from .choice_rules import HEADS, Argmax, Chain, Head
from .imports import import_name
from .learners import LEARNERS, Stay
from .parameters import parameters_of

FREE = "free"  # as a setting: fit this parameter

_PLUS = re.compile(r"(?<![0-9.][eE])\+|\+(?![0-9])")  # but not the sign in 1e+3
_SETTINGS = re.compile(r":\s*(?=\w+\s*=)")
_IMPORTED = re.compile(r"[\w.-]+:[A-Za-z_][\w.]*")
_BUILT_IN: dict[str, Callable[..., Any]] = {**LEARNERS, **HEADS}


class Bounds(NamedTuple):
    """As a setting, `low..high`: fit this parameter within these."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g}..{self.high:g}"


@dataclass(frozen=True)
class Part:
    """A learner, a head or a whole policy, as it was written."""

    name: str  # of a folder or a zip, its path; to train, the kind of agent
    source: Literal["built-in", "imported", "folder", "sb3", "train"]
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def make(self) -> Callable[..., Any]:
        match self.source:
            case "built-in":
                return _BUILT_IN[self.name]
            case "folder":
                return partial(_trained_learner, self.name)
            case "sb3":
                from .sb3 import SB3Policy

                return partial(SB3Policy.load, self.name)
            case "train":
                raise ValueError(f"only a benchmark trains {self}; use `hiddenrule train` first")
        if not callable(made := import_name(self.name)):
            raise TypeError(f"{self.name!r} must be a class, not {made!r}")
        return made

    @property
    def keywords(self) -> list[str]:
        """The settings that it names in its signature."""
        arguments = (
            [] if self.source == "train" else inspect.signature(self.make).parameters.values()
        )
        return [each.name for each in arguments if each.kind is not each.VAR_KEYWORD]

    def build(self) -> Any:
        """A setting that is free or bounded keeps its default."""
        make, given = self.make, {k: v for k, v in self.settings.items() if not is_free(v)}
        takes_any = len(self.keywords) < len(inspect.signature(make).parameters)
        for key in () if takes_any else self.settings.keys() - self.keywords:
            known = ", ".join(self.keywords) or "none"
            raise ValueError(f"{self.name} has no parameter {key!r}; it has: {known}")
        made = make(**given)
        for key in self.settings.keys() - given.keys() - parameters_of(made).keys():
            raise ValueError(f"{key} cannot be free: {self.name} must declare it with parameter()")
        return made

    def __str__(self) -> str:
        prefix = f"{self.source}:" if self.source in ("sb3", "train") else ""
        settings = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return prefix + self.name + (f":{settings}" if settings else "")


@dataclass(frozen=True)
class Spec:
    """A learner and its heads. Each head takes the probabilities of the one before."""

    learner: Part
    heads: tuple[Part, ...] = ()
    text: str | None = field(default=None, compare=False)  # as the user wrote it

    @classmethod
    def parse(cls, spec: "str | Path | Spec") -> "Spec":
        if isinstance(spec, Spec):
            return spec
        if isinstance(spec, Path):
            return cls(_folder(str(spec), {}))
        if not isinstance(spec, str):
            raise TypeError(f"an agent spec is text, such as 'delta+softmax', not {spec!r}")
        learner, heads = spec.strip(), list[Part]()
        while (pluses := list(_PLUS.finditer(learner))) and _ends_in_a_head(learner, pluses[-1]):
            heads.insert(0, parse_part(learner[pluses[-1].end() :], HEADS, "head"))
            learner = learner[: pluses[-1].start()].strip()
        return cls(_parse_learner(learner), tuple(heads), spec.strip())

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.learner, *self.heads

    def build(self, task: Task | None = None) -> Policy:
        for part in self.parts:
            for key in (key for key, value in part.settings.items() if is_free(value)):
                raise ValueError(f"to play, {self} needs a number for {key}; only a fit frees it")
        made = self.build_learner()
        if isinstance(made, Policy):
            if self.heads:
                raise ValueError(f"{self.learner} is a whole policy, so it takes no head: {self}")
            return made
        return getattr(made, "agent", partial(Agent, made))(self.build_head(), task)

    def build_learner(self) -> Any:
        settings = dict(self.learner.settings)
        if "stay" not in settings or "stay" in self.learner.keywords:
            return self.learner.build()
        stay = settings.pop("stay")
        made = replace(self.learner, settings=settings).build()
        if isinstance(made, Policy):
            raise ValueError(f"{self.learner.name} is a whole policy, so it takes no stay")
        return Stay(made) if is_free(stay) else Stay(made, stay)

    def build_head(self, default: Head = Argmax()) -> Head:  # noqa: B008 (frozen)
        return reduce(Chain, [head.build() for head in self.heads] or [default])

    def accepts(self, name: str) -> bool:
        return self._holder(name) is not None

    def with_setting(self, name: str, value: object) -> Self:
        """With this value in the last part that has such a parameter."""
        parts, index = list(self.parts), self._holder(name)
        if index is None:
            raise ValueError(f"{self} has no parameter {name!r}")
        parts[index] = replace(parts[index], settings=parts[index].settings | {name: value})
        return type(self)(parts[0], tuple(parts[1:]))

    def _holder(self, name: str) -> int | None:
        holders = [
            i for i, part in enumerate(self.parts) if name in (*part.keywords, *part.settings)
        ]
        if not holders and name == "stay" and self.learner.source not in ("sb3", "train"):
            return 0
        return max(holders, default=None)

    def expand(self) -> list[Self]:
        """A spec for each folder or zip that a pattern such as `runs/*` matches."""
        learner, is_folder = self.learner, self.learner.source == "folder"
        if learner.source not in ("folder", "sb3") or "*" not in learner.name:
            return [self]
        paths = sorted(path for path in glob.glob(learner.name) if Path(path).is_dir() == is_folder)
        if not paths:
            raise ValueError(f"no {'folder' if is_folder else 'file'} matches {learner.name!r}")
        return [type(self)(replace(learner, name=path), self.heads) for path in paths]

    def __str__(self) -> str:
        return self.text or "+".join(map(str, self.parts))


def make_agent(spec: str | Path | Spec, task: Task | None = None) -> Policy:
    """The agent that a spec names, such as `delta:alpha=0.6+softmax:tau=0.1`.

    The learner may also be a trained agent's folder, or a user's `module:Class`, which may be a
    whole policy, as `sb3:model.zip` is. The head is `argmax` unless given. Without a `task`, the
    agent takes the one that it is evaluated on.
    """
    return Spec.parse(spec).build(task)


def parse_heads(text: str) -> tuple[Part, ...]:
    return tuple(parse_part(each, HEADS, "head") for each in _PLUS.split(text))


def parse_head(text: str) -> Head:
    """A head on its own, such as `softmax:tau=0.2+epsilon`."""
    return reduce(Chain, [part.build() for part in parse_heads(text)])


def parse_part(text: str, built_in: Mapping[str, object], kind: str) -> Part:
    """One of `built_in`, or a user's `module:Class`, with its settings."""
    name, settings = _split(text)
    if _key(name) in built_in:
        return Part(_key(name), "built-in", settings)
    if _IMPORTED.fullmatch(name) and _key(name).partition(":")[0] not in built_in:
        return Part(name, "imported", settings)
    raise ValueError(
        f"unknown {kind} {text.strip()!r}: write NAME or NAME:key=value,... where NAME is "
        + ", ".join([*built_in, "or your own module:Class"])
    )


def is_free(setting: object) -> bool:
    return isinstance(setting, Bounds) or setting == FREE


def _ends_in_a_head(text: str, plus: re.Match[str]) -> bool:
    """A path may hold a plus too."""
    name = _split(text[plus.end() :], read=False)[0]
    if _key(name) in HEADS or _IMPORTED.fullmatch(name):
        return not (_is_path(text) and Path(text).exists())
    return not _is_path(text) and not text.startswith("sb3:")


def _parse_learner(text: str) -> Part:
    if text.startswith(("sb3:", "train:")):
        source, _, rest = text.partition(":")
        name, settings = _split(rest)
        return Part(name, "sb3" if source == "sb3" else "train", settings)
    if _is_path(text) and Path(text).exists():
        return _folder(text, {})
    name, settings = _split(text)
    if _key(name) not in LEARNERS and (_is_path(name) or (name and Path(name).exists())):
        return _folder(name, settings)
    return parse_part(text, LEARNERS, "learner")


def _folder(path: str, settings: dict[str, Any]) -> Part:
    if path.endswith(".zip") and not Path(path).is_dir():
        raise ValueError(
            f"{path} is not a trained agent's folder. An SB3 zip is a pickle, which can run any "
            f"code as it loads; if you trust this one, name it as sb3:{path}"
        )
    return Part(path, "folder", settings)


def _trained_learner(path: str, memory: str | None = None) -> Any:
    from .training import Trained

    return Trained.load(path, **({"memory": memory} if memory else {})).learner


def _is_path(text: str) -> bool:
    return text.endswith(".zip") or any(mark in text for mark in "/\\*")


def _key(name: str) -> str:
    return name.replace(" ", "").lower().replace("-", "_")


def _split(text: str, *, read: bool = True) -> tuple[str, dict[str, Any]]:
    """A part's name and its settings. Spaces inside a value are kept."""
    name, *written = _SETTINGS.split(text.strip(), maxsplit=1)
    settings: dict[str, Any] = {}
    for item in written[0].split(",") if written and read else ():
        key, equals, value = map(str.strip, item.partition("="))
        if not equals or key in settings:
            raise ValueError(f"{name}: write each setting once, as key=value, not {item!r}")
        settings[key] = _value(value)
    return name.strip(), settings


def _value(text: str) -> Any:
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    with suppress(ValueError, TypeError):
        return Bounds(*map(float, text.split("..")))
    return {"true": True, "false": False}.get(text.lower(), text)
