"""The wrappers among Gymnasium's own, and the regions."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode

from hiddenrule_env import Task
from hiddenrule_env.features import Encoder, one_hot_regions
from hiddenrule_env.wrappers import Feedback, Regions, RevealLabel, wrap

ID = "HiddenRule-v0"


def test_rescaled_observations_are_not_taken_for_ours():
    env = gym.wrappers.NormalizeObservation(gym.make("HiddenRule-v0"))
    with pytest.raises(ValueError, match="not the observation space"):
        Encoder.of_space(Feedback(env).observation_space)


def test_history_ends_with_the_episode_above_an_autoreset_wrapper():
    env = Feedback(gym.wrappers.Autoreset(gym.make("HiddenRule-v0", horizon=2)))
    env.reset(seed=0)
    assert [env.step(0)[0][2:].any() for _ in range(4)] == [True, True, False, True]


def observations(env, actions):
    return np.array([env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)])


def test_feedback_records_what_the_env_got_and_paid():
    actions = np.random.default_rng(0).integers(4, size=(30, 3))
    env = wrappers.TransformReward(gym.make(ID), lambda reward: reward + 1)
    env = wrappers.TransformAction(env, lambda action: 3 - action, None)
    expected = observations(Feedback(gym.make(ID), 2), 3 - actions[:, 0])
    np.testing.assert_equal(observations(Feedback(env, 2), actions[:, 0]), expected)

    for mode in ("vector_entry_point", "sync"):
        envs = wrappers.vector.TransformReward(gym.make_vec(ID, 3, mode), lambda r: -r)
        envs = wrappers.vector.TransformAction(envs, lambda action: 3 - action)
        expected = observations(Feedback(gym.make_vec(ID, 3, mode), 2), 3 - actions)
        np.testing.assert_equal(observations(Feedback(envs, 2), actions), expected)


@pytest.mark.parametrize("wrapper", [Feedback, RevealLabel, Regions])
def test_a_wrapped_vector_env_is_an_instance_with_an_autoreset_mode(wrapper):
    envs = wrapper(gym.make_vec(ID, 2, autoreset_mode="SameStep"))
    assert [kind for kind in (Feedback, RevealLabel, Regions) if isinstance(envs, kind)] == [
        wrapper
    ]
    assert isinstance(envs, gym.vector.VectorEnv)
    assert envs.autoreset_mode is AutoresetMode.SAME_STEP


def test_what_is_written_to_one_envs_metadata_reaches_no_other():
    gym.make(ID).unwrapped.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP  # as 1.1 does
    assert "autoreset_mode" not in gym.make(ID).metadata


@pytest.mark.parametrize("make", [lambda: gym.make(ID), lambda: gym.make_vec(ID, 2)])
def test_setting_np_random_seeds_the_next_episode(make):
    def first_point(seed):
        env.np_random = np.random.default_rng(seed)
        return env.reset()[0]

    env = make()
    env.reset(seed=9)
    np.testing.assert_equal(first_point(1), first_point(1))
    assert (first_point(1) != first_point(2)).all()


def test_max_episode_steps_cuts_a_vector_envs_episodes():
    envs, env = gym.make_vec(ID, 1, max_episode_steps=3), gym.make(ID, max_episode_steps=3)
    envs.reset(seed=0), env.reset(seed=0)
    for episode in range(3):
        for trial in range(3):
            point, reward, _, truncated, _ = env.step(1)
            assert truncated == (trial == 2), episode
            np.testing.assert_equal(envs.step([1])[:4], ([point], [reward], [False], [truncated]))
        np.testing.assert_equal(envs.step([1])[0], [env.reset()[0]])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("n", [None, 3])
def test_a_wrapped_env_can_be_copied_mid_episode(clone, n):
    task = {"rules": "grid:2x3", "feedback_delay": 2}
    env = wrap(gym.make_vec(ID, n, **task) if n else gym.make(ID, **task), Encoder(3, 2, 6))
    action = np.ones(n, int) if n else 1
    observations(env, [action] * 5)
    other = clone(env)
    for _ in range(5):
        np.testing.assert_equal(other.step(action)[:2], env.step(action)[:2])


@pytest.mark.parametrize("rules", ["standard", "grid:5x3"])
@pytest.mark.parametrize("kind", ["single", "timed", "vector_entry_point", "sync"])
def test_regions_replace_each_point_of_the_history(rules, kind):
    def make():
        if kind in ("single", "timed"):
            return gym.make(ID, rules=rules, max_episode_steps=999 if kind == "timed" else None)
        return gym.make_vec(ID, 1, kind, rules=rules)

    actions = np.random.default_rng(0).integers(
        4, size=(190,) if kind in ("single", "timed") else (190, 1)
    )
    seen = observations(env := RevealLabel(Feedback(Regions(make()), 2)), actions).reshape(191, -1)
    plain = observations(RevealLabel(Feedback(make(), 2)), actions).reshape(191, -1)[2:]
    now, last, before = (
        one_hot_regions(Task(rules=rules), plain[:, i : i + 2]) for i in (0, 2, 12)
    )
    np.testing.assert_equal(seen[2:], np.hstack([now, last, plain[:, 4:12], before, plain[:, 14:]]))
    assert env.observation_space.shape[-1] == seen.shape[1]


def test_the_final_observation_of_a_same_step_reset_is_a_region_too():
    envs = Feedback(Regions(gym.make_vec(ID, 2, horizon=1, autoreset_mode="SameStep")))
    first, _ = envs.reset(seed=0)
    following, *_, info = envs.step(np.array([0, 0]))
    final = np.stack(info["final_obs"])
    np.testing.assert_equal(final[:, 8:16], first[:, :8])
    assert final.sum(1).tolist() == [3, 3]
    assert following.sum(1).tolist() == [1, 1]


def test_regions_are_refused_where_there_are_none():
    with pytest.raises(ValueError, match="bare point"):
        Regions(Feedback(gym.make(ID)))
    with pytest.raises(ValueError, match="no regions"):
        Regions(gym.make(ID, rules=[lambda x: np.zeros(x.shape[:-1], int)] * 2))


def test_the_encoder_builds_the_wrappers_observations_for_longer_than_its_buffer():
    encoder, env = Encoder(3, 2), wrap(gym.make(ID, horizon=700), Encoder(3, 2))
    memory, (observation, _) = encoder.blank(1), env.reset(seed=0)
    for trial in range(700):
        encoder.show(memory, observation[None, :2])
        np.testing.assert_equal(encoder.observe(memory)[0], observation)
        observation, reward, *_ = env.step(trial % 4)
        target = env.unwrapped.annotations().targets[-1:]
        encoder.tell(memory, np.array([trial % 4]), np.array([reward]), target)


@pytest.mark.parametrize("wrapper", [Feedback, Regions])
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_another_env_is_refused(wrapper, make):
    with pytest.raises(TypeError, match="HiddenRule-v0"):
        wrapper(make("CartPole-v1"))
