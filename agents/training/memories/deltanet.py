"""Fast weights: a matrix from keys to values, which each trial corrects by the delta rule."""

import math

import torch
from torch import Tensor, nn
from torch.linalg import solve_triangular

from .layers import ShortConvolution
from .protocol import State

CHUNK = 64  # trials that are solved at once


class DeltaNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        key, value = math.ceil(width / 2), math.ceil(width / 4)
        self.sizes = [key, key, value, 1]  # of the query, the key, the value and the rate
        self.project, self.output = nn.Linear(width, sum(self.sizes)), nn.Linear(value, width)
        # At first each trial is filed under the one before it, and found by the same features.
        self.convolution = ShortConvolution([0] * key + [1] * key + [0] * (value + 1))
        weights = self.project.weight.detach()
        weights[key : 2 * key] = weights[:key]
        self.project.bias.detach().zero_()[-1] = -2

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        _, key, value, _ = self.sizes
        past, fast = state or (None, inputs.new_zeros(inputs.shape[1], value, key))
        projected, past = self.convolution(self.project(inputs), past)
        outputs = []
        for chunk in projected.transpose(0, 1).split(CHUNK, 1):
            queries, keys, values, rates = chunk.split(self.sizes, -1)
            queries, keys, rates = _unit(queries), _unit(keys), rates.sigmoid()
            if chunk.shape[1] == 1:
                fast = fast.addcmul((rates * (values - (fast * keys).sum(-1)[:, None])).mT, keys)
                outputs.append((fast * queries).sum(-1)[:, None])
                continue
            # Each correction depends on those before it, which makes a triangular system.
            overlaps, errors = rates * (keys @ keys.mT), rates * (values - keys @ fast.mT)
            changes = solve_triangular(overlaps, errors, upper=False, unitriangular=True)
            outputs.append(queries @ fast.mT + (queries @ keys.mT).tril() @ changes)
            fast = fast + changes.mT @ keys
        return self.output(torch.cat(outputs, 1).transpose(0, 1)), (past, fast)


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-6).rsqrt()
