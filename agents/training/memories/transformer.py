"""One layer of causal attention, with a cache. The network's hidden layer is its perceptron."""

import math

import torch
from torch import Tensor, nn

from .layers import ShortConvolution
from .protocol import State

CONTEXT = 512  # trials that it can attend to
LAGS = 64  # distances that have a learned bias of their own
SLOPES = 0, 1 / 8  # one for each head: a fixed penalty for each trial of distance


class Transformer(nn.Module):
    """Its heads share their keys and values, which keeps the cache small."""

    def __init__(self, width: int) -> None:
        super().__init__()
        heads, self.size = len(SLOPES), math.ceil(width / 4)
        self.query = nn.Linear(width, heads * self.size)
        self.key_value = nn.Linear(width, 2 * self.size)
        self.output = nn.Linear(heads * self.size, width)
        self.lag_bias = nn.Parameter(torch.zeros(heads * LAGS))
        # At first each trial is filed under the one before it, and found by the same features.
        self.convolution = ShortConvolution([1] * self.size + [0] * self.size)
        keys = self.key_value.weight.detach()[: self.size]
        self.query.weight.detach()[: self.size] = keys.mul_(2)

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        trials, batch, _ = inputs.shape
        past, cache = state or (None, inputs.new_zeros(batch, 2 * self.size, 0))
        new, past = self.convolution(self.key_value(inputs), past)
        cache = torch.cat([cache[..., 1 - CONTEXT :], new.permute(1, 2, 0).contiguous()], -1)
        keys, values = cache.chunk(2, 1)  # each (batch, size, cached)
        queries = self.query(inputs).transpose(0, 1).reshape(batch, -1, self.size)
        bias = self._bias(trials, cache.shape[-1])
        read = bias.baddbmm(queries, keys, alpha=self.size**-0.5).softmax(-1) @ values.mT
        return self.output(read.reshape(batch, trials, -1).transpose(0, 1)), (past, cache)

    def _bias(self, trials: int, cached: int) -> Tensor:
        """What position adds to each score: (trials × heads, cached)."""
        lags = torch.arange(cached - 1, -trials, -1, device=self.lag_bias.device)
        bias = 8 * self.lag_bias.view(-1, LAGS)[:, lags.clamp(0, LAGS - 1)]  # to learn quickly
        bias = bias - bias.new_tensor(SLOPES)[:, None] * lags
        bias = bias.masked_fill((lags < 0) | (lags >= CONTEXT), -torch.inf)
        return bias.unfold(1, cached, 1).flip(1).transpose(0, 1).flatten(0, 1)
