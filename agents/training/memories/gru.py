"""The gated recurrent unit."""

from torch import nn

from .layers import time_scales


class GRU(nn.GRU):
    def __init__(self, width: int) -> None:
        super().__init__(width, width)
        _, keep, _ = self.get_parameter("bias_hh_l0").detach().chunk(3)
        keep.copy_(time_scales(width))
