"""What the three ways of training have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import torch

from hiddenrule_env import Task
from hiddenrule_env.checks import Array, number, whole_number

from ..choice_rules import Head

# Is told the steps so far, and is handed a function that exports the weights as they are now.
Report = Callable[[int, Callable[[], dict[str, Array]]], None]

ADAM: dict[str, Any] = {"betas": (0.9, 0.99), "fused": True}


@dataclass(frozen=True)
class Job:
    task: Task
    feedback: str
    head: Head | None
    rng: np.random.Generator
    device: torch.device
    report: Report  # to be called before training, often during it, and at its end

    @property
    def task_keywords(self) -> dict[str, Any]:
        return {field.name: getattr(self.task, field.name) for field in fields(self.task)}


@dataclass(frozen=True)
class Recipe(ABC):
    """Settings, and the training that they describe.

    Actions do not move the world, so every recipe learns from the immediate reward alone.
    """

    explores_by: ClassVar[Head | None]  # the default head; None if it takes no head

    steps: int
    envs: int
    learning_rate: float  # at the start; it falls to 0
    point_units: int = 16

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is float:
                value = number(field.name, value, 0, 10)
            else:
                value = whole_number(
                    field.name, value, 1, 10**12 if field.name == "steps" else 4096
                )
            object.__setattr__(self, field.name, value)

    def rate(self, remaining: float) -> float:
        """The learning rate when this share of the steps is left."""
        return self.learning_rate * max(remaining, 0)

    @abstractmethod
    def run(self, job: Job) -> None: ...
