import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from hiddenrule_agents import Agent, Argmax, Epsilon, EpsilonGreedy, Luce, Softmax
from hiddenrule_agents.learners import Bayes
from hiddenrule_agents.sb3 import HiddenRuleVecEnv
from hiddenrule_agents.training import KINDS, recipe_of, train
from hiddenrule_agents.training.optimizer import Soap
from hiddenrule_agents.training.recipes.windowed import DQNRecipe, OwnRewards, PPORecipe
from hiddenrule_env import Task, evaluate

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


@pytest.mark.parametrize("feedback", ["none", "reward", "label"])
@pytest.mark.parametrize(("kind", "recipe"), [("dqn", DQNRecipe), ("ppo", PPORecipe)])
def test_a_window_agent_computes_what_its_sb3_model_does(kind, recipe, feedback, monkeypatch):
    models, layers = [], recipe._layers
    monkeypatch.setattr(
        recipe, "_layers", lambda _, model: models.append(model) or layers(_, model)
    )
    learner = train(kind, SHORT, feedback=feedback, steps=1500, history=3).learner
    history, labels, state = int(feedback != "none"), int(feedback == "label"), None
    short, long = (
        HiddenRuleVecEnv(5, history=n * history, labels=n * labels, seed=0) for n in (1, 3)
    )
    last, window = short.reset(), long.reset()
    for actions in np.random.default_rng(0).integers(4, size=(8, 5)):
        values, _, state = learner.step(last, state)
        policy, window = models[0].policy, torch.tensor(window)
        if kind == "dqn":
            expected = policy.q_net(window)
        else:
            expected = policy.get_distribution(window).distribution.probs
        assert values == pytest.approx(expected.detach().numpy(), abs=1e-5)
        last, window = short.step(actions)[0], long.step(actions)[0]


def test_on_regions_it_learns_a_grid_and_tells_whether_it_has_finished():
    task = Task(rules="grid:2x2", schedule="never", horizon=32)
    trained = train("recurrent", task, memory="mingru", inputs="regions", steps=160_000)
    assert trained.ceiling - evaluate(trained.agent(), task, 500).accuracy < 0.05
    assert not trained.still_improving
    early = train("recurrent", task, memory="mingru", inputs="regions", steps=15_000)
    assert early.still_improving
    assert 0 < early.seconds < trained.seconds


def test_under_a_delay_the_loss_pairs_each_reward_with_its_trial():
    task = Task(schedule="never", horizon=30, feedback_delay=1)
    trained = train("recurrent", task, inputs="regions", steps=100_000)
    assert evaluate(trained.agent(), task, 500).ci_low > 0.8  # 3/4 is the best without feedback


@pytest.mark.parametrize("kind", ["dqn", "ppo"])
def test_sb3_trains_on_paired_rewards_under_a_delay(kind, monkeypatch):
    paid, step = [], OwnRewards.step_wait
    monkeypatch.setattr(OwnRewards, "step_wait", lambda env: paid.append(step(env)) or paid[-1])
    trained = train(kind, Task(horizon=7, feedback_delay=3), steps=100)
    assert paid[0][1].any()  # the env itself pays nothing on the first step
    assert trained.settings["history"] == 12 + 3


def test_sb3_is_paid_at_once_but_shown_each_reward_late():
    env = OwnRewards(
        HiddenRuleVecEnv(20, history=1, horizon=9, feedback_delay=2, feedback_noise=0.3)
    )
    env.seed(3)
    env.reset()
    for _ in range(2):
        steps = [env.step(row) for row in np.random.default_rng(0).integers(4, size=(9, 20))]
        shown = np.array([observations[:, 4:8].sum(1) for observations, *_ in steps[:8]])
        assert not shown[:2].any()
        assert np.array_equal(shown[2:], [rewards for _, rewards, *_ in steps[:6]])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "rules",
    ["permutations", "grid:32x32", [lambda x: 1 * (x[..., 0] > 0), lambda x: 2 * (x[..., 1] > 0)]],
)
def test_each_kind_trains_on_any_rules_under_a_delay(kind, rules):
    task = Task(rules=rules, horizon=7, feedback_delay=2)
    trained = train(kind, task, steps=1500, feedback="label")
    assert np.isfinite(flat(trained)).all()
    assert trained.learner.trained_on == {**task.settings(), "feedback": "label"}


def test_recipe_of_tells_the_settings_and_they_do_not_depend_on_the_memory():
    keywords = {"memory": "window", "inputs": "regions", "steps": 100}
    told = recipe_of("recurrent", SHORT, **keywords)
    assert train("recurrent", SHORT, **keywords).settings == {"seed": 0, "device": "cpu", **told}
    other = recipe_of("recurrent", Task(feedback_delay=9), **keywords | {"memory": "lstm"})
    assert other == told | {"memory": "lstm"}


def test_soap_solves_a_skewed_problem_that_adam_has_not_yet():
    generator = torch.Generator().manual_seed(0)
    turn = torch.linalg.qr(torch.randn(8, 8, generator=generator)).Q
    inputs = torch.randn(200, 8, generator=generator) * torch.logspace(-2, 0, 8) @ turn
    answer = torch.randn(8, 3, generator=generator)

    def error(make):
        weights = torch.zeros(8, 3, requires_grad=True)
        optimizer = make([weights])
        for step in range(300):
            optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
            optimizer.zero_grad()
            (inputs @ (weights - answer)).square().mean().backward()
            optimizer.step()
        return (weights - answer).abs().max()

    assert error(lambda weights: Soap(weights, 0)) < 0.01 < 0.1 < error(torch.optim.Adam)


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
        ("ppo", {"memory": "lstm"}, "only recurrent takes memory"),
        ("recurrent", {"inputs": "pixels"}, "inputs must be one of"),
        ("recurrent", {"memory": "rnn"}, "memory must be one of gru, lstm"),
        ("recurrent", {"memory": ""}, "memory must be one of gru, lstm"),
        ("recurrent", {"memory": "absent:Memory"}, "cannot import"),
        ("recurrent", {"task": Task(horizon=3, feedback_delay=3)}, "no reward ever arrives"),
    ],
)
def test_bad_settings_are_refused(kind, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(kind, **keywords)
