"""What several memories share."""

import math

import torch
from torch import Tensor, nn

TAPS = 4


def time_scales(width: int) -> Tensor:
    """Biases for the gates that keep, so that units start with spans from 1 to 100 trials."""
    return torch.linspace(-1, math.log(100), width)


class ShortConvolution(nn.Module):
    """Mixes each channel over the last four trials. Channel i starts as a copy from `lags[i]`."""

    def __init__(self, lags: list[int]) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.eye(TAPS)[:, lags].flatten())

    def forward(self, inputs: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        if past is None:
            past = inputs.new_zeros(TAPS - 1, *inputs.shape[1:])
        trials, taps = torch.cat([past, inputs]), self.taps.view(TAPS, -1)
        outputs = inputs * taps[0]
        for lag in range(1, TAPS):
            outputs = outputs.addcmul(trials[TAPS - 1 - lag : -lag], taps[lag])
        return outputs, trials[1 - TAPS :]
