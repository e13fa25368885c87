import itertools
import subprocess
import sys

import numpy as np
import pytest
from command import hiddenrule
from hypothesis import given
from hypothesis import strategies as st

from hiddenrule_agents import make_agent
from hiddenrule_env import Task, apply_rule, ceiling, evaluate
from hiddenrule_env.evaluation import score
from hiddenrule_env.ideal.simplex import SimplexGrid

# The four rules' labels in each octant.
STANDARD = np.array([list(map(int, o)) for o in "3331 3333 1223 1222 0002 0000 2110 2111".split()])  # noqa: SIM905
ROTATIONS = (STANDARD[:, :1] + np.arange(4)) % 4
OWN_RULES = [lambda points, rule=rule: apply_rule(rule, points) for rule in range(4)]


def independent(chances):
    """The chance of each pattern of switches on trials 1, 2, ..."""
    patterns = itertools.product((0, 1), repeat=len(chances))
    return {p: np.prod(np.where(p, chances, 1 - np.array(chances))) for p in patterns}


def brute_force(patterns, feedback="reward", noise=0.0, labels=STANDARD):
    """The best accuracy, by trying every action after every history. It uses no beliefs."""
    horizon = len(next(iter(patterns))) + 1
    sequences = np.array(list(itertools.product(range(4), repeat=horizon)))
    changes = (np.diff(sequences) != 0).astype(int)
    prior = np.array([patterns.get(tuple(c), 0) / 4 / 3 ** c.sum() for c in changes])
    right = labels[:, None] == np.arange(4)[:, None]  # (octant, action, rule)
    heard = {
        "none": np.ones((8, 4, 1, 4)),
        "reward": np.where(np.stack([right, ~right], 2), 1 - noise, noise),
        "label": np.broadcast_to(right[:, None], (8, 4, 4, 4)),
    }[feedback]

    def total(joint):  # P(history, the rules from now on): (histories, sequences)
        joint = joint.reshape(len(joint), 4, -1)
        worth = np.einsum("hr,oar->hoa", joint.sum(2), right)
        if joint.shape[2] > 1:
            onward = np.einsum("hrs,oafr->hoafs", joint, heard)
            worth += total(onward.reshape(-1, joint.shape[2])).reshape(onward.shape[:4]).sum(3)
        return worth.max(2).mean(1)

    return total(prior[None])[0] / horizon


@pytest.mark.parametrize(
    ("schedule", "chances"),
    [
        ("never", [0, 0, 0]),
        ("hazard:0.1", [0.1] * 3),
        ("hazard:1", [1] * 3),
        ("every:2", [0, 1, 0]),
        ("at:1,3", [1, 0, 1]),
    ],
)
@pytest.mark.parametrize(
    ("feedback", "noise"),
    [("none", 0), ("reward", 0), ("reward", 0.2), ("reward", 0.5), ("reward", 1), ("label", 0.2)],
)
def test_bounds_hold_the_enumerated_optimum(schedule, chances, feedback, noise):
    found = ceiling(Task(horizon=4, schedule=schedule, feedback_noise=noise), feedback)
    best = brute_force(independent(chances), feedback, noise)
    assert found.lower - 1e-12 <= best <= found.upper + 1e-12
    assert found.upper - found.lower <= 0.001
    assert found.kind in ("exact", "proven")


@pytest.mark.parametrize(("feedback", "noise"), [("reward", 0), ("reward", 0.2), ("label", 0)])
def test_rotations_against_enumeration(feedback, noise):
    found = ceiling(Task(1, 1, 4, "hazard:0.1", "rotations", noise), feedback)
    best = brute_force(independent([0.1] * 3), feedback, noise, ROTATIONS)
    assert found.lower <= best <= found.upper < found.lower + 0.02


def test_own_schedule_without_a_counter_is_proven():
    class Rising:
        def switch_probability(self, trial, counter, horizon):
            return trial / 10

    found = ceiling(Task(horizon=4, schedule=Rising()))
    assert found.kind == "proven"
    assert found.lower <= brute_force(independent([0.1, 0.2, 0.3])) <= found.upper


@pytest.mark.parametrize(
    ("settings", "patterns"),
    [
        ({"schedule": "random:1,margin=0"}, {(1, 0, 0): 1 / 3, (0, 1, 0): 1 / 3, (0, 0, 1): 1 / 3}),
        ({"schedule": "blocks:2-3"}, {(0, 1, 0): 0.5, (0, 0, 1): 0.5}),
        ({"schedule": "hazard:0.1", "rules": OWN_RULES}, independent([0.1] * 3)),
    ],
)
@pytest.mark.parametrize(("feedback", "noise"), [("reward", 0), ("reward", 0.2), ("label", 0.2)])
def test_estimated_bounds_hold_the_enumerated_optimum(settings, patterns, feedback, noise):
    found = ceiling(Task(horizon=4, feedback_noise=noise, **settings), feedback)
    assert found.kind.startswith("estimated")
    assert found.lower <= brute_force(patterns, feedback, noise) <= found.upper < found.lower + 0.03


