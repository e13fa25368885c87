"""A user's SB3 model as a policy for `evaluate`."""

from __future__ import annotations

import copy
import dataclasses
import pickle
import sys
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from hiddenrule_env import Outcome, Task
from hiddenrule_env.checks import Array
from hiddenrule_env.features import one_hot_regions
from hiddenrule_env.task import ACTIONS

from ..torch_base.runtime import seeded
from .dqn import ChoiceDQN
from .layout import Layout, check_flag, layout_of, sub_envs, was_normalized
from .vec_env import HiddenRuleVecEnv

_ONLY_FOR_TRAINING = (
    *("env", "_vec_normalize_env", "replay_buffer", "rollout_buffer"),
    *("_logger", "ep_info_buffer", "start_time"),
)


class SB3Policy:
    """Runs any SB3 or sb3-contrib model, recurrent or not.

    It rebuilds the observations that the model was trained on; `layout` says what they hold.

    Args:
        deterministic: passed to the model's `predict`.
        normalizer: the `VecNormalize` that it was trained under, if the model no longer holds it,
            or False if there was none.
        layout: the wrappers that it was trained under, where the model leaves them in doubt:
            `regions`, `history`, `labels`, `rescaled` and `frames`, as `Layout` describes.
            Stating one says that those left out were not used.
    """

    def __init__(
        self,
        model: BaseAlgorithm,
        deterministic: bool = True,
        normalizer: VecNormalize | Literal[False] | None = None,
        **layout: int | bool,
    ) -> None:
        if not isinstance(model, BaseAlgorithm):
            raise TypeError(
                f"model must be an SB3 model (for a zip, use SB3Policy.load): {model!r}"
            )
        check_flag("deterministic", deterministic)
        if model.action_space != gym.spaces.Discrete(ACTIONS):
            raise ValueError(f"the model's actions must be Discrete(4), not {model.action_space}")
        self.model, self.deterministic = model, deterministic
        found = layout_of(model, layout)
        self.statistics = _statistics(model, found, normalizer)
        self.layout = dataclasses.replace(found, normalized=self.statistics is not None)
        self.trained_on = _task_settings(model) | {"feedback": found.feedback}
        self.task: Task | None = None  # the one that it plays

    @classmethod
    def load(
        cls,
        path: str | Path,
        deterministic: bool = True,
        normalizer: str | Path | Literal[False] | None = None,
        **layout: int | bool,
    ) -> SB3Policy:
        """From the files of `model.save` and `VecNormalize.save`. They are pickles, which can run
        any code: load only what you trust.
        """
        try:
            with seeded(np.random.default_rng(0), torch.device("cpu")):  # SB3 seeds as it loads
                model = _algorithm(path).load(path, device="cpu")
            wrapper: Any = normalizer and pickle.loads(Path(normalizer).read_bytes())
        except OSError:
            raise
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error
        try:
            return cls(model, deterministic, wrapper, **layout)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def for_task(self, task: Task) -> SB3Policy:
        if self.layout.regions not in (0, task.rule_set.regions):
            raise ValueError(
                f"the model observes {self.layout.regions} regions, but this task has "
                f"{task.rule_set.regions or 'none'}"
            )
        policy = copy.copy(self)
        policy.task = task
        return policy

    def reset(self, n: int, rng: np.random.Generator) -> None:
        if self.task is None and (self.layout.regions or self.layout.rescaled):
            raise ValueError("this model needs to know its task: play policy.for_task(task)")
        self._rng = rng
        self._model = model = copy.copy(self.model)
        model.action_space = gym.spaces.Discrete(ACTIONS, seed=rng)  # ChoiceDQN draws from it
        # A plain DQN throws one coin for its whole batch, so `act` explores in its place.
        eps = getattr(model, "exploration_rate", 0.0)
        self._eps = 0.0 if self.deterministic or isinstance(model, ChoiceDQN) else eps
        vars(model)["exploration_rate"] = 0.0
        self._box = self.layout.frame_space(model.observation_space)  # type: ignore[arg-type]
        self._memory = self.layout.encoder.blank(n)
        self._stack = np.zeros((n, self.layout.frames * self.layout.encoder.size), np.float32)
        self._state: tuple[Array, ...] | None = None
        self._starting = np.ones(n, bool)

    def act(self, points: Array) -> Array:
        with seeded(self._rng, self.model.device):
            actions, self._state = self._model.predict(
                self._observe(points), self._state, self._starting, self.deterministic
            )
        self._starting = np.zeros_like(self._starting)
        if self._eps:
            explores = self._rng.random(len(actions)) < self._eps
            actions[explores] = self._rng.integers(ACTIONS, size=explores.sum())
        return actions

    def learn(self, outcome: Outcome) -> None:
        self.layout.encoder.tell(self._memory, outcome.actions, outcome.rewards, outcome.labels)

    def _observe(self, points: Array) -> Array:
        layout, task, box, statistics = self.layout, self.task, self._box, self.statistics
        encoder, stimulus = layout.encoder, points
        if task and layout.regions:
            stimulus = one_hot_regions(task, points)
        elif task and not layout.rescaled:  # the task's box of points, onto the model's
            stimulus = points * (box.high[0] / np.float32(task.bound))
        encoder.show(self._memory, stimulus)
        frame = encoder.observe(self._memory)
        if task and layout.rescaled:
            plain = encoder.space(task.bound)
            frame = box.low + (frame - plain.low) * (box.high - box.low) / (plain.high - plain.low)
        if statistics and statistics.size == encoder.size:
            frame, statistics = statistics.normalize(frame), None
        self._stack = np.concatenate([self._stack[:, encoder.size :], frame], axis=1)
        return statistics.normalize(self._stack) if statistics else self._stack

    def __getstate__(self) -> dict[str, Any]:
        """What goes to a benchmark's workers: the model without its envs, buffers and logs."""
        model = copy.copy(self.model)
        vars(model).update(dict.fromkeys(_ONLY_FOR_TRAINING))
        kept = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return kept | {"model": model}


