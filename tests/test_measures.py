import math

import numpy as np
import pandas as pd
import pytest
from command import hiddenrule

from hiddenrule_agents import make_agent
from hiddenrule_agents.log_measures import measures_by_subject, pool
from hiddenrule_agents.logs import simulate_log
from hiddenrule_env import Task, apply_rule, evaluate

# The labels of f0 f1 f2 f3 are 1223 at A, 3331 at B, 1222 at C and 3333 at D.
POINTS = {"A": (-1, 2), "B": (2, 1), "C": (-2, 1), "D": (1, 2)}


def log(rules, actions, points=None, rewards=None, subject="s"):
    """A character a trial; `-` is a miss. Points are A unless given."""
    rows = []
    for trial, (rule, action) in enumerate(zip(rules, actions, strict=True)):
        x1, x2 = POINTS[points[trial] if points else "A"]
        target = int(apply_rule(int(rule), (x1, x2)))
        action = None if action == "-" else int(action)
        reward = int(rewards[trial]) if rewards else int(action == target)
        rows.append((subject, trial, x1, x2, action, reward, int(rule), target))
    names = ["subject", "trial", "x1", "x2", "action", "reward", "rule", "target"]
    return pd.DataFrame(rows, columns=names)


def measure(frame, **reading):
    return pool(measures_by_subject(frame, **reading))


def summary(*sequences, **keywords):
    return measure(log(*sequences, **keywords)).summary()


def test_switch_curve_follows_only_switches_that_change_behaviour():
    # Blocks open at 2 and 6. Rules 1 and 2 behave alike, and the first block follows no switch.
    # The change from 1 to 2 starts no curve, but ends one.
    found = measure(log("00112233", "11122033"))
    assert found.switch_curve[:2].tolist() == [0.5, 1]
    assert found.switch_curve_n[:5].tolist() == [2, 2, 0, 0, 0]
    assert np.isnan(found.switch_curve[2:]).all()


def test_perseverative_errors():
    # The rules agree on trials 2 and 5. Trial 3 contradicts rule 0, so 4, 6 and 7 count.
    frame = log("00111111", "11311302", "AABAABAA")
    assert measure(frame).summary()["perseverative_errors"] == (1 / 3, 3)
    assert measure(frame, feedback="none").summary()["perseverative_errors"].n == 0


def test_what_contradicts_the_previous_rule():
    # A wrong answer that rule 0 would not give says nothing against it, unless the label is shown.
    frame = log("01111", "13112")
    assert measure(frame).summary()["perseverative_errors"] == (1 / 2, 2)
    labelled = frame.assign(label=frame.target)
    assert measure(labelled).summary()["perseverative_errors"] == (2 / 3, 3)
    # A flipped reward on trial 1 hides the switch until trial 2.
    assert summary("0111", "1112", rewards="1101")["perseverative_errors"] == (0, 1)


def test_set_loss_errors():
    # Trials 5 and 6 follow five right answers. So does 12, but it opens a new block.
    assert summary("0000000000001", "1111112111111")["set_loss_errors"] == (1 / 2, 2)


def test_trials_to_criterion():
    # The first switch is followed by 2 2 0 and six right; the second is cut off after 4 trials.
    found = summary("0" + "1" * 10 + "3" * 4, "1" + "2202222222" + "3333")
    assert found["trials_to_criterion"] == ((9 + 4) / 2, 2)
    assert found["criterion_reached"] == (1 / 2, 2)


def test_win_stay_and_lose_shift():
    # trial 1: win, stay on f0       2: win, but at B f0 and f1 agree
    #       3: win with {f0, f1}, shift to f3        4: lose, stay on f3
    #       5: lose, shift to f0     6: win, but at D all agree     7: trial 6 named no rule
    found = summary("00000000", "11333131", "AABAAADA")
    assert found["win_stay"] == (1 / 2, 2)
    assert found["lose_shift"] == (1 / 2, 2)


def test_the_studys_measures():
    # One counted switch, at 12, from rule 1 to its twin. The one at 26 is too near the end.
    rules = "1" * 12 + "2" * 14 + "0" * 4
    found = summary(rules, "222220222222" + "00323222222222" + "1111")
    assert found["study_perseveration"] == (1 / 4, 4)
    assert found["study_stable_accuracy"] == ((1 / 2 + 1) / 2, 2)
    assert found["study_switch_accuracy"] == (1 / 5, 1)
    assert found["study_switch_cost"] == (pytest.approx(0.55), 1)
    assert found["study_flexibility"] == (pytest.approx(0.2 / 0.75), 1)
    assert found["study_trials_to_recover"] == (3, 1)


def test_the_study_counts_50_for_no_recovery():
    # The only good window starts at T - 5, which is too late.
    assert summary("0" + "1" * 13, "1" * 10 + "2222")["study_trials_to_recover"] == (50, 1)


