"""Logs on which a fit can go wrong."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import hiddenrule

from hiddenrule_agents.fitting import fit_agent, read_log

CASES = Path(__file__).parents[1] / "data" / "cases"
BASE = [0.365, 0.381, 0.304]


def fit(arguments, *more):
    name, *options = arguments.split()
    return hiddenrule("fit", CASES / name, *options, *more)


def estimates(arguments, name):
    return [row["params"][name] for row in fit(arguments, "--json").rows]


@pytest.mark.parametrize(
    ("arguments", "alphas"),
    [
        ("base.csv", BASE),
        ("spaces.txt", BASE),
        ("plain_bandit.csv --rules actions", BASE),
        ("one_person.csv --one-per-file --rows-in-order", BASE[:1]),
        ("reward_reversed.csv --recode reward:0=1,1=0", BASE),
    ],
)
def test_the_same_choices_in_other_forms(arguments, alphas):
    assert estimates(f"{arguments} --agent delta", "alpha") == pytest.approx(alphas, abs=5e-4)


def test_labels_on_some_trials_are_fitted():
    """With two options, a label says no more than a noiseless reward, so little changes."""
    assert estimates("some_hints.csv --agent delta", "alpha") == pytest.approx(BASE, abs=0.04)


def test_the_peak_in_a_corner_is_found():
    rows = fit("bayes_peak.csv --agent bayes --agent bayes:hazard=0,noise=0 --json").rows
    assert [row["loglik"] for row in rows] == pytest.approx([-4.56, -4.56], abs=0.005)
    assert set(rows[0]["se"].values()) == {None}


def test_a_step_that_only_round_values_reach_is_found():
    """At these rates two rules tie on some trials, and at any others they do not."""
    models = ["attention+epsilon_greedy", "attention:eta_right=1,eta_wrong=0.5+epsilon_greedy"]
    rows = fit("step_with_no_width.csv --json --agent", *models).rows
    assert [row["loglik"] for row in rows] == pytest.approx([-23.765, -23.765], abs=1e-3)


@pytest.mark.parametrize("how", [{}, {"pooled": True}, {"hierarchical": True}], ids=str)
@pytest.mark.parametrize("spec", ["delta", "bayes", "rw:stay=free"])
def test_reversed_rewards_are_pointed_out(spec, how):
    """With `stay`, the wrong coding beats chance."""
    for name, expected in (("reward_reversed.csv", True), ("base.csv", False)):
        fits = fit_agent(spec, pd.read_csv(CASES / name).drop(columns="rule"), **how).fits
        assert {"reverse coding" in " ".join(own.notes) for own in fits.values()} == {expected}


def test_the_hazard_is_not_its_mirror_image():
    options = "--agent bayes:noise=0.2 --column episode=pair"
    for name, hazard in (("pairs_interleaved.csv", 0.082), ("pairs_own_count.csv", 0.15)):
        assert estimates(f"{name} {options}", "hazard") == pytest.approx([hazard], abs=1e-3)


def test_an_almost_random_chooser():
    (row,) = fit("hazard_extreme.csv --agent bayes:noise=0.2 --json").rows
    assert row["params"]["hazard"] <= 0.5
    assert "no better than chance" in " ".join(row["notes"])
    assert "fit hierarchically" not in " ".join(row["notes"])
    assert "chance" not in fit("base.csv --agent bayes:noise=0.2").out


def test_five_well_predicted_trials_are_not_called_chance():
    """A marginal likelihood has already paid for the parameters."""
    log = pd.read_csv(CASES / "base.csv")
    log = log[(log.subject != "c") | (log.groupby("subject").cumcount() < 5)]
    short = fit_agent("delta", log, hierarchical=True).fits["c"]
    assert short.loglik > 5 * np.log(1 / 2) + 2
    assert short.notes == []


def test_a_ridge_names_the_remedy():
    assert "fix noise, or fit hierarchically" in fit("bayes_ridge.csv --agent bayes").out
    assert "fit hierarchically" not in fit("bayes_ridge.csv --agent bayes:noise=0.15").out


def test_held_out_scores_are_usable():
    for row in fit("held_out_huge.csv --agent delta --agent wsls+epsilon --json").rows:
        assert 40 * np.log(1 / 4) < row["held_out"] < row["loglik"]


def test_one_outlier_does_not_decide_the_comparison():
    shown = fit("one_outlier.csv --agent delta --agent wsls+epsilon").out
    comparison = shown.partition("Comparison by random effects")[2]
    assert comparison.index("wsls") < comparison.index("delta") < comparison.index("fixed effects")


def hypothesis_testers(rules, actions, noise, seed):
    """People who hold one rule until it fails, as none of the models does: many peaks, on corners.

    The rule changes after ten right answers, as in card sorting.
    """
    rng, rows = np.random.default_rng(seed), []
    for person, (lapses, stubborn) in enumerate(itertools.product([0, 0.02, 0.1, 0.3], [0, 0.4])):
        rule, run, held = 0, 0, rng.integers(rules)
        for trial in range(48):
            answers = rng.integers(actions, size=rules) if rules > 2 else np.arange(2)
            action = answers[held] if rng.random() >= lapses else rng.integers(actions)
            right = action == answers[rule]
            reward = right ^ (rng.random() < noise)
            rows.append((person, trial, *answers, action, int(reward)))
            run = (run + 1) * right
            rule, run = (rule + run // 10) % rules, run % 10
            if not reward and rng.random() >= stubborn:
                held = (held + rng.integers(1, rules)) % rules
    names = [f"rule_{rule}" for rule in range(rules)]
    return read_log(pd.DataFrame(rows, columns=["subject", "trial", *names, "action", "reward"]))


SPECIAL_CASES = {
    "attention": ["attention:eta_right=1", "attention:eta_wrong=1", "attention:eta_right=0"],
    "attention:focus=free": ["attention"],
    "bayes": ["bayes:hazard=0", "bayes:noise=0", "bayes:noise=0.15", "bayes+argmax"],
    "delta:decay=free": ["delta", "delta:alpha=1,decay=free"],
    "rw:alpha_error=free,stay=free": ["rw:alpha_error=free", "rw:stay=free"],
    "features": ["features:decay=0", "features:decay=1", "features:alpha=1"],
    "delta+softmax+epsilon": ["delta", "delta+epsilon_greedy"],
}


@pytest.mark.parametrize("design", [(3, 4, 0, 0), (2, 2, 0.2, 1)], ids=["cards", "reversal"])
@pytest.mark.parametrize("spec", SPECIAL_CASES)
def test_a_model_fits_as_well_as_its_special_cases(spec, design):
    log = hypothesis_testers(*design)
    best = fit_agent(spec, log).table().loglik
    for special in SPECIAL_CASES[spec]:
        assert (best > fit_agent(special, log).table().loglik - 1e-3).all(), special
