"""Hierarchical fits, against dense quadrature and against the truth of simulated groups."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reversal
from command import hiddenrule
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from scipy.stats import norm

from hiddenrule_agents import make_agent, parameter
from hiddenrule_agents.fitting import fit_agent, simulate_log
from hiddenrule_agents.fitting.groups.population import fit_population

CASES = Path(__file__).parents[1] / "data" / "cases"


def test_the_public_reversal_study(outside_data):
    fit = fit_agent("delta", outside_data("reversal_trials.csv"), hierarchical=True)
    population = fit.population
    assert population["mean"].tolist() == pytest.approx([-0.6466, -1.1296], abs=0.005)
    assert population["sd"].tolist() == pytest.approx([0.2819, 0.5203], abs=0.005)
    assert population["mean_se"].tolist() == pytest.approx([0.045, 0.065], abs=0.004)  # Stan's
    assert fit.evidence == pytest.approx(-4160.94, abs=0.1)
    assert 0 < fit.evidence_error < 0.1
    assert fit.fits["sub-3107"].coef == pytest.approx({"alpha": 0.3687, "tau": 0.1734}, abs=0.002)


@pytest.mark.parametrize(
    ("name", "head", "natural"),
    [("softmax", reversal.softmax, np.exp), ("epsilon_greedy", reversal.epsilon_greedy, expit)],
)
def test_against_dense_quadrature(name, head, natural):
    log, _ = reversal.population(12, alpha=(-0.4, 1.0), tau=(-1.4, 0.7))
    log = log[(log.subject != "0") | (log.trial < 5)]
    fit = fit_agent(f"delta+{name}", log, hierarchical=True)

    u, v = np.linspace(-6, 6, 481)[:, None], np.linspace(-6, 3, 61)
    each = np.array(
        [reversal.loglik(log[log.subject == s], expit(u), natural(v), head) for s in fit.fits]
    )
    scaled = np.exp(each - each.max((1, 2), keepdims=True))

    def weights(x):
        return norm.pdf(u, x[0], x[1]) * 0.025 * norm.pdf(v, x[2], x[3]) * 0.15

    def evidence(x):
        return (np.log(np.tensordot(scaled, weights(x), 2)) + each.max((1, 2))).sum()

    bounds = [(-3, 3), (0.15, 3)] * 2
    best = minimize(lambda x: -evidence(x), [0, 1, -1, 1], bounds=bounds)
    ours = fit.population[["mean", "sd"]].to_numpy().ravel()
    assert ours == pytest.approx(best.x, abs=0.04)
    assert fit.evidence == pytest.approx(-best.fun, abs=0.25)
    assert abs(fit.evidence - evidence(ours)) < 0.05 + 3 * fit.evidence_error < 0.5
    posterior = scaled * weights(best.x)
    alphas = (posterior * expit(u)).sum((1, 2)) / posterior.sum((1, 2))
    assert fit.coef["alpha"].tolist() == pytest.approx(alphas, abs=0.02)


def test_six_correlated_parameters_against_the_exact_answer():
    """With normal likelihoods, each person's data are normal with the sum of two covariances."""
    rng = np.random.default_rng(0)
    noise = 0.1 * np.eye(6) + 0.3  # a ridge
    seen = rng.normal(size=(15, 6)) * [1, 1, 0.7, 0.7, 0.5, 0]
    seen += rng.multivariate_normal(np.zeros(6), noise, 15)

    def log_normal(apart, covariance):
        squares = (apart * (np.linalg.inv(covariance) @ apart)).sum(-2)
        return -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2

    found = fit_population(
        lambda people, points: log_normal(points - seen[people, :, None], noise),
        *(np.zeros(15, int), np.zeros(6), rng),
    )
    apart = (seen - seen.mean(0)).T
    exact = minimize(lambda sd: -log_normal(apart, noise + np.diag(sd**2)).sum(), np.ones(6))
    assert found.means[0] == pytest.approx(seen.mean(0), abs=0.06)
    assert found.spreads == pytest.approx(np.abs(exact.x), abs=0.12)
    assert found.integral.log_evidence.sum() == pytest.approx(-exact.fun, abs=0.3)


