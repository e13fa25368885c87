import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from hiddenrule_env import apply_rule
from hiddenrule_env.wrappers import Feedback, RevealLabel

ID = "HiddenRule-v0"
OPTIONS = [
    {},
    {"horizon": 1},
    {"schedule": "random:4", "rules": "rotations"},
    {"schedule": "blocks:2-5", "feedback_noise": 0.3},
    {"m": 1e-20, "s": 1e-20, "schedule": [3]},
    {"m": 1e30, "s": 1e30},
]


def episode(env, choose=lambda point: 0, seed=None):
    points, rewards = [env.reset(seed=seed)[0]], []
    while True:
        point, reward, terminated, truncated, info = env.step(choose(points[-1]))
        points.append(point)
        rewards.append(reward)
        assert terminated is False
        assert info == {}
        if truncated:
            return np.array(points), np.array(rewards)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", OPTIONS[:1] + OPTIONS[2:5])
def test_gymnasiums_checker_has_nothing_to_say(options):
    check_env(gym.make(ID, render_mode="ansi", **options))


def test_sb3s_tools_have_nothing_to_say(recwarn):
    from stable_baselines3.common import env_checker, env_util

    recwarn.clear()
    env_checker.check_env(gym.make(ID))
    env_checker.check_env(Feedback(gym.make(ID), history=3))
    assert env_util.make_vec_env(ID, n_envs=2, seed=0).reset().shape == (2, 2)
    assert not recwarn.list


def test_the_prefixed_id_works_in_spawned_processes_and_loads_little():
    code = (
        "import sys, gymnasium as gym\n"
        "envs = gym.make_vec('hiddenrule_env:HiddenRule-v0', 2, 'async', {'context': 'spawn'})\n"
        "heavy = {'torch', 'scipy', 'pandas', 'matplotlib', 'hiddenrule_agents'} & {*sys.modules}\n"
        "print(envs.reset(seed=0)[0].shape, heavy)\n"
        "envs.close()"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(2, 2) set()\n"


@pytest.mark.parametrize("horizon", [1, 2, 200, 32_767, 32_768, 70_000])
def test_rewards_follow_the_annotated_rule_for_exactly_the_horizon(horizon):
    env = gym.make(ID, horizon=horizon)
    for seed in (0, None, None):
        points, rewards = episode(env, lambda point: 3 * int(point[0] > 0), seed)
        hidden = env.unwrapped.annotations()
        targets = np.choose(hidden.rules, [apply_rule(r, points[:-1]) for r in range(4)])
        assert len(rewards) == horizon
        assert len(np.unique(points, axis=0)) == horizon + 1
        assert (hidden.targets == targets).all()
        assert (rewards == (3 * (points[:-1, 0] > 0) == targets)).all()
        assert (hidden.switches == (np.diff(hidden.rules, prepend=hidden.rules[0]) != 0)).all()


def test_noise_flips_rewards():
    env = gym.make(ID, horizon=20_000, feedback_noise=0.15)
    _, rewards = episode(env, seed=0)
    flipped = rewards != (env.unwrapped.annotations().targets == 0)
    assert flipped.mean() == pytest.approx(0.15, abs=0.01)


def test_annotations_cover_only_the_trials_answered():
    env = gym.make(ID)
    episode(env, seed=0)
    env.reset()
    for answered in range(3):
        assert len(env.unwrapped.annotations().targets) == answered
        env.step(0)


@pytest.mark.parametrize("horizon", [50, 40_000])
def test_later_episodes_depend_on_the_seed_alone(horizon):
    patient, hasty = gym.make(ID, horizon=horizon), gym.make(ID, horizon=horizon)
    episode(patient, lambda point: 1, seed=5)
    hasty.reset(seed=5)
    assert (episode(patient, lambda point: 2)[0] == episode(hasty)[0]).all()
    assert (patient.annotations().rules == hasty.annotations().rules).all()


def test_no_stream_is_shared_with_the_action_space():
    env, same = gym.make(ID, horizon=1), []
    for seed in range(600):
        env.action_space.seed(seed)
        env.reset(seed=seed)
        env.step(action := env.action_space.sample())
        same.append(action == env.annotations().rules[0])
    assert np.mean(same) == pytest.approx(0.25, abs=0.06)


def test_episodes_and_neighbouring_seeds_share_no_points():
    env = gym.make(ID, horizon=20)
    points = np.concatenate(
        [episode(env, seed=s)[0] for seed in range(5) for s in [seed, *[None] * 12]]
    )
    assert len(np.unique(points, axis=0)) == len(points)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: RevealLabel(Feedback(env, 3))])
def test_observations_lie_in_their_space(options, wrap):
    env = wrap(gym.make(ID, **options))
    assert all(point in env.observation_space for point in episode(env, seed=0)[0])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(clone):
    env = Feedback(gym.make(ID, horizon=9, schedule="blocks:2-4", feedback_noise=0.2), history=2)
    env.reset(seed=0)
    env.step(1)
    twin = clone(env)
    assert (env.step(2)[0] == twin.step(2)[0]).all()
    for _ in range(12):
        assert (episode(env)[0] == episode(twin)[0]).all()


def test_writing_to_what_is_returned_changes_nothing():
    def scribble(point):
        point[:] = 99
        env.annotations().targets[:] = 9
        assert "(99" not in env.render()
        return 0

    env, clean = gym.make(ID, render_mode="ansi", s=0.001).unwrapped, gym.make(ID, s=0.001)
    assert (episode(env, scribble, seed=0)[1] == episode(clean, seed=0)[1]).all()
    assert (env.annotations().targets == clean.annotations().targets).all()


@pytest.mark.parametrize("action", [4, -1, 1.5, None, "1", np.float32(1), np.array([1, 2])])
def test_a_bad_action_is_named_and_costs_no_trial(action):
    env = gym.make(ID)
    env.reset(seed=0)
    with pytest.raises((ValueError, TypeError), match=r"action must be .*3, not"):
        env.step(action)
    for good in (np.int64(3), np.array(2), np.uint8(1)):
        env.step(good)
    assert len(env.annotations().rules) == 3


def test_the_order_of_calls_is_checked():
    env = gym.make(ID, horizon=2)
    for call in (lambda: env.step(0), env.annotations, env.render):
        with pytest.raises(ResetNeeded):
            call()
    episode(env)
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_pictures_show_the_point_and_not_the_rule(mode):
    def first_picture(seed, label):
        rules = [lambda x: np.full(x.shape[:-1], label)] * 4
        env = gym.make(ID, render_mode=mode, rules=rules)
        env.reset(seed=seed)
        return env.render()

    assert np.array_equal(first_picture(0, 0), first_picture(0, 3))
    assert not np.array_equal(first_picture(0, 0), first_picture(1, 0))


def test_the_text_picture_puts_the_point_in_its_quadrant():
    env = gym.make(ID, render_mode="ansi", s=0.1)
    for seed in range(8):
        (x1, x2), _ = env.reset(seed=seed)
        grid = env.render().splitlines()[1:]
        row = next(i for i, line in enumerate(grid) if "@" in line)
        assert (grid[row].index("@") > 16, row < 8) == (x1 > 0, x2 > 0)
