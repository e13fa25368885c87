from dataclasses import replace

import numpy as np
import pytest
from policies import Follow, Raises
from scipy import stats

from hiddenrule_agents import make_agent
from hiddenrule_agents.benchmark import SUITE, AgentFailed, benchmark
from hiddenrule_agents.benchmark.sweeps import parse_sweep, parse_sweeps
from hiddenrule_env import Task, evaluate

SHORT = Task(horizon=30, schedule="hazard:0.05")


def accuracies(spec, task=SHORT, episodes=3000):
    return evaluate(make_agent(spec), task, episodes, seed=0).episode_accuracy


def by_agent(results, task=None):
    return {row["agent"]: row for row in results.ranking(task)}


def test_rows_are_ranked_and_scored_against_bayes_on_the_same_episodes():
    results = benchmark(["random", "delta", "bayes"], SHORT, episodes=3000)
    assert list(by_agent(results)) == ["bayes", "delta", "random"]
    for name, row in by_agent(results).items():
        own, bayes = accuracies(name), accuracies("bayes")
        interval = stats.norm.interval(0.95, own.mean(), stats.sem(own))
        assert row["accuracy"] == pytest.approx(own.mean())
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(interval, abs=6e-4)
        assert row["score"] == pytest.approx((own.mean() - 0.75) / (bayes.mean() - 0.75))


def test_a_paired_difference_agrees_with_a_paired_t_test():
    results = benchmark(["wsls", "delta"], SHORT, episodes=3000, versus="delta")
    first, second = accuracies("wsls"), accuracies("delta")
    low, high = stats.ttest_rel(first, second).confidence_interval()
    expected = pytest.approx(
        ((first - second).mean(), low, high), abs=3 / 3000
    )  # one unseen episode
    row = by_agent(results)["wsls"]
    assert results.compare("wsls", "delta") == expected
    assert (row["difference"], row["difference_low"], row["difference_high"]) == expected


def test_a_group_gives_the_mean_of_its_seeds_and_keeps_each():
    specs = [f"delta:alpha={alpha}+softmax" for alpha in (0.3, 0.4, 0.6, 0.8, 0.9)]
    results = benchmark({"five": specs}, SHORT, episodes=3000)
    (row,), means = results.rows, [accuracies(spec).mean() for spec in specs]
    low, high = stats.t.interval(0.95, 4, np.mean(means), stats.sem(means))
    assert (row["seeds"], row["accuracy"]) == (5, pytest.approx(np.mean(means)))
    assert row["ci_low"] < low < high < row["ci_high"]
    assert [seed["accuracy"] for seed in results.seed_rows] == pytest.approx(means)


def test_the_aggregate_is_the_mean_score_with_an_interval_like_the_bootstraps():
    tasks = [SHORT, Task(horizon=20, rules="rotations", schedule="never")]
    row = by_agent(benchmark(["tabular"], tasks, episodes=1500))["tabular"]
    samples = [accuracies(spec, task, 1500) for task in tasks for spec in ("tabular", "bayes")]

    def mean_score(*parts, axis):
        a, b, c, d = (part.mean(axis) for part in parts)
        return ((a - 0.75) / (b - 0.75) + (c - 0.25) / (d - 0.25)) / 2

    low, high = stats.bootstrap(
        samples, mean_score, paired=True, n_resamples=999, random_state=0
    ).confidence_interval
    assert (row["task"], row["score"]) == ("aggregate", pytest.approx(mean_score(*samples, axis=0)))
    assert (row["score_low"], row["score_high"]) == pytest.approx((low, high), abs=(high - low) / 4)


@pytest.mark.parametrize(
    ("task", "feedback"),
    [
        (SHORT, "none"),
        (Task(horizon=1), "reward"),
        (Task(horizon=30, feedback_noise=0.5), "reward"),
        (Task(horizon=30, schedule="hazard:0.75"), "label"),
    ],
)
def test_the_score_is_blank_where_bayes_cannot_gain(task, feedback):
    for seed in range(3):
        (row,) = benchmark(["fixed"], task, episodes=50, feedback=feedback, seed=seed).rows
        assert row["score"] is None


def test_a_users_rules_get_their_ceiling_from_the_points_drawn():
    rules = [lambda x: 0 * (x[..., 0] > 0)] * 2 + [lambda x: 1 * (x[..., 0] > 0)] * 2
    task = Task(horizon=10, rules=rules)
    (row,) = benchmark(["wsls"], task, episodes=40).rows
    right = task.sample(40, seed=0).points[..., 0] > 0
    assert row["no_feedback"] == pytest.approx(np.where(right, 0.5, 1).mean())


def test_an_agents_numbers_do_not_depend_on_its_company():
    alone = benchmark({"g": ["delta+softmax", "wsls+luce"]}, SHORT, episodes=200)
    agents = {"r": "random", "h": ["wsls", "delta"], "g": ["delta+softmax", "wsls+luce"]}
    assert by_agent(benchmark(agents, SHORT, episodes=200))["g"] == alone.rows[0]


