import csv
import itertools
import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from hiddenrule_env import Task, apply_rule
from hiddenrule_env.task.points import OCTANT_POINTS, octant

OCTANT_LABELS = ["3331", "3333", "1223", "1222", "0002", "0000", "2110", "2111"]


@pytest.fixture(scope="module")
def study():
    """Points, borders included, with the labels that the study's own code gives them."""
    with (Path(__file__).parent / "data" / "rule_labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    points = np.array([[row["x1"], row["x2"]] for row in rows], np.float32)
    return points, np.array([[row[f"rule{r}"] for row in rows] for r in range(4)], int)


def test_rules_match_the_study(study):
    points, labels = study
    for rule in range(4):
        assert (apply_rule(rule, points) == labels[rule]).all()
        assert apply_rule(rule, points[7].tolist()) == labels[rule, 7]
        assert (apply_rule(rule, points, "rotations") == (labels[0] + rule) % 4).all()


def test_the_octant_decides_the_labels_even_on_a_border(study):
    points, labels = study
    assert octant(OCTANT_POINTS).tolist() == list(range(8))
    assert [OCTANT_LABELS[o] for o in octant(points)] == ["".join(map(str, x)) for x in labels.T]


@pytest.mark.parametrize(
    ("m", "s"), [(1.5, 0.8), (1e-30, 1e-30), (1e36, 1e35), (1, 1e-4), (1e-9, 5)]
)
def test_points_follow_the_mixture_at_any_scale(m, s):
    points = Task(m=m, s=s).sample(200, seed=0).points.reshape(-1, 2)
    assert points.dtype == np.float32
    assert np.abs(points).max() <= m + 10 * s

    def mixture(x):
        return (stats.norm.cdf(x, m, s) + stats.norm.cdf(x, -m, s)) / 2

    for axis in (0, 1):
        assert stats.kstest(points[:, axis].astype(float), mixture).pvalue > 1e-3
    assert stats.chisquare(np.bincount(octant(points))).pvalue > 1e-3


def test_points_are_independent_across_axes_and_trials():
    points = Task(m=5, s=1).sample(500, seed=1).points
    noise = points - 5 * np.sign(points)
    series = [x for a in (points, noise, noise**2) for x in (a[:, 1:], a[:, :-1])]
    columns = np.concatenate([x.reshape(-1, 2) for x in series], axis=1)
    correlation = np.corrcoef(columns.T)
    correlation[np.abs(correlation - 26**-0.5) < 0.02] = 0  # a point with its own noise
    assert np.abs(correlation - np.eye(12)).max() < 0.015


def test_rules_start_uniform_and_jump_uniformly_at_switches_only():
    episodes = Task(schedule="hazard:0.1").sample(3000, seed=0)
    jumps = np.diff(episodes.rules) % 4
    assert not episodes.switches[:, 0].any()
    assert ((jumps > 0) == episodes.switches[:, 1:]).all()
    assert episodes.switches[:, 1:].mean() == pytest.approx(0.1, abs=0.002)
    assert stats.chisquare(np.bincount(episodes.rules[:, 0])).pvalue > 1e-3
    assert stats.chisquare(np.bincount(jumps.ravel())[1:]).pvalue > 1e-3
    for rule in range(4):
        used = episodes.rules == rule
        assert (episodes.targets[used] == apply_rule(rule, episodes.points[used])).all()


@pytest.mark.parametrize(
    ("schedule", "times"),
    [
        ("every:50", [50, 100, 150]),
        ("at:90,30", [30, 90]),
        ([1, 199], [1, 199]),
        (np.array([7]), [7]),
        ([], []),
        ("never", []),
        ("hazard:0", []),
        ("hazard:1", list(range(1, 200))),
        ("blocks:70-70", [70, 140]),
        ("random:2,margin=99", [99, 100]),
    ],
)
@pytest.mark.parametrize("n", [1, 1000])
def test_fixed_switch_times(schedule, times, n):
    switches = Task(schedule=schedule).sample(n, seed=0).switches
    assert (switches == np.isin(np.arange(200), times)).all()


def test_random_times_are_uniform_over_sets():
    switches = Task(horizon=10, schedule="random:3,margin=2").sample(20_000, seed=0).switches
    seen = Counter(tuple(np.flatnonzero(row)) for row in switches)
    assert set(seen) == set(itertools.combinations(range(2, 8), 3))
    assert stats.chisquare(list(seen.values())).pvalue > 1e-3


def test_the_studys_training_schedule_keeps_its_margin():
    switches = Task(schedule="random:4").sample(3000, seed=0).switches
    assert (switches.sum(1) == 4).all()
    assert np.flatnonzero(switches.any(0)).tolist() == list(range(20, 180))


@pytest.mark.parametrize(("n", "horizon"), [(1, 30_000), (5, 9000), (600, 400)])
def test_block_lengths_are_uniform_with_both_ends(n, horizon):
    switches = Task(horizon=horizon, schedule="blocks:3-7").sample(n, seed=0).switches
    lengths = np.concatenate([np.diff(np.flatnonzero(row), prepend=0)[:-3] for row in switches])
    assert set(lengths) == {3, 4, 5, 6, 7}
    assert stats.chisquare(np.bincount(lengths)[3:]).pvalue > 1e-3


def test_a_users_own_schedule_and_rules():
    class EveryThird:
        counts = "age"

        def switch_probability(self, trial, counter, horizon):
            return counter == 3

    rules = [lambda x, r=r: np.full(x.shape[:-1], r) for r in range(4)]
    episodes = Task(horizon=8, schedule=EveryThird(), rules=rules).sample(50, seed=0)
    assert (episodes.switches == [0, 0, 0, 1, 0, 0, 1, 0]).all()
    assert (episodes.targets == episodes.rules).all()


def test_a_faulty_schedule_or_rule_is_named():
    class TooSure:
        def switch_probability(self, trial, counter, horizon):
            return 1.5

    with pytest.raises(ValueError, match=r"TooSure.*1\.5"):
        Task(schedule=TooSure())
    with pytest.raises(ValueError, match=r"rule 0.*not 4"):
        Task(rules=[lambda x: np.full(x.shape[:-1], 4)] * 4).sample(1)


def test_noise_does_not_change_the_episodes():
    plain, noisy = (Task(feedback_noise=p).sample(500, seed=3) for p in (0, 0.2))
    assert (plain.points == noisy.points).all()
    assert (plain.targets == noisy.targets).all()


def test_settings_survive_json():
    task = Task(m=2, schedule=[30, 90], rules="rotations", feedback_noise=0.1)
    assert Task(**json.loads(json.dumps(task.settings()))) == task
    assert str(task) == "at:30,90 m=2.0 rules=rotations feedback_noise=0.1"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"m": 0}, "m must"),
        ({"m": float("nan")}, "nan"),
        ({"m": "1"}, "'1'"),
        ({"s": -1}, "-1"),
        ({"s": 1e-5}, "1e-4"),
        ({"m": 3e38, "s": 3e37}, "float32"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 2.5}, "2.5"),
        ({"feedback_noise": 1.1}, "1.1"),
        ({"rules": "other"}, "rotations"),
        ({"rules": [abs]}, "number of rules"),
        ({"schedule": "sometimes"}, "sometimes.*every:50"),
        ({"schedule": "hazard:2"}, "from 0 to 1"),
        ({"schedule": "hazard:often"}, "often"),
        ({"schedule": "every:0"}, "period"),
        ({"schedule": "at:200"}, "1 to 199"),
        ({"schedule": [0]}, "1 to 199"),
        ({"schedule": [1.5]}, "1.5"),
        ({"schedule": "blocks:9-3"}, "longest"),
        ({"schedule": "random:4", "horizon": 40}, "margin 20"),
        ({"schedule": 0.02}, "0.02"),
    ],
)
def test_bad_settings_are_named(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Task(**keywords)


def test_an_absurd_sample_is_refused():
    with pytest.raises(ValueError, match="memory"):
        Task().sample(10**11)


def test_a_task_that_version_0_1_pickled():
    stored = (
        b"ccopy_reg\n_reconstructor\n(chiddenrule_env.task\nTask\nc__builtin__\nobject\nNtR"
        b"(Vm\nF1.5\nVs\nF0.8\nVhorizon\nI9\nVschedule\nVevery:3\nVrules\nVrotations\n"
        b"Vfeedback_noise\nF0.0\ndb."
    )
    task, same = pickle.loads(stored), Task(horizon=9, schedule="every:3", rules="rotations")
    assert task == same
    assert (task.sample(2, seed=0).targets == same.sample(2, seed=0).targets).all()
