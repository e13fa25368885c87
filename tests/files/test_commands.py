"""What all commands share, and `simulate`."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from command import hiddenrule

from hiddenrule_agents import make_agent
from hiddenrule_agents.cli.output import check_outputs
from hiddenrule_env import Task, evaluate

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "data" / "cases"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert hiddenrule("--version").out == f"hiddenrule {version}\n"


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ({"tables": ["a.pdf"]}, "must end in"),
        ({"tables": ["data/p.csv/a.csv"]}, "cannot write"),
        ({"tables": ["a.csv", "./a.csv"]}, "a place of its own"),
        ({"tables": ["report/a.csv"], "folders": ["report"]}, "a place of its own"),
        ({"tables": ["data/p.csv"], "inputs": ["data"]}, "replace the data"),
        ({"folders": ["data"], "inputs": ["data/p.csv"]}, "replace the data"),
        ({"folders": ["data/p.csv"]}, "is a file"),
        ({"files": ["data"]}, "is a folder"),
        ({"folders": ["."]}, "current folder"),
    ],
)
def test_places_that_would_lose_work_are_refused_even_with_overwrite(places, message):
    Path("data").mkdir()
    Path("data/p.csv").write_text("mine")
    with pytest.raises(ValueError, match=message):
        check_outputs(**{k: list(map(Path, v)) for k, v in places.items()}, overwrite=True)


def test_the_work_goes_on_when_nobody_reads_the_output():
    script = (
        "from hiddenrule_agents import cli\n"
        "@cli.app.command()\n"
        "def chatty():\n"
        "    for _ in range(2): cli.output.say('x' * 100_000); cli.output.say('y', stderr=True)\n"
        "    open('saved', 'w').close(); print('left in the buffer')\n"
        "cli.main()"
    )
    gone, pipe = os.pipe()
    os.close(gone)
    code = subprocess.call([sys.executable, "-c", script, "chatty"], stdout=pipe, stderr=pipe)
    os.close(pipe)
    assert (code, os.listdir()) == (0, ["saved"])


def test_only_the_users_own_faults_keep_their_traceback():
    Path("own_schedules.py").write_text(
        "print('loading')\n"
        "class Steady:\n"
        "    def switch_probability(self, trial, counter, horizon): return 0.1\n"
        "class Scalar:\n"
        "    def switch_probability(self, trial, counter, horizon): return 0 if trial else 1\n"
    )
    assert hiddenrule("ceiling", "--schedule=own_schedules:Steady", "--horizon=3", "--json").rows
    theirs = hiddenrule("ceiling", "--schedule=own_schedules:Scalar")
    assert "Traceback" in theirs.err
    assert theirs.err.endswith("(own_schedules.py, line 5)\n")
    ours = hiddenrule("measures", "no\x1bwhere.csv")
    assert (ours.code, ours.err) == (1, "error: no\\x1bwhere.csv: No such file or directory\n")


def test_reading_options():
    Path("data").mkdir()
    for name in ("p1", "p2"):
        Path(f"data/{name}.csv").write_bytes((CASES / "one_person.csv").read_bytes())
    options = ("--one-per-file", "--rows-in-order", "--where", "rule=0", "--json")
    kept = [line for line in Path("data/p1.csv").read_text().splitlines() if line[-1] == "0"]
    expected = sum(line.split(",")[2] == "0" for line in kept) / len(kept)
    for files in (["data"], ["data/p*.csv"], ["data/p1.csv", "data/p2.csv", "data"]):
        rows = hiddenrule("measures", *files, *options).rows
        assert {row["subject"]: row["accuracy"] for row in rows} == {"p1": expected, "p2": expected}
    twice = hiddenrule("measures", "data", "--column", "trial=a", "--column", "trial=b")
    assert "'trial' is given twice" in twice.err


def test_arrays_hold_the_episodes_that_evaluate_scores():
    task = ("--rules", "grid:2x2", "--horizon", 30, "--feedback-delay", 1)
    hiddenrule("simulate", "--agent", "bayes", "--subjects", 5, *task, "--out", "a.npz")
    expected = evaluate(
        make_agent("bayes"), Task(rules="grid:2x2", horizon=30, feedback_delay=1), 5
    )
    with np.load("a.npz") as data:
        assert (data["actions"] == data["targets"]).mean() == pytest.approx(expected.accuracy)
        assert data["posterior"].shape == (5, 30, 4)

    hiddenrule("simulate", "--agent", "bayes", "--subjects", 5, *task, "--out", "a.csv")
    finished = hiddenrule("measures", "a.csv", "--pooled", "--json")
    assert finished.rows[0]["accuracy"] == pytest.approx(expected.accuracy)
    assert finished.rows[0]["win_stay"] is None
    assert "only accuracy" in finished.err


def test_an_id_with_a_comma_can_be_recoded():
    Path("log.csv").write_text(
        'subject,trial,action,reward,target\n"Doe, J",0,a,1,a\n"DOE, J",1,b,1,b\n'
    )
    reading = ("measures", "log.csv", "--rules", "actions", "--json")
    (row,) = hiddenrule(*reading, "--recode", "subject:DOE, J=Doe, J").rows
    assert (row["subject"], row["accuracy"], row["accuracy_n"]) == ("Doe, J", 1, 2)
    assert "OLD=NEW" in hiddenrule(*reading, "--recode", "action:a,b=").err
