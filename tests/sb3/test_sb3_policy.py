import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from command import hiddenrule
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    unwrap_vec_normalize,
)

from hiddenrule_agents import Softmax, make_agent, record
from hiddenrule_agents.benchmark import benchmark
from hiddenrule_agents.sb3 import ChoiceDQN, HiddenRuleVecEnv, SB3Policy, TrialFeatures
from hiddenrule_env import Outcome, Task, evaluate
from hiddenrule_env.wrappers import Feedback, Regions, RevealLabel

RELEASED = Path(__file__).parents[1] / "data" / "sb3-zips-0.1"
SHORT = Task(horizon=12)


def scores(policy, **keywords):
    return list(evaluate(policy, SHORT, 50, **keywords).episode_accuracy)


def untrained(algorithm, env):
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    keywords = {ChoiceDQN: {"head": Softmax()}, ARS: {"zero_policy": False}}.get(algorithm, {})
    return algorithm(policy, env, seed=0, **keywords)


def trained(algorithm, env, steps=24):
    keywords = {
        DQN: {"buffer_size": 100},
        A2C: {"n_steps": 4},
        RecurrentPPO: {"n_steps": 4, "batch_size": 4 * env.num_envs, "n_epochs": 1},
    }[algorithm]
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    return algorithm(policy, env, seed=0, **keywords).learn(steps)


def native(**keywords):
    return HiddenRuleVecEnv(8, **keywords)


def wrapped(wrap, **task):
    return make_vec_env(lambda: wrap(gym.make("HiddenRule-v0", **task)), 8)


def rescaled(env, low=-1):
    return gym.wrappers.RescaleObservation(env, np.float32(low), np.float32(1))


def assert_sees_what_the_env_shows(policy, env, bare, task):
    """Plays `env` beside `bare`, which has the same episodes and shows only points and labels."""
    seen, predict = [], policy.model.policy.predict
    policy.model.policy.predict = lambda shown, *rest: seen.append(shown) or predict(shown, *rest)
    if normalizer := unwrap_vec_normalize(env):
        normalizer.training = normalizer.norm_reward = False
    for each in (env, bare):
        each.seed(1)
    observations, plain = env.reset(), bare.reset()
    policy = policy.for_task(task)
    policy.reset(8, np.random.default_rng(0))
    for _ in range(8):
        actions = policy.act(points := plain[:, :2])
        np.testing.assert_allclose(seen[-1], observations, atol=1e-5)
        observations, rewards, _, _ = env.step(actions)
        plain = bare.step(actions)[0]
        labels = np.where(plain[:, 2:].any(1), plain[:, 2:].argmax(1), -1)
        policy.learn(Outcome(points, actions, rewards, labels))


@pytest.mark.parametrize("from_zip", [False, True])
@pytest.mark.parametrize(
    ("features", "wrap", "layout"),
    [
        ({}, None, "points"),
        ({"history": 1}, None, "points, history=1"),
        ({"history": 3, "labels": 2}, None, "points, history=3, labels=2"),
        ({"history": 2, "regions": True}, None, "8 regions, history=2"),
        ({}, lambda env: VecFrameStack(env, 3), "points, frames=3"),
        ({"history": 1}, lambda env: VecFrameStack(env, 3), "points, history=1, frames=3"),
        ({"labels": 1}, lambda env: VecFrameStack(env, 2), "points, labels=1, frames=2"),
        ({}, VecNormalize, "points, normalized"),
        ({"history": 2}, VecNormalize, "points, history=2, normalized"),
        (
            {"labels": 1},  # two such frames have the space of history=1
            lambda env: VecNormalize(VecFrameStack(env, 2)),
            "points, labels=1, frames=2, normalized",
        ),
        (
            {"history": 1},
            lambda env: VecFrameStack(VecNormalize(env), 2),
            "points, history=1, frames=2, normalized",
        ),
    ],
)
def test_a_model_sees_what_its_own_env_would_show(features, wrap, layout, from_zip, tmp_path):
    env = (wrap or VecMonitor)(native(**features))
    model = trained(A2C, env)
    policy = SB3Policy(model)
    if from_zip:
        model.save(tmp_path / "model.zip")
        if statistics := unwrap_vec_normalize(env) and tmp_path / "stats.pkl":
            unwrap_vec_normalize(env).save(statistics)
        policy = SB3Policy.load(tmp_path / "model.zip", normalizer=statistics)
    assert str(policy.layout) == layout
    assert_sees_what_the_env_shows(policy, env, native(labels=1), Task())


