"""What an SB3 model's observations hold: as its user states it, or as the evidence proves.

A zip records no wrappers. The evidence is its observation space, and its last observations.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecFrameStack, unwrap_vec_wrapper

from hiddenrule_env.checks import Array, one_of, whole_number
from hiddenrule_env.features import Encoder

_STATED = ("regions", "history", "labels", "rescaled", "frames")
_HOW_TO_STATE = (
    f"State its layout ({', '.join(_STATED)}), as in "
    "SB3Policy(model, history=6) or sb3:MODEL.zip:regions=true,history=6"
)


@dataclass(frozen=True)
class Layout:
    """The wrappers between the env and a model, innermost first."""

    regions: int = 0  # how many `Regions` gives; 0 for points
    history: int = 0  # of `Feedback`
    labels: int = 0  # of `RevealLabel`
    rescaled: bool = False  # by `RescaleObservation`
    frames: int = 1  # of `VecFrameStack`
    normalized: bool = False  # by `VecNormalize`, on either side of the stack

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.history, self.labels, self.regions)

    @property
    def feedback(self) -> str:
        """The kind of feedback that the observations show."""
        return "label" if self.labels else "reward" if self.history else "none"

    def frame_space(self, space: gym.spaces.Box) -> gym.spaces.Box:
        """`VecFrameStack` repeats each bound in place: a, a, b, b for two frames of a, b."""
        return gym.spaces.Box(space.low[:: self.frames], space.high[:: self.frames])

    def has_space(self, space: gym.spaces.Box) -> bool:
        if self.encoder.size * self.frames != space.shape[0]:
            return False
        frame = self.frame_space(space) if self.rescaled else self.encoder.space(space.high[0])
        return np.array_equal(
            [space.low, space.high], np.repeat([frame.low, frame.high], self.frames, 1)
        )

    def could_give(self, observations: Array | None, space: gym.spaces.Box) -> bool:
        """Whether one-hots lie on their bounds, and points do not. One frame will do."""
        if observations is None:
            return True
        if observations.shape[1] not in (self.encoder.size, space.shape[0]):
            return False
        frames = observations.reshape(len(observations), -1, self.encoder.size)
        box, is_point = self.frame_space(space), self.encoder.space(1).low < 0
        on_bound = np.isclose(frames, box.low, atol=1e-6) | np.isclose(frames, box.high, atol=1e-6)
        filled = np.where(frames.any(-1, keepdims=True), on_bound != is_point, True)
        return bool(filled.all() and frames[:, -1].any(-1).all())  # older frames may be blank

    def __str__(self) -> str:
        parts = {
            f"{self.regions} regions" if self.regions else "points": True,
            f"history={self.history}": self.history,
            f"labels={self.labels}": self.labels,
            "rescaled": self.rescaled,
            f"frames={self.frames}": self.frames > 1,
            "normalized": self.normalized,
        }
        return ", ".join(part for part, used in parts.items() if used)


def layout_of(model: BaseAlgorithm, stated: dict[str, Any]) -> Layout:
    """The one layout that agrees with the evidence, and with the user if `stated` is not empty."""
    space = model.observation_space
    if not (isinstance(space, gym.spaces.Box) and len(space.shape) == 1 and space.is_bounded()):
        raise ValueError(
            "the model's observation space must be a flat Box with finite bounds, as that of "
            f"HiddenRule-v0 is, not a {type(space).__name__} of shape {space.shape}. "
            "For other observations, write a policy of your own"
        )
    for key in stated:
        one_of("a setting of the layout", key, _STATED)
    raw = model._last_obs if model._last_original_obs is None else model._last_original_obs
    assert not isinstance(raw, dict)
    candidates = [_stated(space, **stated)] if stated else _candidates(model, space, raw)
    layouts = [c for c in candidates if c.has_space(space) and c.could_give(raw, space)]
    if len(layouts) == 1:
        return layouts[0]
    if stated:
        doubt = f"the model's {space.shape[0]} observed numbers are not those of ({candidates[0]})"
    elif layouts:
        doubt = f"the model may observe {' or '.join(f'({layout})' for layout in layouts)}"
    else:
        doubt = f"the model does not show what its {space.shape[0]} observed numbers are"
    raise ValueError(f"{doubt}. {_HOW_TO_STATE}")


def _stated(
    space: gym.spaces.Box,
    history: int = 0,
    labels: int = 0,
    regions: bool = False,
    frames: int = 1,
    rescaled: bool = False,
) -> Layout:
    for name, value in {"regions": regions, "rescaled": rescaled}.items():
        check_flag(name, value)
    size = space.shape[0] // whole_number("frames", frames, 1)
    # Regions take the place of the two coordinates, now and in each trial of the history.
    count = 2 + (size - Encoder(history, labels).size) // (1 + history)
    return Layout(max(count, 1) if regions else 0, history, labels, rescaled, frames)


def _candidates(model: BaseAlgorithm, space: gym.spaces.Box, raw: Array | None) -> list[Layout]:
    if any(map(_has_other_wrapper, sub_envs(model))):
        return []
    if hasattr(space, "layout"):  # `HiddenRuleVecEnv` says so, and the zip keeps it
        return [Layout(**space.layout)]
    stacks = range(1, space.shape[0] // 2 + 1)
    if model.env is not None:
        stack: Any = unwrap_vec_wrapper(model.env, VecFrameStack)
        stacks = [stack.stacked_obs.n_stack if stack else 1]  # type: ignore[assignment]
    elif raw is None and (space.low < 0).all():  # a stack of points, or anything rescaled
        stacks = range(1, 2)
    candidates = []  # only of points: many layouts of regions have the same space
    for frames in stacks:
        with suppress(ValueError):
            encoder = Encoder.of_space(Layout(frames=frames).frame_space(space))
            candidates.append(Layout(0, encoder.history, encoder.labels, frames=frames))
    return candidates


def sub_envs(model: BaseAlgorithm) -> list[gym.Env[Any, Any]]:
    """Those in this process. Other processes may have ended, so they are never asked."""
    return getattr(model.env and model.env.unwrapped, "envs", [])


def _has_other_wrapper(env: gym.Env[Any, Any]) -> bool:
    """Whether a wrapper changes observations in a way that the space does not show."""
    while isinstance(env, gym.Wrapper):
        is_known = isinstance(env, gym.wrappers.RescaleObservation)
        if isinstance(env, gym.ObservationWrapper) and not is_known:
            return True
        env = env.env
    return False


def was_normalized(model: BaseAlgorithm, layout: Layout) -> bool | None:
    """Whether the model last learnt under `VecNormalize`; None where the evidence is silent."""
    space: Any = model.observation_space
    last: Any = model._last_obs
    raw: Any = model._last_original_obs
    if last is None:  # it has not learnt, or `load(path, env)` has dropped the observation
        return None
    if raw is None:
        return False
    if layout.encoder != Encoder():  # it has one-hots
        return not layout.could_give(last, space)
    # Without `VecNormalize`, a DQN keeps its previous observation there. With it, the two are the
    # same points, and centring cannot move a coordinate far across 0.
    if isinstance(model, OffPolicyAlgorithm) and (last * np.sign(raw) < -0.3).any():
        return False
    return None


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be true or false, not {value!r}")
