"""A trained network plays alike in `evaluate`, behind the wrappers and on a log."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from hiddenrule_agents import Softmax, record
from hiddenrule_agents.fitting import fit_agent, read_log, simulate_log
from hiddenrule_agents.sb3 import HiddenRuleVecEnv
from hiddenrule_agents.training import train
from hiddenrule_env import Outcome, Task, evaluate
from hiddenrule_env.features import Encoder
from hiddenrule_env.learning import Setting
from hiddenrule_env.wrappers import wrap

LATE = Task(rules="grid:3x2", horizon=12, feedback_delay=2)


def brief(task=LATE, **keywords):
    return train("recurrent", task, steps=1000, envs=16, **keywords)


class Spy:
    """A greedy head that keeps the values."""

    def __init__(self):
        self.values = []

    def probabilities(self, values):
        self.values.append(values.copy())
        return np.eye(4)[values.argmax(-1)]


@pytest.mark.parametrize("feedback", ["none", "reward", "label"])
@pytest.mark.parametrize("inputs", ["points", "regions"])
def test_predict_behind_the_wrappers_equals_act_and_learn(inputs, feedback):
    learner, task = (
        brief(inputs=inputs, feedback=feedback).learner,
        Task(**LATE.keywords() | {"m": 9}),
    )
    wrapped, bare = (learner.agent(Spy(), task) for _ in range(2))
    encoder = Encoder.for_feedback(feedback, regions=6 * (inputs == "regions"))
    env, judge = (
        wrap(gym.make("HiddenRule-v0", **task.keywords()), each)
        for each in (encoder, Encoder(0, 1))
    )
    (observation, _), (shown, _), state = env.reset(seed=0), judge.reset(seed=0), None
    bare.reset()
    for _ in range(task.horizon):
        action, state = wrapped.predict(observation, state)
        bare.act(point := shown[:2])
        observation, (shown, reward, *_) = env.step(action)[0], judge.step(action)
        label = shown[2:].argmax() if shown[2:].any() else None
        bare.learn(Outcome(point, action, reward, label))
    assert np.allclose(wrapped.head.values, bare.head.values, atol=1e-6)


def test_predict_carries_the_memory(recurrent):
    agent = recurrent.agent(Softmax(tau=1e6))
    env = VecMonitor(HiddenRuleVecEnv(50, history=1, seed=0))
    assert evaluate_policy(agent, env, 100)[0] / 200 > 0.95
    assert evaluate_policy(agent, env, 50, deterministic=False)[0] / 200 < 0.3
    observations = env.reset()
    assert agent.predict(observations[0])[0].shape == ()
    with pytest.raises(ValueError, match=r"Feedback\(env\)"):
        agent.predict(observations[:, :2])


@pytest.mark.parametrize("memory", ["lstm", "transformer"])
def test_predict_restarts_each_env_on_its_own(memory):
    trained, rng = brief(memory=memory), np.random.default_rng(0)
    observations, starts = rng.normal(size=(15, 3, 12)), rng.random((15, 3)) < 0.25
    together, state = trained.agent(Spy()), None
    for seen, start in zip(observations, starts, strict=True):
        _, state = together.predict(seen, state, start)
    for env in range(3):
        alone, state = trained.agent(Spy()), None
        for seen, start in zip(observations[:, env], starts[:, env], strict=True):
            _, state = alone.predict(seen, None if start else state)
        expected = np.concatenate(alone.head.values)
        assert np.allclose(np.array(together.head.values)[:, env], expected, atol=1e-5)


@pytest.mark.parametrize("factor", [2.0**-20, 2.0**20])
def test_a_network_follows_the_scale_of_the_task_that_it_plays(recurrent, factor):
    scaled = Task(m=1.5 * factor, s=0.8 * factor)
    accuracies = [evaluate(recurrent.agent(), task, 100).accuracy for task in (Task(), scaled)]
    assert accuracies[0] == accuracies[1]


def test_a_network_on_regions_refuses_another_number_of_them():
    with pytest.raises(ValueError, match=r"reads the 6 regions of rules=grid:3x2, and .* has 8"):
        evaluate(brief(inputs="regions").agent(), episodes=2)


def test_an_agent_that_was_trained_with_labels_must_be_told_its_feedback():
    with pytest.raises(ValueError, match="--feedback label"):
        evaluate(brief(feedback="label").agent(), LATE, 2)


@pytest.mark.parametrize("inputs", ["points", "regions"])
def test_the_likelihood_of_its_own_log_is_that_of_its_draws(inputs):
    agent = brief(inputs=inputs).agent(Softmax(tau=0.05))
    played = record(agent, LATE, 6, seed=1)
    drawn = np.take_along_axis(played.probabilities, played.actions[..., None], -1)
    fit = fit_agent(agent, read_log(simulate_log(agent, LATE, episodes=6, seed=1)), pooled=True)
    assert fit.loglik == pytest.approx(np.log(drawn).sum(), abs=1e-3)


def test_a_trial_that_was_missed_or_not_told_shows_no_outcome(recurrent):
    learning, points = recurrent.learner.learning(3, Setting(4)), np.ones((3, 2), np.float32)
    learning.values(None, points)
    learning.choose(np.array([1, 1, 1]), missed=np.array([False, True, False]))
    learning.update(np.ones(3), told=np.array([True, True, False]))
    learning.values(None, points)
    assert learning.observations[:, 4:].tolist() == [[0, 1, 0, 0, 0, 0, 0, 0], [0] * 8, [0] * 8]


def test_the_recorded_state_holds_the_posterior(recurrent):
    played = record(recurrent.agent(), episodes=30)
    assert played.states.shape == (30, 200, 24)
    states, belief = played.states.reshape(-1, 24), played.posterior[..., 0].ravel()
    decoded = states @ np.linalg.lstsq(states, belief)[0]
    assert np.corrcoef(decoded, belief)[0, 1] > 0.95