def test_a_sweep_runs_each_agent_that_has_the_parameter():
    agents = ["delta:alpha=0.3+softmax:tau=5", "wsls", "policies:Follow"]
    sweep = {"tau": [0.05], "alpha": [0.9], "rule": [3]}
    rows = by_agent(benchmark(agents, SHORT, episodes=3000, sweep=sweep))
    same = {
        f"{agents[0]} @ tau=0.05": "delta:alpha=0.3+softmax:tau=0.05",
        f"{agents[0]} @ alpha=0.9": "delta:alpha=0.9+softmax:tau=5",
        "policies:Follow @ rule=3": "fixed:rule=3",
    }
    assert set(rows) == {*agents, *same}
    for name, spec in same.items():
        assert rows[name]["accuracy"] == accuracies(spec).mean()


def test_a_sweep_of_the_task_scores_each_value_against_its_own_bayes(tmp_path):
    sweep = {"feedback_noise": [0.1, 0.2], "task.hazard": [0.2], "feedback_delay": [2]}
    results = benchmark(["wsls"], SHORT, episodes=300, sweep=sweep, out=tmp_path)
    changes = [{}, *({"feedback_noise": p} for p in (0.1, 0.2)), {"schedule": "hazard:0.2"}]
    for row, change in zip(results.rows, [*changes, {"feedback_delay": 2}], strict=True):
        own, bayes = (
            accuracies(s, replace(SHORT, **change), 300).mean() for s in ("wsls", "bayes")
        )
        assert row["score"] == pytest.approx((own - 0.75) / (bayes - 0.75))
    assert [row["swept_value"] for row in results.rows] == [None, 0.1, 0.2, 0.2, 2]
    assert results.ranking() == results.rows[:1]
    assert (tmp_path / "sweep-feedback_noise.pdf").exists()


@pytest.mark.parametrize(
    ("settings", "floor", "has_measures"),
    [
        ({"rules": "grid:2x3"}, 0.25, False),
        ({"rules": "grid:2x1", "feedback_delay": 2, "feedback_noise": 0.1}, 0.25, False),
        ({"rules": "permutations"}, 0.25, True),
        ({"feedback_delay": 2}, 0.75, True),
    ],
)
def test_tasks_that_need_memory(settings, floor, has_measures):
    task = replace(SHORT, **settings)
    best, row = benchmark(["bayes", "random"], task, episodes=300, measures=True).rows
    assert (best["score"], row["no_feedback"]) == (1, pytest.approx(floor))
    assert row["accuracy"] == pytest.approx(0.25, abs=0.02)
    assert (best["set_loss_errors"] is not None) == has_measures


def test_an_intractable_reference_is_refused_before_any_work(tmp_path):
    task = Task(schedule="blocks:100-20000", horizon=20_000)
    with pytest.raises(ValueError, match=r"(?i)bayes"):
        benchmark(["fixed"], task, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_what_an_agent_was_trained_on_is_needed_and_shown(tmp_path):
    policy = Follow()
    policy.trained_on = {"feedback": "label", "horizon": 30, "schedule": "never"}
    with pytest.raises(ValueError, match="--feedback label"):
        benchmark([policy], SHORT, episodes=5)
    (row,) = benchmark([policy], SHORT, episodes=5, feedback="label").rows
    assert row["trained_on"] == "schedule=never"
    benchmark([policy], SHORT, episodes=5, feedback="reward", out=tmp_path)
    assert "trained on feedback=label, schedule=never" in (tmp_path / "report.html").read_text()


def test_the_text_of_a_sweep():
    assert parse_sweep("tau=0.1,2") == ("tau", [0.1, 2])
    assert parse_sweep("alpha=0.1:0.3:3") == ("alpha", [0.1, 0.2, 0.3])
    assert parse_sweep("tau=0.01:1:3:log") == ("tau", [0.01, 0.1, 1])
    assert parse_sweeps(["tau=1", "eps=0", "tau=2"]) == {"tau": [1, 2], "eps": [0]}
    for bad in ("tau", "tau=1:2", "tau=0:1:3:log", "tau=0:1:100000000000"):
        with pytest.raises(ValueError, match="FROM:TO:COUNT"):
            parse_sweep(bad)


def test_a_failing_policy_is_reported_and_the_rest_are_kept():
    with pytest.warns(AgentFailed, match=r"(?s)bad failed.*ZeroDivisionError.*policies\.py.*1 / 0"):
        good, bad = benchmark({"bad": Raises(), "good": Follow()}, SHORT, episodes=3000).rows
    assert (good["accuracy"], good["error"]) == (accuracies("fixed").mean(), None)
    assert bad["accuracy"] is None


def test_version_1_of_the_suite_never_changes():
    assert {name: str(task) for name, task in SUITE.items()} == {
        "default": "hazard:0.02",
        "study-test": "every:50",
        "study-train": "random:4",
        "volatile": "hazard:0.2",
        "stable": "hazard:0.004 horizon=500",
        "noisy": "hazard:0.02 feedback_noise=0.15",
        "rotations": "hazard:0.02 rules=rotations",
    }