def test_missed_and_absent_trials_take_time_and_count_for_nothing():
    frame = log("3" + "1" * 10, "3" + "222-222222")
    for found in (measure(frame), measure(frame.dropna())):
        assert found.summary()["accuracy"] == (1, 10)
        assert found.summary()["trials_to_criterion"] == (10, 1)
        assert found.summary()["win_stay"] == (7 / 8, 8)
        assert found.switch_curve_n[:6].tolist() == [1, 1, 1, 0, 1, 1]


def test_nothing_runs_over_from_one_episode_to_the_next():
    first, second = log("000000", "111111"), log("111", "322")
    found = measure(pd.concat([first.assign(episode=0), second.assign(episode=1)])).summary()
    assert found["accuracy"] == (8 / 9, 9)
    assert found["set_loss_errors"] == (0, 1)
    assert found["win_stay"] == (1, 6)
    assert math.isnan(found["trials_to_criterion"].value)
    assert found["trials_to_criterion"].n == 0


def test_a_log_of_another_task_with_two_rules():
    frame = pd.DataFrame(
        {
            "subject": "p",
            "trial": [1, 2, 3, 4],
            "rule_0": ["left", "right", "left", "left"],
            "rule_1": ["right", "left", "right", "right"],
            "rule": [0, 1, 1, 1],
            "action": ["left", "right", "left", "right"],
            "reward": [1, 0, 0, 1],
        }
    )
    found = measure(frame).summary()
    assert found["perseverative_errors"] == found["lose_shift"] == (1 / 2, 2)


@pytest.mark.parametrize(
    ("agent", "accuracy", "recovery"), [("fixed:rule=1", 0.75, 5.2), ("random", 0.25, 40.28)]
)
def test_known_values_on_the_studys_schedule(agent, accuracy, recovery):
    result = evaluate(make_agent(agent), Task(schedule="every:50"), 20_000, measures=True)
    found = {name: value for name, (value, _) in result.measures.summary().items()}
    assert found["accuracy"] == pytest.approx(accuracy, abs=0.003)
    assert found["study_perseveration"] == pytest.approx(0.25, abs=0.004)
    assert found["study_flexibility"] == pytest.approx(1, abs=0.015)
    assert found["study_trials_to_recover"] == pytest.approx(recovery, abs=0.3)


def test_pure_strategies():
    for agent, lose_shift in (("wsls", 1), ("fixed", 0)):
        found = evaluate(make_agent(agent), episodes=200, measures=True).measures.summary()
        assert (found["win_stay"].value, found["lose_shift"].value) == (1, lose_shift)


@pytest.mark.parametrize("feedback", ["none", "reward", "label"])
def test_evaluate_agrees_with_its_log_across_batches(feedback):
    task = Task(horizon=24, schedule="hazard:0.1", feedback_noise=0.1)
    agent = make_agent("delta+softmax:tau=0.3")
    direct = evaluate(agent, task, 8200, feedback=feedback, measures=True)
    logged = measure(simulate_log(agent, task, 2, 4100, feedback=feedback))
    np.testing.assert_allclose(*(list(m.summary().values()) for m in (direct.measures, logged)))
    np.testing.assert_array_equal(direct.measures.switch_curve, logged.switch_curve)
    plain = evaluate(agent, task, 8200, feedback=feedback)
    assert (plain.accuracy, plain.measures) == (direct.accuracy, None)


def test_own_rules_that_are_twins_count_as_one():
    own = [lambda points, rule=rule: apply_rule(rule, points) for rule in range(4)]
    ours, theirs = (
        evaluate(make_agent("wsls"), Task(rules=rules), 50, measures=True).measures.summary()
        for rules in ("standard", own)
    )
    assert theirs == ours


def test_a_single_trial():
    found = evaluate(make_agent("bayes"), Task(horizon=1), 1, measures=True).measures.summary()
    assert found.pop("accuracy").n == 1
    assert all(math.isnan(value) and n == 0 for value, n in found.values())


def test_command(tmp_path):
    people = [log("00112233", "11122033", subject="007"), log("000", "112", subject="[b]")]
    pd.concat(people).to_csv(path := tmp_path / "log.csv", index=False)
    first, second = hiddenrule("measures", path, "--json").rows
    assert (first["subject"], first["accuracy"], first["accuracy_n"]) == ("007", 6 / 8, 8)
    assert first["switch_curve"][:3] == [0.5, 1, None]
    assert (second["accuracy"], second["trials_to_criterion"]) == (2 / 3, None)
    assert [row["accuracy"] for row in hiddenrule("measures", path, "--pooled", "--json").rows] == [
        8 / 11
    ]
    table = hiddenrule("measures", path).out
    assert "[b]" in table
    assert "0.727" in table


def test_a_log_without_annotations_is_refused(tmp_path):
    log("00", "11").drop(columns="rule").to_csv(path := tmp_path / "log.csv", index=False)
    finished = hiddenrule("measures", path)
    assert finished.code == 1
    assert "need a column 'rule'" in finished.err
