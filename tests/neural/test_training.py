import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor
from torch import nn

from hiddenrule_agents import Agent, Argmax, Epsilon, EpsilonGreedy, Luce, Softmax
from hiddenrule_agents.learners import Bayes, Learning, Setting
from hiddenrule_agents.recurrent.network import Embedding, RecurrentNetwork, export
from hiddenrule_agents.sb3 import ChoiceDQN, HiddenRuleVecEnv, TrialFeatures
from hiddenrule_agents.training import KINDS, NeuralLearner, train
from hiddenrule_env import Task, evaluate
from hiddenrule_env.evaluation import FEEDBACK

SHORT = Task(horizon=7)


def flat(trained):
    return np.concatenate(list(trained.learner.weights.values()), axis=None).tolist()


def test_the_recurrent_agent_learns(recurrent):
    assert evaluate(recurrent.agent(), episodes=500).accuracy > 0.95
    assert recurrent.curve[0].accuracy < 0.5 < recurrent.curve[-1].accuracy < recurrent.ceiling


@pytest.mark.parametrize("kind", ["dqn", "ppo"])
def test_the_window_agents_learn(kind):
    assert evaluate(train(kind, steps=150_000).agent(), episodes=500).accuracy > 0.92


def test_labels_are_used():
    # Labels are never flipped, so with them an agent can pass the best that rewards allow.
    task = Task(feedback_noise=0.25)
    trained = train("recurrent", task, feedback="label", steps=400_000)
    with_rewards = evaluate(Agent(Bayes()), task, 500)
    assert evaluate(trained.agent(), task, 500, feedback="label").accuracy > with_rewards.accuracy


def test_without_feedback_it_stops_at_three_quarters(recurrent):
    blind = train("recurrent", feedback="none", steps=100_000).agent()
    result = evaluate(blind, episodes=2000, feedback="none")
    assert result.accuracy > 0.72
    assert result.ci_low < 0.75
    assert evaluate(recurrent.agent(), episodes=2000, feedback="none").ci_low < 0.75
    assert evaluate(blind, episodes=2000, feedback="label").accuracy == result.accuracy


@pytest.mark.parametrize("feedback", FEEDBACK)
@pytest.mark.parametrize("kind", ["recurrent", "dqn"])
def test_the_learner_computes_what_torch_does(kind, feedback):
    history = 0 if feedback == "none" else 1 if kind == "recurrent" else 3
    env = HiddenRuleVecEnv(5, history=history, labels=history * (feedback == "label"), seed=0)
    judge = HiddenRuleVecEnv(5, labels=1, seed=0)
    torch.manual_seed(0)
    if kind == "recurrent":
        network = RecurrentNetwork(Embedding(env.observation_space, 6, 3), 7, 9)
        weights = network.export()
    else:
        layers = {"features_extractor_class": TrialFeatures, "activation_fn": nn.ReLU}
        network = ChoiceDQN("MlpPolicy", env, buffer_size=10, policy_kwargs=layers).q_net
        weights = export(network.features_extractor.embedding, network.q_net)

    learning = Learning(NeuralLearner(kind, feedback, weights), 5, Setting())
    observations, _, memory = env.reset(), judge.reset(), None
    for actions in np.random.default_rng(0).integers(4, size=(8, 5)):
        if kind == "recurrent":
            logits, memory = network(torch.tensor(observations)[None], memory)
            expected = logits[0].sigmoid()
        else:
            expected = network(torch.tensor(observations))
        no_answers = np.zeros((4, 5), np.uint8)
        values = learning.values(no_answers, observations[:, :2])
        assert pytest.approx(expected.detach().numpy(), abs=1e-5) == values.T
        observations, rewards, _, _ = env.step(actions)
        learning.update(actions, rewards, judge.step(actions)[0][:, 2:].argmax(1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_the_same_weights_and_disturbs_nothing(kind):
    def weights(seed):
        return flat(train(kind, SHORT, seed=seed, steps=3000, feedback="label"))

    def state():
        numpy = np.random.get_state()[1:3]  # noqa: NPY002
        return pickle.dumps((numpy, random.getstate(), torch.get_rng_state().numpy()))

    torch.set_num_threads(2)
    before, first = state(), weights(0)
    assert (state(), torch.get_num_threads()) == (before, 2)
    torch.manual_seed(1)
    with ThreadPoolExecutor(2) as threads:
        again, other = threads.map(weights, [0, 1])
    assert first == again != other


@pytest.mark.parametrize("head", [Softmax(), EpsilonGreedy(), Epsilon(), Luce(), Argmax()])
def test_any_head_plays_a_trained_learner(recurrent, head):
    learner = pickle.loads(pickle.dumps(recurrent.learner))
    assert evaluate(Agent(learner, head), episodes=100).accuracy > 0.8


def test_the_training_head_matters():
    runs = [train("recurrent", SHORT, steps=2000, head=head) for head in (None, Luce())]
    assert flat(runs[0]) != flat(runs[1])
    assert runs[1].settings["head"] == "Luce()"


def test_predict_carries_the_memory_and_clears_it_between_episodes(recurrent):
    agent = recurrent.agent(Softmax(tau=1e6))
    env = VecMonitor(HiddenRuleVecEnv(50, history=1, seed=0))
    assert evaluate_policy(agent, env, 100)[0] / 200 > 0.95
    assert evaluate_policy(agent, env, 50, deterministic=False)[0] / 200 < 0.3

    observations = env.reset()
    _, (fresh,) = agent.predict(observations)
    _, (later,) = agent.predict(observations, (fresh,), np.arange(50) < 10)
    assert list((later == fresh).all(1)) == [True] * 10 + [False] * 40
    assert agent.predict(observations[0])[0].shape == ()
    with pytest.raises(ValueError, match=r"Feedback\(env\)"):
        agent.predict(observations[:, :2])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "task", [Task(horizon=1), Task(1e-36, 1e-36, 3), Task(1e36, 1e36, 3)], ids=str
)
def test_extreme_tasks_train(kind, task):
    assert np.isfinite(flat(train(kind, task, steps=1500))).all()


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [
        ("lstm", {}, "kind must be one of recurrent, dqn, ppo"),
        ("dqn", {"steps": 0}, "steps must be a whole number"),
        ("dqn", {"seed": -1}, "seed must be"),
        ("dqn", {"feedback": "all"}, "feedback must be"),
        ("dqn", {"device": "cuda:99"}, "device 'cuda:99' is not available"),
        ("dqn", {"memory_units": 3}, "a setting of dqn must be one of"),
        ("dqn", {"head": "softmax"}, "a head.*must be an object"),
        ("ppo", {"head": Softmax()}, "takes no head"),
    ],
)
def test_bad_settings_are_refused(kind, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(kind, **keywords)
