import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecMonitor
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hiddenrule_agents import Argmax, Epsilon, EpsilonGreedy, Luce, Softmax
from hiddenrule_agents.sb3 import ChoiceDQN, HiddenRuleVecEnv

POINTS = np.zeros((20_000, 2), np.float32)


def dqn(env=None, policy="MlpPolicy", **keywords):
    keywords = {"buffer_size": 2000, "seed": 0, "policy_kwargs": {"net_arch": [8]}, **keywords}
    return ChoiceDQN(policy, env or HiddenRuleVecEnv(8, horizon=10), **keywords)


def with_values(values, **keywords):
    model = dqn(**keywords)
    last = model.q_net.q_net[-1]
    last.load_state_dict({"weight": torch.zeros_like(last.weight), "bias": torch.tensor(values)})
    return model


def shares(actions):
    return np.bincount(np.ravel(actions), minlength=4) / np.size(actions)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (Softmax(tau=1 / np.log(2)), np.array([1, 2, 4, 16]) / 23),
        (EpsilonGreedy(eps=0.4), [0.1, 0.1, 0.1, 0.7]),
        (Epsilon(eps=0.4), [0.1, 0.1, 0.25, 0.55]),
        (Luce(), [0, 0, 0.25, 0.75]),
        (Argmax(), [0, 0, 0, 1]),
    ],
)
def test_each_row_of_one_batch_draws_from_the_head(head, expected):
    model = with_values([-1.0, 0.0, 1.0, 3.0], head=head)
    assert shares(model.predict(POINTS)[0]) == pytest.approx(expected, abs=0.012)
    assert set(model.predict(POINTS, deterministic=True)[0]) == {3}


def test_greedy_ties_are_fair():
    actions, _ = with_values([1.0, 0.0, 1.0, 1.0]).predict(POINTS, deterministic=True)
    assert shares(actions) == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.012)


def test_one_observation_gives_one_action():
    assert dqn().predict(POINTS[0])[0].shape == ()
    assert dqn().predict(POINTS[:1])[0].shape == (1,)


def test_the_warm_up_is_uniform_and_then_the_head_acts():
    model = with_values([0.0, 9.0, 0.0, 0.0], head=Argmax(), learning_starts=1600).learn(1920)
    actions = model.replay_buffer.actions
    assert shares(actions[:200]) == pytest.approx([0.25] * 4, abs=0.04)
    assert shares(actions[200:240])[1] == 1


def test_the_head_and_its_schedule_survive_saving_and_more_learning(tmp_path):
    model = dqn(head=Softmax(), head_schedule={"tau": LinearSchedule(2.0, 0.5, 1.0)})
    assert model.head == Softmax(tau=2.0)
    model.learn(320).save(tmp_path / "model.zip")
    loaded = ChoiceDQN.load(tmp_path / "model.zip", HiddenRuleVecEnv(8, horizon=10))
    assert loaded.head == Softmax(tau=0.5)

    used = []
    loaded.learn(320, lambda *_: not used.append(loaded.head.tau), reset_num_timesteps=False)
    assert used == pytest.approx([2 - 1.5 * step / 640 for step in range(320, 640, 8)])


def test_a_schedule_stays_in_range_when_the_last_step_passes_the_budget():
    assert dqn(head_schedule={"eps": lambda remaining: remaining}).learn(9).head.eps == 0


def test_callbacks_and_tensorboard_work_and_evaluating_does_not_change_the_run(tmp_path):
    settings = {"head": Softmax(), "head_schedule": {"tau": LinearSchedule(1.0, 0.1, 1.0)}}
    envs = [VecMonitor(HiddenRuleVecEnv(8, horizon=10, seed=0)) for _ in range(2)]
    callback = EvalCallback(envs[1], eval_freq=20)
    watched = dqn(envs[0], tensorboard_log=str(tmp_path), **settings).learn(400, callback)
    alone = dqn(**settings).learn(400)
    assert np.array_equal(watched.replay_buffer.actions, alone.replay_buffer.actions)
    logged = EventAccumulator(str(tmp_path / "DQN_1")).Reload().Tags()["scalars"]
    assert {"rollout/tau", "eval/mean_reward", "train/loss"} <= set(logged)
    assert "rollout/exploration_rate" not in logged


class Bandit(gym.Env):
    """Its actions are -1, 0 and 1, and the first one pays."""

    observation_space = gym.spaces.Dict({"cue": gym.spaces.Discrete(2)})
    action_space = gym.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        return {"cue": 0}, {}

    def step(self, action):
        assert action in self.action_space
        return {"cue": 1}, float(action == -1), True, False, {}


def test_it_learns_on_another_env():
    model = dqn(Bandit(), "MultiInputPolicy", head=Softmax(tau=0.5), learning_rate=0.05).learn(300)
    assert evaluate_policy(model, model.get_env()) == (1.0, 0.0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"head": "softmax"}, "a head.*must be an object"),
        ({"head": Softmax}, "a head.*must be an object"),
        ({"exploration_final_eps": 0.1}, "no effect"),
        ({"head_schedule": {"tau": abs}}, "one of eps, not 'tau'"),
        ({"head_schedule": {"eps": 0.1}}, "function of the progress"),
        ({"head": Luce(), "head_schedule": {"eps": abs}}, "no parameter"),
        ({"head": Softmax(), "head_schedule": {"tau": abs}}, "tau must be a number above 0"),
    ],
)
def test_bad_settings_are_refused(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dqn(**keywords)
