"""Named tasks that each probe one thing. Any change to a suite makes a new version of it."""

from types import MappingProxyType

from hiddenrule_env import Task

VERSION = 1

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

# Each dial turns one demand on memory up, through four rungs.
DIALS: dict[str, dict[float, Task]] = {
    "capacity": {
        columns * rows: Task(rules=f"grid:{columns}x{rows}", schedule="never", horizon=256)
        for columns, rows in [(4, 2), (4, 4), (8, 4), (8, 8)]
    },
    "integration": {
        noise: Task(feedback_noise=noise, schedule="hazard:0.002", horizon=512)
        for noise in (0.1, 0.2, 0.3, 0.4)
    },
    "delay": {
        delay: Task(feedback_delay=delay, schedule="hazard:0.005", horizon=256)
        for delay in (1, 3, 9, 27)
    },
}
RUNGS = {f"{dial}-{rung}": (dial, rung) for dial, rungs in DIALS.items() for rung in rungs}
MEMORY_SUITE = MappingProxyType({name: DIALS[dial][rung] for name, (dial, rung) in RUNGS.items()})

# Bayes with only its last few trials, against which a profile's curves can be read.
YARDSTICKS = {f"bayes:window={window}": window for window in (4, 16, 64)}
