"""The native SB3 `VecEnv`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from hiddenrule_env.checks import Array
from hiddenrule_env.features import Encoder
from hiddenrule_env.vector import HiddenRuleVectorEnv
from hiddenrule_env.wrappers import Feedback, Regions, RevealLabel, wrap

from .layout import check_flag


class HiddenRuleVecEnv(VecEnv):
    """Many hidden-rule envs as arrays, behind SB3's interface. One seed drives them all.

    Args:
        history: past trials in the observation, as the `Feedback` wrapper adds them.
        labels: past targets in the observation, as `RevealLabel` adds them.
        regions: whether each point becomes its region, as under `Regions`.
        seed: for the first `reset`. An SB3 model that has a seed replaces it.
        task: the keywords of `Task`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        history: int = 0,
        labels: int = 0,
        regions: bool = False,
        seed: int | None = None,
        render_mode: str | None = None,
        **task: Any,
    ) -> None:
        check_flag("regions", regions)
        envs: Any = HiddenRuleVectorEnv(num_envs, AutoresetMode.SAME_STEP, render_mode, **task)
        self.task = envs.task
        count = Regions(envs).single_observation_space.shape[0] if regions else 0  # type: ignore[attr-defined]
        self.encoder = Encoder(history, labels, count)
        self._wrappers = {Regions: regions, Feedback: history, RevealLabel: labels}
        self._envs = envs = wrap(envs, self.encoder)
        # A zip keeps the space, and with it this word to `SB3Policy` on what the numbers are.
        envs.single_observation_space.layout = asdict(self.encoder)
        self._shared = {
            "task": self.task,
            "render_mode": render_mode,
            "spec": None,
            "metadata": envs.metadata,
            "observation_space": envs.single_observation_space,
            "action_space": envs.single_action_space,
        }
        self._own: dict[tuple[int, str], Any] = {}  # from `set_attr`, by index and name
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Array:
        observations, _ = self._envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, _, ended, info = self._envs.step(self._actions)
        infos = [{"TimeLimit.truncated": truncated} for truncated in ended.tolist()]
        if info:
            for index in np.flatnonzero(ended):
                infos[index]["terminal_observation"] = info["final_obs"][index]
        return observations, rewards, ended.copy(), infos

    def close(self) -> None:
        self._envs.close()

    def get_images(self) -> Sequence[Array | None]:
        return (
            self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs
        )

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        chosen = self._chosen(indices)
        if attr_name in self._shared:
            return [self._shared[attr_name] for _ in chosen]
        try:
            return [self._own[index, attr_name] for index in chosen]
        except KeyError:
            raise AttributeError(f"the sub-envs have no attribute {attr_name!r}") from None

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in self._shared or hasattr(self.task, attr_name):
            raise ValueError(f"{attr_name} is fixed when a HiddenRuleVecEnv is made; make another")
        self._own |= {(index, attr_name): value for index in self._chosen(indices)}

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        """What each sub-env's `render`, `reset` or `get_wrapper_attr` would return."""
        chosen = self._chosen(indices)
        match method_name:
            case "get_wrapper_attr":
                [name] = *method_args, *method_kwargs.values()
                return self.get_attr(name, chosen)
            case "render":
                frames = self._envs.render()
                return [frames and frames[index] for index in chosen]
            case "reset":
                options = {"reset_mask": np.isin(np.arange(self.num_envs), chosen)}
                observations, _ = self._envs.reset(seed=method_kwargs.get("seed"), options=options)
                return [(observations[index], {}) for index in chosen]
        raise AttributeError(
            f"the sub-envs have no method {method_name!r}, only render, reset and get_wrapper_attr"
        )

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        used = (wrapper for wrapper, length in self._wrappers.items() if length)
        return [any(issubclass(each, wrapper_class) for each in used)] * len(self._chosen(indices))

    def _chosen(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]
