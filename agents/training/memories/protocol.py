"""What a memory must do, and the check that it does."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Maker = Callable[[int], nn.Module]
State = Any  # None, a tensor, or a tuple of states

PIECES = (1,) * 40, (1, 2, 5, 17, 1, 14)  # ways to cut a sequence of 40 trials


def detached(state: State) -> State:
    """The same state, cut off from the trials that made it."""
    if state is None or isinstance(state, Tensor):
        return state if state is None else state.detach()
    if not isinstance(state, tuple | list):
        raise ValueError(
            f"a memory's state must be a tensor or a tuple of them, not {type(state).__name__}"
        )
    parts = map(detached, state)
    return state._make(parts) if hasattr(state, "_make") else type(state)(parts)


@torch.no_grad()
def check_protocol(name: str, make: Maker, width: int) -> None:
    """A network learns from sequences and plays a trial at a time, so the two must agree."""
    memory = make(width)
    if not isinstance(memory, nn.Module):
        raise TypeError(f"{name}({width}) must give a torch module, not {type(memory).__name__}")
    for weights in memory.parameters():  # a path that starts at 0 would hide a fault until later
        weights.add_(0.05 * torch.randn_like(weights) * (weights == 0))
    inputs = torch.randn(sum(PIECES[0]), 3, width)

    def run(inputs: Tensor, pieces: int | tuple[int, ...] = len(inputs)) -> Tensor:
        torch.default_generator.manual_seed(0)  # so that dropout draws the same each time
        outputs, state = [], None
        for piece in inputs.split(pieces):  # type: ignore[no-untyped-call]
            returned = memory(piece.clone(), state)
            is_pair = isinstance(returned, tuple) and len(returned) == 2
            if not is_pair or getattr(returned[0], "shape", None) != piece.shape:
                raise ValueError(
                    f"{name} must return (outputs, state), with outputs of the inputs' shape, "
                    f"(trials, batch, width) = {tuple(piece.shape)}"
                )
            outputs.append(returned[0])
            state = detached(returned[1])
        return torch.cat(outputs)

    def require(one: Tensor, other: Tensor, fault: str) -> None:
        if not one.isfinite().all():
            raise ValueError(f"{name} gives outputs that are not finite")
        if not (one - other).abs().max() <= 1e-3 * one.abs().max():
            raise ValueError(f"{name} cannot be trained: {fault}")

    changed = inputs.clone()
    changed[20:, 0] = torch.randn(20, width)
    memory.train()
    before, after = run(inputs), run(changed)
    require(before[:20], after[:20], "it peeks ahead, as its outputs depend on later trials")
    require(before[:, 1:], after[:, 1:], "it mixes episodes; inputs are (trials, batch, width)")
    memory.eval()
    for pieces in PIECES:
        require(
            run(inputs),
            run(inputs, pieces),
            "stepping it through a sequence differs from running it on the whole, so either it "
            "peeks ahead, or its state does not carry all that it needs",
        )
