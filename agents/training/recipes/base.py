"""What the ways of training have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import torch

from hiddenrule_env import Task
from hiddenrule_env.checks import number, whole_number

from ...choice_rules import Head
from ..memories import Maker
from ..network import Network

ADAM: dict[str, Any] = {"betas": (0.9, 0.99), "fused": True}
MAX_SIZE = 4096


@dataclass(frozen=True)
class Job:
    task: Task
    feedback: str
    memory: Maker
    head: Any
    rng: np.random.Generator
    device: torch.device
    # Is told the steps so far and the network: before training, often during it, and at its end.
    report: Callable[[int, Network], None]


@dataclass(frozen=True)
class Recipe(ABC):
    """Settings, and the training that they describe.

    Actions do not move the world, so every recipe learns from each trial's own reward alone.
    """

    explores_by: ClassVar[Head | None]  # the default head; None if it takes no head
    spans_delay: ClassVar[str | None] = None  # the setting whose default grows with the delay
    check_gaps: ClassVar[tuple[int, int]] = 10_000, 250_000  # steps between checks: first, longest

    steps: int
    envs: int
    learning_rate: float  # at the start; it falls to 0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is float:
                value = number(field.name, value, 0, 10)
            else:
                most = 10**12 if field.name == "steps" else MAX_SIZE
                value = whole_number(field.name, value, 1, most)
            object.__setattr__(self, field.name, value)

    def rate(self, remaining: float) -> float:
        """The learning rate when this share of the steps is left."""
        return self.learning_rate * max(remaining, 0)

    @abstractmethod
    def run(self, job: Job) -> None: ...
