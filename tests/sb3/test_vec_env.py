import numpy as np
import pytest
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecMonitor

from hiddenrule_agents.sb3 import HiddenRuleVecEnv
from hiddenrule_env.wrappers import Feedback, RevealLabel

ONES = np.ones(3, int)


def test_an_episodes_end_follows_sb3s_contract():
    envs = VecMonitor(HiddenRuleVecEnv(3, history=1, labels=1, horizon=4, seed=0))
    observations = envs.reset()
    for _ in range(2):
        total = np.zeros(3)
        for trial in range(4):
            before = observations
            observations, rewards, dones, infos = envs.step(ONES)
            total += rewards
            assert list(dones) == [i["TimeLimit.truncated"] for i in infos] == [trial == 3] * 3
            assert ["terminal_observation" in info for info in infos] == list(dones)
        for index, info in enumerate(infos):
            final = info["terminal_observation"]
            assert final in envs.observation_space
            assert np.array_equal(final[2:4], before[index, :2])
            assert (final[5], final[9]) == (rewards[index], 1 - rewards[index])
            assert final[13] == rewards[index]  # the target was 1 exactly when 1 was right
            assert (info["episode"]["r"], info["episode"]["l"]) == (total[index], 4)
        assert not observations[:, 2:].any()


@pytest.mark.parametrize("rules", ["standard", "permutations", "grid:4x4"])
def test_delayed_feedback_is_the_prompt_feedback_that_many_steps_later(rules):
    def play(delay):
        task = {"rules": rules, "horizon": 9, "feedback_delay": delay}
        envs = HiddenRuleVecEnv(3, history=1, labels=1, regions=True, seed=0, **task)
        envs.reset()
        for _ in range(18):  # two episodes
            observations, rewards, _, infos = envs.step(ONES)
            shown = [
                i.get("terminal_observation", o) for i, o in zip(infos, observations, strict=True)
            ]
            assert np.array_equal(np.array(shown)[:, -11], rewards)  # "action 1 was rewarded"
            yield np.c_[rewards, np.array(shown)[:, -4:]]

    prompt, late = (np.reshape(list(play(delay)), (2, 9, 3, 5)) for delay in (0, 4))
    assert not late[:, :4].any()
    assert np.array_equal(late[:, 4:], prompt[:, :-4])


def test_regions_are_the_cells_of_the_same_points():
    points, regions = (
        HiddenRuleVecEnv(50, regions=each, rules="grid:2x2", seed=0).reset()
        for each in (False, True)
    )
    assert np.array_equal(regions, np.eye(4)[(points >= 0) @ [2, 1]])


def test_a_seed_applies_to_the_next_reset_only():
    envs = HiddenRuleVecEnv(3, seed=5)
    first, second = envs.reset(), envs.reset()
    assert len(np.unique([first, second])) == 12
    assert len(envs.seed(5)) == 3
    assert np.array_equal(envs.reset(), first)


def test_infos_are_never_shared():
    envs = HiddenRuleVecEnv(3)
    envs.reset()
    infos = envs.step(ONES)[3] + envs.step(ONES)[3]
    assert len(set(map(id, infos))) == 6


def test_attributes():
    envs = HiddenRuleVecEnv(3, history=2, horizon=7)
    assert [task.horizon for task in envs.get_attr("task", [0, 2])] == [7, 7]
    assert envs.get_attr("observation_space", 1)[0].shape == (22,)
    assert not envs.has_attr("level")
    envs.set_attr("level", 0)
    envs.set_attr("level", 5, indices=-1)
    assert envs.get_attr("level") == envs.env_method("get_wrapper_attr", "level") == [0, 0, 5]
    wrapped = [envs.env_is_wrapped(wrapper, 0) for wrapper in (Feedback, RevealLabel, Monitor)]
    assert wrapped == [[True], [False], [False]]
    with pytest.raises(ValueError, match="horizon is fixed"):
        envs.set_attr("horizon", 9)
    with pytest.raises(AttributeError, match="no method 'fly'"):
        envs.env_method("fly")
    with pytest.raises(IndexError):
        envs.get_attr("task", 3)


def test_one_sub_env_can_be_reset():
    envs = HiddenRuleVecEnv(3, history=1, horizon=2)
    envs.reset()
    envs.step(ONES)
    [(observation, _)] = envs.env_method("reset", indices=1)
    assert not observation[2:].any()
    assert [list(envs.step(ONES)[2]) for _ in range(2)] == [[1, 0, 1], [0, 1, 0]]


def test_rendering_tiles_the_sub_envs():
    envs = HiddenRuleVecEnv(4, render_mode="rgb_array")
    envs.reset()
    height, width, _ = envs.get_images()[0].shape
    assert envs.render().shape == (2 * height, 2 * width, 3)


@pytest.mark.parametrize("keywords", [{"history": -1}, {"num_envs": 10**11}, {"schedule": "x"}])
def test_bad_settings_are_refused(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        HiddenRuleVecEnv(**keywords)