@pytest.mark.parametrize(
    ("schedule", "horizon", "reward", "label"),
    [
        ("never", 200, "0.997083", "0.997500"),
        ("every:50", 200, "0.988750", "0.990000"),
        ("hazard:0.02", 200, "0.9780", "0.98044"),
        ("hazard:0.2", 200, "0.8474", "0.8599"),
        ("hazard:0.05", 10, "0.9091517", "0.9201462"),
    ],
)
def test_known_optima(schedule, horizon, reward, label):
    for feedback, known in (("reward", reward), ("label", label)):
        found = ceiling(Task(schedule=schedule, horizon=horizon), feedback)
        rounding = 0.5 * 10.0 ** (2 - len(known))
        assert found.lower - rounding <= float(known) <= found.upper + rounding
        assert found.upper - found.lower <= 0.001


@pytest.mark.parametrize(
    ("schedule", "noise"),
    [("hazard:0.02", 0.15), ("hazard:0.001", 0.3), ("never", 0.45), ("at:30,90", 0.4)],
)
def test_noisy_bounds_are_narrow_and_just_above_bayes(schedule, noise):
    task = Task(schedule=schedule, feedback_noise=noise)
    found, bayes = ceiling(task), evaluate(make_agent("bayes"), task, 20_000)
    assert found.upper - found.lower <= 0.001
    assert bayes.ci_low - 0.001 <= found.upper
    assert found.lower <= bayes.ci_high + 0.002


@pytest.mark.parametrize(("schedule", "blocks"), [("never", 1), ("every:50", 2000)])
def test_long_horizons(schedule, blocks):
    # At 200 trials the optimum makes 7/12 of an error in the first block and 5/9 in each other.
    best = 1 - (7 / 12 + (blocks - 1) * 5 / 9) / 100_000
    found = ceiling(Task(schedule=schedule, horizon=100_000))
    assert found.lower <= best <= found.upper <= found.lower + 0.001


def test_no_feedback():
    for rules, best in (("standard", 0.75), ("rotations", 0.25)):
        found = ceiling(Task(rules=rules, schedule="blocks:20-60", horizon=10**9), "none")
        assert (found.lower, found.upper, found.kind) == (best, best, "exact")
    own = ceiling(Task(rules=OWN_RULES), "none")
    assert own.lower < 0.75 < own.upper < own.lower + 0.002
    assert own.kind.startswith("estimated")


@pytest.mark.parametrize("task", [Task(horizon=10**9), Task(horizon=10**5, schedule="random:4")])
def test_huge_tasks_get_trivial_bounds(task):
    found = ceiling(task)
    assert (found.lower, found.upper) == (0.75, 1)
    assert found.kind.startswith("trivial")


def test_can_gain():
    assert ceiling().can_gain
    assert not ceiling(feedback="none").can_gain
    for settings in ({"horizon": 1}, {"feedback_noise": 0.5}, {"schedule": "hazard:0.75"}):
        assert not ceiling(Task(**settings)).can_gain
    assert ceiling(Task(feedback_noise=0.5), "label").can_gain


def test_score():
    assert score(0.85, 0.95, 0.75) == pytest.approx(0.5)
    assert score(0.25, 1.0, 0.75) == -2
    assert score(0.8, 0.75, 0.75) is None
    assert score(0.8, 0.7, 0.75) is None


@given(st.lists(st.integers(0, 50), min_size=2, max_size=4).filter(any), st.floats(0.5, 3))
def test_a_belief_is_a_mixture_of_its_neighbours(masses, warp):
    grid, belief = SimplexGrid(len(masses), 7, warp), np.array(masses) / sum(masses)
    (nodes,), (weights,) = grid.neighbours(belief[:, None])
    assert weights.min() >= 0
    assert grid.beliefs[:, nodes] @ weights == pytest.approx(belief, abs=1e-14)


def test_bad_arguments():
    with pytest.raises(ValueError, match="feedback must be one of"):
        ceiling(Task(), "labels")
    with pytest.raises(TypeError, match="must be a Task"):
        ceiling("never")


def test_command():
    rows = hiddenrule("ceiling", "--schedule", "never", "--json").rows
    assert [row["feedback"] for row in rows] == ["none", "reward", "label"]
    assert [row["lower"] for row in rows] == pytest.approx([0.75, 0.997083, 0.9975], abs=1e-4)
    table = hiddenrule("ceiling", "--feedback", "none", "--rules", "rotations").out
    assert table.split()[-3:] == ["none", "exact", "0.25000"]


def test_importing_the_package_leaves_scipy_alone():
    check = "import sys, hiddenrule_env; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
