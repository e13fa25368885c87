"""Wrappers that change what the observation holds. Each takes a single or a vector env.

`Regions` goes first, and the other two stack in either order. `features.Encoder` has the layout.
"""

from abc import ABCMeta
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from .checks import Array, whole_number
from .env import point_space
from .features import LABEL_CODES, MAX_HISTORY, OUTCOME_CODES, Encoder, one_hot_regions
from .task import ACTIONS, Task
from .vector import Step

__all__ = ["Feedback", "Regions", "RevealLabel", "wrap"]

MAX_FEATURES = 10**9  # in the observations of a whole batch: 4 GB

Reset = tuple[Array, dict[str, Any]]
_OUTCOMES, _LABELS = ([row.tobytes() for row in codes] for codes in (OUTCOME_CODES, LABEL_CODES))
_FLOAT32, _array, _writable = np.dtype(np.float32), np.ndarray, bytearray().join


def wrap(env: Any, encoder: Encoder) -> Any:
    """The env under the wrappers that give this encoder's observations."""
    env = Regions(env) if encoder.regions else env
    env = Feedback(env, encoder.history) if encoder.history else env
    return RevealLabel(env, encoder.labels) if encoder.labels else env


class _Wrapper(
    gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs, metaclass=ABCMeta
):
    """Given a vector env, a subclass makes its `_for_vectors`, which counts as an instance."""

    _for_vectors: ClassVar[Callable[..., VectorWrapper]]

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(env, VectorEnv):
            return cls._for_vectors(env, *args, **kwargs)
        return super().__new__(cls)


class _VectorWrapper(VectorWrapper):
    """Unlike Gymnasium's `VectorObservationWrapper`, it works in every autoreset mode."""

    def __init__(self, env: VectorEnv[Any, Any, Any], space: gym.spaces.Box) -> None:
        super().__init__(env)
        whole_number("num_envs × features", env.num_envs * space.shape[0], 1, MAX_FEATURES)
        self.single_observation_space = space
        self.observation_space = batch_space(space, env.num_envs)
        # The metadata may be a class's, to which another vector env has written since.
        mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata["autoreset_mode"]
        self.autoreset_mode = AutoresetMode(mode)


def _with_final(info: dict[str, Any], ended: Array, observations: Array) -> dict[str, Any]:
    """The info of a same-step reset, with other final observations."""
    final = info["final_obs"].copy()
    final[ended] = np.fromiter(observations, object)
    return {**info, "final_obs": final}


def _attribute(env: Any, name: str) -> Any:
    """That of the outermost wrapper that has it, or of the env, or of the first sub-env."""
    while isinstance(env, gym.Wrapper | VectorWrapper) and not hasattr(env, name):
        env = env.env
    if hasattr(env, name):
        return getattr(env, name)
    if not hasattr(env, "get_attr"):
        raise TypeError(f"this wrapper takes HiddenRule-v0, single or vector, not {env!r}")
    return env.get_attr(name)[0]


def _region_space(task: Task, inner: gym.Space[Any]) -> gym.spaces.Box:
    if inner != point_space(task):
        raise ValueError(
            "Regions reads the bare point, so put it under any wrapper that changes it"
        )
    regions = one_hot_regions(task, np.zeros(2, np.float32)).size
    return Encoder(regions=regions).space(1)


