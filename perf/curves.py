"""Learning curves of our agents and their peers.

Time is the CPU time of training on one thread, without imports or evaluation, so other work on the
machine hardly moves it. Every check is greedy, on the same episodes.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullLocator
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import ConvertCallback

from hiddenrule_agents import Agent, make_agent
from hiddenrule_agents.recurrent.recipe import Job, Recipe
from hiddenrule_agents.recurrent.runtime import seeded
from hiddenrule_agents.recurrent.trainer import RecurrentRecipe
from hiddenrule_agents.sb3 import SB3Policy
from hiddenrule_agents.sb3.trainers import DQNRecipe, PPORecipe
from hiddenrule_agents.training import NeuralLearner
from hiddenrule_env import Policy, Task, evaluate

from .peers import SEARCH, recurrent_ppo, stock_dqn
from .timing import Row

PICTURE = Path(__file__).parents[1] / "docs" / "img" / "training.png"
EPISODES = 2000
CPU = torch.device("cpu")


class Point(NamedTuple):
    steps: int
    seconds: float
    accuracy: float


class Trace:
    """Checks a run at widening gaps and at its end, and stops the clock while it does."""

    def __init__(self, budget: int, first: int = 4000) -> None:
        self.points: list[Point] = []
        self._budget, self._due = budget, first
        self._seconds, self._since = 0.0, time.process_time()

    def check(self, steps: int, policy: Callable[[], Policy]) -> None:
        if steps >= min(self._due, self._budget):
            self._seconds += time.process_time() - self._since
            accuracy = evaluate(policy(), episodes=EPISODES).accuracy
            self.points.append(Point(steps, self._seconds, accuracy))
            self._due, self._since = int(steps * 1.25), time.process_time()


def ours(kind: str, recipe: Recipe, seed: int = 0) -> list[Point]:
    trace, rng = Trace(recipe.steps), np.random.default_rng(seed)

    def report(steps: int, export: Callable) -> None:
        trace.check(steps, lambda: Agent(NeuralLearner(kind, "reward", export())))

    with seeded(rng, CPU):
        recipe.run(Job(Task(), "reward", recipe.explores_by, rng, CPU, report))
    return trace.points


def peer(model: BaseAlgorithm, steps: int, first: int = 4000) -> list[Point]:
    trace, callback = Trace(steps, first), ConvertCallback(None)
    callback.on_rollout_start = callback.on_training_end = lambda: trace.check(
        model.num_timesteps, lambda: SB3Policy(model)
    )
    model.learn(steps, callback)
    return trace.points


def _warm_up() -> None:
    torch.set_num_threads(1)
    recurrent_ppo().learn(1)  # torch imports more on an optimiser's first step


def tuning() -> Iterator[Row]:
    _warm_up()
    for settings in SEARCH:
        [end] = peer(recurrent_ppo(**settings), 1_000_000, first=1_000_000)
        yield Row(f"RecurrentPPO, {settings}", f"{end.accuracy:.2%} in {end.seconds:.0f} s")


def comparison() -> Iterator[Row]:
    _warm_up()
    recurrent = [ours("recurrent", RecurrentRecipe(), seed) for seed in range(5)]
    curves = {
        "recurrent": recurrent[0],
        "dqn": ours("dqn", DQNRecipe()),
        "ppo": ours("ppo", PPORecipe()),
        "stock DQN": peer(stock_dqn(), 200_000),
        "RecurrentPPO, 1M steps": peer(recurrent_ppo(), 1_000_000),
        "RecurrentPPO, 8M steps": peer(recurrent_ppo(), 8_000_000),
        "RecurrentPPO on our features": peer(recurrent_ppo(our_features=True), 4_000_000),
    }
    bayes = evaluate(make_agent("bayes"), episodes=EPISODES).accuracy
    draw(curves, bayes)
    yield Row("greedy Bayes", f"{bayes:.2%}")
    for name, curve in curves.items():
        end = curve[-1]
        measured = f"{end.accuracy:.2%} after {end.steps:,} steps, {end.seconds:.0f} s"
        if name.startswith("RecurrentPPO"):
            own = [_reaches(run, end.accuracy) for run in recurrent]
            sooner = _reaches(curve, end.accuracy) / np.median(own)
            times = ", ".join(f"{seconds:.1f}" for seconds in own)
            measured += f"; our five seeds get there in {times} s: the median {sooner:.0f}× sooner"
        yield Row(name, measured, "20×" if name.startswith("RecurrentPPO") else "")


def _reaches(curve: list[Point], accuracy: float) -> float:
    return next((point.seconds for point in curve if point.accuracy >= accuracy), float("inf"))


def draw(curves: dict[str, list[Point]], bayes: float) -> None:
    figure = Figure(figsize=(10, 4.8), dpi=110, layout="constrained")
    by_time, by_steps = figure.subplots(1, 2, sharey=True)
    for name, curve in curves.items():
        steps, seconds, accuracy = np.transpose(curve)
        style = {"linewidth": 2} if name in ("recurrent", "dqn", "ppo") else {"linestyle": "--"}
        by_time.plot(seconds, 1 - accuracy, label=name, **style)
        by_steps.plot(steps, 1 - accuracy, **style)
    # The error rate on a log scale, labelled as accuracy, keeps the top of the range readable.
    by_time.set(xlabel="CPU seconds of training, one thread", ylabel="greedy accuracy")
    by_time.set(yscale="log", ylim=(0.4, 0.02), xscale="log", xlim=(0.1, None))
    by_time.set_yticks([0.25, 0.15, 0.1, 0.05, 0.04, 0.03, 0.022])
    by_time.yaxis.set_major_formatter(FuncFormatter(lambda error, _: f"{100 * (1 - error):g}%"))
    by_time.yaxis.set_minor_locator(NullLocator())
    by_time.xaxis.set_major_formatter("{x:g}")
    by_steps.set(xlabel="env steps", xscale="log")
    by_steps.xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes in (by_time, by_steps):
        axes.axhline(1 - bayes, color="0.3", linestyle=":", linewidth=1)
        axes.text(
            0.01, 1 - bayes, "greedy Bayes", va="bottom", transform=axes.get_yaxis_transform()
        )
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PICTURE)
