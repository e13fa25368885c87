import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import hiddenrule

from hiddenrule_agents import Softmax, make_agent, training
from hiddenrule_agents.training import KINDS, Trained
from hiddenrule_env import Task, evaluate

STORED = Path(__file__).parents[1] / "data" / "agents-format-1"
BRIEFLY = "train", "recurrent", "--steps", 3000, "--horizon", 10


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "recurrent", tmp_path / "agent")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_saved_agent_acts_the_same_with_any_head_on_any_task(recurrent, tmp_path):
    recurrent.save(tmp_path / "agent")
    task = Task(schedule="every:20", horizon=60)
    loaded = make_agent(f"{tmp_path}/agent+softmax:tau=0.3")
    original = recurrent.agent(Softmax(tau=0.3))
    assert evaluate(loaded, task, 100).accuracy == evaluate(original, task, 100).accuracy
    assert hasattr(loaded, "predict")
    reopened = Trained.load(tmp_path / "agent")
    assert (reopened.curve, reopened.settings) == (recurrent.curve, recurrent.settings)
    assert Task(**reopened.task) == Task()


@pytest.mark.parametrize("kind", KINDS)
def test_format_1_still_opens_and_acts_as_when_it_was_written(kind):
    recorded = json.loads((STORED / "actions.json").read_text())
    agent, state, actions = make_agent(STORED / kind), None, []
    for observation in recorded["observations"]:
        action, state = agent.predict(observation, state)
        actions.append(int(action))
    assert actions == recorded[kind]


def test_using_a_folder_does_not_load_torch():
    program = (
        "import sys; from hiddenrule_agents import make_agent; from hiddenrule_env import evaluate;"
        "evaluate(make_agent(sys.argv[1]), episodes=1); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, STORED / "ppo"], check=True)


@pytest.mark.parametrize("name", ["agent.json", "weights.npz"])
@pytest.mark.parametrize("kept", [None, 0, 0.5, 0.99])
def test_a_missing_or_truncated_file_is_reported(folder, name, kept):
    whole = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(ValueError, match="is not a trained agent"):
        make_agent(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not written by hiddenrule"),
        ({"format_version": 2}, "format version is 2"),
        ({"kind": "os:system"}, "kind must be one of"),
        ({"kind": "dqn"}, "damaged"),
        ({"feedback": "label"}, "damaged"),
    ],
)
def test_a_foreign_description_is_reported(folder, change, message):
    about = json.loads((folder / "agent.json").read_text())
    (folder / "agent.json").write_text(json.dumps(about | change))
    with pytest.raises(ValueError, match=message):
        make_agent(folder)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the weights were unpickled",)


@pytest.mark.parametrize(
    "bias", [np.array([Trap()]), np.float32([np.nan] * 4), np.float32([0] * 3)]
)
def test_bad_weights_are_reported_and_never_unpickled(folder, bias):
    weights = Trained.load(folder).learner.weights
    np.savez(folder / "weights.npz", **{**weights, "readout.1.bias": bias})
    with pytest.raises(ValueError, match="damaged"):
        make_agent(folder)


def test_the_command_trains_saves_and_tests(tmp_path):
    [row] = hiddenrule(*BRIEFLY, "--head", "luce", "--out", tmp_path / "a", "--json").rows
    assert set(contents(tmp_path / "a")) == {"agent.json", "weights.npz", "learning_curve.png"}
    assert Trained.load(tmp_path / "a").settings["head"] == "Luce()"
    assert row["accuracy"] == evaluate(make_agent(tmp_path / "a"), Task(horizon=10), 4000).accuracy


def test_only_an_agent_is_overwritten_and_only_when_asked(folder):
    before = contents(folder)
    assert "already exists" in hiddenrule(*BRIEFLY, "--out", folder).err
    (folder / "notes.txt").write_text("mine")
    assert "more than" in hiddenrule(*BRIEFLY, "--out", folder, "--overwrite").err
    assert "Not a directory" in hiddenrule(*BRIEFLY, "--out", folder / "notes.txt" / "a").err
    assert contents(folder) == before | {"notes.txt": b"mine"}
    (folder / "notes.txt").unlink()
    assert "95% interval" in hiddenrule(*BRIEFLY, "--out", folder, "--overwrite").out
    assert Trained.load(folder).task["horizon"] == 10


def test_a_full_disk_leaves_the_old_agent(recurrent, folder, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match="No space"):
        recurrent.save(folder, overwrite=True)
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("checks", [1, 3])
def test_ctrl_c_keeps_what_was_learnt(tmp_path, monkeypatch, checks):
    def interrupted(*arguments, progress, **keywords):
        def watch(trained):
            progress(trained)
            if len(trained.curve) == checks:
                raise KeyboardInterrupt

        real(*arguments, progress=watch, **keywords)

    real = training.train
    monkeypatch.setattr(training, "train", interrupted)
    assert hiddenrule("train", "dqn", "--out", tmp_path / "a").code == 130
    if checks == 1:  # nothing was learnt yet
        assert not list(tmp_path.iterdir())
    else:
        assert evaluate(make_agent(tmp_path / "a"), episodes=200).accuracy > 0.6
