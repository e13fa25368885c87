"""What a log's columns mean, and what contradicts them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hiddenrule_agents import make_agent, record
from hiddenrule_agents.fitting import fit_agent
from hiddenrule_agents.log_measures import measures_by_subject, pool
from hiddenrule_agents.logs import read_log, simulate_log
from hiddenrule_agents.tables import write_table
from hiddenrule_env import Task

DATA = Path(__file__).parents[1] / "data"
CASES = DATA / "cases"
BASE = pd.read_csv(CASES / "base.csv")
SEEN = ("answers", "actions", "missed", "told", "rewards")
SPEC = "delta:alpha=0.4+softmax:tau=0.2"


def assert_same(log, other, names=SEEN):
    assert log.lengths.tolist() == other.lengths.tolist()
    for name in names:
        np.testing.assert_array_equal(getattr(log.trials, name), getattr(other.trials, name), name)


def small(**columns):
    rows = max(len(column) for column in columns.values() if isinstance(column, list))
    fixed = {"subject": "p", "trial": range(rows), "rule_0": 0, "rule_1": 1}
    return pd.DataFrame(fixed | {"action": 0, "reward": 1} | columns)


@pytest.mark.parametrize(
    ("name", "message", "options"),
    [
        ("spaces.txt", None, {}),
        ("groups.csv", None, {"group": "group"}),
        ("own_feedback.csv", "--feedback reward", {"feedback": "reward"}),
        ("plain_bandit.csv", "--rules actions", {"rules": "actions"}),
    ],
)
def test_other_forms_of_the_base_log(name, message, options):
    assert_same(read_log(CASES / name, **options), read_log(BASE))
    if message:
        with pytest.raises(ValueError, match=message):
            read_log(CASES / name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("first_no_feedback.csv", "column named feedback"),
        ("one_person.csv", "--one-per-file.*--rows-in-order"),
        ("pairs_own_count.csv", "--column episode=NAME.*--rows-in-order"),
        ("wide.csv", "no column 'action'"),
    ],
)
def test_refusals_are_short_and_name_the_remedy(name, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read_log(CASES / name)
    assert len(str(refusal.value)) < 250


@pytest.mark.parametrize(
    ("name", "loglik", "accuracy"),
    [
        ("standard.csv", -62.97828577581488, 0.78),
        ("labels.xlsx", -44.03136147690018, 0.75),
        ("none.tsv", -67.07373232084504, 0.45),
    ],
)
def test_logs_of_version_0_1_give_its_numbers(name, loglik, accuracy):
    log = read_log(DATA / "logs-0.1" / name)
    fit = fit_agent("delta:alpha=0.4+softmax:tau=0.3", log, pooled=True)
    assert fit.loglik == pytest.approx(loglik, abs=1e-9)
    assert pool(measures_by_subject(log)).summary()["accuracy"].value == accuracy


MANY = [lambda points, r=r: (r * (points[..., 0] * 99).astype(int) // 7) % 4 for r in range(300)]


@pytest.mark.parametrize("feedback", ["none", "reward", "label"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"rules": "permutations", "feedback_noise": 0.9},
        {"rules": "grid:3x2", "feedback_delay": 2, "feedback_noise": 0.2},
        {"feedback_delay": 3},
        {"rules": MANY},
    ],
)
def test_a_log_of_any_task_scores_the_probabilities_that_were_played(keywords, feedback, tmp_path):
    task = Task(horizon=30, schedule="hazard:0.1", **keywords)
    agent = make_agent(SPEC, task)
    write_table(simulate_log(agent, task, 2, 2, 5, feedback), path := tmp_path / "log.csv")
    played = record(agent, task, 4, 5, feedback)
    expected = np.log(np.take_along_axis(played.probabilities, played.actions[..., None], 2)).sum()
    assert fit_agent(SPEC, path, pooled=True).loglik == pytest.approx(expected)
    assert read_log(path).trials.rules.tolist() == played.rules.ravel().tolist()


def test_high_rule_numbers_are_read():
    rules = {f"rule_{r}": int(r in (290, 1000)) for r in range(1001)}
    log = read_log(small(**rules, rule=[290, 1000], action=1))
    assert (log.setting.rules, log.trials.rules.tolist()) == (1001, [290, 1000])


def test_rules_counted_from_one_can_be_mapped_and_actions_keep_their_case():
    data = {"subject": "p", "trial": [1, 2], "action": "Left", "reward": 1}
    data |= {"rule_1": ["Left", "Right"], "rule_2": ["Right", "Left"]}
    with pytest.raises(ValueError, match="counted from 0"):
        read_log(data)
    mapped = read_log(data, columns={"rule_0": "rule_1", "rule_1": "rule_2"})
    assert mapped.trials.answers.tolist() == [[0, 1], [1, 0]]
    assert mapped.action_names == ("Left", "Right")


def test_size_follows_the_rows():
    lengths = [20_000] + [2] * 600  # 12 million trials, if all were as long as the longest
    data = small(subject=np.repeat(range(601), lengths).tolist())
    log = read_log(data, rows_in_order=True)
    assert len(log.trials.actions) == 21_200
    assert sum(log.padded(batch).actions.size for batch in log.batches()) == 21_200
    assert log.padded(np.array([1, 0])).missed.sum(1).tolist() == [19_998, 0]


def test_ids_stay_as_typed(tmp_path):
    small(episode=["1.1", "1.10"]).to_csv(path := tmp_path / "log.csv")
    assert read_log(path).episodes.tolist() == ["1.1", "1.10"]
    assert read_log(path, where={"episode": "1.10"}).numbers.tolist() == [1]


@pytest.mark.parametrize("slip", ["ANNA", "Anna.", "An na", "Ánna", "Anna\0", "<b>Anna</b>"])
def test_ids_that_may_be_one_person(slip):
    data = small(subject=["Anna", slip])
    with pytest.raises(ValueError, match=f'--recode "subject:{slip}=Anna"'):
        read_log(data)
    assert read_log(data, recode={"subject": {slip: "Anna"}}).lengths.tolist() == [2]
    assert read_log(data, recode={"subject": {slip: "B"}}).subjects.tolist() == ["Anna", "B"]


def test_a_folder_for_each_group_and_a_file_for_each_person(tmp_path):
    for name, subject in (("young/01.csv", "a"), ("young/02.tsv", "b"), ("old/01.xlsx", "c")):
        rows = BASE[BASE.subject == subject]
        write_table(rows.drop(columns=["subject", "trial"]), tmp_path / name)
    (tmp_path / "old" / "~$01.xlsx").write_text("the lock of a spreadsheet program")
    folders = [tmp_path / "young", tmp_path / "old"]
    log = read_log(folders, one_per_file=True, rows_in_order=True, group="folder")
    assert_same(log, read_log(BASE))
    assert log.subjects.tolist() == ["young/01", "young/02", "old/01"]
    assert log.groups.tolist() == ["young", "young", "old"]
    with pytest.raises(ValueError, match="name the folders inside"):
        read_log(tmp_path)
    with pytest.raises(ValueError, match="several subjects"):
        read_log(CASES / "base.csv", one_per_file=True)


def test_one_subject_in_two_files(tmp_path):
    for name in ("first.csv", "second.csv"):
        write_table(small(action=[0, 1]), tmp_path / name)
    with pytest.raises(ValueError, match=r"row 2 of .*second\.csv.*--one-per-file"):
        read_log(tmp_path)
    with pytest.raises(ValueError, match="episode=file"):
        read_log(tmp_path, rows_in_order=True)
    assert read_log(tmp_path, columns={"episode": "file"}).episodes.tolist() == ["first", "second"]
    write_table(small(action=[0, 1]), tmp_path / "first.xlsx")
    with pytest.raises(ValueError, match="saved twice"):
        read_log(tmp_path, one_per_file=True)


def test_delayed_feedback_on_a_missed_or_deleted_trial_teaches_nothing():
    data = small(
        trial=[0, 1, 2, 4, 5, 6],
        action=[0, None, 1, 1, None, 0],
        reward=[0, 1, 0, 1, None, 0],
        feedback_delay=1,
    )
    assert np.flatnonzero(read_log(data).trials.told).tolist() == [1]


def test_practice_rows_and_numbers_that_restart_in_each_block():
    practice = small(subject="a", action=["space", "space"], block="practice")
    data = pd.concat([practice, BASE.assign(block=BASE.trial // 40, trial=BASE.trial % 40)])
    assert_same(read_log(data, where={"block": [0, "1"]}, rows_in_order=True), read_log(BASE))
    with pytest.raises(ValueError, match="block is never 'test', only 'practice', 0, 1"):
        read_log(data, where={"block": "test"})


def test_interleaved_stimuli_each_have_their_own_rule():
    path, spec = CASES / "pairs_interleaved.csv", "bayes:noise=0.2,hazard=0.1+softmax:tau=0.3"
    together = fit_agent(spec, path, columns={"rule_context": "pair"}, pooled=True)
    apart = fit_agent(spec, path, columns={"episode": "pair"}, pooled=True)
    assert together.loglik == pytest.approx(apart.loglik)


def test_a_blank_rule_on_a_missed_trial():
    data = small(trial=[0, 1, 2, 4], action=[None, 1, None, 0], rule=[None, 1, None, 0])
    assert read_log(data).trials.rules.tolist() == [1, 1, 1, 1, 0]
    with pytest.raises(ValueError, match="in row 1 it is 2, not one of 0, 1"):
        measures_by_subject(small(rule=[1, 2]))


def test_someone_who_never_answered_is_left_out_of_the_measures():
    absent = BASE.assign(action=BASE.action.where(BASE.subject != "b"))
    assert list(measures_by_subject(absent)) == ["a", "c"]


def test_rules_of_actions_replace_the_logs_own():
    data = small(rule_0=["a", "b"], rule_1=["b", "a"], rule=0, action=["a", "b"])
    trials = read_log(data, rules="actions").trials
    assert (trials.answers.tolist(), trials.rules.tolist()) == ([[0, 1], [0, 1]], [0, 1])


def test_labels_on_some_trials():
    data = pd.read_csv(CASES / "some_hints.csv")
    assert read_log(data).trials.labels.tolist() == data.label.fillna(-1).tolist()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"feedback": ["none", "reward", "rewrd"]}, "row 2 it is 'rewrd'"),
        ({"feedback": [0, 1, 1]}, "--recode feedback"),
        ({"feedback": ["label"]}, "no column 'label'"),
        ({"feedback": ["reward"], "label": 0}, "just where feedback is 'label'"),
        ({"label": [0, 1], "rule": 0}, "label must be the answer of the rule in force.* row 1"),
        ({"label": [0, 0], "reward": [1, 0]}, "--feedback reward.*--feedback label"),
        ({"label": ["cat"]}, "--feedback reward"),
        ({"rule": [0, 0], "target": [0, 1]}, "target must be .* row 1"),
        ({"feedback_delay": [1, 1]}, "reward must be 0 or blank until the first feedback"),
        ({"feedback_delay": [0, 1]}, "--where feedback_delay=0"),
        ({"rule_0": ["up", "up."], "rule_1": "down", "action": "up"}, "both 'up' and 'up.'"),
        ({"rule_context": ["AB", None]}, "rule_context must be filled in"),
        ({"rule": [0, 1, 1, 1] * 50}, "50 of 50 right answers and 150 of 150 wrong"),
    ],
)
def test_a_log_that_contradicts_itself(columns, message):
    with pytest.raises(ValueError, match=message):
        read_log(small(**columns))


def test_columns_of_the_users_own_change_nothing():
    own = BASE.assign(feedback=BASE.reward.map({0: "Wrong", 1: "Correct!"}), target=BASE.action)
    assert_same(read_log(own, columns={"target": None}), read_log(BASE))


@pytest.mark.parametrize(
    ("kept", "tau"), [([], 0.2), (["rule"], 0.2), (["rule"], 0.5), (["target"], 0.5)]
)
def test_rotations_do_not_pass_for_the_standard_rules(kept, tau):
    log = simulate_log(make_agent(f"delta+softmax:tau={tau}"), Task(rules="rotations"), 5)
    log = log[["subject", "trial", "x1", "x2", "action", "reward", *kept]]
    with pytest.raises(ValueError, match="--rules"):
        read_log(log)
    assert not read_log(log, rules="rotations").notes


@pytest.mark.parametrize("kept", [[], ["rule"]])
def test_nor_do_they_in_a_short_log(kept):
    task = Task(rules="rotations", horizon=100, schedule="every:20")
    log = simulate_log(make_agent("delta:alpha=0.4+softmax:tau=0.3"), task, 2, 2).head(60)
    with pytest.raises(ValueError, match="--rules"):
        read_log(log[["subject", "trial", "x1", "x2", "action", "reward", *kept]])


@pytest.mark.parametrize(
    ("noise", "rules"),
    [(0, None), (0.02, None), (0.15, None), (0.3, "standard"), (0.5, "standard")],
)
def test_noise_is_no_contradiction(noise, rules):
    log = simulate_log(make_agent(SPEC), Task(feedback_noise=noise, horizon=60), 30)
    for _, own in log.drop(columns="target").groupby("subject"):
        assert not read_log(own, rules=rules).notes


def test_reversed_rewards_are_not_measured():
    with pytest.raises(ValueError, match="reverse coding"):
        measures_by_subject(CASES / "reward_reversed.csv")


def test_a_subject_is_in_one_group():
    with pytest.raises(ValueError, match="the same in all of a subject's rows, but in row 1"):
        read_log(small(arm=["drug", "placebo"]), group="arm")


def test_a_frame_reads_back_the_same():
    data = small(
        trial=[3, 4, 6, 7, 8],
        rule_0="left",
        rule_1="right",
        rule_context=["AB", "CD", "AB", "AB", "CD"],
        action=["left", None, "right", "left", "left"],
        reward=[1, None, 0, None, 1],
        feedback=["reward", None, "label", "none", "label"],
        label=[None, None, "left", None, "right"],
        arm="drug",
    )
    log = read_log(data, group="arm")
    again = read_log(log.frame(), group="arm")
    assert_same(log, again, (*SEEN, "labels", "contexts"))
    assert again.keys().values[-1].tolist() == ["p", "drug", 0, 8, "CD"]


def replayed(log, spec):
    def agent_for(episodes):
        (agent := make_agent(spec)).reset(len(episodes), np.random.default_rng(0), log.setting)
        return agent

    return log.played_by(agent_for)


@pytest.mark.parametrize("kept", ["rule", "target", "label"])
@pytest.mark.parametrize("delay", [0, 2])
def test_an_agent_in_a_design_earns_what_it_would_have_in_the_task(kept, delay):
    task = Task(horizon=40, schedule="hazard:0.1", feedback_noise=0.2, feedback_delay=delay)
    feedback = "label" if kept == "label" else "reward"
    theirs, ours = (
        simulate_log(make_agent(spec), task, 3, 1, 0, feedback)
        for spec in ("random", "fixed:rule=3")
    )
    short = ~((theirs.subject == "1") & (theirs.trial > 8))
    log = theirs[short].drop(columns=list({"rule", "target"} - {kept}))
    played = replayed(read_log(log, feedback=feedback), "fixed:rule=3").frame()
    for name in ("action", "reward"):
        assert played[name].tolist() == ours[name][short].tolist()


def test_with_two_answers_the_other_gets_the_opposite_verdict():
    data = small(rule_0=[0, 1, 1], rule_1=[1, 0, 0], action=[1, 1, None], reward=[1, 0, None])
    played = replayed(read_log(data), "fixed:rule=0").trials
    assert (played.rewards.tolist(), played.missed[2], played.targets) == ([0, 0, 0], True, None)


def test_a_design_that_the_log_does_not_give():
    with pytest.raises(ValueError, match="needs a column 'target'"):
        read_log(CASES / "plain_bandit.csv", rules="actions").design()
    lopsided = small(target=[0, 0, 1] * 100, reward=[1, 0, 0] * 100)  # 50% if right, else never
    with pytest.raises(ValueError, match="not a flip"):
        read_log(lopsided).design()


@pytest.mark.parametrize("code", ["None", "-1"])
@pytest.mark.parametrize("reward", [0, None])
def test_a_code_for_a_miss_is_no_arm_of_a_bandit(code, reward):
    log = small(action=["f", "j", code, "f"], reward=[1, 1, reward, 0])
    with pytest.raises(ValueError, match=f"action:{code}="):
        read_log(log, rules="actions")
    read = read_log(log, rules="actions", recode={"action": {code: None}})
    assert (read.action_names, read.trials.missed.tolist()) == (("f", "j"), [0, 0, 1, 0])
    assert read_log(log.fillna(0), rules="actions", actions=["f", "j", code]).setting.actions == 3


@pytest.mark.parametrize(
    ("rewards", "advice"), [([10, -10], "-10=0,10=1"), ([5, 0, -5], "LOSS=0,WIN=1")]
)
def test_the_advice_on_rewards_names_the_logs_own_codes(rewards, advice):
    with pytest.raises(ValueError, match=f"--recode reward:{advice}"):
        read_log(small(reward=rewards))
