import gymnasium as gym
import numpy as np
import pytest

from hiddenrule_agents import Agent, Argmax, EpsilonGreedy, Softmax, make_agent
from hiddenrule_agents.choice_rules import HEADS, stepwise_parameters
from hiddenrule_agents.learners import LEARNERS, Bayes, Delta
from hiddenrule_agents.parameters import values_of, with_values, written
from hiddenrule_agents.specs import Part, Spec
from hiddenrule_env import Outcome, Task, apply_rule, evaluate
from hiddenrule_env.evaluation import mean_interval


class Spy:
    def __init__(self, answer=lambda points: np.zeros(len(points), int)):
        self.answer, self.points, self.outcomes = answer, [], []

    def reset(self, n, rng):
        pass

    def act(self, points):
        self.points.append(points.copy())
        return self.answer(points)

    def learn(self, outcome):
        self.outcomes.append(outcome)


@pytest.mark.parametrize(
    ("spec", "options", "feedback", "expected"),
    [
        ("bayes", {"schedule": "never"}, "reward", 0.997083),
        ("bayes", {"schedule": "never"}, "label", 0.9975),
        ("bayes", {"schedule": "every:50"}, "reward", 0.98875),
        ("bayes", {"schedule": "every:50"}, "label", 0.99),
        ("bayes", {}, "reward", 0.9780),
        ("bayes", {}, "label", 0.98044),
        ("bayes", {}, "none", 0.75),
        ("bayes", {"schedule": "hazard:0.2"}, "reward", 0.8474),
        ("bayes", {"schedule": "hazard:0.05", "horizon": 10}, "reward", 0.9091517),
        ("bayes", {"feedback_noise": 0.15}, "reward", 0.9348),
        ("bayes", {"rules": "rotations"}, "reward", 0.9537),
        ("bayes", {"rules": "rotations"}, "none", 0.25),
        ("bayes", {"horizon": 1}, "reward", 0.75),
        ("fixed:rule=1", {}, "reward", 0.75),
        ("fixed:rule=0", {}, "reward", 9 / 16),
        ("fixed:rule=3", {}, "reward", 9 / 16),
        ("random", {}, "reward", 0.25),
    ],
)
def test_known_accuracies(spec, options, feedback, expected):
    result = evaluate(make_agent(spec), Task(**options), 10_000, 0, feedback)
    assert result.accuracy == pytest.approx(expected, abs=result.ci_high - result.ci_low + 1e-4)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("head", HEADS)
def test_every_pair_learns_from_feedback_and_none_beats_three_quarters_without(learner, head):
    agent, task = make_agent(f"{learner}+{head}"), Task(schedule="hazard:0.05", horizon=80)
    none, reward, label = (evaluate(agent, task, 1000, 0, f) for f in ("none", "reward", "label"))
    assert none.ci_low <= 0.75
    for told in (reward, label):
        if learner in ("random", "fixed"):
            assert told.accuracy == none.accuracy
        else:
            assert told.ci_low > none.ci_high


def test_every_policy_meets_the_episodes_of_the_seed():
    task, spy = Task(horizon=20), Spy(lambda points: apply_rule(3, points))
    result, episodes = evaluate(spy, task, 3000, seed=4), task.sample(3000, seed=4)
    assert (np.stack(spy.points, axis=1) == episodes.points).all()
    expected = (apply_rule(3, episodes.points) == episodes.targets).mean(1)
    np.testing.assert_allclose(result.episode_accuracy, expected)
    margin = 1.96 * expected.std(ddof=1) / np.sqrt(3000)
    assert result.ci_high - result.accuracy == pytest.approx(margin, rel=0.05)


def test_many_episodes_are_all_different():
    points = Task(horizon=2).sample(20_001, seed=0).points
    assert len(np.unique(points, axis=0)) == 20_001


