"""`train`: runs a recipe, and checks the agent on episodes of its own as it goes."""

from collections.abc import Callable
from dataclasses import asdict, fields
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from hiddenrule_env import Task
from hiddenrule_env.checks import Array, one_of, whole_number
from hiddenrule_env.evaluation import FEEDBACK
from hiddenrule_env.evaluation.rollout import play
from hiddenrule_env.seeds import Purpose, generator
from hiddenrule_env.task import describe

from ..agent import Agent
from ..choice_rules import Head, check_head
from ..learners import Bayes, Learner
from .folder import Check, Trained
from .learner import KINDS, NeuralLearner

if TYPE_CHECKING:
    from ..recurrent.recipe import Recipe

VALIDATION_EPISODES = 256
VALIDATION_BLOCKS = 8  # about the first 1,000 trials: a check stays quick on any horizon


def train(
    kind: str,
    task: Task = Task(),  # noqa: B008 (frozen)
    *,
    feedback: str = "reward",
    seed: int = 0,
    steps: int | None = None,
    head: Head | None = None,
    device: str = "cpu",
    progress: Callable[[Trained], object] | None = None,
    **settings: float,
) -> Trained:
    """Train a `recurrent`, `dqn` or `ppo` agent from points and rewards.

    On one machine, the same arguments give the same weights. Global random state is left as it was.

    Args:
        feedback: what the agent sees of past trials. It always trains on the reward.
        steps: the budget of env steps, rounded up to a whole update. Each kind has a default.
        head: how `recurrent` and `dqn` explore while they train.
        progress: called now and then with the agent so far, which can be saved and run.
        settings: others to change, such as `learning_rate`; see `Trained.settings`.
    """
    one_of("kind", kind, KINDS)
    one_of("feedback", feedback, FEEDBACK)
    seed = whole_number("seed", seed, 0)
    if head is not None:
        check_head(head)

    from ..recurrent.recipe import Job
    from ..recurrent.runtime import find_device, seeded

    where = find_device(device)
    recipe = _recipe(kind, settings if steps is None else {**settings, "steps": steps})
    if head is not None and recipe.explores_by is None:
        raise ValueError(f"{kind} explores with its own policy, so it takes no head in training")
    head = head or recipe.explores_by
    record = {"seed": seed, "head": head and describe(head), "device": str(where), **asdict(recipe)}

    rng = generator(seed, Purpose.TRAINING)
    validation_seed = int(rng.integers(2**63))  # so no benchmark replays these episodes
    ceiling = _validate(Bayes(), task, validation_seed, feedback)
    latest: Trained | None = None

    def report(done: int, export: Callable[[], dict[str, Array]]) -> None:
        nonlocal latest
        if latest and done < min(_next_check(latest.steps), recipe.steps):
            return
        learner = NeuralLearner(kind, feedback, export())
        check = Check(done, _validate(learner, task, validation_seed, feedback))
        curve = (*(latest.curve if latest else ()), check)
        latest = Trained(learner, task.settings(), record, curve, ceiling)
        if progress:
            progress(latest)

    with seeded(rng, where):
        recipe.run(Job(task, feedback, head, rng, where, report))
    assert latest is not None
    return latest


def _recipe(kind: str, settings: dict[str, Any]) -> "Recipe":
    recipe: Any
    if kind == "recurrent":  # which has no need to wait for SB3's imports
        from ..recurrent.trainer import RecurrentRecipe

        recipe = RecurrentRecipe
    else:
        from ..sb3.trainers import DQNRecipe, PPORecipe

        recipe = DQNRecipe if kind == "dqn" else PPORecipe
    for name in settings:
        one_of(f"a setting of {kind}", name, [field.name for field in fields(recipe)])
    return recipe(**settings)


def _next_check(steps: int) -> int:
    """Checks are close together at first, while accuracy changes fast."""
    return steps + min(max(steps // 2, 10_000), 250_000)


def _validate(learner: Learner, task: Task, seed: int, feedback: str) -> float:
    batch = next(play(Agent(learner), task, VALIDATION_EPISODES, seed, feedback))
    right = [actions == block.targets for block, actions, _ in islice(batch, VALIDATION_BLOCKS)]
    return float(np.concatenate(right).mean())
