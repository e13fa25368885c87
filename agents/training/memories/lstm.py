"""Long short-term memory."""

from torch import nn

from .layers import time_scales


class LSTM(nn.LSTM):
    def __init__(self, width: int) -> None:
        super().__init__(width, width)
        write, keep, _, read = self.get_parameter("bias_hh_l0").detach().chunk(4)
        keep.copy_(time_scales(width))
        write.copy_(-keep / 2)  # so that slow and fast cells start with about the same variance
        read.fill_(1)
