"""Maps from the real line onto a parameter's range, for the optimiser and the priors alike."""

import math
from dataclasses import dataclass

import numpy as np

from hiddenrule_env.checks import Array


@dataclass(frozen=True)
class Identity:
    low: float = -math.inf
    high: float = math.inf
    name = "identity"

    def forward(self, u: Array) -> Array:
        return np.asarray(u, float)

    def inverse(self, value: Array) -> Array:
        return np.asarray(value, float)


class Logit(Identity):
    """Onto an interval. Its ends lie at infinity."""

    name = "logit"

    def forward(self, u: Array) -> Array:
        with np.errstate(over="ignore"):
            share = 1 / (1 + np.exp(np.negative(u)))
        return np.minimum(self.low + (self.high - self.low) * share, self.high)

    def inverse(self, value: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(np.subtract(value, self.low)) - np.log(np.subtract(self.high, value))


class Log(Identity):
    """Onto a half-line, by the logarithm of the distance from its end. It rises with the value."""

    name = "log"

    def forward(self, u: Array) -> Array:
        with np.errstate(over="ignore"):
            if self.high == math.inf:
                return self.low + np.exp(u)
            return self.high - np.exp(np.negative(u))

    def inverse(self, value: Array) -> Array:
        with np.errstate(divide="ignore"):
            if self.high == math.inf:
                return np.log(np.subtract(value, self.low))
            return -np.log(np.subtract(self.high, value))


Bijector = Identity


def onto(low: float, high: float) -> Bijector:
    return (Identity, Log, Logit)[math.isfinite(low) + math.isfinite(high)](low, high)
