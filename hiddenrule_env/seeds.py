"""One seed, and an independent random stream for each purpose."""

from enum import IntEnum

import numpy as np

from .checks import whole_number


class Purpose(IntEnum):
    # The numbers are arbitrary but fixed. They are far from the small spawn keys that a user's own
    # `default_rng(seed).spawn()` would take.
    ENV = 0x48520001
    EPISODES = 0x48520002
    POLICY = 0x48520003
    TRAINING = 0x48520004
    FITTING = 0x48520005


def generator(seed: int | None, purpose: Purpose, *part: int) -> np.random.Generator:
    """The stream of a seed for a purpose. A seed of None takes fresh entropy."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(purpose, *part)))
