"""`train`: runs a recipe, and checks the agent on episodes of its own as it goes."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, fields
from itertools import islice
from typing import Any

import numpy as np

from hiddenrule_env import Task, Trials
from hiddenrule_env.checks import Array, one_of, whole_number
from hiddenrule_env.evaluation import FEEDBACK, rollout
from hiddenrule_env.ideal import check_tractable
from hiddenrule_env.seeds import Purpose, generator
from hiddenrule_env.task import check_task, describe
from hiddenrule_env.task.rules import best_share

from ..agent import Agent
from ..choice_rules import Head, check_head
from ..learners import Bayes
from ..torch_base.runtime import find_device, seeded
from .checkpoint import Check, Trained
from .learner import KINDS, NeuralLearner
from .memories import Maker, check_memory, find_memory, name_of
from .network import Network
from .recipes.base import Job, Recipe
from .recipes.recurrent import PointRecipe, RegionRecipe

VALIDATION_EPISODES = 256
VALIDATION_BLOCKS = 8  # about the first 1,000 trials: a check stays quick on any horizon
MIN_IMPROVEMENT = 0.01  # of the score, over the last quarter of the steps


def train(
    kind: str,
    task: Task = Task(),  # noqa: B008 (frozen)
    *,
    feedback: str = "reward",
    seed: int = 0,
    memory: str | Maker | None = None,
    head: Head | None = None,
    device: str = "cpu",
    progress: Callable[[Trained], object] | None = None,
    **settings: Any,
) -> Trained:
    """Train a `recurrent`, `dqn` or `ppo` agent from its own actions and rewards.

    On one machine, the same arguments give the same weights. Global random state is left as it was.

    Args:
        feedback: what the agent sees of past trials. It always trains on the reward.
        memory: of `recurrent`: one of `MEMORIES`, `module:Class`, or a function from a width to
            a torch module. The default is `gru`.
        head: how `recurrent` and `dqn` explore while they train.
        progress: called now and then with the agent so far, which can be saved and run.
        settings: others to change, such as `steps`; see `Trained.settings`. With
            `inputs="regions"`, `recurrent` reads regions, and follows the recipe of `profile`.
    """
    one_of("feedback", feedback, FEEDBACK)
    seed, where = whole_number("seed", seed, 0), find_device(device)
    recipe, head, record = _plan(kind, task, memory, head, **settings)
    record = {"seed": seed, "device": str(where), **record}
    make_memory = find_memory(memory or "gru")
    if kind == "recurrent":
        check_memory(memory or "gru", record["memory_units"])
    check_tractable(task, VALIDATION_EPISODES)

    rng = generator(seed, Purpose.TRAINING)
    validation = _Validation(task, int(rng.integers(2**63)), feedback)
    latest: Trained | None = None
    seconds, since = 0.0, 0.0

    def report(steps: int, network: Network) -> None:
        nonlocal latest, seconds, since
        if latest and steps < _next_check(latest.steps, recipe):
            return
        seconds += time.thread_time() - since if latest else 0
        learner = NeuralLearner(kind, deepcopy(network).cpu().eval(), task.settings())
        curve = (*(latest.curve if latest else ()), validation.check(steps, learner))
        improving = validation.is_improving()
        latest = Trained(learner, record, curve, validation.ceiling, seconds, improving)
        if progress:
            progress(latest)
        since = time.thread_time()

    with seeded(rng, where):
        recipe.run(Job(task, feedback, make_memory, head, rng, where, report))
    assert latest is not None
    return latest


def recipe_of(kind: str, task: Task, **keywords: Any) -> dict[str, Any]:
    """The settings that `train` would use with these keywords, as JSON values."""
    find_device(keywords.pop("device", "cpu"))
    return _plan(kind, task, **keywords)[2]


def _plan(
    kind: str,
    task: Task,
    memory: str | Maker | None = None,
    head: Head | None = None,
    inputs: str = "points",
    steps: int | None = None,
    **settings: Any,
) -> tuple[Recipe, Head | None, dict[str, Any]]:
    """The recipe, the head that explores, and the record of both."""
    one_of("kind", kind, KINDS)
    one_of("inputs", inputs, ("points", "regions"))
    check_task(task)
    if task.feedback_delay >= task.horizon:
        raise ValueError(f"no reward ever arrives on {task}, so there is nothing to learn from")
    make: Any
    if kind == "recurrent":
        make = RegionRecipe if inputs == "regions" else PointRecipe
        record = {"memory": name_of("gru" if memory is None else memory), "inputs": inputs}
        if inputs == "regions" and not task.rule_set.regions:
            raise ValueError("your own rules have no regions, so the inputs must be points")
    elif memory is not None or inputs != "points":
        raise ValueError(f"{kind} reads a window of points; only recurrent takes memory and inputs")
    else:
        from .recipes.windowed import DQNRecipe, PPORecipe  # only they wait for SB3's imports

        make, record = DQNRecipe if kind == "dqn" else PPORecipe, {}

    for name in settings:
        one_of(f"a setting of {kind}", name, [field.name for field in fields(make)])
    if make.spans_delay:
        settings.setdefault(make.spans_delay, getattr(make, make.spans_delay) + task.feedback_delay)
    recipe = make(**settings) if steps is None else make(steps, **settings)
    if head is not None:
        check_head(head)
        if recipe.explores_by is None:
            raise ValueError(f"{kind} explores with its own policy, so it takes no head")
    head = head or recipe.explores_by
    return recipe, head, {**record, "head": head and describe(head), **asdict(recipe)}


def _next_check(steps: int, recipe: Recipe) -> int:
    """Checks are close together at first, and fall on each quarter of the budget."""
    (first, longest), quarter = recipe.check_gaps, -(-recipe.steps // 4)
    gap = min(max(steps // 2, first), longest)
    return min(steps + gap, (steps // quarter + 1) * quarter, recipe.steps)


class _Validation:
    """Greedy play on episodes that neither training nor any benchmark meets."""

    def __init__(self, task: Task, seed: int, feedback: str) -> None:
        self._episodes = task, VALIDATION_EPISODES, seed, feedback
        self._accuracies: dict[int, Array] = {}  # of each episode, by the steps trained
        bayes = self._play(Bayes())
        self.ceiling = float((bayes.actions == bayes.targets).mean())
        self._gain = self.ceiling - best_share(task.rule_set.answers(bayes.points[:, :64])).mean()

    def check(self, steps: int, learner: NeuralLearner) -> Check:
        played = self._play(learner)
        self._accuracies[steps] = (played.actions == played.targets).mean(1)
        return Check(steps, float(self._accuracies[steps].mean()))

    def is_improving(self) -> bool:
        """Whether the last quarter of the steps so far raised the score by more than chance."""
        last = max(self._accuracies)
        earlier = min(self._accuracies, key=lambda steps: abs(steps - 0.75 * last))
        gains = self._accuracies[last] - self._accuracies[earlier]
        error = gains.std() / np.sqrt(len(gains))
        return bool(gains.mean() > max(MIN_IMPROVEMENT * self._gain, 2 * error))

    def _play(self, learner: Any) -> Trials:
        batch = next(rollout(Agent(learner), *self._episodes))
        return Trials.join(islice(batch, VALIDATION_BLOCKS), axis=1)
