"""Steps a second beside Gymnasium's CartPole-v1, through the same interface, resets included."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import gymnasium as gym
import numpy as np

from hiddenrule_agents import make_agent
from hiddenrule_env import Task, evaluate
from hiddenrule_env.wrappers import Feedback, Regions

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


ID, GRID = "HiddenRule-v0", {"rules": "grid:8x8", "schedule": "hazard:0.005"}


def rows() -> Iterator[Row]:
    steps = 100_000
    envs = {
        "`gym.make`": (gym.make(ID), "12×"),
        "the same, `grid:8x8` with `hazard:0.005`": (gym.make(ID, **GRID), "10×"),
        "the same, delay 9": (gym.make(ID, feedback_delay=9), "10×"),
        "`Feedback(gym.make(…), 6)`": (Feedback(gym.make(ID), 6), "5×"),
        "`Regions(gym.make(…))`, `grid:8x8`": (Regions(gym.make(ID, **GRID)), ""),
    }
    players = (single(env, steps) for env, _ in envs.values())
    cartpole, *times = fastest(single(gym.make("CartPole-v1"), steps), *players, repeats=7)
    for (work, (_, goal)), time in zip(envs.items(), times, strict=True):
        yield _row(work, steps, time, cartpole, goal)

    many = partial(gym.make_vec, ID, 4096)
    for work, ours, steps, goal in [
        ("`gym.make_vec`, 16 envs", gym.make_vec(ID, 16), 10_000, "8×"),
        ("`gym.make_vec`, 1,024 envs", gym.make_vec(ID, 1024), 2010, "3×"),
        ("`gym.make_vec`, 4,096 envs", many(), 1005, "3×"),
        ("the same, `grid:8x8` with `hazard:0.005`", many(**GRID), 1005, "1.5×"),
        ("the same, delay 9", many(feedback_delay=9), 1005, "2.5×"),
        ("the same, `permutations`", many(rules="permutations"), 1005, ""),
        ("the same under `Feedback(…, 6)`", Feedback(many(), 6), 1005, "1.2×"),
    ]:
        peer = gym.make_vec("CartPole-v1", ours.num_envs)
        times = fastest(vector(ours, steps), vector(peer, steps), repeats=9)
        yield _row(work, ours.num_envs * steps, *times, goal)

    grids = [
        Task(rules=rules, schedule="hazard:0.005", horizon=256)
        for rules in ("grid:4x2", "grid:32x32")
    ]
    small, large = fastest(*(partial(evaluate, make_agent("bayes"), task) for task in grids))
    measured = f"{large / small:.2f}× ({large / 2.56e6 * 1e9:.0f} ns a trial)"
    yield Row("`evaluate` of `bayes`, `grid:32x32` against `grid:4x2`", measured, "at most 2×")
    largest = (
        "from hiddenrule_agents import make_agent; from hiddenrule_env import Task, evaluate\n"
        "evaluate(make_agent('bayes'), Task(rules='grid:32x32', horizon=2048), measures=True)"
    )
    megabytes = run([sys.executable, "-c", largest])[1]
    yield Row(
        "the same on `grid:32x32`, 10,000 episodes of 2,048 trials", f"{megabytes:.0f} MB", "1 GB"
    )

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
