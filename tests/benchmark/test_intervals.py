"""Each interval, on runs drawn from a large pool of episodes whose mean is the truth."""

from collections import defaultdict

import numpy as np
import pytest

from hiddenrule_agents import make_agent
from hiddenrule_agents.benchmark import Results, benchmark
from hiddenrule_agents.benchmark.intervals import bin_edges, share_interval
from hiddenrule_env import Task, evaluate
from hiddenrule_env.evaluation import mean_interval

POOL, RUNS = 20_000, 200
TASKS = {"calm": Task(horizon=20, schedule="never"), "noisy": Task(horizon=20, feedback_noise=0.2)}
LEARNS = 0.8  # the share of seeds that play like wsls; the others play at random


@pytest.fixture(scope="module")
def pool():
    accuracies = {
        (spec, name): evaluate(make_agent(spec), task, POOL).episode_accuracy
        for spec in ("bayes", "wsls", "fixed", "random")
        for name, task in TASKS.items()
    }
    for name in TASKS:  # perfect, but lost in one episode of 500
        accuracies["brittle", name] = np.where(np.arange(POOL) % 500, accuracies["bayes", name], 0)
    return accuracies


def truth(pool, agent, task):
    if task == "aggregate":
        return np.mean([truth(pool, agent, each) for each in TASKS], axis=0)
    shares = {"wsls": LEARNS, "random": 1 - LEARNS} if agent == "group" else {agent: 1}
    own = sum(share * pool[spec, task].mean() for spec, share in shares.items())
    bayes = pool["bayes", task].mean()
    return own, (own - 0.75) / (bayes - 0.75), own - bayes


@pytest.mark.parametrize(("episodes", "seeds"), [(2, 2), (5, 3), (60, 5), (600, 12), (3000, 4)])
def test_the_rows_intervals_cover_the_truth(pool, episodes, seeds):
    agents = {"wsls": "wsls", "fixed": "fixed", "brittle": "bayes", "group": ["wsls"] * seeds}
    real = benchmark(agents, TASKS, episodes=episodes)
    rng, covered = np.random.default_rng(0), defaultdict(list)
    truths = {(a, task): truth(pool, a, task) for a in agents for task in [*TASKS, "aggregate"]}
    for _ in range(RUNS):
        drawn, cells = rng.integers(POOL, size=episodes), dict(real.cells)
        group = np.where(rng.random(seeds) < LEARNS, "wsls", "random")
        for task in TASKS:
            specs = {real.plan["references"][task]["bayes"]: "bayes"}
            for agent in real.plan["agents"]:
                each = group if agent["name"] == "group" else [agent["name"]]
                specs |= zip(agent["cells"][task], each, strict=True)
            for key, spec in specs.items():
                own = pool[spec, task][drawn]
                correct = np.add.reduceat(np.rint(20 * own), bin_edges(episodes)[:-1])
                cells[key] = {"accuracy": own.mean(), "correct": correct}
                cells[key]["interval"] = mean_interval(own)
        for row in Results(real.plan, cells).rows:
            true = truths[row["agent"], row["task"]]
            for stem, value in zip(("ci", "score", "difference"), true, strict=True):
                if (low := row[f"{stem}_low"]) is not None:
                    covered[row["agent"], stem].append(low <= value <= row[f"{stem}_high"])
    assert len(covered) == (12 if episodes >= 60 else 8)  # a few episodes give no score's interval
    assert min(map(np.mean, covered.values())) >= 0.93


@pytest.mark.parametrize("episodes", [2, 10, 200])
@pytest.mark.parametrize("share", [0.5, 0.99])
def test_a_curves_band_covers_though_an_episodes_trials_all_agree(episodes, share):
    rng = np.random.default_rng(0)
    switches, right = rng.poisson(4, (2000, episodes)) + 1, rng.random((2000, episodes)) < share
    trials = switches.sum(1)
    low, high = share_interval((switches * right).sum(1) / trials, trials, episodes)
    assert np.mean((low <= share) & (share <= high)) >= 0.93
