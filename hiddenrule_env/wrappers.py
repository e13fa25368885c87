"""Wrappers that put feedback into the observation. Each takes a single or a vector env.

They stack in either order, and give the layout that `features.Encoder` describes.
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from .checks import Array, whole_number
from .features import LONGEST_HISTORY, Encoder
from .vector import Step

__all__ = ["Feedback", "RevealLabel"]

MOST_FEATURES = 10**9  # in the observations of a whole batch: 4 GB


class _Extension:
    """What both kinds of wrapper do: insert an encoder's features in the inner observation."""

    def __init__(self, encoder: Encoder, inner: gym.Space[Any]) -> None:
        if not isinstance(inner, gym.spaces.Box) or len(inner.shape) != 1 or inner.shape[0] < 2:
            raise TypeError(f"the observation must be a flat Box that starts with a point: {inner}")
        self.encoder = encoder
        self._inner_size = inner.shape[0]
        own = encoder.space(float(inner.high[:2].max()))
        low, high = self.join(inner.low, own.low), self.join(inner.high, own.high)
        self.space = gym.spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def join(self, inner: Array, own: Array) -> Array:
        if self._inner_size == 2:
            return own
        parts = (inner, own[..., 2:]) if self.encoder.labels else (own, inner[..., 2:])
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def observe(self, memory: Array, inner: Array) -> Array:
        self.encoder.show(memory, inner[..., :2])
        return self.join(inner, self.encoder.observe(memory))


class _Wrapper(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    _encoder_for: Callable[[int], Encoder]

    def __new__(cls, env: Any = None, history: int = 1) -> Any:
        if isinstance(env, VectorEnv):
            return _VectorWrapper(env, cls._encoder(history))
        return super().__new__(cls)

    def __init__(self, env: Any, history: int = 1) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, history=history)
        super().__init__(env)
        self.encoder = self._encoder(history)
        self._extension = _Extension(self.encoder, env.observation_space)
        self.observation_space = self._extension.space

    @classmethod
    def _encoder(cls, history: int) -> Encoder:
        return cls._encoder_for(whole_number("history", history, 1, LONGEST_HISTORY))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        inner, info = self.env.reset(seed=seed, options=options)
        self._memory, self._ended = self.encoder.blank(), False
        return self._extension.observe(self._memory, inner), info

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        inner, reward, terminated, truncated, info = self.env.step(action)
        label = _last_target(self.env.unwrapped) if self.encoder.labels else None
        self.encoder.tell(self._memory, int(action), float(reward), label)
        if self._ended:  # a wrapper below has reset the env
            self._memory[:] = 0
        self._ended = terminated or truncated
        return self._extension.observe(self._memory, inner), reward, terminated, truncated, info


class Feedback(_Wrapper):
    """Adds the last `history` points, actions and rewards: 10 numbers a trial, newest first.

    They are the point, the action one-hot if it was rewarded, and the action one-hot if it was not.
    Before the episode's start they are zeros.
    """

    _encoder_for = staticmethod(lambda history: Encoder(history=history))


class RevealLabel(_Wrapper):
    """Adds the last trial's target, one-hot; or the last `history` targets, newest first."""

    _encoder_for = staticmethod(lambda history: Encoder(labels=history))


class _VectorWrapper(VectorWrapper):
    """Unlike Gymnasium's `VectorObservationWrapper`, it works in every autoreset mode."""

    def __init__(self, env: VectorEnv[Any, Any, Any], encoder: Encoder) -> None:
        super().__init__(env)
        whole_number("num_envs × features", env.num_envs * encoder.size, 1, MOST_FEATURES)
        self.encoder = encoder
        self._extension = _Extension(encoder, env.single_observation_space)
        self.single_observation_space = self._extension.space
        self.observation_space = batch_space(self._extension.space, env.num_envs)
        self._mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._memory = encoder.blank(env.num_envs)
        self._ended = np.zeros(env.num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", slice(None))  # read first: SyncVectorEnv pops it
        inner, info = self.env.reset(seed=seed, options=options)
        fresh = np.zeros_like(self._memory[mask])
        self.encoder.show(fresh, inner[mask, :2])
        self._memory[mask], self._ended[mask] = fresh, False
        return self._extension.join(inner, self.encoder.observe(self._memory)), info

    def step(self, actions: Array) -> Step:
        inner, rewards, terminated, truncated, info = self.env.step(actions)
        labels = _last_target(self.env.unwrapped) if self.encoder.labels else None
        self.encoder.tell(self._memory, np.asarray(actions, np.int64), rewards, labels)

        ended = terminated | truncated
        starting = ended if self._mode is AutoresetMode.SAME_STEP else self._ended
        self._ended = ended
        if np.count_nonzero(starting):
            if self._mode is AutoresetMode.SAME_STEP:
                final = info["final_obs"].copy()
                last = self._extension.observe(self._memory[ended], np.stack(final[ended]))
                final[ended] = np.fromiter(last, object)
                info = {**info, "final_obs": final}
            self._memory[starting] = 0
        return self._extension.observe(self._memory, inner), rewards, terminated, truncated, info


def _last_target(env: Any) -> Any:
    if hasattr(env, "get_attr"):  # Gymnasium's SyncVectorEnv and AsyncVectorEnv
        return np.array(env.get_attr("last_target"))
    return env.last_target
