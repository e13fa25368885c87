"""Many rules, grids and delays: their laws, their Bayes observer, and their ceilings."""

import itertools
import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from hiddenrule_agents import Agent, make_agent, record
from hiddenrule_agents.learners import LEARNERS, Setting, start_learning
from hiddenrule_env import Task, apply_rule, ceiling, evaluate
from hiddenrule_env.ideal import check_tractable
from hiddenrule_env.wrappers import Feedback, RevealLabel

ID = "HiddenRule-v0"


def stripes(count):
    return [
        lambda x, r=r: (np.floor(x[..., 0] * (1 + r % 7)).astype(int) + r) % 4 for r in range(count)
    ]


def test_permutations_are_in_lexicographic_order():
    points = Task().sample(1, seed=0).points[0]
    for rule, order in enumerate(itertools.permutations(range(4))):
        expected = np.take(order, apply_rule(0, points))
        np.testing.assert_equal(apply_rule(rule, points, "permutations"), expected)


@pytest.mark.parametrize(
    "rules", [stripes(2), stripes(3), "permutations", stripes(256), stripes(1024)]
)
def test_any_number_of_rules_start_and_jump_uniformly(rules):
    task = Task(rules=rules, schedule="hazard:0.5", horizon=6)
    trials, count = task.sample(12_000, seed=0), task.rule_set.count
    jumps = np.diff(trials.rules) % count
    assert ((jumps > 0) == trials.switches[:, 1:]).all()
    assert stats.chisquare(np.bincount(trials.rules[:, 0], minlength=count)).pvalue > 1e-3
    assert (
        count == 2 or stats.chisquare(np.bincount(jumps.ravel(), minlength=count)[1:]).pvalue > 1e-3
    )
    for rule in (0, count - 1):
        used = trials.rules == rule
        np.testing.assert_equal(trials.targets[used], apply_rule(rule, trials.points[used], rules))


@pytest.mark.parametrize(
    ("m", "s"), [(1.5, 0.8), (1, 1e-4), (1e-9, 5), (1e-30, 1e-30), (1e36, 1e35)]
)
@pytest.mark.parametrize(("a", "b"), [(32, 3), (1, 2), (5, 32)])
def test_cells_are_equally_likely_and_numbered_by_column_then_row(m, s, a, b):
    trials = Task(m, s, rules=f"grid:{a}x{b}").sample(150, seed=0)
    assert stats.chisquare(np.bincount(trials.contexts.ravel(), minlength=a * b)).pvalue > 1e-4
    x = trials.points.astype(float)
    share = (stats.norm.cdf(x, m, s) + stats.norm.cdf(x, -m, s)) / 2
    expected = (share[..., 0] * a).astype(int) * b + (share[..., 1] * b).astype(int)
    assert (trials.contexts == expected).mean() > 0.9999


@pytest.mark.parametrize(("n", "horizon"), [(3000, 30), (3, 30_000)])
@pytest.mark.parametrize("schedule", ["hazard:0.1", "hazard:0.9", "every:3", "never"])
def test_a_cells_label_follows_the_schedule_between_its_visits(schedule, n, horizon):
    trials = Task(rules="grid:2x2", schedule=schedule, horizon=horizon).sample(n, seed=0)
    np.testing.assert_equal(trials.rules, trials.targets)
    kind, _, number = schedule.partition(":")
    seen = {}
    for cells, labels, switches in zip(trials.contexts, trials.rules, trials.switches, strict=True):
        last = {}
        for t, (cell, label) in enumerate(zip(cells.tolist(), labels.tolist(), strict=True)):
            before, old = last.get(cell, (None, label))
            assert switches[t] == (label != old)
            if before is not None:
                chances = t // 3 - before // 3 if kind == "every" else t - before
                seen.setdefault(chances, []).append((label - old) % 4)
            last[cell] = t, label
    h = {"hazard": float(number or 0), "every": 1, "never": 0}[kind]
    one_step = np.where(np.eye(4, dtype=bool), 1 - h, h / 3)
    for chances in (1, 2, 3):
        found = np.bincount(seen[chances], minlength=4) / len(seen[chances])
        expected = np.linalg.matrix_power(one_step, chances)[0]
        assert found == pytest.approx(expected, abs=2 / len(seen[chances]) ** 0.5)