@pytest.mark.parametrize("regions", [False, True])
@pytest.mark.parametrize(
    "task",
    [{"rules": "grid:4x4"}, {"rules": "permutations", "feedback_delay": 3, "feedback_noise": 0.2}],
)
def test_so_it_does_on_the_tasks_that_need_memory(task, regions):
    env = native(history=2, labels=2, regions=regions, **task)
    policy = SB3Policy(trained(A2C, env))
    assert_sees_what_the_env_shows(policy, env, native(labels=1, **task), Task(**task))
    assert policy.trained_on == Task(**task).settings() | {"feedback": "label"}


def test_a_recurrent_model_carries_its_state():
    model = trained(RecurrentPPO, native())
    played = record(SB3Policy(model), SHORT, 20)
    state = None
    for points, actions in zip(played.points.swapaxes(0, 1), played.actions.T, strict=True):
        expected, state = model.predict(points, state, deterministic=True)
        assert np.array_equal(actions, expected)


@pytest.mark.parametrize(
    ("wrap", "stated"),
    [
        (lambda env: rescaled(Feedback(env, 2)), "history=2,rescaled=true"),
        (lambda env: rescaled(Feedback(env, 2), low=0), "history=2,rescaled=true"),
        (lambda env: Feedback(Regions(env), 2), "regions=true,history=2"),
    ],
)
def test_a_layout_that_is_in_doubt_is_refused_until_it_is_stated(wrap, stated, tmp_path):
    model = trained(A2C, env := wrapped(wrap))
    model.save(path := tmp_path / "model.zip")
    for make in (lambda: SB3Policy(model), lambda: make_agent(f"sb3:{path}")):
        with pytest.raises(ValueError, match="State its layout"):
            make()
    for wrong in ("history=2", "history=3,rescaled=true", "frames=11"):
        with pytest.raises(ValueError, match="are not those of"):
            make_agent(f"sb3:{path}:{wrong}")
    assert_sees_what_the_env_shows(
        make_agent(f"sb3:{path}:{stated}"), env, wrapped(RevealLabel), Task()
    )


def test_rescaled_points_under_the_feedback_need_no_statement():
    env = wrapped(lambda env: Feedback(rescaled(env), 2))
    assert_sees_what_the_env_shows(SB3Policy(trained(A2C, env)), env, wrapped(RevealLabel), Task())


def test_a_wrapper_that_leaves_no_trace_in_the_space_is_refused():
    env = wrapped(lambda env: gym.wrappers.TransformObservation(env, np.negative, None))
    with pytest.raises(ValueError, match="State its layout"):
        SB3Policy(trained(A2C, env))


def test_a_zip_with_no_last_observation_cannot_tell_a_stack_from_a_history(tmp_path):
    untrained(PPO, wrapped(Feedback)).save(path := tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"history=1\) or \(points, labels=1, frames=2"):
        SB3Policy.load(path)
    assert SB3Policy.load(path, history=1).layout.history == 1


@pytest.mark.parametrize("algorithm", [A2C, DQN])
def test_a_model_that_was_loaded_into_an_env(algorithm, tmp_path):
    trained(algorithm, stack := VecFrameStack(native(labels=1), 2)).save(path := tmp_path / "a.zip")
    policy = SB3Policy(algorithm.load(path, env=stack), normalizer=False)
    assert_sees_what_the_env_shows(policy, stack, native(labels=1), Task())
    assert policy.trained_on == {"feedback": "label"}  # the new env need not be the old one

    trained(algorithm, VecNormalize(native(history=2))).save(path)
    with pytest.raises(ValueError, match="may have been trained under VecNormalize"):
        SB3Policy(algorithm.load(path, env=native(history=2)))
    with pytest.raises(ValueError, match="not one that the model was trained under"):
        SB3Policy(algorithm.load(path, env=VecNormalize(native(history=2))))


def test_a_network_follows_the_scale_of_its_task():
    policy = SB3Policy(trained(A2C, native(history=1)))
    large, usual = (record(policy, Task(m=1.5 * k, s=0.8 * k, horizon=12), 50) for k in (64, 1))
    assert np.array_equal(large.actions, usual.actions)


def test_a_model_of_regions_is_refused_on_another_grid():
    policy = SB3Policy(untrained(PPO, native(regions=True, rules="grid:4x4")))
    with pytest.raises(ValueError, match="observes 16 regions, but this task has 8"):
        evaluate(policy)


