"""`hiddenrule fit`."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from command import hiddenrule

CASES = Path(__file__).parents[1] / "data" / "cases"
FORMULA = ("--formula", "choice ~ left | right")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.tsv"
    design = ("--subjects", 3, "--episodes", 2, "--horizon", 150, "--rules", "rotations")
    spec = "delta:alpha=0.4+softmax:tau=0.2"
    assert hiddenrule("simulate", "--agent", spec, *design, "--out", path).code == 0
    return path


def test_food_data_give_statsmodels_figures(outside_data):
    command = ("fit", outside_data("food_choices.csv"), *FORMULA, "--rule", "softmax")
    (pooled,) = hiddenrule(*command, "--json").rows
    each = hiddenrule(*command, "--by", "subject", "--json").rows
    assert (len(each), each[0]["subject"]) == (30, "sub-02")
    for row, expected in (
        (pooled, (6188, 0.562669, 0.024954, -3863.8968)),
        (each[0], (206, 0.386035, 0.087416, -119.3179)),
    ):
        found = (row["nobs"], row["params"]["tau"], row["se"]["tau"], row["loglik"])
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-6)
    assert "blank choice: 112" in hiddenrule(*command).out


def test_a_table_with_its_own_names_and_codes(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "ID;Value L;right;key\n=1;1,5;0;f\n=1;0;2;f\n\n=1;1;3;j\n\x1b[2J;1;0;f\n007;1;1;-"
    )
    names = ("--column", "left=value l", "--column", "choice=key", "--by", "id")
    command = ("fit", path, *FORMULA, *names, "--recode", "key:f=left,j=right,-=")
    rules = ("--rule", "epsilon_greedy", "--rule", "argmax")
    files = ("--out", tmp_path / "fits.csv", "--trials", tmp_path / "trials.csv")
    shown = hiddenrule(*command, *rules, *files).out
    for text in ("empty rows left out: 1", "no choices: '007'", "first in row 3", "Comparison"):
        assert text in shown
    assert "\x1b" not in shown
    first = pd.read_csv(tmp_path / "fits.csv").iloc[0]
    assert (first["id"], first["eps"]) == ("'=1", pytest.approx(2 / 3))
    assert pd.read_csv(tmp_path / "trials.csv").p_left[:3].tolist() == pytest.approx(
        [2 / 3, 1 / 3, 1 / 3]
    )


def test_a_simulated_agent_is_found_again(log, tmp_path):
    agents = ("--agent", "wsls", "--agent", "delta")
    out = tmp_path / "trials.xlsx"
    wsls, delta = hiddenrule("fit", log, *agents, "--pooled", "--json", "--trials", out).rows
    for name, true in (("alpha", 0.4), ("tau", 0.2)):
        assert abs(delta["params"][name] - true) < 3 * delta["se"][name] < true / 2
    assert delta["bic"] < wsls["bic"]
    assert wsls["held_out"] < delta["held_out"] < delta["loglik"]
    sums = pd.read_excel(out, engine="calamine").groupby("model").loglik.sum()
    assert sums["delta+softmax"] == pytest.approx(delta["loglik"])
    comparison = hiddenrule("fit", log, *agents).out.partition("Comparison")[2]
    assert comparison.index("delta") < comparison.index("wsls") < comparison.index("held_out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "either --formula"),
        (("--agent", "delta", "--by", "subject"), "--by goes with --formula"),
        (("--formula", "a ~ b", "--hierarchical"), "--hierarchical goes with --agent"),
        (("--agent", "delta", "--pooled", "--hierarchical"), "a pooled fit"),
        (("--agent", "delta", "delta+softmax"), "given twice"),
        (("--agent", "delta:alpha=2"), "alpha must be"),
        (("--agent", "delta", "--recode", "reward"), "COLUMN:OLD=NEW"),
        (("--agent", "delta", "--out", "fits.pdf"), ".csv, .tsv or .xlsx"),
    ],
)
def test_mistakes_get_one_line(log, options, message):
    code, out, err = hiddenrule("fit", log, *options)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_the_data_are_never_overwritten(log):
    before = log.read_bytes()
    assert hiddenrule("simulate", "--agent", "wsls", "--out", log).code == 1
    assert hiddenrule("fit", log, "--agent", "wsls", "--out", log, "--overwrite").code == 1
    assert log.read_bytes() == before


def test_several_files_and_several_models(tmp_path):
    for subject, own in pd.read_csv(CASES / "base.csv").groupby("subject"):
        own.to_csv(tmp_path / f"{subject}.csv", index=False)
    files = sorted(tmp_path.iterdir())
    for data in (files, [tmp_path]):
        rows = hiddenrule("fit", *data, "--agent", "wsls", "delta:alpha=0.5", "--json").rows
        assert [(row["model"], row["subject"]) for row in rows] == [
            (model, subject)
            for model in ("wsls+softmax", "delta:alpha=0.5+softmax")
            for subject in "abc"
        ]


def test_the_group_column_reaches_every_output(tmp_path):
    command = ("fit", CASES / "groups.csv", "--agent", "delta", "--group", "group")
    files = ("--out", tmp_path / "fits.csv", "--trials", tmp_path / "trials.csv")
    shown = hiddenrule(*command, *files).out
    assert "patient − control" in shown
    expected = {"a": "patient", "b": "control", "c": "control"}
    people = [row for row in hiddenrule(*command, "--json").rows if "subject" in row]
    for table in (pd.DataFrame(people), *map(pd.read_csv, files[1::2])):
        assert dict(zip(table.subject, table.group, strict=True)) == expected
    assert {"alpha", "alpha_se", "alpha_low", "alpha_high"} <= set(pd.read_csv(files[1]))


def test_many_people_get_a_summary(tmp_path):
    path, out = tmp_path / "log.csv", tmp_path / "fits.csv"
    design = ("--subjects", 41, "--horizon", 60, "--out", path)
    hiddenrule("simulate", "--agent", "wsls+softmax:tau=0.3", *design)
    shown = hiddenrule("fit", path, "--agent", "wsls", "--out", out).out
    taus = pd.read_csv(out).tau
    assert len(taus) == 41
    assert len(shown.splitlines()) < 15
    assert f" {taus.median():.3g} " in shown


def test_many_peoples_notes_are_summarised_too(tmp_path):
    """Each person's note on impossible choices is different."""
    path = tmp_path / "log.csv"
    hiddenrule("simulate", "--agent", "random", "--subjects", 41, "--horizon", 30, "--out", path)
    shown = hiddenrule("fit", path, "--agent", "wsls+argmax", "--agent", "random").out
    assert shown.count("impossible choices") == 12
    assert "29 more notes" in shown
    assert shown.count("--out FILE") == 1


def test_estimates_are_saved_when_the_reader_leaves(tmp_path):
    command = [Path(sys.executable).with_name("hiddenrule"), "fit", CASES / "base.csv"]
    command += ["--agent", "delta", "--out", tmp_path / "fits.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert pd.read_csv(tmp_path / "fits.csv").subject.tolist() == ["a", "b", "c"]