def test_sizes_and_schedules_that_a_grid_cannot_take_are_refused():
    for keywords, message in [
        ({"rules": "grid:33x1"}, "1 to 32"),
        ({"rules": "grid:2x2", "schedule": "blocks:3-9"}, "counter"),
        ({"rules": "grid:2x2", "horizon": 10**7}, "horizon"),
        ({"rules": stripes(1025)}, "1,024"),
        ({"feedback_delay": -1}, "feedback_delay"),
    ]:
        with pytest.raises(ValueError, match=message):
            Task(**keywords)
    with pytest.raises(ValueError, match="from 1 to 131,072"):
        gym.make_vec(ID, 10**6, rules="grid:32x32")
    with pytest.raises(ValueError, match="at most 1,249 episodes"):
        check_tractable(Task(schedule="blocks:100-2000", horizon=2000), 10_000)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("rules", ["standard", "grid:2x2"])
def test_delayed_feedback_shows_exactly_that_late_and_never_in_the_next_episode(mode, kind, rules):
    n, delay, rng = 3, 2, np.random.default_rng(0)
    how = {"autoreset_mode": gym.vector.AutoresetMode(mode)}
    how = {"vector_kwargs": how} if kind == "sync" else how
    prompt, late = (
        RevealLabel(
            Feedback(gym.make_vec(ID, n, kind, horizon=6, rules=rules, feedback_delay=k, **how))
        )
        for k in (0, delay)
    )
    prompt.reset(seed=0), late.reset(seed=0)
    owed, idle = [[(0, [0] * 4)] * delay for _ in range(n)], np.zeros(n, bool)
    for step in range(40):
        actions = rng.integers(4, size=n)
        (shown, earned, _, ended, info), (seen, paid, _, _, late_info) = (
            envs.step(actions) for envs in (prompt, late)
        )
        for i in np.flatnonzero(~idle):
            if mode == "SameStep" and ended[i]:
                assert not seen[i, 2:].any()
                shown[i], seen[i] = info["final_obs"][i], late_info["final_obs"][i]
            owed[i].append((earned[i], shown[i, -4:].tolist()))
            assert (paid[i], seen[i, -4:].tolist()) == owed[i].pop(0)
            assert seen[i, 4:12].tolist() == np.eye(8)[actions[i] + 4 * (paid[i] == 0)].tolist()
        assert not paid[idle].any() and not seen[idle, 2:].any()
        cut = (np.arange(n) == 1) & (step == 8) | (ended & (mode == "Disabled"))
        if cut.any():
            for envs in (prompt, late):
                envs.reset(options={"reset_mask": cut.copy()})
        for i in np.flatnonzero(ended | cut):
            owed[i] = [(0, [0] * 4)] * delay
        idle = ended & ~cut & (mode == "NextStep")


@pytest.mark.parametrize("rules", ["standard", "permutations", "grid:3x2"])
def test_a_vector_envs_annotations_are_those_of_the_trial_just_answered(rules):
    task = {"rules": rules, "horizon": 30, "schedule": "hazard:0.2", "feedback_delay": 1}
    envs, env = gym.make_vec(ID, 1, **task), gym.make(ID, **task)
    envs.reset(seed=0), env.reset(seed=0)
    for trial in range(30):
        assert envs.step([trial % 4])[1] == env.step(trial % 4)[1]
        own, single = envs.unwrapped.annotations(), env.unwrapped.annotations()
        np.testing.assert_equal(own.arrays(), single[-1:].arrays())
    envs.step([0])
    assert envs.unwrapped.annotations().targets.tolist() == [-1]


