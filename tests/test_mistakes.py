"""What users get wrong, in their own classes and files, and what they are told."""

import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from command import hiddenrule

from hiddenrule_agents import Agent, Softmax, make_agent, parameter
from hiddenrule_agents.benchmark import benchmark
from hiddenrule_agents.fitting import fit_agent, read_log, recover, simulate_log, softmax
from hiddenrule_agents.learners import Delta
from hiddenrule_agents.log_measures import measures_by_subject
from hiddenrule_env import Task, evaluate
from hiddenrule_env.features import Encoder
from hiddenrule_env.wrappers import Feedback

SHORT = Task(horizon=40, schedule="every:10")


@pytest.fixture(scope="module")
def log():
    return simulate_log(make_agent("delta+softmax:tau=0.3"), SHORT, subjects=3)


class Plain:
    def __init__(self, memory=0.5):
        self.memory = memory

    def start(self, n, setting):
        return np.ones((setting.rules, n))

    def values(self, state, trial):
        return trial.vote(state)

    def update(self, state, trial, result):
        return self.memory * state + result.fits


@dataclass
class Biased:
    """It is written for four options, and writes to its input."""

    beta: float = parameter(8.0, high=math.inf)

    def probabilities(self, values):
        values -= values.max(-1, keepdims=True)
        weights = np.exp(np.expand_dims(self.beta, -1) * values + [0.1, 0, 0, 0])
        return weights / weights.sum(-1, keepdims=True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"update": lambda *_: None}, r"Mine\.update must return the state.*NoneType"),
        ({"start": lambda _, n, setting: np.ones((n, 4))}, r"Mine\.start.*n = 9"),
        ({"values": lambda _, state, trial: trial.vote(state[0])}, r"vote takes \(rules, n\)"),
        ({"update": None}, "Mine has no update"),
        ({"rate": parameter(0.5)}, "@dataclass"),
    ],
)
def test_a_faulty_learner(fault, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(Agent(type("Mine", (Plain,), fault)()), episodes=9)


def test_a_learner_is_no_policy():
    with pytest.raises(TypeError, match=r"Agent\(learner, head\)"):
        benchmark([Plain()])


def test_undeclared_parameters_are_pointed_out(log):
    assert "memory is not fitted" in " ".join(fit_agent(Plain(), log).notes)


def test_a_head_for_four_options_is_fitted_and_recovered_around_its_default(log):
    ours = fit_agent(Agent(Delta(0.5), Softmax()), log, pooled=True)
    theirs = fit_agent(Agent(Delta(0.5), Biased()), log, pooled=True)
    assert theirs.coef["beta"] == pytest.approx(1 / ours.coef["tau"], rel=0.05)
    true = recover([Agent(Delta(0.5), Biased())], SHORT, subjects=6).parameters["true"]
    assert true.between(4, 16).all()


def test_wrong_log_probabilities_are_refused(log):
    class Unnormalised(Biased):
        def log_probabilities(self, values):
            return np.expand_dims(self.beta, -1) * values

    with pytest.raises(ValueError, match="logarithm of its probabilities"):
        fit_agent(Agent(Delta(0.5), Unnormalised()), log)


def test_a_schedule_must_say_what_it_counts():
    class Late:
        def switch_probability(self, trial, counter, horizon):
            return counter >= 20

    with pytest.raises(ValueError, match='counts = "age"'):
        Task(schedule=Late())


def test_the_command_points_into_the_users_file_and_keeps_json_clean(tmp_path, monkeypatch):
    (tmp_path / "own_schedules.py").write_text(
        "print('loading')\n"
        "class Steady:\n"
        "    def switch_probability(self, trial, counter, horizon): return 0.1\n"
        "class Scalar:\n"
        "    def switch_probability(self, trial, counter, horizon): return 0 if trial else 1\n"
    )
    monkeypatch.chdir(tmp_path)
    assert hiddenrule("ceiling", "--schedule=own_schedules:Steady", "--horizon=3", "--json").rows
    refused = hiddenrule("ceiling", "--schedule=own_schedules:Scalar")
    assert refused.err.endswith("(own_schedules.py, line 5)\n")


def test_several_models_may_follow_one_flag(log, tmp_path):
    log.to_csv(path := tmp_path / "log.csv", index=False)
    rows = hiddenrule("fit", path, "--agent", "wsls", "random", "--pooled", "--json").rows
    assert [row["model"] for row in rows] == ["wsls+softmax", "random+softmax"]


def test_points_that_may_separate_thousands_are_refused(tmp_path):
    path = tmp_path / "money.csv"
    path.write_text("a;b;y\n1.250;900;1\n800;2.100;0\n")
    with pytest.raises(ValueError, match="thousands"):
        softmax("y ~ a | b", path)
    path.write_text("a;b;y\n1.250;0.9;1\n")
    assert softmax("y ~ a | b", path, fix={"tau": 1}).predict() == pytest.approx(0.5866176)


def test_rules_counted_from_one_can_be_mapped_and_actions_keep_their_case():
    data = {"subject": "p", "trial": [1, 2], "action": "Left", "reward": 1}
    data |= {"rule_1": ["Left", "Right"], "rule_2": ["Right", "Left"]}
    with pytest.raises(ValueError, match="counted from 0"):
        read_log(data)
    mapped = read_log(data, columns={"rule_0": "rule_1", "rule_1": "rule_2"})
    assert mapped.answers[:, 0].tolist() == [[0, 1], [1, 0]]
    assert mapped.action_names == ("Left", "Right")


def test_someone_who_never_answered_is_left_out_of_the_measures(log):
    absent = log.assign(action=log.action.where(log.subject.astype(str) != "1"))
    assert list(measures_by_subject(absent)) == ["0", "2"]


def test_rescaled_observations_are_not_taken_for_ours():
    env = gym.wrappers.NormalizeObservation(gym.make("HiddenRule-v0"))
    with pytest.raises(ValueError, match="not the observation space"):
        Encoder.of_space(Feedback(env).observation_space)


def test_history_ends_with_the_episode_above_an_autoreset_wrapper():
    env = Feedback(gym.wrappers.Autoreset(gym.make("HiddenRule-v0", horizon=2)))
    env.reset(seed=0)
    assert [env.step(0)[0][2:].any() for _ in range(4)] == [True, True, False, True]
