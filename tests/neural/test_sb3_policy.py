import gymnasium as gym
import numpy as np
import pytest
import torch
from command import hiddenrule
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from hiddenrule_agents import Softmax, make_agent
from hiddenrule_agents.sb3 import ChoiceDQN, HiddenRuleVecEnv, SB3Policy
from hiddenrule_env import Outcome, Task, evaluate

SHORT = Task(horizon=12)


def scores(policy, **keywords):
    return list(evaluate(policy, SHORT, 50, **keywords).episode_accuracy)


def untrained(algorithm, env):
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    keywords = {ChoiceDQN: {"head": Softmax()}, ARS: {"zero_policy": False}}.get(algorithm, {})
    return algorithm(policy, env, seed=0, **keywords)


@pytest.mark.parametrize(
    ("features", "wrap"),
    [
        ({}, lambda env: env),
        ({"history": 1}, lambda env: env),
        ({"history": 3, "labels": 2}, lambda env: env),
        ({"history": 1}, lambda env: VecFrameStack(env, 3)),
        ({"labels": 1}, lambda env: VecFrameStack(env, 2)),  # has the space of history=1
        ({"history": 2}, VecNormalize),
        ({"history": 1}, lambda env: VecNormalize(VecFrameStack(env, 2))),
        ({"history": 1}, lambda env: VecFrameStack(VecNormalize(env), 2)),
    ],
)
def test_a_model_acts_as_it_does_in_its_own_env(features, wrap):
    env = wrap(HiddenRuleVecEnv(16, **features))
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=4, batch_size=64, n_epochs=1, seed=0)
    policy = SB3Policy(model.learn(1))
    if normalizer := model.get_vec_normalize_env():
        normalizer.training = normalizer.norm_reward = False

    twin = HiddenRuleVecEnv(16, labels=1, seed=1)  # the same episodes, with their targets
    env.seed(1)
    observations, plain, state = env.reset(), twin.reset(), None
    policy.reset(16, np.random.default_rng(0))
    for _ in range(8):
        expected, state = model.predict(observations, state, deterministic=True)
        assert np.array_equal(policy.act(plain[:, :2]), expected)
        observations, rewards, _, _ = env.step(expected)
        points, plain = plain[:, :2], twin.step(expected)[0]
        policy.learn(Outcome(points, expected, rewards, plain[:, 2:].argmax(1)))


@pytest.mark.parametrize(
    "algorithm", [PPO, A2C, DQN, ChoiceDQN, RecurrentPPO, QRDQN, TRPO, MaskablePPO, ARS]
)
def test_a_zip_that_is_named_as_one_runs_like_its_model(algorithm, tmp_path):
    model = untrained(algorithm, HiddenRuleVecEnv(history=2))
    model.save(tmp_path / "model.zip")
    assert scores(make_agent(f"sb3:{tmp_path}/model.zip")) == scores(SB3Policy(model))
    drawing = make_agent(f"sb3:{tmp_path}/model.zip:deterministic=false")
    assert scores(drawing) == scores(SB3Policy(model, deterministic=False))


@pytest.mark.parametrize("algorithm", [PPO, ChoiceDQN])
def test_draws_come_from_the_evaluations_seed_alone(algorithm):
    model = untrained(algorithm, HiddenRuleVecEnv(history=1))
    before = torch.get_rng_state(), model.action_space.np_random.bit_generator.state
    policy = SB3Policy(model, deterministic=False)
    assert scores(policy) == scores(policy) != scores(SB3Policy(model))
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == model.action_space.np_random.bit_generator.state


def test_a_zip_that_needs_its_normalizer_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = VecNormalize(HiddenRuleVecEnv(16, history=1))
    model = A2C("MlpPolicy", env, seed=0).learn(100)
    model.save("model.zip")
    env.save("stats.pkl")
    with pytest.raises(ValueError, match="VecNormalize"):
        make_agent("sb3:model.zip")
    assert scores(make_agent("sb3:model.zip:normalizer=stats.pkl")) == scores(SB3Policy(model))


def test_the_benchmark_runs_a_zip_only_when_it_is_named_as_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = untrained(PPO, HiddenRuleVecEnv(history=1))
    model.save("model.zip")
    command = "benchmark", "--horizon", 12, "--episodes", 50, "--json", "--agent"
    assert "sb3:model.zip" in hiddenrule(*command, "model.zip").err
    rows = {row["agent"]: row for row in hiddenrule(*command, "sb3:model.zip").rows}
    assert rows["sb3:model.zip"]["accuracy"] == pytest.approx(np.mean(scores(SB3Policy(model))))


def test_what_cannot_run_is_refused(tmp_path):
    (tmp_path / "empty.zip").touch()
    with pytest.raises(ValueError, match="cannot load"):
        make_agent(f"sb3:{tmp_path}/empty.zip")
    with pytest.raises(OSError, match="missing"):
        make_agent(f"sb3:{tmp_path}/missing.zip")
    with pytest.raises(TypeError, match="must be an SB3 model"):
        SB3Policy("model.zip")
    with pytest.raises(ValueError, match="actions must be"):
        SB3Policy(PPO("MlpPolicy", gym.make("CartPole-v1")))
    with pytest.raises(ValueError, match="observation space"):
        SB3Policy(PPO("MlpPolicy", gym.make("FrozenLake-v1")))