class _VectorRegions(_VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        self._task = _attribute(env, "task")
        space = _region_space(self._task, env.single_observation_space)
        super().__init__(env, space)
        self.one_hot_regions = space.shape[0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        points, info = self.env.reset(seed=seed, options=options)
        return one_hot_regions(self._task, points), info

    def step(self, actions: Array) -> Step:
        points, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            ended = info["_final_obs"]
            final = one_hot_regions(self._task, np.stack(info["final_obs"][ended]))
            info = _with_final(info, ended, final)
        return one_hot_regions(self._task, points), rewards, terminated, truncated, info


class Regions(_Wrapper):
    """Replaces the point by its region, one-hot: its cell on a grid, and otherwise its octant."""

    _for_vectors = _VectorRegions

    def __init__(self, env: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._task = _attribute(env, "task")
        self.observation_space = space = _region_space(self._task, env.observation_space)
        self.one_hot_regions = space.shape[0]
        self._is_on_the_env = env is env.unwrapped

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        point, info = self.env.reset(seed=seed, options=options)
        return self._observe(point), info

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        point, reward, terminated, truncated, info = self.env.step(action)
        return self._observe(point), reward, terminated, truncated, info

    def _observe(self, point: Array) -> Array:
        if not self._is_on_the_env:
            return one_hot_regions(self._task, point)
        stimulus = np.zeros(self.one_hot_regions, _FLOAT32)
        stimulus[self.env.region()] = 1  # type: ignore[attr-defined]
        return stimulus


class _Past:
    """Where one wrapper's features go: trials right after the stimulus, and labels at the end."""

    def __init__(self, env: Any, inner: gym.Space[Any], part: str, history: int) -> None:
        length = {part: whole_number("history", history, 1, MAX_HISTORY)}
        self.encoder = Encoder(**length, regions=_attribute(env, "one_hot_regions"))
        size = self.encoder.stimulus_size
        if not isinstance(inner, gym.spaces.Box) or len(inner.shape) != 1 or inner.shape[0] < size:
            raise TypeError(f"the observation must be a flat Box that starts with a point: {inner}")
        own = self.encoder.space(float(inner.high[:size].max()))
        self.space = gym.spaces.Box(self.join(inner.low, own.low), self.join(inner.high, own.high))

    def join(self, inner: Array, own: Array) -> Array:
        """The inner observation with the encoder's. Both start with the stimulus."""
        size = self.encoder.stimulus_size
        if inner.shape[-1] == size:
            return own
        parts = (inner, own[..., size:]) if self.encoder.labels else (own, inner[..., size:])
        return np.concatenate(parts, axis=-1, dtype=np.float32)


class _VectorHistory(_VectorWrapper):
    _part: ClassVar[str]

    def __init__(self, env: VectorEnv[Any, Any, Any], history: int = 1) -> None:
        self._past = _Past(env, env.single_observation_space, self._part, history)
        super().__init__(env, self._past.space)
        self.encoder = self._past.encoder
        self._memory = self.encoder.blank(env.num_envs)
        self._ended = np.zeros(env.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        mask = (options or {}).get("reset_mask", slice(None))  # read first: SyncVectorEnv pops it
        inner, info = self.env.reset(seed=seed, options=options)
        self.encoder.restart(self._memory, mask, inner[:, : self.encoder.stimulus_size])
        self._ended[mask] = False
        return self._observe(inner), info

    def step(self, actions: Array) -> Step:
        inner, rewards, terminated, truncated, info = self.env.step(actions)
        encoder, size, core = self.encoder, self.encoder.stimulus_size, self.env.unwrapped
        # From the env itself: a wrapper in between may have changed the actions or the rewards.
        if hasattr(core, "get_attr"):  # Gymnasium's SyncVectorEnv and AsyncVectorEnv
            encoder.tell(self._memory, *np.array(core.get_attr("last_outcome"), int).T)
        else:
            encoder.tell(self._memory, *core.last_outcome)  # type: ignore[attr-defined]

        starting, self._ended = self._ended, terminated | truncated
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        if same_step and np.count_nonzero(starting := self._ended):
            last = inner.copy()
            last[starting] = np.stack(info["final_obs"][starting])
            encoder.show(self._memory, last[:, :size])
            info = _with_final(info, starting, self._observe(last)[starting])
        else:
            encoder.show(self._memory, inner[:, :size])
        if np.count_nonzero(starting):
            encoder.restart(self._memory, starting, inner[:, :size])
        return self._observe(inner), rewards, terminated, truncated, info

    def _observe(self, inner: Array) -> Array:
        return self._past.join(inner, self.encoder.observe(self._memory))


class _VectorFeedback(_VectorHistory):
    _part = "history"


class _VectorRevealLabel(_VectorHistory):
    _part = "labels"


class _History(_Wrapper):
    """Keeps one env's past as bytes, which cost a tenth of what NumPy's calls on it would."""

    _part: ClassVar[str]

    def __init__(self, env: Any, history: int = 1) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, history=history)
        super().__init__(env)
        past = _Past(env, env.observation_space, self._part, history)
        self.encoder, self.observation_space, self._join = past.encoder, past.space, past.join
        self._core, self._keeps_labels = env.unwrapped, self._part == "labels"
        self._size, size = past.space.shape[0], self.encoder.stimulus_size
        self._blank = bytes(_FLOAT32.itemsize * (self.encoder.size - size))
        self._first = slice(_FLOAT32.itemsize * size)
        self._older = slice(len(self._blank) - len(self._blank) // history)
        self._goes_last = self._keeps_labels or env.observation_space.shape == (size,)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        inner, info = self.env.reset(seed=seed, options=options)
        self._stimulus = inner.astype(_FLOAT32).tobytes()[self._first]
        self._past, self._ended = self._blank, False
        return self._join(
            inner, np.frombuffer(bytearray(self._stimulus + self._past), _FLOAT32)
        ), info

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        inner, reward, terminated, truncated, info = self.env.step(action)
        # From the env itself: a wrapper in between may have changed the action or the reward.
        action, rewarded, label = self._core.last_outcome
        if self._ended:  # a wrapper below has reset the env
            past = self._blank
        elif self._keeps_labels:
            past = _LABELS[label] + self._past[self._older]
        else:
            outcome = _OUTCOMES[action if rewarded else action + ACTIONS]
            past = self._stimulus + outcome + self._past[self._older]
        self._past, self._ended = past, terminated or truncated

        self._stimulus = seen = (
            inner if inner.dtype is _FLOAT32 else inner.astype(_FLOAT32)
        ).tobytes()
        if self._goes_last:
            whole = _writable((seen, past))
        else:
            self._stimulus = seen[self._first]
            whole = _writable((self._stimulus, past, seen[self._first.stop :]))
        return _array(self._size, _FLOAT32, whole), reward, terminated, truncated, info


class Feedback(_History):
    """Adds the last `history` trials, newest first; zeros before the episode's start.

    Each is the point (or the region), the action one-hot if a reward arrived on that step, and the
    action one-hot if none did. Under a delay that reward belongs to an earlier trial.
    """

    _part, _for_vectors = "history", _VectorFeedback


class RevealLabel(_History):
    """Adds the last target that was revealed, one-hot; or the last `history`, newest first."""

    _part, _for_vectors = "labels", _VectorRevealLabel


for _kind in (Regions, Feedback, RevealLabel):
    _kind.register(_kind._for_vectors)
