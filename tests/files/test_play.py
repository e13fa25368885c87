import errno
import os
import select
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
import typer
from command import hiddenrule

from hiddenrule_agents import make_agent, tables
from hiddenrule_agents.cli.play import _key_presses
from hiddenrule_agents.logs import read_log
from hiddenrule_agents.person import Person
from hiddenrule_env import Task, evaluate

TASK = Task(horizon=40, schedule="every:10")
OPTIONS = ("--horizon", 40, "--schedule", "every:10", "--seed", 3)
TARGETS = TASK.sample(1, seed=3).targets[0]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def play(answers, *options, out="me.csv"):
    typed = "".join(f"{answer}\n" for answer in answers)
    return hiddenrule("play", *OPTIONS, "--out", out, *options, typed=typed)


def result(finished, name):
    return next(line.split()[1:] for line in finished.out.splitlines() if f" {name} " in line)


def test_a_perfect_game_beside_bayes():
    finished = play(TARGETS, "--subject", "[p1]")
    bayes = evaluate(make_agent("bayes"), TASK, 1, seed=3).accuracy
    assert result(finished, "[p1]") == ["1.000", f"{0.25 / (bayes - 0.75):.2f}"]
    assert result(finished, "Bayes") == [f"{bayes:.3f}", "1.00"]
    log = read_log("me.csv")
    assert log.subjects.tolist() == ["[p1]"]
    assert log.trials.rewards.all()
    np.testing.assert_array_equal(log.trials.points, TASK.sample(1, seed=3).points[0])


@pytest.mark.parametrize("ending", [["q", 2], []])
def test_stopping_early_keeps_the_trials(ending):
    finished = play([1, "seven", "", 4, 0, *ending])
    assert finished.code == 0
    assert "skipped 'seven'" in finished.err
    assert pd.read_csv("me.csv").action.tolist() == [1, 0]


def test_no_trials_no_file():
    assert "no log" in play([]).out
    assert os.listdir() == []


def test_what_each_feedback_shows():
    wrong = (TARGETS[0] + 1) % 4
    shown = {}
    for feedback in ("none", "reward", "label"):
        finished = play([wrong], "--feedback", feedback, out=f"{feedback}.csv")
        shown[feedback] = [line for line in finished.out.splitlines() if "last answer" in line]
    assert shown == {
        "none": [],
        "reward": [f"last answer {wrong}: wrong"],
        "label": [f"last answer {wrong}: wrong; the target was {TARGETS[0]}"],
    }
    assert not read_log("none.csv").trials.told.any()
    assert read_log("label.csv").trials.labels.tolist() == [TARGETS[0]]


def test_no_score_without_feedback():
    assert result(play(TARGETS, "--feedback", "none"), "you") == ["1.000"]


def test_noise_flips_rewards_but_not_accuracy():
    finished = play(TARGETS, "--feedback-noise", 1)
    assert ": right" not in finished.out
    assert result(finished, "you")[0] == "1.000"
    assert not read_log("me.csv").trials.rewards.any()


def test_the_rules_are_shown_unless_hidden():
    assert r"\ 1 | 3 /      \ 2 | 3 /" in play([]).out
    assert "rules" not in play([], "--hide-rules").out


def test_delayed_feedback_names_its_trial_and_comes_no_sooner():
    wrong = (TARGETS[1] + 1) % 4
    finished = play([TARGETS[0], wrong, 0, 0], "--feedback-delay", 2)
    verdicts = [line for line in finished.out.splitlines() if ", answer " in line]
    assert verdicts == [f"trial 1, answer {TARGETS[0]}: right", f"trial 2, answer {wrong}: wrong"]
    assert finished.out.index("trial 4 of") < finished.out.index(verdicts[0])
    assert read_log("me.csv").trials.rewards.tolist() == [False, False, True, False]


def test_many_rules_are_played_and_a_grid_is_refused():
    assert "One of 24 rules" in play([0], "--rules", "permutations").out
    assert read_log("me.csv").setting.rules == 24
    assert "cannot play a grid" in hiddenrule("play", "--rules", "grid:2x2").err


def test_special_keys_are_no_answers(monkeypatch):
    page_down = ["\xe0Q", "\x00Q", "\x1b[6~"]
    monkeypatch.setattr(typer, "getchar", iter([*page_down, "2", ""]).__next__)
    assert list(_key_presses()) == ["2"]


def test_each_game_is_new_by_default():
    for _ in range(2):
        hiddenrule("play", typed="0\n")
    first, second = (pd.read_csv(name).x1[0] for name in os.listdir())
    assert first != second


@pytest.mark.parametrize("out", ["taken.csv", "taken.csv/me.csv", "me.txt"])
def test_a_bad_path_is_refused_before_the_first_trial(out, tmp_path):
    (tmp_path / "taken.csv").write_text("mine")
    finished = play([0], out=out)
    assert (finished.code, finished.out) == (1, "")
    assert (tmp_path / "taken.csv").read_text() == "mine"


def test_a_file_that_appears_meanwhile_is_kept_and_so_are_the_trials(tmp_path, monkeypatch):
    monkeypatch.setattr(Person, "screen", lambda self: (tmp_path / "me.csv").write_text("mine"))
    finished = play([2, 3])
    (spare,) = tmp_path.glob("hiddenrule-*/play.csv")
    assert str(spare) in finished.out
    assert pd.read_csv(spare).action.tolist() == [2, 3]
    assert (tmp_path / "me.csv").read_text() == "mine"


def test_on_a_full_disk_the_log_is_printed(tmp_path, monkeypatch):
    def full(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tables, "write_table", full)
    finished = play([2, 3])
    assert finished.code == 1
    assert "No space left" in finished.err
    (tmp_path / "copied.csv").write_text(finished.out[finished.out.index("subject,") :])
    assert read_log("copied.csv").trials.actions.tolist() == [2, 3]


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGKILL", "SIGTERM", "closed"])
def test_single_keys_in_a_terminal(ending):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    start = "from hiddenrule_agents.cli import main; main()"
    command = [sys.executable, "-c", start, "play", "--out", "me.csv"]
    child = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)

    def wait_for_trial(number):
        seen = b""
        # Keys pressed before the terminal is in raw mode are dropped.
        while b"trial %d" % number not in seen or termios.tcgetattr(theirs)[3] & termios.ICANON:
            assert child.poll() is None, seen
            if select.select([ours], [], [], 0.05)[0]:
                seen += os.read(ours, 4096)

    try:
        for number, key in enumerate([b"2", b"x0"], 1):
            wait_for_trial(number)
            os.write(ours, key)
        wait_for_trial(3)
        if ending == "Ctrl-C":
            os.write(ours, b"\x03")
        elif ending.startswith("SIG"):
            child.send_signal(getattr(signal, ending))
        else:
            os.close(ours)
        child.wait(60)
    finally:
        child.kill()
        for end in {ours, theirs} - ({ours} if ending == "closed" else set()):
            os.close(end)
    assert pd.read_csv("me.csv").action.tolist() == [2, 0]