@pytest.mark.parametrize("labels", [0, 8])
def test_trial_features_let_a_model_learn_a_grid(labels, tmp_path):
    task = Task(rules="grid:2x1", schedule="never", horizon=20)
    env = HiddenRuleVecEnv(64, history=8, labels=labels, regions=True, **task.keywords())
    layers = {"features_extractor_class": TrialFeatures}
    keywords = {"gamma": 0, "learning_rate": 0.01, "batch_size": 128, "train_freq": 1, "seed": 0}
    model = ChoiceDQN("MlpPolicy", env, buffer_size=20_000, policy_kwargs=layers, **keywords)
    model.learn(30_000).save(tmp_path / "model.zip")
    policy = SB3Policy.load(tmp_path / "model.zip")
    assert evaluate(policy, task, 200, feedback="label").accuracy > 0.7  # chance is 0.25


def test_a_model_that_reads_labels_must_be_told_its_feedback():
    policy = SB3Policy(untrained(PPO, native(history=1, labels=1)))
    with pytest.raises(ValueError, match="--feedback label"):
        scores(policy)
    assert scores(policy, feedback="label") != scores(policy, feedback="reward")


@pytest.mark.parametrize("algorithm", [DQN, QRDQN])
def test_a_plain_dqn_explores_in_each_episode_on_its_own(algorithm):
    model = untrained(algorithm, native())
    model.exploration_rate = 0.4
    drawn, greedy = (record(SB3Policy(model, each), SHORT, 2000).actions for each in (False, True))
    assert (drawn != greedy).mean(0) == pytest.approx([0.4 * 3 / 4] * 12, abs=0.04)
    assert model.exploration_rate == 0.4


@pytest.mark.parametrize("name", ["choice_dqn", "trial_features"])
@pytest.mark.parametrize("how", ["greedy", "drawn"])
def test_zips_of_the_first_release_give_the_same_actions(name, how):
    expected = json.loads((RELEASED / "actions.json").read_text())[name][how]
    policy = SB3Policy.load(RELEASED / f"{name}.zip", deterministic=how == "greedy")
    actions = record(policy, Task(horizon=40), 5, feedback="label").actions
    assert "".join(map(str, actions.ravel())) == expected


def test_a_zip_of_the_first_release_learns_on():
    model = ChoiceDQN.load(RELEASED / "choice_dqn.zip", native(history=2))
    assert model.head == Softmax(tau=0.2)
    assert model.learn(200, reset_num_timesteps=False).num_timesteps > 4200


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


@pytest.mark.parametrize("history", [0, 1])
@pytest.mark.parametrize("algorithm", [A2C, DQN])
def test_a_zip_that_needs_its_normalizer_says_so(algorithm, history, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = trained(algorithm, env := VecNormalize(native(history=history)))
    model.save("model.zip")
    env.save("stats.pkl")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        make_agent("sb3:model.zip")
    policy = pickle.loads(pickle.dumps(make_agent("sb3:model.zip:normalizer=stats.pkl")))
    assert scores(policy) == scores(SB3Policy(model))

    trained(algorithm, native(history=history)).save("plain.zip")
    assert not make_agent("sb3:plain.zip").layout.normalized
    with pytest.raises(ValueError, match="not one that the model was trained under"):
        make_agent("sb3:plain.zip:normalizer=stats.pkl")


def test_a_normalizer_of_rewards_alone_changes_nothing(tmp_path):
    model = trained(A2C, VecNormalize(native(history=1), norm_obs=False))
    model.save(tmp_path / "model.zip")
    assert scores(SB3Policy.load(tmp_path / "model.zip")) == scores(SB3Policy(model))


def test_a_normalizer_reaches_workers_and_a_new_one_is_not_resumed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = trained(A2C, env := VecNormalize(native(history=1)))
    model.save("model.zip")
    env.save("stats.pkl")
    agents, tasks = {"a2c": "sb3:model.zip:normalizer=stats.pkl"}, {"short": SHORT}
    for workers in (2, 1):  # the second run resumes
        rows = benchmark(agents, tasks, episodes=50, workers=workers, out="out").frame()
        accuracy = rows.set_index("agent").loc["a2c", "accuracy"]
        assert accuracy == pytest.approx(np.mean(scores(SB3Policy(model))))
    env.obs_rms.mean += 2
    env.save("stats.pkl")
    with pytest.raises(ValueError, match="other settings"):
        benchmark(agents, tasks, episodes=50, out="out")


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
    with pytest.raises(ValueError, match="one of regions, history"):
        SB3Policy(untrained(PPO, native()), length=3)
    with pytest.raises(ValueError, match="regions only from HiddenRuleVecEnv"):
        TrialFeatures(wrapped(Regions).observation_space)
