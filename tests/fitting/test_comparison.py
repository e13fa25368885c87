"""Random-effects comparison, and held-out scores."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import reversal
from command import hiddenrule
from scipy.special import expit, logsumexp
from scipy.stats import logistic

from hiddenrule_agents.fitting import compare, fit_agent
from hiddenrule_agents.fitting.groups.comparison import random_effects
from hiddenrule_agents.learners import Delta

CASES = Path(__file__).parents[1] / "data" / "cases"


def test_random_effects_agree_with_the_groupbmc_package():
    costs = [(50, 52, 55), (61, 60, 66), (40, 45, 44), (70, 69.5, 75), (33, 37, 32), (48, 51, 52)]
    found = random_effects(-np.array([*costs, (90, 60, 91), (55, 58, 57)]).T)
    assert found.frequency == pytest.approx([0.7211, 0.2390, 0.0400], abs=1e-4)
    assert found.exceedance == pytest.approx([0.9432, 0.0552, 0.0016], abs=1e-4)
    assert found.protected_exceedance == pytest.approx([0.6464, 0.1905, 0.1630], abs=1e-4)


def test_an_even_split_favours_neither_model_however_sure_each_person_is():
    wins = [[0, -np.inf]] * 58 + [[-900, 0]] * 57 + [[-np.inf, -np.inf]]
    found = random_effects(np.array(wins).T)
    assert found.frequency == pytest.approx([58.5 / 116, 57.5 / 116])
    assert found.protected_exceedance == pytest.approx([0.5, 0.5], abs=0.01)


def test_the_model_that_suits_most_people_comes_first():
    agents = ("--agent", "delta", "--agent", "wsls+epsilon")
    out = hiddenrule("fit", CASES / "one_outlier.csv", *agents).out
    random, fixed = out[out.index("by random effects") :].split("by fixed effects")
    assert random.index("wsls") < random.index("delta")
    assert next(line for line in fixed.splitlines() if "delta" in line).split()[-1] == "1.00"


def test_hierarchical_fits_are_compared_by_their_marginal_likelihoods():
    log, _ = reversal.population(8)
    delta, chance = (fit_agent(spec, log, hierarchical=True) for spec in ("delta", "random+argmax"))
    table = compare(delta, chance)
    assert table.loglik.tolist() == pytest.approx([delta.evidence, -640 * math.log(2)])
    assert table.best_for.tolist() == [8, 0]
    assert table.frequency.tolist() == pytest.approx([8.5 / 9, 0.5 / 9], abs=1e-3)
    with pytest.raises(ValueError, match="hierarchically or none"):
        compare(delta, fit_agent("random+argmax", log))


def test_a_needless_parameter_is_not_announced_as_the_winner(tmp_path):
    reversal.population(12, seed=1)[0].to_csv(path := tmp_path / "log.csv", index=False)

    def shown(rival):
        output = hiddenrule("fit", path, "--hierarchical", "--agent", "delta", "--agent", rival).out
        return " ".join(output.split())

    nested = shown("delta:stay=free")
    assert "no model is clearly the most common" in nested
    assert "favours delta+softmax" in nested
    assert "clearly" not in shown("random")


def test_held_out_scores_against_dense_quadrature():
    log, _ = reversal.population(3, trials=30, episodes=2)
    fits = [fit_agent(spec, log, held_out=True) for spec in ("delta", "random+argmax")]
    u, v = np.linspace(-12, 12, 161)[:, None], np.linspace(-14, 10, 161)
    prior = logistic.logpdf(u) + logistic.logpdf(v - np.log(0.1))
    for subject, own in log.groupby("subject"):
        a, b = (reversal.loglik(rows, expit(u), np.exp(v)) for _, rows in own.groupby("episode"))
        expected = 2 * logsumexp(a + b + prior) - logsumexp(a + prior) - logsumexp(b + prior)
        assert fits[0].held_out[subject] == pytest.approx(expected, abs=0.2)
    assert compare(*fits).held_out[1] == pytest.approx(-180 * math.log(2))
    alone = fit_agent("delta", log[log.subject == "1"], held_out=True)
    assert alone.held_out["1"] == pytest.approx(fits[0].held_out["1"], abs=1e-4)


@pytest.mark.parametrize("unit", [1e-4, 100])
def test_held_out_scores_do_not_depend_on_the_units_of_the_values(unit):
    @dataclass(frozen=True)
    class Scaled(Delta):
        def values(self, state, trial):
            return unit * super().values(state, trial)

    log, _ = reversal.population(4, trials=20, episodes=3)
    usual, scaled = (fit_agent(each, log, held_out=True).held_out for each in (Delta(), Scaled()))
    assert scaled == pytest.approx(usual, abs=0.01)


def test_a_fold_that_is_fitted_on_a_bound_still_gives_a_usable_score():
    fit = fit_agent("delta", CASES / "held_out_huge.csv", held_out=True)
    assert -40 * math.log(4) < sum(fit.held_out.values()) < fit.loglik