def test_intervals_cover_in_small_groups_and_find_no_difference_that_is_not_there():
    means, people, differences, collapsed = [], [], [], 0
    for seed in range(40):
        log, true = reversal.population(6, seed, trials=40)
        fit = fit_agent("delta", log.assign(arm=log.subject > "2"), group="arm")
        table, population = fit.table().set_index("subject"), fit.population
        truth = np.tile([-0.4, -1.4], 2)
        means += list((population.mean_low < truth) & (truth < population.mean_high))
        people += [true[n].between(table[f"{n}_low"], table[f"{n}_high"]).mean() for n in true]
        differences += list(fit.differences.low * fit.differences.high > 0)
        collapsed += (population.sd == 0).any()
    assert collapsed > 10  # so the intervals cannot have come from the estimated spreads
    assert np.mean(means) >= 0.93
    assert np.mean(people) >= 0.93
    assert np.mean(differences) <= 0.08


def test_a_real_difference_is_found_and_people_are_recovered_better_than_separately():
    slow, slow_true = reversal.population(20, 1, alpha=(-1.2, 0.5))
    fast, fast_true = reversal.population(20, 2, alpha=(0.2, 0.5))
    log = pd.concat([slow.assign(age="old"), fast.assign(age="young", subject="y" + fast.subject)])
    true = pd.concat([slow_true, fast_true.rename(lambda name: f"y{name}")])
    together, separate = fit_agent("delta", log, group="age"), fit_agent("delta", log)
    alpha, tau = together.differences.itertuples()
    assert (alpha.parameter, alpha.group, alpha.minus) == ("alpha", "young", "old")
    assert 0.5 < alpha.low < 1.4 < alpha.high
    assert tau.low < 0 < tau.high
    errors = [(pd.DataFrame(fit.coef) - true).abs().mean() for fit in (together, separate)]
    assert (errors[0] < 0.9 * errors[1]).all()
    assert together.npar == 6


def test_people_who_are_alike_get_the_pooled_fit_and_wide_intervals():
    one = reversal.people(np.array([0.4]), np.array([0.25]))
    log = pd.concat(one.assign(subject=name) for name in "abcd")
    fit, pooled = fit_agent("delta", log, hierarchical=True), fit_agent("delta", log, pooled=True)
    assert fit.population.sd.tolist() == [0, 0]
    assert fit.evidence == pytest.approx(pooled.loglik, abs=0.05)
    assert fit.population["median"].to_dict() == pytest.approx(pooled.coef, abs=0.015)
    assert fit.fits["a"].high["alpha"] - fit.fits["a"].low["alpha"] > 3.92 * pooled.se["alpha"]
    assert "do not show that people differ in alpha, tau" in fit.notes[-1]


def test_the_same_log_gives_the_same_numbers():
    log, _ = reversal.population(4)
    first, second = (fit_agent("delta", log, hierarchical=True).table() for _ in range(2))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_someone_whose_choices_are_impossible_is_left_out_of_the_population():
    greedy = reversal.people(np.linspace(0.2, 0.6, 5), np.full(5, 1e-9), trials=30)
    odd = reversal.people(np.array([0.5]), np.array([99.0]), trials=30).assign(subject="odd")
    without = fit_agent("delta+argmax", greedy, hierarchical=True)
    fit = fit_agent("delta+argmax", pd.concat([greedy, odd]), hierarchical=True)
    assert fit.evidence == fit.fits["odd"].loglik == -np.inf < without.evidence
    assert fit.population["mean"].item() == pytest.approx(
        without.population["mean"].item(), abs=0.1
    )
    assert np.isnan(fit.fits["odd"].low["alpha"])
    assert "1 of 6 people made choices" in fit.notes[-1]
    nobody = fit_agent("delta+argmax", pd.concat([odd, odd.assign(subject="b")]), hierarchical=True)
    assert nobody.population[["mean", "sd", "mean_low"]].isna().all(axis=None)


def test_whole_numbers_are_summed_over():
    agents = {rule: make_agent(f"fixed:rule={rule}+epsilon_greedy:eps=0.2") for rule in (0, 3)}
    log = pd.concat(simulate_log(a, seed=r).assign(subject=str(r)) for r, a in agents.items())
    fit = fit_agent("fixed+epsilon_greedy:eps=0.2", log, hierarchical=True)
    each = [
        fit_agent(f"fixed:rule={r}+epsilon_greedy:eps=0.2", log).table().loglik for r in range(4)
    ]
    assert fit.evidence == pytest.approx((logsumexp(each, 0) - np.log(4)).sum(), abs=1e-3)
    assert fit_agent("fixed", log, hierarchical=True).coef["rule"].to_dict() == {"0": 0, "3": 3}


