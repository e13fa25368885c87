"""A perceptron over short summaries of the last trials."""

import math

import torch
from torch import Tensor, nn

TRIALS = 32


class Window(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = math.ceil(width / 8)
        self.summary, self.hidden = (
            nn.Linear(width, self.size),
            nn.Linear(TRIALS * self.size, width),
        )

    def forward(self, inputs: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        if past is None:
            past = inputs.new_zeros(inputs.shape[1], TRIALS - 1, self.size)
        summaries = torch.cat([past, self.summary(inputs).transpose(0, 1)], 1)
        windows = summaries.flatten(1).unfold(1, TRIALS * self.size, self.size)
        return self.hidden(windows).relu().transpose(0, 1), summaries[:, 1 - TRIALS :]
