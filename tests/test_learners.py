import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from hiddenrule_agents.learners import (
    LEARNERS,
    Attention,
    Bayes,
    Delta,
    Features,
    Fixed,
    RescorlaWagner,
    Setting,
    Stay,
    Tabular,
    WinStayLoseShift,
    start_learning,
)
from hiddenrule_env import Task, apply_rule

THREE = Setting(rules=3, actions=3)
APART, TWO_AGREE = [0, 1, 2], [0, 0, 2]


def values_after(learner, *trials, then=APART):
    """Each trial is (the rules' answers, action, reward); a reward of None is a miss."""
    learning = start_learning(learner, 1, THREE)
    for answers, action, reward in trials:
        learning.values(np.array(answers)[:, None], None)
        learning.choose(np.array([action]), missed=np.array([reward is None]))
        learning.update(np.array([reward or 0]))
    return learning.values(np.array(then)[:, None], None)[:, 0].tolist()


def test_fixed():
    assert values_after(Fixed(2), (APART, 0, 1), then=[2, 2, 1]) == [0, 1, 0]


def test_wsls_narrows_down_then_restarts():
    first, second, third = (TWO_AGREE, 0, 1), (APART, 0, 0), (APART, 1, 0)
    assert values_after(WinStayLoseShift(), first) == [0.5, 0.5, 0]
    assert values_after(WinStayLoseShift(), first, second) == [0, 1, 0]
    assert values_after(WinStayLoseShift(), first, second, third) == [0.5, 0, 0.5]


def test_delta_takes_the_largest_q_of_an_actions_rules():
    won, lost = (TWO_AGREE, 0, 1), (APART, 0, 0)
    assert values_after(Delta(0.5), won, then=TWO_AGREE) == [0.75, 0, 0.25]
    # Q: (.75, .75, .25), decayed (.7, .7, .3), then (.63, .73, .37), and decayed again.
    learner = Delta(0.5, alpha_error=0.1, decay=0.2)
    assert values_after(learner, won, lost) == pytest.approx([0.604, 0.684, 0.396])


def test_rescorla_wagner_teaches_only_the_chosen_rules():
    won, lost = (TWO_AGREE, 0, 1), (APART, 0, 0)
    assert values_after(RescorlaWagner(0.5), won) == [0.75, 0.75, 0.5]
    learner = RescorlaWagner(0.5, alpha_error=0.2)
    assert values_after(learner, won, lost) == pytest.approx([0.6, 0.75, 0.5])
    assert values_after(learner, won, lost, then=TWO_AGREE) == pytest.approx([0.75, 0, 0.5])


def test_features_share_one_error_and_the_others_decay():
    won, again = (TWO_AGREE, 0, 1), (APART, 0, 1)
    assert values_after(Features(0.4, 0.5), won, then=TWO_AGREE) == pytest.approx([0.8, 0, 0])
    assert values_after(Features(0.4, 0.5), won, won) == pytest.approx([0.48, 0.48, 0])
    assert values_after(Features(0.4, 0.5), won, again) == pytest.approx([0.64, 0.2, 0])


def test_stay_follows_the_share_of_the_last_chosen_rules():
    learner, chose = Stay(Fixed(2), -0.6), (TWO_AGREE, 0, 0)
    assert values_after(learner) == [0, 0, 1]
    assert values_after(learner, chose) == pytest.approx([-0.3, -0.3, 1])
    assert values_after(learner, chose, then=[1, 1, 0]) == pytest.approx([1, -0.6, 0])
    assert values_after(learner, chose, (APART, 0, None)) == [0, 0, 1]


def test_attention():
    won, lost = (TWO_AGREE, 0, 1), (APART, 0, 0)
    assert values_after(Attention(0.4, 0.5), won) == pytest.approx([0.4, 0.4, 0.2])
    assert values_after(Attention(0.4, 0.5), won, lost) == pytest.approx([0.2, 8 / 15, 4 / 15])
    assert values_after(Attention(0.4, 0.5, focus=2), won) == pytest.approx([4 / 9, 4 / 9, 1 / 9])
    assert values_after(Attention(1, 1), (APART, 0, 1), lost) == [0, 0.5, 0.5]


def test_time_passes_on_a_missed_trial():
    won, missed = (APART, 0, 1), (APART, 1, None)
    assert values_after(Delta(1, decay=0.5), won, missed) == [0.625, 0.375, 0.375]
    assert values_after(Bayes(0.2, 0), won, missed) == pytest.approx([0.66, 0.17, 0.17])


