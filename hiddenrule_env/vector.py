"""The native Gymnasium vector environment."""

from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .checks import Array, one_of, whole_number
from .env import HiddenRuleEnv, hidden, point_space
from .rendering import RENDERERS, Frame
from .stream import Seeded
from .task import ACTIONS, Task, Trials, categories

MAX_ENVS = 10**7
MAX_UNPAID = 5 * 10**8  # envs × delay: 1 GB
MAX_HIDDEN_RULES = 2**27  # envs × cells: 512 MB
_BOOL, _FLOAT32 = np.dtype(bool), np.dtype(np.float32)  # NumPy takes these faster than the types
Step = tuple[Array, Array, Array, Array, dict[str, Any]]


class HiddenRuleVectorEnv(Seeded, VectorEnv[Array, Array, Array]):
    """Many `HiddenRuleEnv`s as arrays, with all three autoreset modes. One seed drives them all."""

    metadata = {**HiddenRuleEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    one_hot_regions = 0
    _block: Trials

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **task: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        one_of("render_mode", render_mode, [*RENDERERS, None])
        self.render_mode = render_mode
        self.task = Task(**task)
        whole_number("envs × delay", self.num_envs * self.task.feedback_delay, 0, MAX_UNPAID)
        if cells := self.task.rule_set.contexts:
            whole_number("on this grid, num_envs", num_envs, 1, MAX_HIDDEN_RULES // cells)
        self._length = self.task.horizon  # of an episode
        if max_episode_steps is not None:
            self._length = min(
                self._length, whole_number("max_episode_steps", max_episode_steps, 1)
            )
        self.single_observation_space = point_space(self.task)
        self.single_action_space = gym.spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._shape = (self.num_envs,)
        self._unpaid: deque[tuple[Array, Array]] = deque()  # rewards and labels on their way
        self._answered: tuple[Trials, int, Array | None] | None = None  # block, row, idle lanes
        # On rows below `_calm`, a step neither ends an episode nor begins one.
        self._row = self._calm = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new episodes: everywhere, or where `options["reset_mask"]` is true."""
        if seed is not None:
            seed = whole_number("seed (one drives the whole batch)", seed, 0)
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self._shape, bool)))
        if mask.shape != self._shape or mask.dtype != bool:
            raise ValueError(
                f"reset_mask must be bool {self._shape}, not {mask.dtype} {mask.shape}"
            )
        if self._stream is None and not mask.all():
            raise ResetNeeded("reset every sub-env before using reset_mask")
        super().reset(seed=seed)
        if self._is_reseeded() and mask.all():
            self._new_stream(self.task, self.num_envs)
        elif self._is_reseeded():
            self._started().seed_restarts(self.np_random)
            self._keyed_by = self.np_random
        self._restart(mask)
        return self._block.points[:, self._row].copy(), {}

    def step(self, actions: Array) -> Step:
        if self._row >= self._calm:
            return self._eventful_step(actions)
        rewards, shape = self._answer(actions), self._shape
        self._move_on()
        points = self._block.points[:, self._row].copy()
        return points, rewards, np.zeros(shape, _BOOL), np.zeros(shape, _BOOL), {}

    def _eventful_step(self, actions: Array) -> Step:
        """A step on which an episode ends or begins."""
        self._started()
        over = self._trials() == self._length
        if self.autoreset_mode is AutoresetMode.DISABLED and over.any():
            raise ResetNeeded(
                f"sub-env {over.argmax()} has ended: call reset(options={{'reset_mask': ...}})"
            )
        rewards = self._answer(actions, idle=over)
        if not over.all():
            self._move_on()
        if over.any():  # next-step mode: this step only resets them
            rewards[over] = 0
            self._restart(over)

        truncated = self._trials() == self._length
        info: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and truncated.any():
            final = np.full(self._shape, None)
            final[truncated] = np.fromiter(self._block.points[truncated, self._row], object)
            info = {"final_obs": final, "_final_obs": truncated.copy()}
            info |= {"final_info": {}, "_final_info": truncated.copy()}
            self._restart(truncated)
        points = self._block.points[:, self._row].copy()
        return points, rewards, np.zeros(self._shape, bool), truncated, info

    def annotations(self) -> Trials:
        """The rule, target and switch of the trial that each sub-env just answered.

        On a step that only resets a sub-env, its rule and target are -1. Not for the agent.
        """
        if self._answered is None:
            raise ResetNeeded("annotations() are of the trials just answered: call step() first")
        block, row, idle = self._answered
        trials = hidden(block, np.s_[:, row]).widened()
        if idle is not None:
            trials.rules[idle], trials.targets[idle], trials.switches[idle] = -1, -1, False
        return trials

    def render(self) -> Any:
        self._started()
        if self.render_mode is None:
            return None
        points, trials = self._block.points[:, self._row], self._trials()
        draw, (actions, rewards) = RENDERERS[self.render_mode], self._shown
        return tuple(
            draw(Frame(self.task, trial, points[i], actions[i] if trial else None, rewards[i]))
            for i, trial in enumerate(trials)
        )

    def _answer(self, actions: Array, idle: Array | None = None) -> Array:
        actions = categories("actions", actions, self._shape)
        block, at = self._block, (..., self._row)
        self._answered = block, self._row, idle
        earned, labels = block.earned(actions, at), block.targets[at]
        if unpaid := self._unpaid:
            unpaid.append((earned, labels.astype(np.int8)))
            earned, labels = unpaid.popleft()
        self.last_outcome = actions, earned, labels  # as in the single env
        if self.render_mode:
            self._shown = actions.copy(), earned
        return earned.astype(_FLOAT32)

    def _move_on(self) -> None:
        self._row += 1
        if self._row == self._block.points.shape[1]:
            self._calm -= self._row
            self._block, self._first_trials = self._started().next_block(), self._trials()
            self._row = 0

    def _trials(self) -> Array:
        """The trial that each sub-env is on."""
        return self._first_trials + self._row

    def _restart(self, mask: Array) -> None:
        if mask.all():
            self._block, self._row = self._started().next_episode(), 0
            self._first_trials = np.zeros(self._shape, np.int32)
            self._shown = np.zeros(self._shape, int), np.zeros(self._shape)
            nothing = np.zeros(self._shape, bool), np.full(self._shape, -1, np.int8)
            self._unpaid = deque([nothing] * self.task.feedback_delay)
        elif mask.any():
            self._started().restart(np.flatnonzero(mask), self._block, self._row)
            self._first_trials[mask] = -self._row
            for earned, labels in self._unpaid:
                earned[mask], labels[mask] = False, -1
        self._calm = self._length - int(self._first_trials.max()) - 1
