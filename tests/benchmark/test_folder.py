import base64
import csv
import errno
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from policies import Follow, Raises

from hiddenrule_agents import make_agent
from hiddenrule_agents.benchmark import AgentFailed, benchmark, load_results
from hiddenrule_agents.benchmark.fingerprints import fingerprint
from hiddenrule_env import Task

SHORT = Task(horizon=30, schedule="hazard:0.1")
HOSTILE = ["<script>alert(1)</script>", "=1+1", r"_$\frac$"]
AGENTS = dict(zip(HOSTILE, ["wsls", "delta+softmax", "delta"], strict=True))
SETTINGS = {"agents": AGENTS, "tasks": SHORT, "episodes": 100, "sweep": {"tau": [0.1, 1]}}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, benchmark(**SETTINGS, out=folder)


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "copy")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_files_hold_the_rows_and_the_settings(saved):
    folder, results = saved
    data = json.loads((folder / "results.json").read_text())
    assert data["rows"] == results.rows == load_results(folder).rows
    assert (data["format"], data["seed"], data["episodes"]) == (1, 0, 100)
    assert Task(**data["tasks"][str(SHORT)]) == SHORT
    assert {"hiddenrule", "numpy"} <= set(data["versions"])
    with (folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["accuracy"]) for row in rows] == [row["accuracy"] for row in results.rows]
    assert not any(row["agent"].startswith("=") for row in rows)


def test_a_folder_of_format_1_still_opens():
    folder = Path(__file__).parents[1] / "data" / "results-format-1"
    stored = json.loads((folder / "results.json").read_text())["rows"]
    for then, now in zip(stored, load_results(folder).rows, strict=True):
        assert {key: now[key] for key in then} == pytest.approx(then)


def test_the_report_stands_alone_and_names_stay_text(saved):
    page = (saved[0] / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    leaderboard, _, curves, _ = (set(ElementTree.fromstring(svg).itertext()) for svg in pictures)
    assert set(HOSTILE) <= leaderboard & curves


def test_the_curves_list_agents_in_one_order_so_that_each_keeps_its_colour(tmp_path):
    tasks = {"calm": Task(), "wild": Task(schedule="hazard:0.3")}
    results = benchmark(["tabular", "fixed"], tasks=tasks, episodes=200, out=tmp_path)
    assert [results.ranking(task)[0]["agent"] for task in tasks] == ["tabular", "fixed"]
    pictures = re.findall(r'base64,([^"]+)', (tmp_path / "report.html").read_text())
    legends = [
        re.findall(r">(tabular|fixed)<", svg)
        for svg in (base64.b64decode(data).decode() for data in pictures)
        if "trials since a switch" in svg
    ]
    assert legends == [["fixed", "tabular"]] * 2


@pytest.mark.parametrize("width", [360, 1400])
def test_the_report_fits_a_real_browser(saved, tmp_path, width):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    # In a frame, since Chromium's own window has a smallest width.
    (tmp_path / "frame.html").write_text(f"""
        <iframe width={width} src="{(saved[0] / "report.html").as_uri()}" onload="
            const page = this.contentDocument;
            document.title = [page.documentElement.scrollWidth <= {width}, page.scripts.length,
                [...page.images].filter(image => image.naturalWidth > 0).length]"></iframe>""")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    command.append((tmp_path / "frame.html").as_uri())
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>true,0,4</title>" in page


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed"),
        ({"episodes": 101}, "episodes"),
        ({"feedback": "label"}, "feedback"),
        ({"tasks": Task(horizon=31)}, "tasks"),
        ({"agents": AGENTS | {"=1+1": "wsls+softmax"}}, r"=1\+1"),
        ({"sweep": {}}, "tau"),
    ],
)
def test_other_settings_are_refused_and_nothing_changes(folder, change, cause):
    before = contents(folder)
    with pytest.raises(ValueError, match=f"other settings.*{cause}"):
        benchmark(**SETTINGS | change, out=folder)
    assert contents(folder) == before


def test_agents_can_be_added_and_a_failed_one_mended(folder):
    with pytest.warns(AgentFailed):
        benchmark(**SETTINGS | {"agents": AGENTS | {"mine": Raises()}}, out=folder)
    assert "ZeroDivisionError" in (folder / "report.html").read_text()
    results = benchmark(**SETTINGS | {"agents": AGENTS | {"mine": Follow()}}, out=folder)
    assert (len(results.rows), results.failures) == (6, [])


def test_overwrite_starts_afresh_and_leaves_other_files(folder):
    (folder / "notes.txt").write_text("mine")
    benchmark(["fixed"], Task(horizon=1), episodes=1, feedback="none", out=folder, overwrite=True)
    assert [row["agent"] for row in load_results(folder).rows] == ["fixed"]
    assert len(list((folder / "cells").iterdir())) == 3
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_damaged_cell_is_run_again(saved, folder):
    for cell, text in zip((folder / "cells").iterdir(), ['{"accu', "", "{}", "7"], strict=False):
        cell.write_text(text)
    assert benchmark(**SETTINGS, out=folder).rows == saved[1].rows


@pytest.mark.parametrize(("text", "cause"), [("", "damaged"), ('{"format": 2}', "format 2")])
def test_a_damaged_or_newer_folder_is_refused(folder, text, cause):
    (folder / "settings.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        benchmark(**SETTINGS, out=folder)


def test_a_foreign_folder_is_refused(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        benchmark(**SETTINGS, out=tmp_path)
    with pytest.raises(ValueError, match="not a results folder"):
        benchmark(**SETTINGS, out=tmp_path, overwrite=True)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_the_same_objects_resume_and_a_changed_checkpoint_does_not(tmp_path):
    checkpoint = tmp_path / "rule.txt"
    checkpoint.write_text("1")
    agents = {"object": make_agent("wsls"), "class": f"policies:Loaded:path={checkpoint}"}
    runs = [benchmark(agents, SHORT, episodes=20, out=tmp_path / "out") for _ in range(2)]
    assert [run.reused for run in runs] == [0, 4]
    checkpoint.write_text("3")
    with pytest.raises(ValueError, match="the agent 'class'"):
        benchmark(agents, SHORT, episodes=20, out=tmp_path / "out")


def test_a_full_disk_loses_nothing(folder, monkeypatch):
    def write_half(path, text, **_):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(Path, "write_text", write_half)
    with pytest.raises(OSError, match="No space"):
        benchmark(**SETTINGS, out=folder)
    assert contents(folder) == before


def test_fingerprints_follow_content():
    import torch

    def network(seed):
        torch.manual_seed(seed)
        layer = torch.nn.Linear(2, 4)
        return lambda points: layer(points)

    assert fingerprint(network(0)) == fingerprint(network(0)) != fingerprint(network(1))
    assert fingerprint(Follow(1)) != fingerprint(Raises(1))