@dataclass(frozen=True)
class InPennies:
    """The delta rule in units that put tau far from its default."""

    rate: float = parameter(0.5)

    def start(self, n, setting):
        return np.full((setting.rules, n), 0.5)

    def values(self, state, trial):
        return 1e4 * (trial.gives * state).max(1)

    def update(self, state, trial, result):
        return state + self.rate * (result.fits - state)


def test_a_users_learner_in_its_own_units():
    log, _ = reversal.population(12)
    ours, theirs = (fit_agent(agent, log, hierarchical=True) for agent in ("delta", InPennies()))
    assert theirs.evidence == pytest.approx(ours.evidence, abs=0.1)
    shift = theirs.population["mean"].to_numpy() - ours.population["mean"].to_numpy()
    assert shift == pytest.approx([0, np.log(1e4)], abs=0.03)


def test_a_population_needs_people_and_few_groups():
    log, _ = reversal.population(14, trials=5)
    with pytest.raises(ValueError, match="two or more"):
        fit_agent("delta", log[log.subject == "0"], hierarchical=True)
    with pytest.raises(ValueError, match="starts is for separate"):
        fit_agent("delta", log, hierarchical=True, starts=50)
    with pytest.raises(ValueError, match="14 values"):
        fit_agent("delta", log.assign(age=log.subject), group="age")


def test_the_command_carries_the_groups_into_every_output(tmp_path):
    command = ("fit", CASES / "groups.csv", "--agent", "delta", "--group", "group")
    files = {"--out": tmp_path / "out.csv", "--trials": tmp_path / "trials.csv"}
    assert "patient − control" in hiddenrule(*command, *sum(files.items(), ())).out
    for path in files.values():
        assert set(pd.read_csv(path).groupby("subject").group.first()) == {"patient", "control"}
    patient, control, _ = hiddenrule(*command, "--json").rows
    assert patient["low"]["alpha"] < patient["params"]["alpha"] < patient["high"]["alpha"]
    gap = patient["population"]["tau"]["mean"] - control["population"]["tau"]["mean"]
    assert patient["differences"][1]["difference"] == pytest.approx(gap)


@pytest.mark.parametrize(("spec", "fictitious"), [("delta", True), ("rw", False)])
def test_the_table_for_hbayesdms_users(spec, fictitious, tmp_path):
    """Values from 0 toward outcomes of ±1, times an inverse temperature of 2.5."""
    log = reversal.people(np.array([0.4]), np.array([0.3]))
    theirs = pd.DataFrame({"subjID": 1, "choice": log.action + 1, "outcome": 2 * log.reward - 1})
    values, expected = np.zeros(2), 0
    for choice, outcome in zip(log.action, theirs.outcome, strict=True):
        expected += 2.5 * values[choice] - logsumexp(2.5 * values)
        errors = np.where(
            np.arange(2) == choice, outcome - values, fictitious * (-outcome - values)
        )
        values += (0.3 if outcome > 0 else 0.6) * errors
    theirs.to_csv(path := tmp_path / "prl.txt", sep="\t", index=False)
    reading = (
        "--rules actions --rows-in-order --column subject=subjID --column action=choice "
        "--column reward=outcome --recode reward:-1=0"
    )
    agent = f"{spec}:alpha=0.3,alpha_error=0.6+softmax:tau=0.2"
    (row,) = hiddenrule("fit", path, "--agent", agent, *reading.split(), "--json").rows
    assert row["loglik"] == pytest.approx(expected)


def test_the_tutorials_study_gives_the_truth_that_it_was_made_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "make_study.py"))
    reading = "--one-per-file --rules actions --column action=choice --column target=better"
    command = f"fit study/control study/patient {reading} --agent rw --group folder --json"
    rows = hiddenrule(*command.split()).rows
    for row, true in ((rows[0], 0.55), (rows[-1], 0.3)):
        alpha = row["population"]["alpha"]
        assert true - 0.1 < alpha["median_low"] < true < alpha["median_high"] < true + 0.1