def enumerated_posterior(task, trials, hazards, labelled, window):
    """P(the rule of the point's cell), by a sum over every history of every cell's rule."""
    horizon, delay, noise = task.horizon, task.feedback_delay, task.feedback_noise
    cells = task.rule_set.contexts or 1
    paths = np.array(list(itertools.product(range(4), repeat=horizon * cells)), np.int8)
    paths = paths.reshape(-1, cells, horizon)
    prior = np.where(np.diff(paths) == 0, 1 - hazards, hazards / 3).prod((1, 2))
    cell = np.zeros(horizon, int) if trials.contexts is None else trials.contexts
    in_force = paths[:, cell, np.arange(horizon)]
    answers = np.array([apply_rule(r, trials.points, task.rules) for r in range(4)])
    targets = answers[in_force, np.arange(horizon)]
    for t in range(horizon):
        weights = prior.copy()
        for j in range(max(t - window, 0), t - delay):
            if labelled:
                weights *= targets[:, j] == trials.labels[j + delay]
            else:
                fits = (targets[:, j] == trials.actions[j]) == trials.rewards[j + delay]
                weights *= np.where(fits, 1 - noise, noise)
        yield np.bincount(in_force[:, t], weights, 4) / weights.sum(), answers[:, t]


@pytest.mark.parametrize(("rules", "horizon"), [("grid:2x1", 4), ("standard", 6)])
@pytest.mark.parametrize("schedule", ["hazard:0.2", "hazard:0.9", "every:2"])
@pytest.mark.parametrize(("delay", "window"), [(0, None), (1, None), (2, None), (0, 2), (1, 2)])
@pytest.mark.parametrize("feedback", ["reward", "label"])
def test_bayes_matches_a_sum_over_every_history(rules, horizon, schedule, delay, window, feedback):
    task = Task(1.5, 0.8, horizon, schedule, rules, feedback_noise=0.2, feedback_delay=delay)
    hazards = np.arange(1, horizon) % 2 == 0 if schedule == "every:2" else float(schedule[7:])
    agent = make_agent(f"bayes:window={window}+luce" if window else "bayes+luce")
    data = record(agent, task, episodes=3, feedback=feedback)
    for trials in (data[i] for i in range(3)):
        found = enumerated_posterior(task, trials, hazards, feedback == "label", window or horizon)
        for t, (posterior, answers) in enumerate(found):
            assert trials.probabilities[t] == pytest.approx(np.bincount(answers, posterior, 4))
            assert window or trials.posterior[t] == pytest.approx(posterior)


@pytest.mark.parametrize("spec", ["bayes", "bayes:window=4", "bayes:hazard=0.1", "delta:decay=0.2"])
def test_a_delay_is_prompt_feedback_with_the_last_trials_untold(spec):
    task, n, delay = Task(schedule="blocks:2-4", horizon=12, feedback_noise=0.1), 5, 3
    data, learner = record(make_agent("random"), task, n), make_agent(spec).learner
    answers = task.rule_set.answers(data.points)

    def values(setting, until, arrives):
        learning = start_learning(learner, n, setting)
        for t in range(until + 1):
            found = learning.values(answers[..., t], None)
            learning.choose(data.actions[:, t])
            if arrives(t):
                learning.update(data.rewards[:, t - setting.delay])
        return found

    for now in range(task.horizon):
        expected = values(Setting.of(task), now, lambda t, now=now: t < now - delay)
        late = values(Setting(4, 4, task, delay=delay), now, lambda t: True)
        np.testing.assert_allclose(late, expected)


@dataclass
class Forgetful:
    """A user's learner, written for one rule and one trial at a time."""

    def start(self, n, setting):
        return np.ones((setting.rules, n), int)

    def advance(self, state, trial):
        return 0.9 * state + trial.index % 3

    def values(self, state, trial):
        return trial.vote(state)

    def update(self, state, trial, result):
        state += result.fits
        return state


