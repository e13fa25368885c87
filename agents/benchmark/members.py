"""A member is one seed of an agent: how its cell builds it, and whether we know what it is."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hiddenrule_env import Policy, Task
from hiddenrule_env.evaluation.policy import check_policy
from hiddenrule_env.task import describe

from ..specs import Part, Spec

if TYPE_CHECKING:
    from ..training import Trained

_STORED = ("folder", "sb3")
_LIBRARIES = ("torch", "stable_baselines3", "sb3_contrib", "hiddenrule_agents")


@dataclass(frozen=True)
class Member:
    """A result is `certain` to hold for every later member with the same `identity`.

    That is so for built-in parts, and for stored models by their content. A user's code can
    change in ways that nothing here could see, so it is never certain.
    """

    spec: Spec | None
    policy: Policy | None  # None for one that only its cell can build
    identity: Any
    certain: bool
    training_seed: int | None = None

    @property
    def trains(self) -> bool:
        return self.spec is not None and self.spec.learner.source == "train"

    def build(self, task: Task, feedback: str) -> tuple[Policy, "Trained | None"]:
        if self.spec is None or self.policy is not None:
            return self.policy, None  # type: ignore[return-value]
        if not self.trains:
            return self.spec.build(task), None
        from ..training import train

        kind, settings = self.spec.learner.name, self.spec.learner.settings
        trained = train(kind, task, feedback=feedback, seed=self.training_seed or 0, **settings)
        return trained.agent(self.spec.build_head()), trained

    def recipe(self, task: Task) -> dict[str, Any] | None:
        """How it is trained on a task, apart from its seed and its memory."""
        if self.spec is None or not self.trains:
            return None
        from ..training import recipe_of

        settings = recipe_of(self.spec.learner.name, task, **self.spec.learner.settings)
        return {key: value for key, value in settings.items() if key not in ("seed", "memory")}

    def sample(self) -> Policy | None:
        """The policy, to ask what it is. If a user's class fails here, its cell will say so."""
        if self.policy is None and self.spec is not None and not self.trains:
            with suppress(Exception, SystemExit):
                return self.spec.build()
        return self.policy


def members_of(given: Any, seeds: range) -> list[Member]:
    """Checks all that can be checked before the run, and reads stored models."""
    if not isinstance(given, Spec):
        return [_of_object(given)]
    identity = [_identity(part) for part in given.parts]
    certain = all(map(_is_certain, given.parts))
    learner = given.learner
    if learner.source == "train":
        from ..training import check_memory

        given.build_head()
        if "memory" in learner.settings:
            check_memory(learner.settings["memory"])
        return [Member(given, None, [identity, seed], certain, seed) for seed in seeds]
    if any(part.source == "imported" for part in given.parts) and learner.source not in _STORED:
        for part in given.parts:
            part.make  # noqa: B018 (a name that cannot be imported is refused now)
        return [Member(given, None, identity, certain=False)]
    policy: Any = given.build()
    if learner.source == "sb3":  # a zip names its own layers' classes, and does not hold them
        certain = all(map(_is_from_a_library, policy.model.policy.modules()))
    seed = trained_in(given).settings.get("seed") if learner.source == "folder" else None
    return [Member(given, policy, identity, certain, seed)]


def trained_in(spec: Spec) -> "Trained":
    from ..training import Trained

    return Trained.load(spec.learner.name, **spec.learner.settings)


def _of_object(policy: Any) -> Member:
    if hasattr(policy, "set_parameters") and not isinstance(policy, Policy):  # an SB3 model
        from ..sb3 import SB3Policy

        policy = SB3Policy(policy)
    check_policy(policy)
    return Member(None, policy, type(policy).__name__, certain=False)


def _identity(part: Part) -> list[Any]:
    settings = {key: describe(value) for key, value in part.settings.items()}
    if part.source not in _STORED:
        return [part.source, part.name, settings]
    path = Path(part.name)
    files = [*path.glob("*.json"), *path.glob("*.npz")] if path.is_dir() else [path]
    if part.source == "sb3" and not path.is_file():
        files = [Path(f"{path}.zip")]  # as SB3 completes the name
    if normalizer := part.settings.get("normalizer"):
        files.append(Path(str(normalizer)))
    content = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return [part.source, content, settings]


def _is_certain(part: Part) -> bool:
    if part.source == "train" and "memory" in part.settings:
        from ..training import MEMORIES

        return part.settings["memory"] in list(MEMORIES)
    return part.source != "imported" and "memory" not in part.settings


def _is_from_a_library(layer: object) -> bool:
    return type(layer).__module__.partition(".")[0] in _LIBRARIES
