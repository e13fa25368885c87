"""The suite: named tasks that each probe one thing. Any change to them makes a new version."""

from types import MappingProxyType

from hiddenrule_env import Task

VERSION = 1
EPISODES = 2000

SUITE = MappingProxyType(
    {
        "default": Task(),
        "study-test": Task(schedule="every:50"),
        "study-train": Task(schedule="random:4"),
        "volatile": Task(schedule="hazard:0.2"),
        "stable": Task(schedule="hazard:0.004", horizon=500),
        "noisy": Task(feedback_noise=0.15),
        "rotations": Task(rules="rotations"),
    }
)
