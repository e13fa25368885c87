"""The cost of each feature at a small size, the usual size, and ten times that.

The task is not the default one, for which the code was tuned.
"""

from collections.abc import Callable, Iterator
from functools import partial

import gymnasium as gym

from hiddenrule_agents import make_agent, record
from hiddenrule_agents.learners import LEARNERS
from hiddenrule_env import Task, evaluate
from hiddenrule_env.wrappers import Feedback, Regions, RevealLabel

from .envs import single, vector
from .timing import Row, fastest, show

UNTUNED = {"m": 0.7, "s": 1.3, "horizon": 137, "schedule": "hazard:0.07"}
EPISODES, ENVS, HORIZONS = (100, 5000, 50_000), (4, 300, 3000), (13, 137, 1370)
TASKS = [
    {"schedule": "every:31"},
    {"schedule": "at:5,77"},
    {"schedule": "random:3"},
    {"schedule": "blocks:9-23"},
    {"rules": "rotations", "feedback_noise": 0.1},
    {"rules": "permutations"},
    {"rules": "grid:7x5"},
    {"feedback_delay": 5},
    {"rules": "grid:7x5", "feedback_delay": 5},
]
WRAPPERS = {
    "bare": lambda env: env,
    "`Feedback(6)`": partial(Feedback, history=6),
    "`RevealLabel`": RevealLabel,
    "`Regions`": Regions,
}


def _row(work: str, sizes: tuple[int, ...], job: Callable[[int], tuple[Callable, int]]) -> Row:
    """`job(size)` gives the function to time, and the number of trials that it plays."""
    costs = []
    for size in sizes:
        function, trials = job(size)
        costs.append(fastest(function, repeats=1 if trials > 5e6 else 3)[0] / trials)
    counts = " / ".join(f"{size:,}" for size in sizes)
    return Row(work.format(counts), " / ".join(f"{cost * 1e9:,.0f}" for cost in costs) + " ns")


def _evaluation(spec: str, options: dict, episodes: int, **keywords) -> tuple[Callable, int]:
    task = Task(**UNTUNED | options)
    return partial(evaluate, make_agent(spec), task, episodes, **keywords), episodes * task.horizon


def _single(wrap: Callable, options: dict, horizon: int) -> tuple[Callable, int]:
    env = gym.make("HiddenRule-v0", **UNTUNED | options | {"horizon": horizon})
    return single(wrap(env), 50_000), 50_000


def _vector(wrap: Callable, options: dict, n: int) -> tuple[Callable, int]:
    return vector(wrap(gym.make_vec("HiddenRule-v0", n, **UNTUNED | options)), 2000), 2000 * n


def rows() -> Iterator[Row]:
    blocks = {"schedule": "blocks:9-23"}
    grid = ("`grid:7x5`, delay 5", WRAPPERS["bare"], TASKS[-1])
    envs = [*((name, wrap, {}) for name, wrap in WRAPPERS.items())]
    for name, wrap, options in [*envs, ("`blocks:9-23`", WRAPPERS["bare"], blocks), grid]:
        yield _row(f"a step, {name}; horizon {{}}", HORIZONS, partial(_single, wrap, options))
        yield _row(f"a vector step, {name}; {{}} envs", ENVS, partial(_vector, wrap, options))

    task = Task(**UNTUNED)
    yield _row("`Task.sample`; {} episodes", EPISODES, lambda n: (partial(task.sample, n), n * 137))
    measured = partial(_evaluation, "wsls", {}, measures=True)
    yield _row("`evaluate` of `wsls` with measures; {} episodes", EPISODES, measured)
    for options in TASKS:
        work = " ".join(f"{key}={value}" for key, value in options.items())
        yield _row(f"`bayes`, {work}; the same", EPISODES, partial(_evaluation, "bayes", options))
    specs = [f"{learner}+softmax" for learner in LEARNERS]
    for spec in [*specs, "rw:stay=0.1+softmax+epsilon", "bayes:window=16"]:
        yield _row(f"`{spec}`; the same", EPISODES, partial(_evaluation, spec, {}))
    agent = make_agent("delta+softmax")
    yield _row(
        "`record`; {} episodes",
        (100, 1000, 10_000),
        lambda n: (partial(record, agent, task, n), n * 137),
    )


if __name__ == "__main__":
    show(rows())
