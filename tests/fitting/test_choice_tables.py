"""Heads on tables, against statsmodels, closed forms and dense grids."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from command import hiddenrule
from scipy import optimize, special, stats
from statsmodels.discrete.discrete_model import Logit

from hiddenrule_agents import Softmax, parameter
from hiddenrule_agents.fitting import (
    anova,
    argmax,
    epsilon,
    epsilon_greedy,
    fit_rule,
    fit_rule_by,
    luce,
    softmax,
)

SMALL = {"a": [0.3, 0.8, 0.5], "b": [0.7, 0.2, 0.5], "y": [0, 1, 1]}
TWO, THREE = "y ~ a | b", "y ~ a | b | c"


def table(rows=300, options=2, tau=0.7, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, options))
    best = (values / tau + rng.gumbel(size=values.shape)).argmax(1)
    data = pd.DataFrame(values, columns=list("abc"[:options]))
    return data.assign(y=1 - best if options == 2 else best + 1)


def noted(model, text):
    return any(text in note for note in model.notes)


def test_worked_example():
    model = softmax(TWO, SMALL, fix={"tau": 1})
    assert model.predict() == pytest.approx([0.4013123, 0.6456563, 0.5])
    assert (model.sse, model.mse) == pytest.approx((0.53661, 0.1788703), abs=1e-5)
    assert model.aic == model.bic == pytest.approx(3.2873, abs=1e-4)
    assert (model.coef, model.constraints()) == ({}, {"tau": 1})
    assert model.parspace().loc["tau"].tolist() == [0, math.inf, 2]
    assert "1 = a, 0 = b" in model.summary()
    assert softmax(TWO, SMALL, fix="start").params == {"tau": 2}
    assert softmax(TWO, SMALL, fix="start", options={"start": {"tau": 3}}).params == {"tau": 3}


@pytest.mark.parametrize("rows", [300, 200_000])
@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
def test_softmax_is_logit_at_any_scale(rows, scale):
    data = table(rows)
    peer = Logit(data.y.to_numpy(), (data.a - data.b).to_numpy()).fit(disp=0)
    model = softmax(TWO, data.assign(a=(data.a + 50) * scale, b=(data.b + 50) * scale))
    assert model.coef["tau"] == pytest.approx(scale / peer.params[0], rel=1e-7)
    assert model.se["tau"] == pytest.approx(scale * peer.bse[0] / peer.params[0] ** 2, rel=1e-5)
    assert (model.loglik, model.bic) == pytest.approx((peer.llf, peer.bic))


def test_one_huge_row_does_not_hide_the_optimum():
    data = table(options=3)
    outlier = pd.DataFrame({"a": [1e14], "b": [0], "c": [0], "y": [1]})
    model = softmax(THREE, pd.concat([data, outlier]))
    assert model.coef == pytest.approx(softmax(THREE, data).coef)


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_least_squares_at_any_scale(scale):
    data, taus = table(), np.geomspace(0.2, 3, 20_000)
    errors = ((special.expit(np.outer(1 / taus, data.a - data.b)) - data.y.values) ** 2).mean(1)
    scaled = data.assign(a=data.a * scale, b=data.b * scale)
    model = softmax(TWO, scaled, options={"fit_measure": "rmse"})
    assert model.coef["tau"] == pytest.approx(taus[errors.argmin()] * scale, rel=1e-3)
    assert math.isnan(model.se["tau"])


def test_epsilon_greedy_is_a_binomial_rate():
    data = table(options=3)
    wrong = (data[["a", "b", "c"]].values.argmax(1) + 1 != data.y).mean()
    model = epsilon_greedy(THREE, data)
    assert model.coef["eps"] == pytest.approx(1.5 * wrong)
    assert model.se["eps"] == pytest.approx(1.5 * math.sqrt(wrong * (1 - wrong) / len(data)))
    assert model.accuracy == pytest.approx(1 - wrong)


@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
def test_separable_data_are_predicted_greedily(scale):
    model = softmax(TWO, {"a": [0, 3 * scale], "b": [scale, 0], "y": [0, 1]})
    assert model.coef["tau"] == 1e-4 or (scale < 1 and model.coef["tau"] < 1e-8)
    assert model.loglik == pytest.approx(0, abs=1e-12)
    assert noted(model, "separable")


def test_reversed_coding_is_pointed_out():
    for fit, end in ((softmax, {"tau": math.inf}), (epsilon_greedy, {"eps": 1})):
        model = fit("y ~ b | a", table())
        assert model.coef == end
        assert model.loglik == pytest.approx(-300 * math.log(2))
        assert noted(model, "reverse coding fits")
    assert not noted(softmax(TWO, table()), "reverse")
    assert not noted(softmax(TWO, table(tau=1e9)), "reverse")


def test_bounds_flatness_and_impossible_choices_are_noted():
    bounded = softmax(TWO, table(), options={"lb": {"tau": 5}})
    assert bounded.coef == {"tau": 5}
    assert noted(bounded, "lower bound")
    for fit in (softmax, epsilon_greedy):
        assert noted(fit(TWO, {"a": [0.1 + 0.2, 2], "b": [0.3, 2], "y": [0, 1]}), "flat")
    assert noted(softmax(TWO, table(), options={"fit_measure": "accuracy"}), "flat")
    impossible = argmax(TWO, {"a": [1, 1, 1], "b": [0, 0, 0], "y": [None, 1, 0]})
    assert impossible.loglik == -math.inf
    assert noted(impossible, "in row 2")


def test_every_coding_of_the_response_gives_one_fit():
    two, three = table(), table(options=3)
    for y in (2 - two.y, two.y == 1, two.y.map({1: "A ", 0: "b"}), two.y.astype(str)):
        assert softmax(TWO, two.assign(y=y)).loglik == softmax(TWO, two).loglik
    for y in (three.y - 1, three.y.map({1: "a", 2: "b", 3: "c"}).astype("category")):
        assert softmax(THREE, three.assign(y=y)).loglik == softmax(THREE, three).loglik
    signed = softmax(TWO, two.assign(y=2 * two.y - 1), recode={"y": {-1: 0}})
    assert signed.loglik == softmax(TWO, two).loglik


def test_ambiguous_positions_are_asked_about():
    data = {"a": [1, 1], "b": [2, 2], "c": [5, 5], "y": [1, 2]}
    with pytest.raises(ValueError, match="does 1 mean a or b"):
        luce(THREE, data)
    assert luce(THREE, data, count_from=0).loglik == pytest.approx(math.log(2 / 8 * 5 / 8))
    assert luce(THREE, data, count_from=1).loglik == pytest.approx(math.log(1 / 8 * 2 / 8))


def test_discount_applies_to_each_subject():
    data = table().assign(subject=np.tile(["p", "q", "r"], 100))
    kept = data.iloc[30:]
    assert softmax(TWO, data, discount=10).loglik == softmax(TWO, kept).loglik
    each = fit_rule_by("subject", "softmax", TWO, data, discount=10)
    assert each.fits["q"].coef == softmax(TWO, kept[kept.subject == "q"]).coef
    assert each.nobs == 270


def test_predict_and_simulate():
    model = softmax(THREE, table(options=3), fix={"tau": 2})
    new, expected = {"c": [2.0], "a": [0.0], "b": [1.0]}, special.softmax([0, 0.5, 1])
    assert model.predict(new)[0] == pytest.approx(expected)
    drawn = model.simulate(20_000, seed=1, newdata=new)
    assert np.bincount(drawn[0])[1:] / 20_000 == pytest.approx(expected, abs=0.01)
    assert (model.simulate(seed=3) == model.simulate(seed=3)).all()
    assert argmax(TWO, SMALL).simulate(seed=0)[:2].tolist() == [0, 1]


def test_anova_weights():
    data = table(40)
    one, other = softmax(TWO, data), epsilon_greedy(TWO, data, fix={"eps": 0.5})
    compared = anova(one, other, argmax(TWO, data))
    odds = math.exp(one.loglik - other.loglik)
    assert compared.aic_weight[0] == pytest.approx(odds / (odds + math.e))
    assert compared.bic_weight[0] == pytest.approx(odds / (odds + math.sqrt(40)))
    assert compared.bic_weight[2] == 0
    assert one.anova().aic.tolist() == [one.aic]
    with pytest.raises(ValueError, match="same choices"):
        anova(one, softmax(TWO, SMALL))


@dataclass(frozen=True)
class Biased:
    beta: float = parameter(1.0, high=math.inf)
    bias: float = parameter(0.0, -math.inf, math.inf)

    def probabilities(self, values):
        weights = np.exp(self.beta * values + [self.bias, 0])  # overflows for a large beta
        return weights / weights.sum(-1, keepdims=True)


def test_a_users_head_is_logit_with_an_intercept():
    data = table()
    peer = Logit(data.y.to_numpy(), np.c_[data.a - data.b, np.ones(300)]).fit(disp=0)
    model = fit_rule(Biased(), TWO, data)
    assert list(model.coef.values()) == pytest.approx(peer.params, abs=1e-5)
    assert list(model.se.values()) == pytest.approx(peer.bse, rel=1e-3)


def test_softmax_with_lapses_matches_a_direct_search():
    data = table(2000, tau=0.3)
    data.loc[:399, "y"] = np.arange(400) % 2
    gaps = ((data.a - data.b) * (2 * data.y - 1)).to_numpy()

    def loss(x):
        return -np.log((1 - x[1]) * special.expit(gaps / x[0]) + x[1] / 2).sum()

    peer = optimize.minimize(loss, [0.5, 0.1], bounds=[(0.01, 5), (0.01, 1)], tol=1e-12)
    model = fit_rule("softmax+epsilon", TWO, data.assign(a=data.a * 1e6, b=data.b * 1e6))
    assert model.loglik == pytest.approx(-peer.fun)
    assert list(model.coef.values()) == pytest.approx(peer.x * [1e6, 1], rel=1e-3)
    assert fit_rule("softmax+epsilon:eps=0", TWO, data).loglik == pytest.approx(
        softmax(TWO, data).loglik
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_chain_fits_at_least_as_well_as_its_special_cases(seed):
    data = table(30, tau=0.4, seed=seed)
    best = max(fit(TWO, data).loglik for fit in (softmax, epsilon_greedy))
    assert fit_rule("softmax+epsilon", TWO, data).loglik > best - 1e-6


def test_a_written_value_is_fixed_and_a_written_range_bounds():
    assert fit_rule(Softmax(tau=0.1), TWO, table()).npar == 0  # although 0.1 is the default
    assert fit_rule("softmax:tau=2..3", TWO, table()).coef == {"tau": 2}


@pytest.mark.parametrize(("rows", "tau"), [(15, 8), (40, 1), (100, 0.1), (100, 3), (300, 1)])
def test_the_intervals_of_tau_cover(rows, tau):
    rng, covers = np.random.default_rng(0), []
    for _ in range(600):
        a, b = rng.normal(size=(2, rows))
        fit = softmax(TWO, {"a": a, "b": b, "y": rng.random(rows) < special.expit((a - b) / tau)})
        if fit.se["tau"] > 0:
            covers.append(fit.low["tau"] < tau <= fit.high["tau"])
    assert np.mean(covers) >= 0.93


@pytest.mark.parametrize(("rows", "eps"), [(20, 0.5), (50, 0.2), (100, 0.1), (300, 0.02)])
def test_the_intervals_of_eps_cover(rows, eps):
    errors = np.arange(1, rows // 2)
    fits = [epsilon_greedy("y ~ a", {"a": 1, "y": np.arange(rows) >= k}) for k in errors]
    covers = [fit.low["eps"] < eps < fit.high["eps"] for fit in fits]
    assert np.average(covers, weights=stats.binom.pmf(errors, rows, eps / 2)) >= 0.93


def test_the_interval_of_tau_is_that_of_logits_slope():
    data = table(60)
    peer = Logit(data.y.to_numpy(), (data.a - data.b).to_numpy()).fit(disp=0)
    row = softmax(TWO, data).row()
    assert [row["high"]["tau"], row["low"]["tau"]] == pytest.approx(
        1 / peer.conf_int()[0], rel=1e-4
    )
    assert math.isnan(softmax(TWO, SMALL).low["tau"])


@pytest.mark.parametrize("column", ["tau", "tau_se", "loglik", "mse", "row"])
def test_groups_are_kept_whatever_their_column_is_called(column, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = table().assign(**{column: np.repeat(["1.1", "1.10", "x"], 100)})
    data.to_csv("data.csv", index=False)
    hiddenrule(
        "fit", "data.csv", "--formula", TWO, "--by", column, "--out", "o.csv", "--trials", "t.csv"
    )
    estimates, trials = (pd.read_csv(name, dtype=str) for name in ("o.csv", "t.csv"))
    name = "row" if column == "row" else "group"
    assert estimates[name].tolist() == trials["group"].unique().tolist() == ["1.1", "1.10", "x"]
    assert float(estimates["tau"][1]) == pytest.approx(softmax(TWO, data[100:200]).coef["tau"])
    assert trials["row"].nunique() == 300


def test_a_chains_interval_ends_where_the_likelihood_has_dropped():
    """With few choices it is lopsided, and no standard error is shown beside it."""
    rng = np.random.default_rng(3)
    a = rng.normal(size=40)
    y = rng.random(40) < 0.025 + 0.95 / (1 + np.exp(-a / 0.7))
    model = fit_rule("softmax+epsilon:eps=0.05", "y ~ a | b", {"a": a, "b": 0 * a, "y": y})
    tau, low, high = (each["tau"] for each in (model.coef, model.low, model.high))
    for end in (low, high):
        p = 0.025 + 0.95 / (1 + np.exp(-a / end))
        assert 1.6 < model.loglik - np.log(np.where(y, p, 1 - p)).sum() < 4
    assert high - tau > 2 * (tau - low)
    assert "standard error" not in model.summary()


def test_a_standard_error_is_shown_only_where_it_describes_the_interval():
    for rows, is_shown in ((5, False), (500, True)):
        data = {"a": [3, 8, 5, 1, 6], "b": [7, 2, 4, 2, 3], "y": [0, 1, 0, 0, 1]}
        model = softmax("y ~ a | b", {name: np.resize(each, rows) for name, each in data.items()})
        assert model.se["tau"] == pytest.approx(1.05947 * (5 / rows) ** 0.5, rel=1e-4)
        assert ("standard error" in model.summary()) == is_shown


def test_several_files_are_one_table(tmp_path):
    data = table().assign(a=lambda data: data.a.abs(), b=1.0)
    data.loc[150, "a"] = -1
    for name, part in {"p": data[:100], "q": data[100:]}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    each = fit_rule_by("subject", "softmax", TWO, tmp_path, one_per_file=True)
    assert each.fits["q"].coef == pytest.approx(softmax(TWO, data[100:]).coef)
    assert each.trials().groupby("file")["row"].max().tolist() == [101, 201]
    with pytest.raises(ValueError, match=r"row 52 of .*q\.csv"):
        luce(TWO, tmp_path)


@pytest.mark.parametrize(
    ("formula", "change", "keywords", "message"),
    [
        ("y ~", {}, {}, "cannot read the formula"),
        ("y ~ a + b", {}, {}, "separate the options with"),
        ("y ~ a | a", {}, {}, "twice"),
        ("y ~ a | print(1)", {}, {}, r"no column 'print\(1\)'; found 'a', 'b', 'y'"),
        (TWO, {"a": [1, None, 2]}, {}, "a must be a finite number, but in row 1"),
        (TWO, {"y": [-1, 1, 1]}, {}, "in row 0 it is -1"),
        (TWO, {"y": [0, 1, 2]}, {}, "position from 1 to 2"),
        (TWO, {"y": ["a", "up", "b"]}, {}, "in row 1 it is 'up'"),
        (TWO, {}, {"discount": 3}, "no choices are left"),
        (TWO, {}, {"options": {"solver": 1}}, "lb, ub, start, fit_measure"),
        (TWO, {}, {"options": {"lb": 2, "ub": 1}}, "lb of tau"),
        (TWO, {}, {"fix": {"eps": 1}}, "no parameter 'eps'"),
        (TWO, {}, {"fix": {"tau": 0}}, "above 0"),
    ],
)
def test_bad_input_is_refused(formula, change, keywords, message):
    with pytest.raises(ValueError, match=message):
        softmax(formula, SMALL | change, **keywords)


@pytest.mark.parametrize("fit", [luce, epsilon])
def test_a_refused_row_is_named_by_its_label(fit):
    data = pd.DataFrame({"a": 0.5, "b": 0.5, "y": 1}, index=np.arange(20_000) + 2)
    data.loc[19_000, "a"] = -1
    with pytest.raises(ValueError, match="row 19000 is"):
        fit(TWO, data, discount=5)
