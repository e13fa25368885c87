"""A user's SB3 model as a policy for `evaluate`."""

import copy
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from hiddenrule_env import Outcome
from hiddenrule_env.checks import ACTIONS, Array
from hiddenrule_env.features import Encoder

from ..recurrent.runtime import seeded
from .dqn import ChoiceDQN

_ONLY_FOR_TRAINING = (
    *("env", "_vec_normalize_env", "replay_buffer", "rollout_buffer"),
    *("_logger", "ep_info_buffer", "start_time"),
)


class SB3Policy:
    """Runs any SB3 or sb3-contrib model, recurrent or not.

    It reads off the model's observation space which wrappers the model was trained under:
    `Feedback`, `RevealLabel` and `VecFrameStack`, with their lengths.

    Args:
        deterministic: passed to the model's `predict`.
        normalizer: the `VecNormalize` that it was trained under, if the model no longer holds it.
    """

    def __init__(
        self,
        model: BaseAlgorithm,
        deterministic: bool = True,
        normalizer: VecNormalize | None = None,
    ) -> None:
        if not isinstance(model, BaseAlgorithm):
            raise TypeError(
                f"model must be an SB3 model (for a zip, use SB3Policy.load): {model!r}"
            )
        if not isinstance(deterministic, bool):
            raise TypeError(f"deterministic must be true or false, not {deterministic!r}")
        if model.action_space != gym.spaces.Discrete(ACTIONS):
            raise ValueError(f"the model's actions must be Discrete(4), not {model.action_space}")
        self.model, self.deterministic = model, deterministic
        self.normalizer = normalizer or model.get_vec_normalize_env()
        layouts = _layouts(model.observation_space)
        plausible = [layout for layout in layouts if _could_give(*layout, model._last_obs)]
        self.encoder, self.frames = (plausible or layouts)[0]
        if not plausible and self.normalizer is None:
            raise ValueError(
                "the model was trained on rescaled observations: pass its VecNormalize as "
                "`normalizer`, or write sb3:MODEL.zip:normalizer=STATS.pkl"
            )

    @classmethod
    def load(
        cls, path: str | Path, deterministic: bool = True, normalizer: str | Path | None = None
    ) -> "SB3Policy":
        """From the files of `model.save` and `VecNormalize.save`. They are pickles, which can run
        any code: load only what you trust.
        """
        try:
            with seeded(np.random.default_rng(0), torch.device("cpu")):  # SB3 seeds as it loads
                model = _algorithm(path).load(path, device="cpu")
            statistics = pickle.loads(Path(normalizer).read_bytes()) if normalizer else None
        except OSError:
            raise
        except Exception as error:  # unpickling can raise anything
            raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error
        return cls(model, deterministic, statistics)

    def reset(self, n: int, rng: np.random.Generator) -> None:
        self._rng = rng
        # DQNs explore with their action space's generator, so this copy gets its own.
        self._model = copy.copy(self.model)
        self._model.action_space = gym.spaces.Discrete(ACTIONS, seed=rng)
        self._memory = self.encoder.blank(n)
        self._stack = np.zeros((n, self.frames * self.encoder.size), np.float32)
        self._state: tuple[Array, ...] | None = None
        self._starting = np.ones(n, bool)

    def act(self, points: Array) -> Array:
        self.encoder.show(self._memory, points)
        newest = self.encoder.observe(self._memory)
        if self.normalizer and not self._normalizes_stack:
            newest = np.asarray(self.normalizer.normalize_obs(newest))
        self._stack = np.concatenate([self._stack[:, self.encoder.size :], newest], axis=1)
        observations: Any = self._stack
        if self.normalizer and self._normalizes_stack:
            observations = self.normalizer.normalize_obs(observations)
        with seeded(self._rng, self.model.device):
            actions, self._state = self._model.predict(
                observations, self._state, self._starting, self.deterministic
            )
        self._starting = np.zeros_like(self._starting)
        return actions

    def learn(self, outcome: Outcome) -> None:
        self.encoder.tell(self._memory, outcome.actions, outcome.rewards, outcome.labels)

    def __getstate__(self) -> dict[str, Any]:
        """What goes to a benchmark's workers: the model without its envs, buffers and logs."""
        model = copy.copy(self.model)
        vars(model).update(dict.fromkeys(_ONLY_FOR_TRAINING))
        kept = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return kept | {"model": model}

    @property
    def _normalizes_stack(self) -> bool:
        """Whether `VecNormalize` was outside `VecFrameStack`; either order is in use."""
        assert self.normalizer is not None
        return self.normalizer.observation_space.shape == self.model.observation_space.shape


def _layouts(space: gym.Space[Any]) -> list[tuple[Encoder, int]]:
    """Each encoder and number of stacked frames that has this space, the fewest frames first."""
    layouts = []
    if isinstance(space, gym.spaces.Box) and len(space.shape) == 1:
        for frames in range(1, space.shape[0] // 2 + 1):
            # `VecFrameStack` repeats each bound in place: a, a, b, b for two frames of a, b.
            low, high = space.low[::frames], space.high[::frames]
            if np.array_equal(low.repeat(frames), space.low):
                with suppress(ValueError):
                    layouts.append((Encoder.of_space(gym.spaces.Box(low, high)), frames))
    return layouts or [(Encoder.of_space(space), 1)]  # which says what is wrong


def _could_give(encoder: Encoder, frames: int, observations: Any) -> bool:
    """Whether there are only 0s and 1s where this layout has one-hots.

    A zip records no wrappers, so the model's last observation is the only witness of them.
    """
    is_one_hot = np.tile(encoder.space(1).low == 0, frames)
    return observations is None or bool(np.isin(observations[:, is_one_hot], (0, 1)).all())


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