@pytest.mark.parametrize("name", [*LEARNERS, "delta:decay=0.1", "own"])
@pytest.mark.parametrize("delay", [0, 2])
def test_every_learner_runs_once_for_each_cell(name, delay):
    learner = Forgetful() if name == "own" else make_agent(name).learner
    task, n = Task(rules="grid:3x1", horizon=25, schedule="hazard:0.1", feedback_delay=delay), 4
    data = record(make_agent("random"), task, n)
    whole = start_learning(learner, n, Setting.of(task))
    alone = [start_learning(learner, n, Setting(4, 4, task, None, delay)) for _ in range(3)]
    answers, anywhere = np.tile(np.arange(4)[:, None], n), np.ones((n, 2))
    for t, cells in enumerate(data.contexts.T):
        each = np.array([learning.values(answers, anywhere) for learning in alone])
        found = whole.values(answers, data.points[:, t], cells)
        np.testing.assert_allclose(found.T, each[cells, :, np.arange(n)])
        for cell, learning in enumerate([*alone, whole]):
            learning.choose(data.actions[:, t], missed=(cells != cell) & (learning is not whole))
            learning.update(data.rewards[:, t])


def test_stay_follows_the_last_visit_to_the_cell_even_without_feedback():
    task = Task(rules="grid:2x2", horizon=30)
    data = record(make_agent("random:stay=1"), task, 5, feedback="none")
    for cells, actions in zip(data.contexts, data.actions, strict=True):
        assert len(set(zip(cells, actions, strict=True))) == len(set(cells))
    assert len(set(data.actions.ravel())) == 4


CAPACITY = {"schedule": "never", "horizon": 256}
INTEGRATION = {"schedule": "hazard:0.002", "horizon": 512}
DELAY = {"schedule": "hazard:0.005", "horizon": 256}


@pytest.mark.parametrize(
    ("keywords", "greedy", "under_label", "window_score", "kind"),
    [
        (CAPACITY | {"rules": "grid:4x2"}, 0.953125, 0.976562, 0.78, "exact"),
        (CAPACITY | {"rules": "grid:8x4"}, 0.813097, 0.906278, 0.25, "exact"),
        (CAPACITY | {"rules": "grid:8x8"}, 0.654297, 0.815827, 0.16, "exact"),
        (INTEGRATION | {"feedback_noise": 0.3}, 0.9656, None, 0.69, "proven"),
        (DELAY | {"feedback_delay": 1}, 0.9894, 0.9905, 1.0, "estimated"),
        (DELAY | {"feedback_delay": 9}, 0.9646, 0.9661, 0.99, "estimated"),
        (DELAY | {"feedback_delay": 27}, 0.9169, 0.9181, 0.0, "estimated"),
        ({"rules": "permutations"}, 0.9248, 0.9523, None, "estimated"),
        (DELAY | {"rules": "grid:4x4"}, 0.7964, 0.8888, None, "estimated"),
    ],
)
def test_known_answers(keywords, greedy, under_label, window_score, kind):
    task, slack = Task(**keywords), 1e-6 if kind == "exact" else 5e-4
    best, bayes = ceiling(task), evaluate(make_agent("bayes"), task, 1000)
    assert bayes.accuracy == pytest.approx(greedy, abs=bayes.ci_high - bayes.ci_low)
    assert best.kind.startswith(kind)
    assert best.lower - slack <= greedy <= best.upper + slack
    if under_label:
        labelled = ceiling(task, "label")
        assert labelled.lower - slack <= under_label <= labelled.upper + slack
    if window_score is not None:
        assert best.upper - best.lower <= 0.003
        floor, window = best.without_feedback, evaluate(make_agent("bayes:window=16"), task, 1000)
        score = (window.accuracy - floor) / (bayes.accuracy - floor)
        assert score == pytest.approx(window_score, abs=0.06)


