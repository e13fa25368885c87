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
from command import hiddenrule
from policies import Follow, Raises

from hiddenrule_agents.benchmark import AgentFailed, benchmark, load_results
from hiddenrule_env import Task, evaluate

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


@pytest.mark.parametrize("name", ["results-format-1", "results-format-1-two-tasks"])
def test_a_folder_of_format_1_still_opens(name):
    folder = Path(__file__).parents[1] / "data" / name
    stored = json.loads((folder / "results.json").read_text())["rows"]
    for then, now in zip(stored, load_results(folder).rows, strict=True):
        assert {key: now[key] for key in then} == pytest.approx(then)


def test_the_report_stands_alone_and_names_stay_text(saved):
    page = (saved[0] / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert not re.search(r'src="(?!data:)', page)
    for link in re.findall(r'href="([^#"]+)', page):
        assert (saved[0] / link).read_bytes()[1:4] == link[-3:].upper().encode()
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    leaderboard, _, curves, _ = (set(ElementTree.fromstring(svg).itertext()) for svg in pictures)
    assert set(HOSTILE) <= leaderboard & curves


def test_control_characters_in_names_are_written_out(tmp_path):
    name = "a\r=1+1\x1b[2J"
    options = ["--agent", "a\r\x1b[2J=wsls", "--versus", "a\r\x1b[2J", "--horizon", 5]
    assert not {"\r", "\x1b"} & set(hiddenrule("benchmark", *options).out)
    benchmark({name: "wsls"}, {name: SHORT}, episodes=20, out=tmp_path)
    assert len((tmp_path / "results.csv").read_bytes().splitlines()) == 2
    page = (tmp_path / "report.html").read_bytes().decode()
    assert not {"\r", "\x1b"} & set(page)
    for data in re.findall(r'base64,([^"]+)', page):
        assert r"a\r=1+1\x1b[2J" in set(ElementTree.fromstring(base64.b64decode(data)).itertext())


def test_the_switch_curves_share_one_legend_and_name_bayes_once(tmp_path):
    tasks = {"calm": SHORT, "wild": Task(schedule="hazard:0.3", horizon=30)}
    benchmark(["tabular", "fixed", "bayes"], tasks=tasks, episodes=50, out=tmp_path)
    pictures = re.findall(r'base64,([^"]+)', (tmp_path / "report.html").read_text())
    texts = [
        text.lower() for text in ElementTree.fromstring(base64.b64decode(pictures[1])).itertext()
    ]
    for word in ("calm", "wild", "tabular", "fixed", "bayes"):
        assert sum(word in text for text in texts) == 1


@pytest.mark.parametrize("width", [390, 1400])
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
    for cell, text in zip(
        (folder / "cells").iterdir(),
        ['{"accu', "", "{}", "7", '{"correct": [1]}', '{"optimum": 1}'],
        strict=False,
    ):
        cell.write_text(text)
    assert benchmark(**SETTINGS, out=folder).rows == saved[1].rows


@pytest.mark.parametrize(("text", "cause"), [("", "damaged"), ('{"format": 2}', "format 2")])
def test_a_damaged_or_newer_folder_is_refused(folder, text, cause):
    (folder / "settings.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        benchmark(**SETTINGS, out=folder)


@pytest.mark.parametrize("lost", ["tasks", "agents", "versions", "episodes", "seed", "references"])
def test_damaged_settings_cost_one_line_and_no_cell(saved, folder, lost):
    plan = json.loads((folder / "settings.json").read_text())
    (folder / "settings.json").write_text(json.dumps({k: v for k, v in plan.items() if k != lost}))
    with pytest.raises(ValueError, match=r"damaged.*Delete it"):
        benchmark(**SETTINGS, out=folder)
    if lost == "tasks":
        (folder / "settings.json").unlink()
        results = benchmark(**SETTINGS, out=folder)
        assert (results.reused, results.rows) == (7, saved[1].rows)


def test_scratch_folders_of_a_killed_run_block_nothing(tmp_path):
    (tmp_path / ".writing-x" / "new").mkdir(parents=True)
    assert benchmark(["fixed"], Task(horizon=1), episodes=1, out=tmp_path).failures == []


def test_a_second_run_cannot_use_the_folder(tmp_path):
    refusals = []

    def run_again(share):
        with pytest.raises(ValueError, match="another run is using") as refusal:
            benchmark(["random"], Task(horizon=1), episodes=1, out=tmp_path, overwrite=True)
        refusals.append(refusal)

    benchmark(["fixed"], Task(horizon=1), episodes=1, out=tmp_path, progress=run_again)
    assert refusals
    assert [row["agent"] for row in load_results(tmp_path).rows] == ["fixed"]


def test_a_foreign_folder_is_refused(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        benchmark(**SETTINGS, out=tmp_path)
    with pytest.raises(ValueError, match="not a results folder"):
        benchmark(**SETTINGS, out=tmp_path, overwrite=True)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_a_users_code_runs_again_unless_they_say_to_reuse_it(tmp_path):
    checkpoint, policy = tmp_path / "rule.txt", Follow()
    agents = {"object": policy, "class": f"policies:Loaded:path={checkpoint}", "ours": "fixed"}

    def run(rule, **options):
        checkpoint.write_text(str(rule))
        policy.rule = rule
        results = benchmark(agents, SHORT, episodes=20, out=tmp_path / "out", **options)
        return results.reused, {row["agent"]: row["accuracy"] for row in results.rows}

    one, three = (evaluate(Follow(rule), SHORT, 20).accuracy for rule in (1, 3))
    assert run(1) == (0, {"object": one, "class": one, "ours": one})
    assert run(3) == (3, {"object": three, "class": three, "ours": one})
    assert run(1, reuse=True) == (5, {"object": three, "class": three, "ours": one})


def test_nothing_is_reused_on_a_users_rules(tmp_path):
    shift = [0]
    task = Task(
        horizon=5, rules=[lambda x: 0 * (x[..., 0] > 0), lambda x: shift[0] * (x[..., 0] > -99)]
    )
    assert benchmark(["fixed"], task, episodes=40, out=tmp_path).rows[0]["accuracy"] == 1
    shift[0] = 1
    results = benchmark(["fixed"], task, episodes=40, out=tmp_path)
    assert (results.reused, results.rows[0]["accuracy"]) == (0, pytest.approx(0.5, abs=0.2))


def test_a_full_disk_loses_nothing(folder, monkeypatch):
    def write_half(path, text, **_):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(Path, "write_text", write_half)
    with pytest.raises(OSError, match="No space"):
        benchmark(**SETTINGS, out=folder)
    assert contents(folder) == before
