"""A trained agent, and the folder that keeps it: plain JSON and plain arrays, never a pickle."""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hiddenrule_env.checks import ACTIONS, Array

from ..choice_rules import Argmax, Head
from ..files import atomically, check_free
from .agent import NeuralAgent
from .learner import NeuralLearner

FORMAT, VERSION = "hiddenrule-agent", 1
DESCRIPTION, WEIGHTS, PICTURE = "agent.json", "weights.npz", "learning_curve.png"


class Check(NamedTuple):
    """Greedy accuracy on the validation episodes, after some steps of training."""

    steps: int
    accuracy: float


@dataclass(frozen=True, eq=False)
class Trained:
    """A learner, and how it came to be."""

    learner: NeuralLearner
    task: dict[str, Any]  # as `Task.settings` gives it
    settings: dict[str, Any]
    curve: tuple[Check, ...] = field(repr=False)
    ceiling: float  # greedy Bayes' accuracy on the validation episodes

    @property
    def steps(self) -> int:
        """The steps taken: fewer than `settings["steps"]` if the run was cut short."""
        return self.curve[-1].steps

    def agent(self, head: Head = Argmax()) -> NeuralAgent:  # noqa: B008 (frozen)
        return NeuralAgent(self.learner, head)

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
            "ceiling": self.ceiling,
            "curve": [check._asdict() for check in self.curve],
        }
        with atomically(path, overwrite=overwrite) as folder:
            folder.mkdir()
            (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")
            np.savez(folder / WEIGHTS, **self.learner.weights)  # type: ignore[arg-type]
            learning_curve(self).savefig(folder / PICTURE)

    @classmethod
    def load(cls, path: str | Path) -> Trained:
        folder = Path(path)
        if not (folder / DESCRIPTION).is_file():
            reason = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
            raise ValueError(f"{path} is not a trained agent: {reason}")
        try:
            about = json.loads((folder / DESCRIPTION).read_bytes())
            _check_format(about)
            learner = NeuralLearner(about["kind"], about["feedback"], _weights(folder / WEIGHTS))
            _check_wiring(learner)
            curve = tuple(Check(**check) for check in about["curve"])
            task, settings = dict(about["task"]), dict(about["settings"])
            return cls(learner, task, settings, curve, float(about["ceiling"]))
        except Exception as error:  # a damaged archive can raise almost anything
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{path} is damaged, or is not a trained agent: {reason}") from error


def check_destination(path: str | Path, overwrite: bool = False) -> None:
    """Refuse a place where `save` would fail, or would destroy anything but an agent."""
    path = Path(path).resolve()
    check_free(path, overwrite=overwrite)
    if path.is_file() or (
        path.exists() and {file.name for file in path.iterdir()} - {DESCRIPTION, WEIGHTS, PICTURE}
    ):
        raise ValueError(f"{path} holds more than a trained agent, so it will not be overwritten")
    with tempfile.TemporaryDirectory(dir=next(p for p in path.parents if p.exists())):
        pass  # it can be written


def _check_format(about: object) -> None:
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        raise ValueError(f"its {DESCRIPTION} was not written by hiddenrule")
    if about["format_version"] != VERSION:
        raise ValueError(
            f"its format version is {about['format_version']!r}, and this hiddenrule reads "
            f"version {VERSION}; a newer one may read it"
        )


def _weights(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        weights = {name: np.asarray(array) for name, array in archive.items()}
    for name, array in weights.items():
        if array.dtype != np.float32 or not np.isfinite(array).all():
            raise ValueError(f"{name} in {WEIGHTS} must hold finite float32 numbers")
    return weights


def _check_wiring(learner: NeuralLearner) -> None:
    """Run one trial, so that layers that do not fit together fail now."""
    outputs, _ = learner.step(np.zeros((learner.encoder.size, 1), np.float32), learner.blank(1))
    has_gru = "gru.input.weight" in learner.weights
    if outputs.shape != (ACTIONS, 1) or has_gru != (learner.kind == "recurrent"):
        raise ValueError(f"its {WEIGHTS} is not that of a {learner.kind} agent")
