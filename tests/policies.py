"""Classes as a user would write them, for `module:Class` specs."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hiddenrule_env import apply_rule


@dataclass
class Follow:
    rule: int = 1

    def reset(self, n, rng):
        pass

    def act(self, points):
        return apply_rule(self.rule, points)

    def learn(self, outcome):
        pass


class Chatty(Follow):
    def reset(self, n, rng):
        print("starting")


class Loaded(Follow):
    def __init__(self, path):
        self.rule = int(Path(path).read_text())


class Raises(Follow):
    def act(self, points):
        return 1 / 0


class Dies(Follow):
    def act(self, points):
        os._exit(1)


class OutOfRange(Follow):
    def act(self, points):
        return np.full(len(points), 4)


@dataclass
class Watched(Follow):
    """Leaves its process id in a folder whenever it starts, and waits while that holds `hold`."""

    folder: str = "."

    def reset(self, n, rng):
        folder = Path(self.folder)
        with (folder / f"started-{self.rule}").open("a") as file:
            print(os.getpid(), file=file)
        deadline = time.monotonic() + 60
        while self.rule == 3 and (folder / "hold").exists() and time.monotonic() < deadline:
            time.sleep(0.02)


class Plain:
    """A learner whose parameter is not declared."""

    def __init__(self, memory=0.5):
        self.memory = memory

    def start(self, n, setting):
        return np.ones((setting.rules, n))

    def values(self, state, trial):
        return trial.vote(state)

    def update(self, state, trial, result):
        return self.memory * state + result.fits
