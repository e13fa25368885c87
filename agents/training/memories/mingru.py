"""A linear recurrence: a GRU whose gate and candidate do not depend on its state."""

import torch
from torch import Tensor, nn

from .layers import ShortConvolution, time_scales
from .protocol import State


class MinGRU(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = ShortConvolution([0] * width)
        self.write, self.candidate = nn.Linear(width, width), nn.Linear(width, width)
        self.write.bias.detach().copy_(-time_scales(width))

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        past, hidden = state or (None, torch.zeros_like(inputs[0]))
        inputs, past = self.convolution(inputs, past)
        outputs = []
        for share, new in zip(self.write(inputs).sigmoid(), self.candidate(inputs), strict=True):
            outputs.append(hidden := hidden.lerp(new, share))
        return torch.stack(outputs), (past, hidden)
