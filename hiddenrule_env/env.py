"""The single Gymnasium environment."""

import operator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from .checks import ACTIONS, Array, one_of
from .rendering import RENDERERS, Frame
from .sampler import Block
from .stream import Stream
from .task import Task

_index = operator.index


@dataclass(frozen=True)
class Annotations:
    """What was hidden on the trials answered so far in this episode; one entry a trial."""

    rules: Array
    targets: Array
    switches: Array


def point_space(task: Task) -> gym.spaces.Box:
    bound = np.float32(task.bound)
    return gym.spaces.Box(-bound, bound, (2,), np.float32)


class HiddenRuleEnv(gym.Env[Array, Any]):
    """Sort points into four categories by a hidden rule that switches without warning.

    - Observation: the point, float32 (2,), within ±(m + 10s).
    - Action: the category, 0-3.
    - Reward: 1.0 if the rule in force gives that category, else 0.0; flipped with probability
      `feedback_noise`.
    - End: truncated on trial `horizon`, with a real point as the final observation.
    - Info: always empty. An evaluator reads the hidden state from `annotations()`.

    The keywords are those of `Task`. Actions never affect the points or the rules.
    """

    metadata = {"render_modes": list(RENDERERS), "render_fps": 4}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **task: Any) -> None:
        one_of("render_mode", render_mode, [*RENDERERS, None])
        self.render_mode = render_mode
        self.task = Task(**task)
        self.observation_space = point_space(self.task)
        self.action_space = gym.spaces.Discrete(ACTIONS)
        self.last_target = 0  # of the trial last answered, for `RevealLabel`
        self._stream: Stream | None = None
        self._row = self._stop = 0  # `step` is possible while row < stop

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._stream is None:
            self._stream = Stream(self.task, 1, self.np_random)
        self._earlier: list[tuple[Array, Array, Array]] = []
        self._first_trial = 0
        self._action: int | None = None
        self._reward = 0.0
        self._load(self._stream.next_episode())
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
        self._action = action
        self.last_target = target = self._targets[row]
        self._reward = reward = 1.0 if (action == target) != self._flips[row] else 0.0
        self._row = row = row + 1
        if row < self._stop:
            return self._points[row], reward, False, False, {}

        if row == len(self._points):
            assert self._stream is not None
            self._earlier.append(self._hidden())
            self._first_trial += row
            self._load(self._stream.next_block())
        return self._points[self._row], reward, False, self._row == self._stop, {}

    def annotations(self) -> Annotations:
        """The rules, targets and switches of the trials answered so far. Not for the agent."""
        self._require_reset()
        rules, targets, switches = map(
            np.concatenate, zip(*self._earlier, self._hidden(), strict=True)
        )
        return Annotations(rules.astype(np.int64), targets.astype(np.int64), switches)

    def render(self) -> Any:
        self._require_reset()
        if self.render_mode is None:
            return None
        point, trial = self._block.points[self._row, 0], self._first_trial + self._row
        frame = Frame(self.task, trial, point, self._action, self._reward)
        return RENDERERS[self.render_mode](frame)

    def _load(self, block: Block) -> None:
        self._block = block
        self._points = block.points[:, 0].copy()  # its rows become the caller's
        # Indexing bytes gives plain ints, several times faster than indexing an array.
        self._targets = block.targets.tobytes()
        self._flips = block.flips.tobytes()
        self._row = 0
        self._stop = min(len(self._points), self.task.horizon - self._first_trial)

    def _hidden(self) -> tuple[Array, Array, Array]:
        block, answered = self._block, (slice(self._row), 0)
        return block.rules[answered], block.targets[answered], block.switches[answered]

    def _require_reset(self) -> None:
        if self._stream is None:
            raise ResetNeeded("call reset() first")
