"""Memories by name."""

import numpy as np
import torch

from ...imports import import_name
from ...torch_base.runtime import seeded
from .deltanet import DeltaNet
from .gru import GRU
from .lstm import LSTM
from .mingru import MinGRU
from .protocol import Maker, check_protocol
from .transformer import Transformer
from .window import Window

MEMORIES: dict[str, Maker] = {
    "gru": GRU,
    "lstm": LSTM,
    "mingru": MinGRU,
    "deltanet": DeltaNet,
    "transformer": Transformer,
    "window": Window,
}


def find_memory(memory: str | Maker) -> Maker:
    make = memory
    if isinstance(memory, str):
        make = import_name(memory) if ":" in memory else MEMORIES.get(memory, memory)
    if not callable(make) or isinstance(make, torch.nn.Module):
        raise ValueError(
            f"memory must be one of {', '.join(MEMORIES)}, your own module:Class, or a function "
            f"from a width to a torch module, not {memory!r}"
        )
    return make


def name_of(memory: str | Maker) -> str:
    """A user's own memory always has a colon in its name, so it never passes for a built-in one."""
    make = find_memory(memory)
    if isinstance(memory, str):
        return memory
    own = make if hasattr(make, "__qualname__") else type(make)
    names = (name for name, built_in in MEMORIES.items() if built_in is make)
    return next(names, f"{own.__module__}:{own.__qualname__}")


def check_memory(memory: str | Maker, width: int = 64) -> None:
    """Refuse a memory that is unknown, or that breaks the protocol, as by peeking ahead."""
    with seeded(np.random.default_rng(0), torch.device("cpu")):
        check_protocol(name_of(memory), find_memory(memory), width)
