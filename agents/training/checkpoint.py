"""A trained agent, and the folder that keeps it: plain JSON and plain arrays, never a pickle."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from hiddenrule_env.checks import Array, one_of, whole_number
from hiddenrule_env.evaluation import FEEDBACK

from ..choice_rules import Argmax, Head
from ..files import atomically, check_free, contents
from ..torch_base.runtime import seeded
from .learner import NeuralAgent, NeuralLearner
from .memories import MEMORIES, Maker, find_memory
from .migration import from_format_1
from .network import Network, PointNetwork, RegionNetwork, WindowNetwork
from .recipes.base import MAX_SIZE

FORMAT, VERSION = "hiddenrule-agent", 2
DESCRIPTION, WEIGHTS, PICTURE = "agent.json", "weights.npz", "learning_curve.png"


class Check(NamedTuple):
    """Greedy accuracy on the validation episodes, after some steps of training."""

    steps: int
    accuracy: float


@dataclass(frozen=True, eq=False)
class Trained:
    """A learner, and how it came to be. A folder of format 1 did not keep the last two."""

    learner: NeuralLearner
    settings: dict[str, Any]
    curve: tuple[Check, ...] = field(repr=False)
    ceiling: float  # greedy Bayes' accuracy on the validation episodes
    seconds: float | None  # of CPU time, without the checks
    still_improving: bool | None  # over the last quarter of its steps

    @property
    def task(self) -> dict[str, Any]:
        """As `Task.settings` gives it."""
        return self.learner.task

    @property
    def steps(self) -> int:
        """The steps taken: fewer than `settings["steps"]` if the run was cut short."""
        return self.curve[-1].steps

    @property
    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self.learner.network.parameters())

    def agent(self, head: Head = Argmax()) -> NeuralAgent:  # noqa: B008 (frozen)
        return self.learner.agent(head)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the whole folder, or nothing."""
        from .picture import learning_curve

        check_destination(path, overwrite)
        description = {
            "format": FORMAT,
            "format_version": VERSION,
            "kind": self.learner.kind,
            "feedback": self.learner.feedback,
            "task": self.task,
            "settings": self.settings,
            "network": self.learner.network.name,
            "sizes": self.learner.network.sizes,
            "seconds": self.seconds,
            "still_improving": self.still_improving,
            "ceiling": self.ceiling,
            "curve": [check._asdict() for check in self.curve],
        }
        name = self.settings.get("memory", self.learner.kind)
        with atomically(path, overwrite=overwrite) as folder:
            folder.mkdir()
            (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")
            np.savez(folder / WEIGHTS, **self.learner.weights)  # type: ignore[arg-type]
            picture = learning_curve(name, self.curve, self.ceiling, self.learner.trained_on)
            (folder / PICTURE).write_bytes(picture)

    @classmethod
    def load(cls, path: str | Path, memory: str | Maker | None = None) -> Trained:
        """Nothing that the folder names is imported, so a `memory` of your own must be given."""
        folder = Path(path)
        if not (folder / DESCRIPTION).is_file():
            reason = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
            raise ValueError(f"{path} is not a trained agent: {reason}")
        given = None if memory is None else find_memory(memory)
        try:
            about, weights = _read(folder)
            named = about["settings"].get("memory", "gru")
            if given or named in MEMORIES:
                network = _network(about, weights, given or MEMORIES[named])
                return cls(
                    NeuralLearner(about["kind"], network, dict(about["task"])),
                    about["settings"],
                    tuple(Check(**check) for check in about["curve"]),
                    float(about["ceiling"]),
                    about["seconds"],
                    about["still_improving"],
                )
        except Exception as error:  # a damaged archive can raise almost anything
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            other = "holds another memory" if given else "is not a trained agent"
            raise ValueError(f"{path} is damaged, or {other}: {reason}") from error
        raise ValueError(
            f"{path} holds a memory of someone's own, {named}, and opening a folder imports "
            f"nothing. If you trust that code, name it: {path}:memory={named} "
            "(in Python, Trained.load(path, memory=...))"
        )


def check_destination(path: str | Path, overwrite: bool = False) -> None:
    """Refuse a place where `save` would fail, or would destroy anything but an agent."""
    path = Path(path).resolve()
    check_free(path, overwrite=overwrite)
    if path.is_file() or (
        path.exists() and {file.name for file in contents(path)} - {DESCRIPTION, WEIGHTS, PICTURE}
    ):
        raise ValueError(f"{path} holds more than a trained agent, so it will not be overwritten")


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """The description and the weights, in today's format."""
    about = json.loads((folder / DESCRIPTION).read_bytes())
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        raise ValueError(f"its {DESCRIPTION} was not written by hiddenrule")
    if about["format_version"] not in (1, VERSION):
        raise ValueError(
            f"its format version is {about['format_version']!r}, and this hiddenrule reads "
            f"versions up to {VERSION}; a newer one may read it"
        )
    one_of("feedback", about["feedback"], FEEDBACK)
    with (folder / WEIGHTS).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        weights = {name: np.asarray(array) for name, array in archive.items()}
    return from_format_1(about, weights) if about["format_version"] == 1 else (about, weights)


def _network(about: dict[str, Any], weights: dict[str, Array], memory: Maker) -> Network:
    for size in [*about["sizes"].get("units", []), about["sizes"].get("width", 1)]:
        whole_number("a layer's size", size, 1, 2 * MAX_SIZE)  # before any memory is taken
    make: Any = WindowNetwork
    if about["kind"] == "recurrent":
        kinds = {kind.name: kind for kind in (PointNetwork, RegionNetwork)}
        make = partial(kinds[about["network"]], memory=memory)
    with seeded(np.random.default_rng(0), torch.device("cpu")):
        network: Network = make(about["feedback"], **about["sizes"])
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    if not all(each.isfinite().all() for each in network.parameters()):
        raise ValueError(f"its {WEIGHTS} must hold finite numbers")
    return network.eval()
