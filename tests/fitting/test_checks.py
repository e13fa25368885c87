"""Simulating a fit, recovery, predictive checks and the report."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reversal
from command import hiddenrule

from hiddenrule_agents import Agent, parameter
from hiddenrule_agents.fitting import Recovery, fit_agent, recover
from hiddenrule_agents.fitting.checks.predictive import predictive_checks
from hiddenrule_agents.learners import Delta
from hiddenrule_env import Task

CASES = Path(__file__).parents[1] / "data" / "cases"


@pytest.fixture(scope="module")
def log():
    log, _ = reversal.population(10, trials=100)
    log.loc[log.trial == 7, ["action", "reward"]] = np.nan
    return log.assign(arm=np.where(log.subject < "5", "<b>drug</b>", "=$placebo$"))


def test_a_simulation_keeps_the_design_and_follows_each_persons_fit(log):
    fit = fit_agent("delta", log)
    played = fit.simulate(seed=1)
    design = ["subject", "trial", "rule"]
    assert played[design].to_numpy().tolist() == log[design].to_numpy().tolist()
    assert played.action.isna().equals(log.action.isna())
    flips = [((t.action == t.rule) != t.reward)[t.action.notna()] for t in (log, played)]
    assert flips[0].tolist() == flips[1].tolist()
    assert played.equals(fit.simulate(seed=1))
    assert not played.equals(fit.simulate(seed=2))
    own, other = (
        sum(
            reversal.loglik(played[played.subject == name].dropna(), *fit.fits[by].coef.values())
            for name, by in zip(fit.fits, order, strict=True)
        )
        for order in (fit.fits, reversed(list(fit.fits)))
    )
    assert own > other + 10


def test_a_log_that_hides_the_other_outcomes_names_the_column_and_still_gets_a_report(tmp_path):
    log = (CASES / "plain_bandit.csv", "--rules", "actions", "--agent", "delta")
    assert "'target'" in hiddenrule("recover", *log).err
    assert hiddenrule("fit", *log, "--report", tmp_path / "r").code == 0
    assert "--column target=NAME" in (tmp_path / "r" / "report.html").read_text("utf-8")


def test_recovery_finds_parameters_and_models():
    found = recover(["delta", "fixed"], Task(horizon=150), 15, 2, ranges={"tau": (0.15, 0.4)})
    assert (np.diag(found.confusion) > 0.9).all()
    summary = found.summary().set_index(["model", "parameter"])
    assert summary.correlation.min() > 0.75
    assert summary.error["fixed+softmax", "rule"] == 0
    assert found.parameters.query("parameter == 'tau'").true.between(0.15, 0.4).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": "permutations"},
        {"rules": "grid:2x2", "feedback_delay": 2, "feedback_noise": 0.1},
        {"feedback_delay": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("feedback", ["reward", "label"])
def test_recovery_on_tasks_that_need_memory(settings, feedback):
    ranges = {"tau": (0.05, 0.6)}
    found = recover(
        ["delta:alpha=0.4", "wsls"], Task(**settings), 8, feedback=feedback, ranges=ranges
    )
    assert found.summary().correlation.min() > 0.7
    assert np.diag(found.confusion).min() > 0.7


def test_recovery_from_a_log_plays_its_fitted_agents(log):
    fitted = fit_agent("delta", log).coef
    found = recover(["delta"], log, ranges={"tau": (0.1, 0.12)}).parameters.set_index("subject")
    assert found.query("parameter == 'alpha'").true.to_dict() == fitted["alpha"].to_dict()
    assert found.query("parameter == 'tau'").true.between(0.1, 0.12).all()


def test_hierarchical_recovery_draws_new_people_from_each_groups_population(log):
    population = fit_agent("delta", log, group="arm").population.xs("tau", level="parameter")
    found = recover(["delta"], log, subjects=60, group="arm").parameters.query("parameter == 'tau'")
    true = np.log(found.true.to_numpy()).reshape(2, 30)
    assert true.mean(1) == pytest.approx(population["mean"], abs=0.2)
    assert true.std(1) == pytest.approx(population["sd"], rel=0.35)
    assert found.true.between(found.low, found.high).mean() > 0.85


def test_coverage_comes_with_the_share_that_has_an_interval():
    rows = {
        "true": [1, 2, 3, 4],
        "low": [0, 3, math.nan, math.nan],
        "high": [2, 4, math.nan, math.nan],
    }
    table = pd.DataFrame(rows | {"model": "m", "parameter": "p", "fitted": [1, 3.5, 9, 9]})
    (row,) = Recovery(table, pd.DataFrame()).summary().itertuples()
    assert (row.with_interval, row.coverage) == (0.5, 0.5)


@dataclass(frozen=True)
class Sharp:
    beta: float = parameter(8.0, high=math.inf)

    def probabilities(self, values):
        weights = np.exp(self.beta * (values - values.max(-1, keepdims=True)))
        return weights / weights.sum(-1, keepdims=True)


def test_a_users_scale_is_drawn_around_its_default():
    found = recover([Agent(Delta(0.5), Sharp())], Task(horizon=40), subjects=6)
    assert found.parameters.true.between(4, 16).all()


def test_recover_writes_tables_and_pictures(tmp_path):
    agents = ("--agent", "wsls", "--agent", "random+argmax", "--subjects", 8)
    wsls, random = hiddenrule("recover", *agents, "--out", tmp_path / "r", "--json").rows
    assert wsls["confusion"] == {"wsls+softmax": 1, "random+argmax": 0}
    assert wsls["parameters"]["tau"]["correlation"] > 0.8
    assert random["parameters"] == {}
    assert len(pd.read_csv(tmp_path / "r" / "parameters.csv")) == 8
    for name in ("parameters", "confusion"):
        assert (tmp_path / "r" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CASES / "base.csv", "--schedule", "never"), "--schedule sets a task"),
        ((CASES / "base.csv", "--episodes", 2), "its own episodes"),
        (("--one-per-file",), "no log was given"),
        (("--subjects", 8000, "--horizon", 1000), "simulated trials"),
    ],
)
def test_recover_refuses_options_that_would_do_nothing(arguments, message):
    assert message in hiddenrule("recover", *arguments, "--agent", "wsls").err


def test_predictive_checks_measure_the_data_and_expose_a_wrong_model(log):
    checks = predictive_checks([fit_agent(spec, log) for spec in ("delta", "random+argmax")])
    delta, chance = (rows for _, rows in checks.groupby("model"))
    curve = delta.query("measure == 'accuracy'").set_index("trial").data
    right = (log.action == log.rule).astype(float)
    for lag in (-1, 0, 3):
        assert curve[lag] == right[log.trial.isin(np.arange(20, 100, 20) + lag)].mean()
    before = log.groupby("subject").shift()
    stayed = (log.action == before.action)[(before.reward == 1) & log.action.notna()]
    assert delta.query("measure == 'win_stay'").data.item() == pytest.approx(stayed.mean())
    assert delta.data.between(delta.low, delta.high).mean() > 0.85
    assert chance.data.between(chance.low, chance.high).mean() < 0.3
    assert chance["mean"].tolist() == pytest.approx([0.5] * len(chance), abs=0.03)


def test_the_report_holds_its_figures_and_keeps_users_text_as_text(log, tmp_path):
    log.to_csv(path := tmp_path / "log.csv", index=False)
    command = ("fit", path, "--agent", "delta", "--agent", "random+argmax", "--group", "arm")
    folder = tmp_path / "report"
    assert hiddenrule(*command, "--report", folder).code == 0
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;drug" in page
    assert "<b>drug" not in page
    for stem in ("comparison", "curves", "strategies", "estimates-1"):
        assert (folder / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
        assert f'href="{stem}.png"' in page
    differences = pd.read_csv(folder / "differences.csv")
    assert differences.group.tolist() == ["'=$placebo$"] * 2
    assert f"{differences.difference[0]:+.3f}" in page
    assert "already exists" in hiddenrule(*command, "--report", folder).err
