"""Steps a second of the native SB3 VecEnv, beside SB3's DummyVecEnv over our own env."""

from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from hiddenrule_agents.sb3 import HiddenRuleVecEnv
from hiddenrule_env.wrappers import Feedback

from .timing import Row, fastest, show

ENVS, STEPS = 256, 400  # two whole episodes, so resets are included


def stepping(envs: VecEnv) -> Callable[[], None]:
    envs.reset()
    actions = np.random.default_rng(0).integers(4, size=(STEPS, ENVS))

    def play() -> None:
        for turn in actions:
            envs.step(turn)

    return play


def dummy(history: int) -> VecEnv:
    def make() -> gym.Env:
        env = gym.make("HiddenRule-v0")
        return Feedback(env, history) if history else env

    return DummyVecEnv([make] * ENVS)


def rows() -> Iterator[Row]:
    for history in (0, 6):
        native = HiddenRuleVecEnv(ENVS, history=history)
        ours, theirs = fastest(stepping(native), stepping(dummy(history)))
        yield Row(
            f"`HiddenRuleVecEnv`, {ENVS} envs, `history={history}`",
            f"{theirs / ours:.0f}× `DummyVecEnv` ({ENVS * STEPS / ours / 1e6:.3g}M steps/s)",
            "10×",
        )


if __name__ == "__main__":
    show(rows())