@pytest.mark.parametrize("learner", [Bayes(0, 0), WinStayLoseShift(), Attention(1, 1)])
def test_impossible_feedback_leaves_a_valid_state(learner):
    sure = (APART, 0, 1)
    assert values_after(learner, sure, (APART, 2, 1)) == [0, 0, 1]
    assert values_after(learner, sure, (TWO_AGREE, 1, 1)) == [1, 0, 0]  # fits no rule


def test_tabular_learns_each_octant_apart():
    learning, answers = start_learning(Tabular(0.5), 1, Setting(4)), np.zeros((4, 1), int)
    here, near, far = np.array([[[2.0, 1]], [[5, 1]], [[1, 2]]])
    learning.values(answers, here)
    learning.choose(np.array([1]))
    learning.update(np.array([0.0]))
    assert learning.values(answers, far)[:, 0].tolist() == [0.5] * 4
    learning.choose(np.array([1]))
    learning.update(np.array([0.0]), labels=np.array([3]))
    assert learning.values(answers, near)[:, 0].tolist() == [0.5, 0.25, 0.5, 0.5]
    assert learning.values(answers, far)[:, 0].tolist() == [0.25, 0.25, 0.25, 0.75]


T = 6


def blocks_prior(times):
    *closed, last = np.diff([0, *times, T])
    return math.prod((2 <= n <= 4) / 3 for n in closed) * sum(n >= last for n in (2, 3, 4)) / 3


SWITCH_SET_PRIORS = {
    "hazard:0.3": lambda times: 0.3 ** len(times) * 0.7 ** (T - 1 - len(times)),
    "every:2": lambda times: times == (2, 4),
    "at:1,5": lambda times: times == (1, 5),
    "never": lambda times: times == (),
    "random:2,margin=1": lambda times: len(times) == 2 and times[-1] <= 4,
    "blocks:2-4": blocks_prior,
}


@pytest.mark.parametrize("schedule", SWITCH_SET_PRIORS)
@pytest.mark.parametrize(("noise", "labelled"), [(0, False), (0.2, False), (0.2, True)])
def test_bayes_matches_a_sum_over_every_sequence_of_rules(schedule, noise, labelled):
    task, rng = Task(horizon=T, schedule=schedule, feedback_noise=noise), np.random.default_rng(0)
    paths = np.array(list(itertools.product(range(4), repeat=T)))
    switch_sets = [tuple(np.flatnonzero(np.diff(path)) + 1) for path in paths]
    prior = np.array([SWITCH_SET_PRIORS[schedule](s) / 3 ** len(s) for s in switch_sets])
    n = 8
    episodes, weights = task.sample(n, seed=1), np.tile(prior[:, None], n)
    learning = start_learning(Bayes(), n, Setting.of(task))
    for t in range(T):
        answers = np.array([apply_rule(r, episodes.points[:, t]) for r in range(4)])
        given, targets = answers[paths[:, t]], episodes.targets[:, t]
        expected = [(weights * (given == a)).sum(0) / weights.sum(0) for a in range(4)]
        np.testing.assert_allclose(learning.values(answers, None), expected, atol=1e-12)
        actions = rng.integers(4, size=n)
        rewards = (actions == targets) ^ (rng.random(n) < noise)
        learning.choose(actions)
        learning.update(rewards, targets if labelled else None)
        if labelled:
            weights *= given == targets
        else:
            weights *= np.where((given == actions) == rewards, 1 - noise, noise)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("fixed", {"rule": [0, 3]}),
        ("delta", {"alpha": [0.2, 0.9], "alpha_error": [0.5, 0.1], "decay": [0, 0.3]}),
        ("attention", {"eta_right": [0.2, 0.9], "eta_wrong": [0.5, 0.1], "focus": [1, 3]}),
        ("bayes", {"hazard": [0.01, 0.4], "noise": [0, 0.2]}),
        ("rw", {"alpha": [0.2, 0.9], "alpha_error": [0.5, 0.1]}),
        ("features", {"alpha": [0.2, 0.9], "decay": [0, 0.3]}),
        ("tabular", {"alpha": [0.2, 0.9]}),
    ],
)
def test_array_parameters_equal_separate_runs(name, settings):
    points, rng = Task().sample(2, seed=0).points, np.random.default_rng(0)
    actions, rewards = rng.integers(4, size=(2, 200)), rng.integers(2, size=(2, 200))

    def run(members):
        given = {key: np.array(values)[members] for key, values in settings.items()}
        learning = start_learning(replace(LEARNERS[name](), **given), len(members), Setting(4))
        for t in range(40):
            seen = points[members, t]
            values = learning.values(np.array([apply_rule(r, seen) for r in range(4)]), seen)
            learning.choose(actions[members, t])
            learning.update(rewards[members, t])
        return values

    np.testing.assert_allclose(run([0, 1]), np.hstack([run([0]), run([1])]))
