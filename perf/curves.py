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

from hiddenrule_agents import make_agent
from hiddenrule_agents.benchmark import MEMORY_SUITE
from hiddenrule_agents.sb3 import SB3Policy
from hiddenrule_agents.torch_base.runtime import seeded
from hiddenrule_agents.training import MEMORIES, NeuralLearner
from hiddenrule_agents.training.network import Network
from hiddenrule_agents.training.recipes.base import Job, Recipe
from hiddenrule_agents.training.recipes.recurrent import PointRecipe, RegionRecipe
from hiddenrule_agents.training.recipes.windowed import DQNRecipe, PPORecipe
from hiddenrule_env import Policy, Task, ceiling, evaluate
from hiddenrule_env.evaluation import score

from .peers import RUNG_SEARCH, RUNGS, SEARCH, recurrent_ppo, stock_dqn
from .timing import Row

PICTURE = Path(__file__).parents[1] / "docs" / "img" / "training.png"
EPISODES, RUNG_EPISODES = 2000, 500
RUNG_STEPS, RUNG_SEARCH_STEPS = 3_000_000, 1_000_000
DEFAULT = Task()
CPU = torch.device("cpu")


class Point(NamedTuple):
    steps: int
    seconds: float
    accuracy: float


class Trace:
    """Checks a run at widening gaps and at its end, and stops the clock while it does."""

    def __init__(self, task: Task, budget: int, first: int) -> None:
        self.points: list[Point] = []
        self._episodes = task, EPISODES if task is DEFAULT else RUNG_EPISODES
        self._budget, self._due = budget, first
        self._seconds, self._since = 0.0, time.process_time()

    def check(self, steps: int, policy: Callable[[], Policy]) -> None:
        if steps >= min(self._due, self._budget):
            self._seconds += time.process_time() - self._since
            accuracy = evaluate(policy(), *self._episodes).accuracy
            self.points.append(Point(steps, self._seconds, accuracy))
            self._due, self._since = int(steps * 1.25), time.process_time()


def ours(
    kind: str, recipe: Recipe, seed: int = 0, task: Task = DEFAULT, memory: str = "gru"
) -> list[Point]:
    trace = Trace(task, recipe.steps, 4000 if task is DEFAULT else 100_000)
    rng = np.random.default_rng(seed)

    def report(steps: int, network: Network) -> None:
        trace.check(steps, NeuralLearner(kind, network, task.settings()).agent)

    with seeded(rng, CPU):
        recipe.run(Job(task, "reward", MEMORIES[memory], recipe.explores_by, rng, CPU, report))
    return trace.points


def peer(model: BaseAlgorithm, steps: int, first: int = 4000, task: Task = DEFAULT) -> list[Point]:
    trace, callback = Trace(task, steps, first), ConvertCallback(None)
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
    recurrent = [ours("recurrent", PointRecipe(), seed) for seed in range(5)]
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


def rung_tuning() -> Iterator[Row]:
    _warm_up()
    for name in RUNGS:
        task, scored = MEMORY_SUITE[name], _scorer(MEMORY_SUITE[name])
        for settings in RUNG_SEARCH:
            model = recurrent_ppo(rung=task, **settings)
            [end] = peer(model, RUNG_SEARCH_STEPS, RUNG_SEARCH_STEPS, task)
            measured = f"{scored(end):.3f} in {end.seconds:.0f} s"
            yield Row(f"RecurrentPPO on `{name}`, {settings}", measured)


def rung_comparison() -> Iterator[Row]:
    _warm_up()
    for name, settings in RUNGS.items():
        task, scored = MEMORY_SUITE[name], _scorer(MEMORY_SUITE[name])
        theirs = peer(recurrent_ppo(rung=task, **settings), RUNG_STEPS, 100_000, task)
        best = max(theirs, key=lambda point: point.accuracy)
        own = ours("recurrent", RegionRecipe(), 0, task, "lstm")
        seconds = _reaches(own, best.accuracy)
        measured = (
            f"RecurrentPPO's best is {scored(best):.3f}, after {best.seconds:.0f} s. Our lstm gets "
            f"there in {seconds:.1f} s, {best.seconds / seconds:.0f}× sooner, "
            f"and ends at {scored(own[-1]):.3f} after {own[-1].seconds:.0f} s"
        )
        yield Row(f"`{name}` against RecurrentPPO", measured, "10×")


def _scorer(task: Task) -> Callable[[Point], float | None]:
    bayes = evaluate(make_agent("bayes"), task, RUNG_EPISODES).accuracy
    floor = ceiling(task).without_feedback
    return lambda point: score(point.accuracy, bayes, floor)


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
