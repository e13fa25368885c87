"""Learning curves of our lstm and of RecurrentPPO, on the second rung of each dial.

Time is the CPU time of training on one thread, without imports or evaluation, so other work on the
machine hardly moves it. Every check is greedy, on the same episodes.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import ConvertCallback

from hiddenrule_agents import make_agent
from hiddenrule_agents.benchmark import MEMORY_SUITE
from hiddenrule_agents.sb3 import SB3Policy
from hiddenrule_agents.torch_base.runtime import seeded
from hiddenrule_agents.training import MEMORIES, NeuralLearner
from hiddenrule_agents.training.network import Network
from hiddenrule_agents.training.recipes.base import Job
from hiddenrule_agents.training.recipes.recurrent import RegionRecipe
from hiddenrule_env import Policy, Task, ceiling, evaluate
from hiddenrule_env.evaluation import score

from .peers import RUNG_SEARCH, RUNGS, recurrent_ppo
from .timing import Row

RUNG_EPISODES = 500
RUNG_STEPS, RUNG_SEARCH_STEPS = 3_000_000, 1_000_000
CPU = torch.device("cpu")


class Point(NamedTuple):
    steps: int
    seconds: float
    accuracy: float


class Trace:
    """Checks a run at widening gaps and at its end, and stops the clock while it does."""

    def __init__(self, task: Task, budget: int, first: int) -> None:
        self.points: list[Point] = []
        self._episodes = task, RUNG_EPISODES
        self._budget, self._due = budget, first
        self._seconds, self._since = 0.0, time.process_time()

    def check(self, steps: int, policy: Callable[[], Policy]) -> None:
        if steps >= min(self._due, self._budget):
            self._seconds += time.process_time() - self._since
            accuracy = evaluate(policy(), *self._episodes).accuracy
            self.points.append(Point(steps, self._seconds, accuracy))
            self._due, self._since = int(steps * 1.25), time.process_time()


def ours(task: Task) -> list[Point]:
    recipe = RegionRecipe()
    trace = Trace(task, recipe.steps, 100_000)
    rng = np.random.default_rng(0)

    def report(steps: int, network: Network) -> None:
        trace.check(steps, NeuralLearner("recurrent", network, task.settings()).agent)

    with seeded(rng, CPU):
        recipe.run(Job(task, "reward", MEMORIES["lstm"], recipe.explores_by, rng, CPU, report))
    return trace.points


def peer(model: BaseAlgorithm, steps: int, first: int, task: Task) -> list[Point]:
    trace, callback = Trace(task, steps, first), ConvertCallback(None)
    callback.on_rollout_start = callback.on_training_end = lambda: trace.check(
        model.num_timesteps, lambda: SB3Policy(model)
    )
    model.learn(steps, callback)
    return trace.points


def _warm_up() -> None:
    torch.set_num_threads(1)
    recurrent_ppo(Task()).learn(1)  # torch imports more on an optimiser's first step


def rung_tuning() -> Iterator[Row]:
    _warm_up()
    for name in RUNGS:
        task, scored = MEMORY_SUITE[name], _scorer(MEMORY_SUITE[name])
        for settings in RUNG_SEARCH:
            model = recurrent_ppo(task, **settings)
            [end] = peer(model, RUNG_SEARCH_STEPS, RUNG_SEARCH_STEPS, task)
            measured = f"{scored(end):.3f} in {end.seconds:.0f} s"
            yield Row(f"RecurrentPPO on `{name}`, {settings}", measured)


def rung_comparison() -> Iterator[Row]:
    _warm_up()
    for name, settings in RUNGS.items():
        task, scored = MEMORY_SUITE[name], _scorer(MEMORY_SUITE[name])
        theirs = peer(recurrent_ppo(task, **settings), RUNG_STEPS, 100_000, task)
        best = max(theirs, key=lambda point: point.accuracy)
        own = ours(task)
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