@pytest.mark.parametrize(
    "keywords",
    [
        {"rules": "grid:2x2", "schedule": "hazard:0.1", "feedback_delay": 3},
        {"rules": "grid:2x1", "schedule": "hazard:0.9"},
        {"rules": "grid:1x1", "schedule": "never", "feedback_noise": 1},
        {"rules": "grid:3x1", "schedule": "every:4", "feedback_noise": 0.2, "feedback_delay": 1},
        {"rules": "rotations", "schedule": "hazard:0.05", "feedback_delay": 2},
        {"rules": stripes(5), "schedule": "blocks:3-6", "feedback_delay": 2},
        {"feedback_delay": 12},
    ],
)
@pytest.mark.parametrize("feedback", ["none", "reward", "label"])
def test_ceilings_hold_greedy_bayes_in_any_combination(keywords, feedback):
    task = Task(horizon=12, **keywords)
    best, bayes = ceiling(task, feedback), evaluate(make_agent("bayes"), task, 8000, 1, feedback)
    slack = bayes.ci_high - bayes.ci_low
    assert best.lower - slack <= bayes.accuracy <= best.upper + slack
    assert feedback == "reward" or best.upper - best.lower < 0.01


@pytest.mark.parametrize("keywords", [{"rules": "grid:2x2"}, {"rules": "permutations"}])
@pytest.mark.parametrize("name", LEARNERS)
def test_no_learner_beats_a_quarter_without_feedback_or_before_it_arrives(name, keywords):
    for feedback, delay in (("none", 0), ("label", 9)):
        task = Task(horizon=10, feedback_delay=delay, **keywords)
        assert evaluate(make_agent(name), task, 3000, 0, feedback).accuracy < 0.27


def test_measures_without_a_meaning_are_blank():
    def blank(**keywords):
        found = evaluate(make_agent("wsls"), Task(**keywords), 40, measures=True).measures.summary()
        return {name for name, (value, n) in found.items() if math.isnan(value) and n == 0}, found

    assert blank(rules="permutations")[0] == set()
    assert blank(feedback_delay=2)[0] == {"perseverative_errors", "win_stay", "lose_shift"}
    names, found = blank(rules="grid:2x2")
    assert names == set(found) - {"accuracy"}


def test_an_agent_with_no_memory_draws_a_flat_switch_curve():
    task = Task(schedule="hazard:0.2")
    measures = evaluate(make_agent("fixed"), task, 5000, measures=True).measures
    # After a switch that changes the behaviour, the new rule is f1 or f2 in 4 cases of 10.
    assert measures.switch_curve[:15] == pytest.approx(0.4 + 0.6 * 0.5, abs=0.02)


def test_a_recording_holds_what_evaluate_scores(tmp_path):
    task, agent = Task(horizon=20, feedback_noise=0.3), make_agent("delta:alpha=0.5+softmax")
    data, drawn = record(agent, task, 9, seed=3), task.sample(9, seed=3)
    np.testing.assert_equal((data.points, data.rules), (drawn.points, drawn.rules))
    right = data.actions == drawn.targets
    np.testing.assert_allclose(right.mean(1), evaluate(agent, task, 9, 3).episode_accuracy)
    np.testing.assert_equal(data.rewards, right ^ drawn.flips)
    assert (data.states[:, 0] == 0.5).all() and np.isin(data.states[:, 1], (0.25, 0.75)).all()
    assert data.posterior.shape == data.probabilities.shape == (9, 20, 4)
    data.save(tmp_path / "data.npz")
    np.testing.assert_equal(dict(np.load(tmp_path / "data.npz")), data.arrays())


def test_any_policy_is_recorded_and_an_absurd_recording_is_refused():
    from policies import Follow

    data = record(Follow(), Task(horizon=3), 9000)
    assert (data.probabilities, data.states, data.posterior.shape) == (None, None, (9000, 3, 4))
    with pytest.raises(ValueError, match="4 GB"):
        record(Agent(Forgetful()), episodes=10**6)
