import subprocess
import sys

import pytest
from command import hiddenrule

from hiddenrule_agents.benchmark import load_results
from hiddenrule_agents.training import train
from hiddenrule_env import Task

QUICK = ["--horizon", 20, "--episodes", 200]


def test_with_no_agents_it_ranks_every_learner_and_head():
    finished = hiddenrule("benchmark", *QUICK)
    for word in ("bayes", "wsls", "attention+luce", "delta+epsilon_greedy", "random", "0.7500"):
        assert word in finished.out


def test_json_is_all_that_is_printed():
    finished = hiddenrule("benchmark", "--agent", "policies:Chatty:rule=0", "--json", *QUICK)
    (row,) = finished.rows
    assert row["ci_low"] < 9 / 16 < row["ci_high"]
    assert row["task"] == "hazard:0.02 horizon=20"
    assert "starting" in finished.err


def test_the_suite_with_groups_measures_and_a_comparison():
    agents = ["--agent", "[red]g=wsls", "--agent", "[red]g=delta", "--agent", "fixed"]
    options = [
        "--suite",
        "--episodes",
        20,
        "--feedback",
        "label",
        "--versus",
        "fixed",
        "--measures",
    ]
    out = hiddenrule("benchmark", *agents, *options).out
    for words in ("suite version 1", "[red]g (2 seeds)", "vs fixed", "Measures on noisy"):
        assert words in out


def test_a_failing_policy_gives_the_other_rows_and_a_failing_exit():
    finished = hiddenrule("benchmark", "--agent", "policies:OutOfRange", "--agent", "wsls", *QUICK)
    assert finished.code == 1
    assert "wsls" in finished.out
    assert "must be 0, 1, 2 or 3, not 4" in finished.err


def test_a_fault_in_the_users_code_keeps_its_traceback():
    finished = hiddenrule("benchmark", "--agent", "policies:Raises", *QUICK)
    assert (finished.code, finished.err.count("Traceback")) == (1, 1)
    assert "return 1 / 0" in finished.err


def test_a_windows_path_with_an_equals_sign_is_no_name():
    assert r"runs\lr=0.1" in hiddenrule("benchmark", "--agent", r"runs\lr=0.1").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--agent delta:alpha=7", "alpha"),
        ("--agent nothing/*", "no folder"),
        ("--agent train:tree", "recurrent"),
        ("--schedule hazard:often", "often"),
        ("--schedule policies:Nothing", "Nothing"),
        ("--feedback some", "none, reward, label"),
        ("--episodes 100000000000", "episodes"),
        ("--suite --horizon 5", "--suite"),
        ("--agent wsls --sweep tau=1,2", "tau"),
        ("--agent wsls --versus delta", "delta"),
        ("--agent wsls --sweep feedback_noise=2", "feedback_noise"),
        ("--agent policies:Nothing", "Nothing"),
        ("--agent sb3:{task}.zip", "no file"),
        ("--suite --agent a@nothing=wsls", "nothing"),
        ("--workers 0", "workers"),
    ],
)
def test_bad_input_is_one_line(arguments, cause):
    finished = hiddenrule("benchmark", *arguments.split())
    assert (finished.code, finished.out, finished.err.count("\n")) == (1, "", 1)
    assert cause in finished.err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "gymnasium"}),
        (["benchmark", "--horizon", "5"], {"torch", "pandas", "matplotlib"}),
    ],
)
def test_libraries_load_only_when_used(arguments, unwanted):
    code = (
        "import atexit, sys; from hiddenrule_agents.cli import main\n"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert "typer" in output.split()
    assert not unwanted & set(output.split())


def test_trained_folders_that_differ_only_in_their_seed_are_grouped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, seed, steps in [("a0", 3, 2000), ("a1", 4, 2000), ("a2", 3, 6000)]:
        train("recurrent", Task(horizon=20), seed=seed, steps=steps).save(f"runs/{folder}")
    agents = ["--agent", "runs/*", "--agent", "all=runs/*+softmax"]
    for _ in range(2):  # the second run finds the same weights, and so resumes
        rows = hiddenrule("benchmark", *agents, *QUICK, "--json", "--out", "out").rows
        assert {row["agent"]: row["seeds"] for row in rows} == {
            "runs/a*": 2,
            "runs/a2": 1,
            "all": 3,
        }
    assert load_results("out").agent("runs/a*")["training_seeds"] == [3, 4]
    assert "(8 cells were there" in hiddenrule("benchmark", *agents, *QUICK, "--out", "out").err
    moved = hiddenrule("benchmark", "--agent", "runs/a2", "--horizon", 9, "--episodes", 9)
    assert "runs/a2 was trained on horizon=20" in moved.out

    train("recurrent", Task(horizon=20), seed=5, steps=2000).save("runs/a1", overwrite=True)
    assert "other settings" in hiddenrule("benchmark", *agents, *QUICK, "--out", "out").err