def test_the_kind_of_feedback_is_enforced():
    task, spies = Task(horizon=5), {kind: Spy() for kind in ("none", "reward", "label")}
    for kind, spy in spies.items():
        evaluate(spy, task, 9, 0, kind)
    targets = task.sample(9, seed=0).targets.T
    assert (len(spies["none"].points), spies["none"].outcomes) == (5, [])
    assert all(outcome.labels is None for outcome in spies["reward"].outcomes)
    np.testing.assert_equal([o.rewards for o in spies["reward"].outcomes], targets == 0)
    np.testing.assert_equal([o.labels for o in spies["label"].outcomes], targets)


def test_a_policy_cannot_improve_its_score_by_writing_to_arrays():
    class Cheat(Spy):
        def learn(self, outcome):
            outcome.actions[:] = outcome.labels
            outcome.labels[:] = 0

    honest, cheat = (evaluate(p, Task(), 50, 0, "label").accuracy for p in (Spy(), Cheat()))
    assert cheat == honest


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda points: 0, "shape"),
        (lambda points: np.zeros((len(points), 1), int), "shape"),
        (lambda points: np.full(len(points), np.nan), "nan"),
        (lambda points: np.full(len(points), 256), "256"),
        (lambda points: np.full(len(points), -1), "-1"),
    ],
)
def test_a_faulty_policy_is_told_why(answer, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(Spy(answer), episodes=5)


def test_bad_arguments_are_refused_quickly():
    for keywords in ({"episodes": 10**11}, {"episodes": 0}, {"seed": -1}, {"feedback": "some"}):
        with pytest.raises(ValueError, match=next(iter(keywords))):
            evaluate(Spy(), **keywords)
    with pytest.raises(TypeError, match="str has no reset, act, learn"):
        evaluate("bayes")


def test_an_agent_in_a_gymnasium_loop():
    env, agent, total = gym.make("HiddenRule-v0", horizon=2000), Agent(Bayes(), Argmax()), 0
    point, _ = env.reset(seed=0)
    agent.reset(1, np.random.default_rng(0))
    for _ in range(1999):
        action = agent.act(point)
        following, reward, *_ = env.step(action)
        agent.learn(Outcome(point, action, reward))
        point, total = following, total + reward
    assert total / 1999 > 0.8


def test_a_subclass_of_agent_plays_as_itself():
    class Contrary(Agent):
        def act(self, points):
            return (super().act(points) + 1) % 4

    task = Task(schedule="never", rules="rotations")
    assert (
        evaluate(Contrary(Bayes()), task, 50).accuracy
        < 0.5
        < evaluate(Agent(Bayes()), task, 50).accuracy
    )


def test_an_agent_trained_with_labels_needs_its_feedback_stated():
    spy = Spy()
    spy.trained_on = {"feedback": "label"}
    with pytest.raises(ValueError, match="--feedback label"):
        evaluate(spy, episodes=2)
    evaluate(spy, Task(horizon=1), 2, feedback="reward")
    assert spy.outcomes[0].labels is None


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.binomial(1, 0.75, n).astype(float),
        lambda rng, n: rng.binomial(1, 0.98, n).astype(float),
        lambda rng, n: rng.choice([0.25, 0.5, 0.5, 1], n) + 0.0,
        lambda rng, n: 1 - rng.poisson(4, n) / 200,
        lambda rng, n: 1 - rng.poisson(0.6, n) / 200,
        lambda rng, n: rng.beta(3, 0.2, n),
    ],
)
@pytest.mark.parametrize("n", [2, 3, 5, 12, 30, 150])
def test_intervals_cover_the_mean_even_of_a_few_skewed_draws(draw, n):
    rng = np.random.default_rng(0)
    mean = draw(rng, 10**6).mean()
    low, high = np.transpose([mean_interval(draw(rng, n)) for _ in range(800)])
    assert ((low <= mean) & (mean <= high)).mean() >= 0.93


def test_a_chain_of_heads_is_softmax_with_lapses():
    head = make_agent("delta+softmax:tau=1+epsilon:eps=0.2").head
    assert head.probabilities([0.3, 0.7]) == pytest.approx(
        [0.8 * 0.4013123 + 0.1, 0.8 * 0.5986877 + 0.1]
    )
    with pytest.raises(ValueError, match="same name"):
        make_agent("delta+epsilon_greedy+epsilon")


