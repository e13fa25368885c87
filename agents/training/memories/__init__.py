"""Memories: torch modules made from a width, which map (inputs, state) to (outputs, state).

Inputs and outputs are (trials, batch, width). The state is None at an episode's start, and
otherwise a tensor or a tuple of them. `nn.GRU(width, width)` is an example.
"""

from .protocol import Maker, State, detached
from .registry import MEMORIES, check_memory, find_memory, name_of

__all__ = ["MEMORIES", "Maker", "State", "check_memory", "detached", "find_memory", "name_of"]
