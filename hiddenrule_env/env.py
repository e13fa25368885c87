"""The single Gymnasium environment."""

import operator
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from .checks import Array, one_of
from .rendering import RENDERERS, Frame
from .stream import Seeded
from .task import ACTIONS, Task, Trials

_index = operator.index
_EACH_ACTION = np.arange(ACTIONS, dtype=np.uint8)[:, None]


def point_space(task: Task) -> gym.spaces.Box:
    bound = np.float32(task.bound)
    return gym.spaces.Box(-bound, bound, (2,), np.float32)


def hidden(trials: Trials, at: Any) -> Trials:
    """A copy of what `annotations` gives."""
    rules, targets, switches = trials.rules[at], trials.targets[at], trials.switches[at]
    return Trials(rules=rules.copy(), targets=targets.copy(), switches=switches.copy())


class HiddenRuleEnv(Seeded, gym.Env[Array, Any]):
    """Sort points into four categories by a hidden rule that switches without warning.

    - Observation: the point, float32 (2,), within ±(m + 10s).
    - Action: the category, 0-3.
    - Reward: 1.0 if the rule in force gives that category, else 0.0; flipped with probability
      `feedback_noise`, and paid `feedback_delay` steps late.
    - End: truncated on trial `horizon`, with a real point as the final observation.
    - Info: always empty. An evaluator reads the hidden state from `annotations()`.

    The keywords are those of `Task`. Actions never affect the points or the rules.
    """

    metadata = {"render_modes": list(RENDERERS), "render_fps": 4}  # noqa: RUF012
    one_hot_regions = 0  # the `Regions` wrapper has their number here
    _regions: list[int]  # of the block's points, once asked for

    def __init__(self, render_mode: str | None = None, **task: Any) -> None:
        one_of("render_mode", render_mode, [*RENDERERS, None])
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write to it
        self.task = Task(**task)
        self.observation_space = point_space(self.task)
        self.action_space = gym.spaces.Discrete(ACTIONS)
        # For the wrappers: the last action, and the reward and label (or -1) that then arrived.
        self.last_outcome = 0, 0.0, -1
        self._row = self._stop = 0  # `step` is possible while row < stop

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._is_reseeded():
            self._new_stream(self.task, 1)
        self._earlier: list[Trials] = []
        self._first_trial = 0
        self._unpaid = deque([(0.0, -1)] * self.task.feedback_delay)
        self._load(self._started().next_episode())
        return self._points[0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        row = self._row
        if row >= self._stop:
            raise ResetNeeded("call reset() before the first step, and after an episode's end")
        try:
            action = _index(action)
        except TypeError:
            raise TypeError(f"action must be an integer from 0 to 3, not {action!r}") from None
        if not 0 <= action <= 3:
            raise ValueError(f"action must be 0, 1, 2 or 3, not {action}")
        reward, label = 1.0 if self._earned[action][row] else 0.0, self._targets[row]
        if unpaid := self._unpaid:
            unpaid.append((reward, label))
            reward, label = unpaid.popleft()
        self.last_outcome = action, reward, label
        self._row = row = row + 1
        if row < self._stop:
            return self._points[row], reward, False, False, {}

        if row == len(self._points):
            self._earlier.append(hidden(self._block, 0))
            self._first_trial += row
            self._load(self._started().next_block())
        return self._points[self._row], reward, False, self._row == self._stop, {}

    def annotations(self) -> Trials:
        """The rules, targets and switches of the trials answered so far. Not for the agent."""
        self._started()
        return Trials.join([*self._earlier, hidden(self._block, np.s_[0, : self._row])]).widened()

    def region(self) -> int:
        """That of the current point, for `Regions`: a whole block's cost as little as one."""
        if not self._regions:
            self._regions = self.task.rule_set.region(self._block.points[0]).tolist()
        return self._regions[self._row]

    def render(self) -> Any:
        self._started()
        if self.render_mode is None:
            return None
        point, trial = self._block.points[0, self._row], self._first_trial + self._row
        action, reward, _ = self.last_outcome
        frame = Frame(self.task, trial, point, action if trial else None, reward)
        return RENDERERS[self.render_mode](frame)

    def _load(self, block: Trials) -> None:
        self._block = block
        self._points = block.points[0].copy()  # its rows become the caller's
        # Indexing bytes gives plain ints, several times faster than indexing an array.
        self._targets = block.targets.tobytes()
        self._earned = [each.tobytes() for each in block.earned(_EACH_ACTION)]
        self._regions = []
        self._row = 0
        self._stop = min(len(self._points), self.task.horizon - self._first_trial)