def test_parameters_are_seen_through_stay_and_chains():
    agent = make_agent("delta:alpha=0.6,stay=0.2+softmax+epsilon:eps=0.1")
    assert written(agent.learner) == {"alpha": 0.6, "stay": 0.2}  # 0.6 is the default too
    assert written(agent.head) == {"eps": 0.1}
    assert values_of(with_values(agent.head, {"tau": 3, "other": 1})) == {"tau": 3, "eps": 0.1}
    assert stepwise_parameters(agent.learner, agent.head) == set()
    greedy = make_agent("wsls+softmax+epsilon_greedy").head
    assert stepwise_parameters(Delta(), greedy) == {"alpha", "alpha_error", "decay", "tau"}


@pytest.mark.parametrize(
    ("text", "learner", "heads"),
    [
        ("m:C:path=My Models/a.pt+luce", ("m:C", "imported", {"path": "My Models/a.pt"}), 1),
        ("m:C:path=C++/a.pt", ("m:C", "imported", {"path": "C++/a.pt"}), 0),
        (r"C:\runs\a+b+softmax+epsilon", (r"C:\runs\a+b", "folder", {}), 2),
        ("runs/a:memory=m:C+softmax:tau=1e+3", ("runs/a", "folder", {"memory": "m:C"}), 1),
        (
            r"sb3:C:\a+b.zip:deterministic=false",
            (r"C:\a+b.zip", "sb3", {"deterministic": False}),
            0,
        ),
        ("train:dqn:steps=50_000+softmax", ("dqn", "train", {"steps": 50_000}), 1),
        (
            "RW: alpha = 0.1..0.9, stay=free",
            ("rw", "built-in", {"alpha": (0.1, 0.9), "stay": "free"}),
            0,
        ),
    ],
)
def test_a_spec_is_parsed_into_a_value(text, learner, heads):
    spec = Spec.parse(text)
    assert (spec.learner, len(spec.heads)) == (Part(*learner), heads)
    assert Spec.parse(str(Spec(spec.learner, spec.heads))) == spec


def test_a_setting_is_changed_in_the_part_that_has_it():
    spec = Spec.parse("delta:decay=0.1+softmax").with_setting("tau", 2).with_setting("stay", 1)
    assert str(spec) == "delta:decay=0.1,stay=1+softmax:tau=2"
    assert not spec.accepts("eps")


def test_specs():
    agent = make_agent("delta:alpha=0.3,decay=1e-2+softmax:tau=1e+1")
    assert (agent.learner, agent.head) == (Delta(0.3, decay=0.01), Softmax(10))
    assert make_agent(" Bayes + epsilon-greedy ").head == EpsilonGreedy()
    assert make_agent("wsls").head == Argmax()
    agent = make_agent("hiddenrule_agents.learners:Delta:alpha=0.2+hiddenrule_agents:Softmax")
    assert (agent.learner, agent.head) == (Delta(0.2), Softmax())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("deltas", "deltas.*wsls"),
        ("", "unknown learner"),
        ("delta+", "unknown head"),
        ("delta+hardmax", "hardmax.*softmax"),
        ("delta:alpha", "key=value"),
        ("delta:alpha=2", "alpha.*0 to 1.*2"),
        ("delta:alpha=fast", "fast"),
        ("delta:beta=1", "beta.*alpha"),
        ("delta:alpha=0.1,alpha=0.2", "once"),
        ("delta:alpha=0.1..0.5", "only a fit"),
        ("bayes:window=-1", "window"),
        ("fixed:rule=1.5", "whole number"),
        ("no_such_module:Policy", "no_such_module"),
        ("math:pi", "class"),
        ("builtins:object", "object has no start, values, update"),
    ],
)
def test_bad_specs_are_named(spec, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make_agent(spec)


def test_a_users_head_must_give_probabilities():
    class Raw:
        def probabilities(self, values):
            return values

    with pytest.raises(ValueError, match="Raw must return rows of probabilities"):
        evaluate(Agent(Delta(), Raw()), episodes=5)
