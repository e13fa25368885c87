import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from hiddenrule_env import apply_rule
from hiddenrule_env.wrappers import Feedback, RevealLabel

ID = "HiddenRule-v0"
NEXT, SAME, DISABLED = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED


def episodes_of(envs, steps, watched, interrupt=0.0):
    """Plays at random, as each autoreset mode asks; gives the watched sub-envs' whole episodes.

    An episode is a list of (observation, action, reward), closed by the final observation.
    """
    rng, mode = np.random.default_rng(0), envs.metadata["autoreset_mode"]
    observations, _ = envs.reset(seed=0)
    open_, whole = {i: [] for i in watched}, []
    resetting = np.zeros(envs.num_envs, bool)
    for _ in range(steps):
        actions = rng.integers(4, size=envs.num_envs)
        following, rewards, terminated, truncated, info = envs.step(actions)
        assert not terminated.any()
        assert bool(info) == (mode is SAME and truncated.any())
        assert not rewards[resetting].any()
        assert not truncated[resetting].any()
        for i in watched:
            if not resetting[i]:
                open_[i].append((observations[i], actions[i], rewards[i]))
            if truncated[i]:
                whole.append([*open_[i], info["final_obs"][i] if mode is SAME else following[i]])
                open_[i] = []
        observations, resetting = following, truncated & (mode is NEXT)

        mask = (rng.random(envs.num_envs) < interrupt) | (truncated & (mode is DISABLED))
        if mask.any():
            observations, _ = envs.reset(options={"reset_mask": mask})
            assert (observations[~mask] == following[~mask]).all()
            resetting &= ~mask
            open_ |= {i: [] for i in watched if mask[i]}
    return whole


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("interrupt", [0, 0.03])
@pytest.mark.parametrize(("n", "horizon"), [(1, 7), (5, 1), (5, 7), (9000, 7), (17_000, 4)])
def test_episodes_are_whole_in_every_mode(mode, interrupt, n, horizon):
    options = {"horizon": horizon, "schedule": "blocks:3-3", "rules": "rotations"}
    envs = RevealLabel(gym.make_vec(ID, n, autoreset_mode=mode, **options))
    episodes = episodes_of(envs, 60, range(min(n, 20)), interrupt)
    assert len(episodes) > 4
    seen = []
    for *trials, final in episodes:
        observations, actions, rewards = map(np.array, zip(*trials, strict=True))
        targets = np.array([*observations[1:], final])[:, 2:].argmax(1)
        rules = (targets - apply_rule(0, observations[:, :2])) % 4
        assert len(trials) == horizon
        assert (rewards == (actions == targets)).all()
        assert (np.flatnonzero(np.diff(rules)) + 1).tolist() == list(range(3, horizon, 3))
        seen += [*observations[:, :2], final[:2]]
    assert len(np.unique(seen, axis=0)) == len(seen)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("feedback_first", [True, False])
def test_history_is_that_of_this_episode_alone(mode, native, feedback_first):
    if native:
        envs = gym.make_vec(ID, 4, autoreset_mode=mode, horizon=5)
    else:
        envs = gym.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, horizon=5)
    envs = RevealLabel(Feedback(envs, 2)) if feedback_first else Feedback(RevealLabel(envs), 2)
    episodes = episodes_of(envs, 40, range(4), interrupt=0.04)
    assert len(episodes) > 10
    for *trials, final in episodes:
        past = [0.0] * 20
        assert not trials[0][0][2:].any()
        following = [*(trial[0] for trial in trials[1:]), final]
        for (observation, action, reward), then in zip(trials, following, strict=True):
            outcome = [float(i == action + (0 if reward else 4)) for i in range(8)]
            past = [*observation[:2], *outcome, *past[:10]]
            assert then[2:22].tolist() == past
            assert then[22:].sum() == 1
            assert then[22 + action] == reward
            assert then in envs.single_observation_space


def test_one_sub_env_is_the_single_env_wrappers_included():
    options = {"horizon": 6, "feedback_noise": 0.2}
    env = RevealLabel(Feedback(gym.make(ID, **options), history=3), history=2)
    envs = RevealLabel(Feedback(gym.make_vec(ID, 1, **options), history=3), history=2)
    for number, (*trials, final) in enumerate(episodes_of(envs, 100, [0])):
        observation, _ = env.reset(seed=None if number else 0)
        for expected, action, reward in trials:
            assert (observation == expected).all()
            observation, got, *_ = env.step(action)
            assert got == reward
        assert (observation == final).all()


@pytest.mark.parametrize("n", [3, 5000])
@pytest.mark.parametrize("seed", [None, 7])
def test_a_partial_reset_leaves_the_other_episodes_alone(n, seed):
    envs, twin = (gym.make_vec(ID, n, horizon=30, schedule="hazard:0.3") for _ in range(2))
    actions, mask = np.zeros(n, int), np.arange(n) == 1
    for each in (envs, twin):
        each.reset(seed=0)
        each.step(actions)
    envs.reset(seed=seed, options={"reset_mask": mask})
    for _ in range(29):
        for ours, theirs in zip(envs.step(actions)[:4], twin.step(actions)[:4], strict=True):
            assert (ours[~mask] == theirs[~mask]).all()


def test_returned_arrays_belong_to_the_caller():
    envs, twin = (Feedback(gym.make_vec(ID, 3, autoreset_mode=SAME, horizon=4)) for _ in range(2))
    actions = np.zeros(3, int)
    envs.reset(seed=0)[0][:] = 7
    twin.reset(seed=0)
    kept, copies = [], []
    for _ in range(20):
        kept.append(twin.step(actions)[:4])
        arrays = envs.step(actions)[:4]
        copies.append(copy.deepcopy(arrays))
        for array in arrays:
            array[:] = 1
    np.testing.assert_equal(kept, copies)


def test_a_pickle_continues_identically():
    envs, actions = Feedback(gym.make_vec(ID, 3, horizon=4, feedback_noise=0.2)), np.ones(3, int)
    envs.reset(seed=0)
    envs.step(actions)
    envs.reset(options={"reset_mask": np.array([True, False, False])})
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(30):
        np.testing.assert_equal(envs.step(actions), twin.step(actions))


def test_each_sub_env_is_rendered():
    envs = gym.make_vec(ID, 2, render_mode="ansi")
    envs.reset(seed=0)
    envs.step(np.array([1, 3]))
    assert ["last answer 3" in text for text in envs.render()] == [False, True]


@pytest.mark.parametrize("actions", [[0, 4], [-1, 0], [1.5, 0], [None, 0], [0], [[0, 0]], None])
def test_bad_actions_are_refused(actions):
    envs = gym.make_vec(ID, 2)
    envs.reset(seed=0)
    with pytest.raises((ValueError, TypeError), match="actions must"):
        envs.step(actions)


def test_the_order_of_calls_is_checked():
    envs = gym.make_vec(ID, 2, autoreset_mode="Disabled", horizon=1)
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset()
    envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ResetNeeded, match="sub-env 1"):
        envs.step([0, 0])


def test_bad_sizes_and_modes_are_refused():
    with pytest.raises(ValueError, match="num_envs"):
        gym.make_vec(ID, 10**11)
    with pytest.raises(ValueError, match="NextStep"):
        gym.make_vec(ID, 2, autoreset_mode="sometimes")
    with pytest.raises(ValueError, match="history"):
        Feedback(gym.make(ID), history=10**11)
    with pytest.raises(TypeError, match="one drives"):
        gym.make_vec(ID, 2).reset(seed=[1, 2])
