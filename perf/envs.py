"""Steps a second beside Gymnasium's CartPole-v1, through the same interface, resets included."""

import sys
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np

from hiddenrule_agents import make_agent
from hiddenrule_env import Task, evaluate

from .timing import Row, fastest, run, show


def single(env: gym.Env, steps: int) -> Callable[[], None]:
    env.reset(seed=0)
    actions = list(np.random.default_rng(0).integers(env.action_space.n, size=steps))

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return play


def vector(envs: gym.vector.VectorEnv, steps: int) -> Callable[[], None]:
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(
        envs.single_action_space.n, size=(64, envs.num_envs)
    )
    turns = [actions[step % 64] for step in range(steps)]

    def play() -> None:
        for turn in turns:
            envs.step(turn)

    return play


def _row(work: str, steps: int, ours: float, cartpole: float, goal: str) -> Row:
    return Row(work, f"{cartpole / ours:.2f}× CartPole ({steps / ours / 1e6:.3g}M steps/s)", goal)


def rows() -> Iterator[Row]:
    ids, steps = ("HiddenRule-v0", "CartPole-v1"), 100_000
    times = fastest(*(single(gym.make(name), steps) for name in ids))
    yield _row("`gym.make`", steps, *times, "12×")

    for n, steps, goal in [(16, 10_000, "8×"), (1024, 2010, "3×"), (4096, 1005, "3×")]:
        times = fastest(*(vector(gym.make_vec(name, num_envs=n), steps) for name in ids), repeats=9)
        yield _row(f"`gym.make_vec`, {n:,} envs", n * steps, *times, goal)

    agent, episodes = make_agent("bayes+softmax"), 20_480
    cartpole = vector(gym.make_vec("CartPole-v1", num_envs=4096), episodes * 200 // 4096)
    times = fastest(lambda: evaluate(agent, Task(), episodes), cartpole, repeats=9)
    yield _row("`evaluate` of `bayes+softmax`", episodes * 200, *times, "0.75× at 4,096 envs")

    long_run = (
        "import gymnasium as gym\n"
        "envs = gym.make_vec('hiddenrule_env:HiddenRule-v0', num_envs=4096, horizon=100_000)\n"
        "envs.reset(seed=0); actions = envs.action_space.sample()\n"
        "for _ in range(100_010): envs.step(actions)"
    )
    _, megabytes, _ = run([sys.executable, "-c", long_run])
    yield Row("4,096 envs through an episode of 100,000 trials", f"{megabytes:.0f} MB", "300 MB")


if __name__ == "__main__":
    show(rows())
