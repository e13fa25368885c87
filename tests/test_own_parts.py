"""What users get wrong in their own classes, and what they are told."""

import numpy as np
import pytest
from command import hiddenrule
from policies import Plain

from hiddenrule_agents import Agent, parameter
from hiddenrule_env import Task, evaluate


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
        evaluate(Plain())


def test_a_schedule_must_say_what_it_counts():
    class Late:
        def switch_probability(self, trial, counter, horizon):
            return counter >= 20

    with pytest.raises(ValueError, match='counts = "age"'):
        Task(schedule=Late())


def test_a_repeated_task_option_is_refused():
    refused = hiddenrule("ceiling", "--schedule=never", "--schedule=every:5")
    assert refused.code == 1
    assert "--schedule is given 2 times" in refused.err
