"""Pictures of what the agent knows: the point, and how its last answer went. Never the rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .checks import Array
from .task import ACTIONS, Task

_SIDE = 256  # pixels
_PAPER, _GRID, _INK = (250, 250, 247), (208, 210, 214), (30, 60, 130)
_RIGHT, _WRONG = (0, 150, 110), (213, 94, 0)


class Frame(NamedTuple):
    task: Task
    trial: int
    point: Array
    last_action: int | None
    last_reward: float

    @property
    def judged_action(self) -> int | None:
        """The last answer, unless the last reward is that of another trial."""
        return None if self.task.feedback_delay else self.last_action


def _position(frame: Frame, width: int, height: int) -> tuple[int, int]:
    """The point's column and row. The rare point beyond m + 3s is drawn on the edge."""
    reach = frame.task.m + 3 * frame.task.s
    x, y = np.clip(frame.point.astype(float) / reach, -1, 1)
    return round((1 + x) / 2 * (width - 1)), round((1 - y) / 2 * (height - 1))


def picture(frame: Frame) -> Array:
    """The plane; below it a box per action, lit for the last answer, and the episode's progress."""
    image = np.full((_SIDE + 48, _SIDE, 3), _PAPER, np.uint8)
    plane, middle, pixels = image[:_SIDE], slice(_SIDE // 2 - 1, _SIDE // 2 + 1), np.arange(_SIDE)
    plane[middle] = plane[:, middle] = plane[-1] = _GRID
    if not frame.task.rule_set.contexts:  # the diagonals mean nothing on a grid
        plane[pixels, pixels] = plane[pixels, pixels[::-1]] = _GRID
    column, row = _position(frame, _SIDE, _SIDE)
    plane[(pixels[:, None] - row) ** 2 + (pixels - column) ** 2 <= 7**2] = _INK

    width = _SIDE // ACTIONS
    for action in range(ACTIONS):
        lit = _RIGHT if frame.last_reward else _WRONG
        box = image[_SIDE + 8 : _SIDE + 34, action * width + 6 : (action + 1) * width - 6]
        box[:] = lit if action == frame.judged_action else _GRID
    image[-6:, : _SIDE * frame.trial // frame.task.horizon] = _INK
    return image


def text(frame: Frame) -> str:
    width, height = 33, 17
    grid = np.full((height, width), " ")
    steps = np.arange(height)
    if not frame.task.rule_set.contexts:
        grid[steps, 2 * steps] = grid[steps, 2 * steps[::-1]] = "."
    grid[height // 2], grid[:, width // 2], grid[height // 2, width // 2] = "-", "|", "+"
    column, row = _position(frame, width, height)
    grid[row, column] = "@"

    horizon = frame.task.horizon
    title = f"trial {frame.trial + 1} of {horizon}" if frame.trial < horizon else "episode over"
    lines = [f"{title}   point ({frame.point[0]:.3g}, {frame.point[1]:.3g})"]
    lines += ["".join(cells).rstrip() for cells in grid]
    if frame.judged_action is not None:
        verdict = "right" if frame.last_reward else "wrong"
        lines.append(f"last answer {frame.last_action}: {verdict}")
    return "\n".join(lines) + "\n"


RENDERERS: dict[str, Callable[[Frame], Any]] = {"rgb_array": picture, "ansi": text}