@dataclasses.dataclass(frozen=True)
class _Statistics:
    """What is needed of a `VecNormalize`, which cannot be pickled once it has been loaded."""

    moments: RunningMeanStd
    epsilon: float
    clip: float

    @property
    def size(self) -> int:
        return self.moments.mean.size

    def normalize(self, observations: Array) -> Array:
        scores = (observations - self.moments.mean) / np.sqrt(self.moments.var + self.epsilon)
        return scores.clip(-self.clip, self.clip).astype(np.float32)


def _statistics(model: BaseAlgorithm, layout: Layout, normalizer: Any) -> _Statistics | None:
    """Those of the model's `VecNormalize`, if what the user says agrees with the evidence."""
    if not (normalizer is None or normalizer is False or isinstance(normalizer, VecNormalize)):
        raise TypeError(f"normalizer must be a VecNormalize or False, not {normalizer!r}")
    if normalizer is None:
        normalizer = model.get_vec_normalize_env()
    if normalizer is None and (_holds_its_env(model) or model._last_original_obs is None):
        normalizer = False
    normalized = was_normalized(model, layout)
    if not (normalizer and normalizer.norm_obs):
        if normalized or (normalized is None and normalizer is None):
            raise ValueError(
                f"the model {'was' if normalized else 'may have been'} trained under VecNormalize: "
                "pass that as `normalizer`, or write sb3:MODEL.zip:normalizer=STATS.pkl"
                + ("" if normalized else ". If it was not, state normalizer=False")
            )
        return None
    statistics = _Statistics(normalizer.obs_rms, normalizer.epsilon, normalizer.clip_obs)
    sizes = layout.encoder.size, layout.encoder.size * layout.frames
    is_fresh = statistics.moments.count < 1 <= model.num_timesteps
    if normalized is False or is_fresh or statistics.size not in sizes:
        raise ValueError("this VecNormalize is not one that the model was trained under")
    return statistics


def _holds_its_env(model: BaseAlgorithm) -> bool:
    """Whether it has learnt in the env that it holds: a new env clears the last observation."""
    return model.env is not None and model._last_obs is not None


def _task_settings(model: BaseAlgorithm) -> dict[str, Any]:
    """Those of the task that the model last learnt, where it is known."""
    if model.env is None or not _holds_its_env(model):
        return {}
    native = isinstance(model.env.unwrapped, HiddenRuleVecEnv)
    envs = [model.env] if native else sub_envs(model)
    tasks = [getattr(env.unwrapped, "task", None) for env in envs]
    settings = [task.settings() if isinstance(task, Task) else {} for task in tasks]
    return settings[0] if settings and all(each == settings[0] for each in settings) else {}


def _algorithm(path: str | Path) -> type[BaseAlgorithm]:
    """An algorithm that can run the zip's policy. PPO stands in for A2C and TRPO."""
    data, _, _ = load_from_zip_file(path, device="cpu")
    if data is None:
        raise ValueError("the zip holds no model")
    candidates = [ChoiceDQN if "head_schedule" in data else DQN, PPO]
    if contrib := sys.modules.get("sb3_contrib"):  # unpickling one of its policies imports it
        candidates[:0] = contrib.RecurrentPPO, contrib.MaskablePPO, contrib.QRDQN, contrib.ARS
    for algorithm in candidates:
        if issubclass(data["policy_class"], tuple(algorithm.policy_aliases.values())):
            return algorithm
    raise ValueError(f"no known algorithm runs {data['policy_class']} on discrete actions")
