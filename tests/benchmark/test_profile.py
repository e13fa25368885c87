import csv
import json
import re

import gymnasium as gym
import numpy as np
import pytest
import torch
from command import hiddenrule
from torch import nn

from hiddenrule_agents.benchmark import (
    MEMORY_SUITE,
    ObservationPolicy,
    load_results,
    profile,
    profiles,
    runner,
)
from hiddenrule_agents.benchmark.report import profile_figure
from hiddenrule_agents.training import MEMORIES, recipe_of
from hiddenrule_env import Outcome, evaluate
from hiddenrule_env.wrappers import Feedback, Regions, RevealLabel

CAPACITY = [f"capacity-{cells}" for cells in (8, 16, 32, 64)]
TINY = {"steps": 1000, "episodes": 20}


class Plain(nn.RNN):
    def __init__(self, width):
        super().__init__(width, width)


class Peeks(nn.Linear):
    def __init__(self, width):
        super().__init__(width, width)

    def forward(self, inputs, state):
        return super().forward(inputs) + inputs.mean(0), inputs[-1]


@pytest.fixture
def one_rung(monkeypatch):
    """Each training costs a second."""
    monkeypatch.setattr(runner, "MEMORY_SUITE", {"capacity-8": MEMORY_SUITE["capacity-8"]})


def legend(results):
    return [text.get_text() for text in profile_figure(results).legends[0].get_texts()]


def test_version_1_of_the_memory_suite_never_changes():
    grids = dict(zip(CAPACITY, ["4x2", "4x4", "8x4", "8x8"], strict=True))
    expected = {name: f"never horizon=256 rules=grid:{grid}" for name, grid in grids.items()}
    for noise in (0.1, 0.2, 0.3, 0.4):
        expected[f"integration-{noise}"] = f"hazard:0.002 horizon=512 feedback_noise={noise}"
    for delay in (1, 3, 9, 27):
        expected[f"delay-{delay}"] = f"hazard:0.005 horizon=256 feedback_delay={delay}"
    assert {name: str(task) for name, task in MEMORY_SUITE.items()} == expected


def test_agents_alone_with_a_model_for_each_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "capacity-16.txt").write_text("2")
    agents = ["mine=policies:Loaded:path={task}.txt", "b@capacity-8=bayes", "b@delay-1=bayes"]
    command = ["profile", *(f"--agent={agent}" for agent in agents), "--dial=capacity"]
    rows = hiddenrule(*command, "--json").rows
    scores = {(row["agent"], row["task"]): row["score"] for row in rows}
    window = [scores.pop(("bayes:window=16", task)) for task in CAPACITY]
    assert window == pytest.approx([0.78, 0.45, 0.25, 0.16], abs=0.02)
    assert {key: value for key, value in scores.items() if "window" not in key[0]} == {
        ("mine", "capacity-16"): pytest.approx(0, abs=0.02),
        ("b", "capacity-8"): 1,
    }
    assert (tmp_path / "profile-mine-b" / "profile.pdf").read_bytes().startswith(b"%PDF")


