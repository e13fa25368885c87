"""Files as people save them, and as we write them."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from hiddenrule_agents import make_agent
from hiddenrule_agents.logs import read_log, simulate_log
from hiddenrule_agents.tables import load, numbers, read_table, write_table
from hiddenrule_env import Task

SPREADSHEETS = Path(__file__).parents[1] / "data" / "spreadsheets"
CLEAN = (
    "subject,trial,x1,x2,action,reward\n"
    "007,0,1.5,-0.25,1,1\n"
    "007,1,-2.5,0.75,2,0\n"
    "007,2,0.5,0.5,,\n"
    "7,0,-1.25,-3.5,0,1\n"
)
LINES = CLEAN.splitlines()
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark, CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "padded": CLEAN.replace(",", " ,  "),
    "capitals": CLEAN.upper(),
    "empty rows": CLEAN.replace("\n7", "\n\n,,,,,\n  \n7"),
    "title": "Study 2, trial data; exported, by subject\n\n" + CLEAN,
    "extra column": "\n".join(f'{line},"slow, tired"' for line in LINES),
    "booleans": CLEAN.replace(",1\n", ",True\n").replace(",0\n", ",FALSE\n"),
    "NA": CLEAN.replace(",,", ",NA,NA"),
    "spaces": CLEAN.replace(",,", ",NA,NA").replace(",", "  "),
    "lone CR": CLEAN.replace("\n", "\r"),
    "trailing commas": CLEAN.replace("\n", ",\n").replace("reward,", "reward"),
    "huge ignored cell": "\n".join(f'{line},"{"x" * 200_000}"' for line in LINES),
    "ignored thousands": CLEAN.replace(",", ";").replace(".", ",").replace("\n", ";1.250\n"),
}


def saved(folder, text):
    (path := folder / "log.csv").write_bytes(text.encode())
    return path


def assert_is_clean(log):
    assert log.subjects.tolist() == ["007", "7"]
    assert log.trials.points[:3].tolist() == [[1.5, -0.25], [-2.5, 0.75], [0.5, 0.5]]
    answered = log.trials[~log.trials.missed]
    assert answered.actions.tolist() == [1, 2, 0]
    assert answered.rewards.tolist() == [True, False, True]
    assert log.lengths.tolist() == [3, 1]


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_one_log(tmp_path, form):
    log = read_log(saved(tmp_path, SAVED[form]))
    assert_is_clean(log)
    assert ("empty rows left out: 3" in log.notes) == (form == "empty rows")


def test_workbooks(tmp_path):
    book, path = Workbook(), tmp_path / "log.XLSX"
    book.active.append(["About this study"])
    sheet = book.create_sheet("data")
    for row in [["Trials"], [], *(line.split(",") for line in LINES)]:
        sheet.append(row)
    book.save(path)
    assert_is_clean(read_log(path))
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match="choose a sheet"):
        read_log(path)
    assert_is_clean(read_log(path, sheet="data"))


def test_names_and_codes_are_mapped(tmp_path):
    text = CLEAN.replace("subject", "Part. ID").replace(",0\n", ",-1\n").replace(",,", ",-1,0")
    recode = {"reward": {-1: 0}, "action": {"-1": None}}
    assert_is_clean(read_log(saved(tmp_path, text), columns={"subject": "part. id"}, recode=recode))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (LINES[0], "no rows"),
        (CLEAN.replace("reward", "won"), "no column 'reward'; found 'subject', .*'won'"),
        (CLEAN.replace("x2", "X1").replace("x1", "X1"), "2 columns are named"),
        (CLEAN.replace(",0\n", ",-1\n"), "reward must be 0 or 1.* row 3 it is -1"),
        ("Title\n\n" + CLEAN.replace(",,", ",-1,0"), "action must be .* row 6 it is -1"),
        (CLEAN.replace("007,1,", "007,0,"), "trial must be unique"),
        (CLEAN.replace("007,2,", "007,1e12,"), "at most 10,000,000 trials"),
        (CLEAN.replace("-2.5", "-2,5"), "row 3 has more cells"),
        (CLEAN.replace("1.5", '"1,500"'), "row 2 it is '1,500'"),
        (CLEAN[:-3], "cut off"),
        (CLEAN.replace("0.5,0.5", "0,1,0.5"), "row 4 has more cells"),
        (CLEAN + "\n" * 60 + "8,0,1,5,2,0,1\n", "Expected 6 fields in line 66"),
        (CLEAN.replace(",", " "), "row 4 has too few cells"),
        (CLEAN.replace("\n007", "\n1,007").replace("\n7", "\n4,7"), "more cells than the header"),
        (CLEAN.replace("007,2,", "007,1_2,"), "trial must be a plain number"),
        ("subject;trial;x1;x2;action;reward\np;0;1.500;0,5;1;1", "may separate thousands"),
        ("subject,trial,rule_0,rule_1,action,reward\np,0,1,2,0,1", "one of 1, 2"),
        ("subject,trial,rule_1,rule_2,action,reward\np,0,1,2,1,1", "no column 'rule_0'"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_log(saved(tmp_path, text))


def test_other_bytes_are_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.encode("utf-16"))
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04")
    with pytest.raises(ValueError, match="not UTF-8"):
        read_table(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="cannot read"):
        read_table(tmp_path / "a.xlsx")


def test_annotations_give_away_other_rules():
    log = simulate_log(make_agent("wsls"), Task(rules="rotations"))
    points_only = log.drop(columns=log.filter(like="rule_").columns)
    with pytest.raises(ValueError, match="--rules"):
        read_log(points_only)
    stated = read_log(points_only, rules="rotations")
    assert (stated.trials.answers == read_log(log).trials.answers).all()


def test_an_action_that_no_rule_gives_must_be_listed():
    log = pd.read_csv(io.StringIO("subject,trial,rule_0,rule_1,action,reward\np,0,1,2,0,1"))
    assert read_log(log, actions=[0, 1, 2]).action_names == ("0", "1", "2")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_our_files_read_back_the_same(tmp_path, suffix):
    task, path = Task(m=1e-9, s=1e-9, horizon=50), tmp_path / f"log{suffix}"
    ids = ["007", "=1+1", "@a", "-x", "-1", "'=b", "NA", "#N/A", 'a,"b"\tc', "Zoë"]
    log = simulate_log(make_agent("wsls"), task, len(ids), seed=4)
    write_table(log.assign(subject=np.repeat(ids, 50)), path)
    read = read_log(path)
    assert read.subjects.tolist() == ids
    assert (read.trials.points == task.sample(len(ids), seed=4).points.reshape(-1, 2)).all()
    if suffix == ".xlsx":
        assert {cell.data_type for cell in load_workbook(path).active["A"]} == {"s"}
    else:
        assert not any(line.startswith(("=", "@", "-x")) for line in path.read_text().splitlines())


def test_a_failed_write_loses_nothing(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        write_table(pd.DataFrame({"a": [1]}), path)
    with pytest.raises(ValueError, match="32,767 characters"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_compressed_and_other_encodings(tmp_path):
    (path := tmp_path / "log.csv.gz").write_bytes(whole := gzip.compress(CLEAN.encode("utf-16")))
    assert_is_clean(read_log(path, encoding="utf-16"))
    path.write_bytes(whole[:-12])
    with pytest.raises(ValueError, match="cut short"):
        read_log(path, encoding="utf-16")


@pytest.mark.parametrize("name", ["log.xls", "log.ods"])
def test_other_spreadsheets(name):
    assert_is_clean(read_log(SPREADSHEETS / name))


def workbook():
    book = Workbook()
    for row in csv.reader(LINES):
        book.active.append([cell or None for cell in row])
    return book


def test_a_sheet_with_fewer_columns_does_not_vanish(tmp_path):
    book, path = workbook(), tmp_path / "log.xlsx"
    book.active["G1"], book.active.title = "rule", "young"
    book.create_sheet("people").append(["subject", "age"])
    old = book.create_sheet("old")
    old.append(LINES[0].split(","))
    old.append(["p", 0, 1.5, 1.5, 3, 1])
    book.save(path)
    with pytest.raises(ValueError, match=r"--sheet.*: young, old$"):
        read_log(path)
    both = read_log(path, sheet=["young", "old"], group="sheet")
    assert both.groups.tolist() == ["young", "young", "old"]


def test_merged_cells_are_not_blanks(tmp_path):
    book, path = workbook(), tmp_path / "log.xlsx"
    book.active.merge_cells("A2:A4")
    book.save(path)
    assert_is_clean(read_log(path))
    book.active.merge_cells("E3:F3")
    book.save(path)
    with pytest.raises(ValueError, match="'action' is merged with its neighbour in row 3"):
        read_log(path)
    with pytest.raises(ValueError, match="merged cells"):
        read_log(SPREADSHEETS / "merged.ods")


def test_formulas_without_a_value_and_errors_are_not_blanks(tmp_path):
    book, path = workbook(), tmp_path / "log.xlsx"
    book.active["G1"], book.active["G2"] = "ignored", "=1+1"
    book.save(path)
    assert_is_clean(read_log(path))
    for cell, message in (("=1+1", "'action' has a formula .* row 3"), ("#REF!", "it is '#REF!'")):
        book.active["E3"] = cell
        book.save(path)
        with pytest.raises(ValueError, match=message):
            read_log(path)


def test_points_that_may_separate_thousands_are_refused(tmp_path):
    with pytest.raises(ValueError, match="thousands"):
        load(saved(tmp_path, "a;b\n1.250;900\n800;2.100\n"), ["a", "b"])
    assert numbers(load(saved(tmp_path, "a;b\n1.250;0.9\n"), ["a"])["a"]).tolist() == [1.25]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_control_characters_and_infinities_are_written_as_text(tmp_path, suffix):
    frame = pd.DataFrame({"name\r": ["a\r=1+1", "\x1b[2J"], "loglik": [-np.inf, 0.1]})
    write_table(frame, path := tmp_path / f"t{suffix}")
    assert read_table(path).to_dict("list") == {
        r"name\r": [r"a\r=1+1", r"\x1b[2J"],
        "loglik": [-np.inf, 0.1],
    }
