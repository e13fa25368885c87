import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from command import hiddenrule

from hiddenrule_agents import Softmax, make_agent, record, training
from hiddenrule_agents.training import KINDS, MEMORIES, Trained, train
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


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.iterdir() if path.is_dir()))
def test_format_1_scores_what_it_did_in_release_0_1_and_saves_as_format_2(name, tmp_path):
    old = Trained.load(STORED / name)
    old.save(tmp_path / name)
    episodes = Task(**old.task), 50, 0, old.learner.feedback
    for folder in (STORED, tmp_path):
        agents = (make_agent(f"{folder / name}{head}") for head in ("", "+softmax:tau=0.2"))
        accuracies = [evaluate(agent, *episodes).accuracy for agent in agents]
        assert accuracies == json.loads((STORED / "accuracies.json").read_text())[name]
    assert old.settings == json.loads((STORED / name / "agent.json").read_text())["settings"]


@pytest.mark.parametrize("inputs", ["points", "regions"])
@pytest.mark.parametrize("memory", MEMORIES)
def test_a_folder_holds_each_memory(memory, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenrule_agents.training.picture.learning_curve", lambda *_: b"")
    task = Task(horizon=6)
    trained = train("recurrent", task, memory=memory, inputs=inputs, steps=600, envs=16)
    trained.save(tmp_path)
    before, loaded = torch.get_rng_state(), Trained.load(tmp_path)
    assert torch.equal(before, torch.get_rng_state())
    assert np.array_equal(*(record(each.agent(), task, 5).states for each in (trained, loaded)))
    assert (loaded.seconds, loaded.still_improving) == (trained.seconds, trained.still_improving)


def test_a_users_memory_is_imported_only_when_they_name_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own_rnn.py").write_text("import torch\ndef make(n): return torch.nn.RNN(n, n)")
    [row] = hiddenrule(*BRIEFLY, "--memory", "own_rnn:make", "--out", "a", "--json").rows
    del sys.modules["own_rnn"]
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="name it: a:memory=own_rnn:make"):
        make_agent("a")
    assert "own_rnn" not in sys.modules
    agent = make_agent("a:memory=own_rnn:make")
    assert evaluate(agent, Task(horizon=10), 4000).accuracy == row["accuracy"]
    with pytest.raises(ValueError, match="holds another memory"):
        Trained.load("a", memory="lstm")


def test_the_command_saves_although_nobody_reads_its_output(tmp_path):
    program = "from hiddenrule_agents.cli import main; main()"
    command = [sys.executable, "-c", program, *map(str, BRIEFLY), "--out", tmp_path / "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert Trained.load(tmp_path / "a").steps >= 3000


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
        ({"format_version": 3}, "format version is 3"),
        ({"kind": "os:system"}, "kind must be one of"),
        ({"kind": "dqn"}, "damaged"),
        ({"feedback": "label"}, "damaged"),
        ({"format_version": 2, "sizes": {"width": 10**5}}, "a layer's size must be"),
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
    weights = dict(np.load(folder / "weights.npz"))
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