def test_memories_are_trained_seed_by_seed_and_only_ours_are_reused(
    one_rung, tmp_path, monkeypatch
):
    def stop(share):
        if len(list(tmp_path.glob("cells/*.json"))) == 2 + 3 + 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        profile(["gru", Plain], seeds=2, out=tmp_path, progress=stop, **TINY)
    trained = [row for row in load_results(tmp_path).seed_rows if row["parameters"]]
    assert {(row["agent"], row["seed"]) for row in trained} == {("gru", 0), ("Plain", 0)}

    results = profile(["gru", Plain], seeds=2, out=tmp_path, **TINY)
    assert results.reused == 2 + 3 + 1
    with (tmp_path / "seeds.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["task"] == "capacity-8"][3:]
    assert [(row["agent"], row["seed"]) for row in rows] == [
        (name, seed) for name in ("gru", "Plain") for seed in "01"
    ]
    assert float(rows[0]["parameters"]) > float(rows[2]["parameters"])  # three gates against one
    assert rows[0]["accuracy"] != rows[1]["accuracy"]
    assert all(float(row["training_seconds"]) > 0 for row in rows)

    # The shipped curves are drawn for the same recipe and budget, and for no other.
    monkeypatch.setattr(profiles, "REFERENCE", tmp_path / "reference.json")
    shipped = {"recipes": profiles.recipes(results), "rows": [trained[0] | {"agent": "lstm"}]}
    profiles.REFERENCE.write_text(json.dumps(shipped))
    assert legend(results)[:3] == ["gru", "Plain", "lstm"]
    assert "lstm" not in legend(profile("gru", **TINY | {"steps": 2000}))


def test_the_command_prints_a_table_of_memory_by_dial(one_rung, tmp_path):
    command = ["profile", "--memory", "gru", "window", "--dial=capacity", "--steps=1000"]
    finished = hiddenrule(*command, "--workers=1", "--out", tmp_path)
    assert finished.code == 0, finished.err
    assert re.search(r"mean score +capacity +seeds +parameters +CPU minutes", finished.out)
    for name in ("gru", "window"):  # neither can learn in so few steps
        assert re.search(rf"{name} +-?0\.0\d\*? +1 +[\d,]+ +0\.\d", finished.out)


def test_the_shipped_results_are_those_of_todays_recipe():
    shipped = json.loads(profiles.REFERENCE.read_text())
    assert {row["agent"] for row in shipped["rows"]} == set(MEMORIES)
    for name, task in MEMORY_SUITE.items():
        recipe = recipe_of("recurrent", task, inputs="regions") | {"feedback": "reward"}
        (then,) = shipped["recipes"][name]
        assert then.items() <= json.loads(json.dumps(recipe)).items()


def test_a_memory_that_peeks_is_refused_before_any_training(tmp_path):
    with pytest.raises(ValueError, match="Peeks"):
        profile(["gru", Peeks], out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "at least one"),
        ("gru", "--memory"),
        ("--memory gruu", "lstm"),
        ("--memory gru gru", "same name"),
        ("--memory gru --dial noise", "integration"),
        ("--memory gru --steps 0", "steps"),
        ("--memory gru --feedback none", "feedback"),
        ("--memory gru --seeds 0", "seeds"),
        ("--agent a@delay-1=wsls --dial capacity", "dials"),
    ],
)
def test_bad_input_is_one_line(arguments, cause, tmp_path):
    finished = hiddenrule("profile", *arguments.split(), "--out", tmp_path / "out")
    assert (finished.code, finished.out, finished.err.count("\n")) == (1, "", 1)
    assert cause in finished.err


@pytest.mark.parametrize("name", ["capacity-8", "delay-3"])
def test_an_observation_policy_shows_what_the_wrappers_show(name):
    task, seen = MEMORY_SUITE[name], []
    envs = gym.make_vec("HiddenRule-v0", 2, **task.keywords())
    wrapped = RevealLabel(Feedback(Regions(envs), 3), 2)
    observations, _ = wrapped.reset(seed=0)
    bare = gym.make_vec("HiddenRule-v0", 2, **task.keywords())
    points, _ = bare.reset(seed=0)
    policy = ObservationPolicy(lambda x: seen.append(x) or np.array([1, 2]), 3, 2, regions=True)
    policy = policy.for_task(task)
    policy.reset(2, np.random.default_rng(0))
    for _ in range(12):
        actions = policy.act(points)
        assert np.array_equal(seen[-1], observations)
        observations, *_ = wrapped.step(actions)
        later, rewards, *_ = bare.step(actions)
        newest = observations[:, -8:-4]
        labels = np.where(newest.any(1), newest.argmax(1), -1)
        policy.learn(Outcome(points, actions, rewards, labels))
        points = later


def test_an_observation_policy_runs_a_torch_module_with_a_state():
    class Counts(nn.Module):
        def forward(self, observations, state):
            state = torch.zeros(len(observations), dtype=int) if state is None else state + 1
            return nn.functional.one_hot(state % 4, 4), state

    task = MEMORY_SUITE["capacity-8"]
    accuracy = evaluate(ObservationPolicy(Counts(), 0, recurrent=True), task, 5).accuracy
    assert accuracy == pytest.approx(np.mean(task.sample(5, 0).targets == np.arange(256) % 4))


def test_dropout_is_off_while_a_network_is_scored():
    layer = nn.Linear(12, 4)
    plain, dropping = (ObservationPolicy(n, 1) for n in (layer, nn.Sequential(nn.Dropout(), layer)))
    np.testing.assert_equal(*(evaluate(p, episodes=20).episode_accuracy for p in (plain, dropping)))


@pytest.mark.parametrize(
    ("parameters", "improving", "score", "marked"),
    [(9, True, 0.8, True), (9, False, 0.8, False), (9, False, 0.01, True), (None, None, 0, False)],
)
def test_a_run_that_has_not_begun_to_learn_is_marked_too(parameters, improving, score, marked):
    row = {"parameters": parameters, "still_improving": improving, "score": score}
    assert profiles.is_unfinished(row) == marked
