"""The search and the standard errors, on objectives whose answers are known.

Each of the first tests fails without one stage of the search.
"""

import math

import numpy as np
import pytest

from hiddenrule_agents import Agent, Softmax
from hiddenrule_agents.fitting import fit_agent, simulate_log
from hiddenrule_agents.fitting.optimize import Axis, Status, maximise
from hiddenrule_agents.fitting.uncertainty import with_uncertainty
from hiddenrule_agents.learners import Attention
from hiddenrule_env import Task

X, Y = Axis("x", 0, 1, 0.5), Axis("y", 0, 1, 0.5)
SCALE = Axis("scale", 0, math.inf, 1, positive=True)
LINE = Axis("line", -math.inf, math.inf, 0)


def best(function, *axes, **options):
    def objective(_, values):
        with np.errstate(all="ignore"):
            return function(*values)

    return with_uncertainty(objective, maximise(objective, axes, **options))[0]


def bump(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def test_the_higher_of_two_peaks():
    def peaks(x, y):
        return 5 * bump(x, 0.3, 0.2) * bump(y, 0.3, 0.2) + 9 * bump(x, 0.85, 0.07) * bump(
            y, 0.8, 0.1
        )

    assert best(peaks, X, Y).values == pytest.approx({"x": 0.85, "y": 0.8}, abs=0.002)


def test_a_face_that_no_slope_leads_to():
    found = best(
        lambda x, y: np.where(x == 1, 1 - 9 * (y - 0.9) ** 2, -((x - 0.3) ** 2) - y**2), X, Y
    )
    assert found.values == pytest.approx({"x": 1, "y": 0.9})
    assert [estimate.status for estimate in found.estimates] == [Status.HIGH, Status.INSIDE]


def test_a_peak_where_two_parameters_are_both_tiny():
    def tiny(x, y):
        corner = 2 * bump(np.log(x), -13, 1) * bump(np.log(y), -9, 3)
        return corner + bump(x, 0.6, 0.2) * bump(y, 0.6, 0.2)

    assert np.log(list(best(tiny, X, Y).values.values())) == pytest.approx([-13, -9], abs=0.01)


def test_a_guess_is_never_lost():
    def needle(x):
        return bump(x, 0.3, 0.2) + 2 * bump(x, 0.7123, 1e-4)

    assert best(needle, X, guesses=np.array([[[0.7123]]])).objective > 2


def test_a_narrow_step_across_two_axes():
    def steps(x, y):
        return (np.abs(x - 0.71) < 0.01) * (np.abs(y - 0.23) < 0.01) + 0.5 * (x < 0.3)

    rough = [Axis(name, 0, 1, 0.5, smooth=False) for name in "xy"]
    assert best(steps, *rough).objective == 1


def test_a_peak_far_from_the_usual_values():
    found = best(lambda s: bump(np.log(s), 0, 1) + 2 * bump(np.log(s), 16, 1), SCALE)
    assert found.values["scale"] == pytest.approx(math.exp(16), rel=1e-4)
    far = best(lambda x: -((x + 5000) ** 2) / 1e4, LINE)
    assert far.values["line"] == pytest.approx(-5000, rel=1e-5)


def test_a_ridge_is_followed_to_its_end_and_has_no_errors():
    found = best(lambda x, s: -20 * np.log(x / s) ** 2 - x, X, SCALE)
    assert found.objective > -1e-7
    assert {estimate.status for estimate in found.estimates} == {Status.ON_A_RIDGE}
    assert np.isnan(found.covariance).all()


def test_a_peak_on_a_kink():
    found = best(lambda x: np.minimum(3 * (x - 0.37), 0.37 - x) - 50 * (x - 0.37) ** 2, X)
    assert found.values["x"] == pytest.approx(0.37, abs=1e-6)
    (estimate,) = found.estimates
    assert math.isnan(estimate.se)  # the kink's curvature would give far too little
    assert (estimate.low, estimate.high) == pytest.approx((0.37 - 0.2, 0.37 + 0.22), abs=0.03)


def test_flat_axes_and_infinite_ends_are_named():
    flat, endless = best(lambda x, s: -1 / s, X, SCALE).estimates
    assert (flat.status, flat.value) == (Status.FLAT, 0.5)
    assert (endless.status, endless.reported) == (Status.HIGH, math.inf)
    assert best(lambda s: -np.exp(-1 / s), SCALE).values == {"scale": 1e-4}


def test_a_normal_likelihood_gives_its_covariance():
    mean, sd = np.array([0.4, 3.0, -2.0]), np.array([0.02, 0.1, 0.5])
    covariance = np.array([[1, 0.6, -0.3], [0.6, 1, 0], [-0.3, 0, 1]]) * np.outer(sd, sd)

    def normal(*values):
        gaps = np.transpose(values) - mean
        return -np.einsum("mi,ij,mj->m", gaps, np.linalg.inv(covariance), gaps) / 2

    found = best(normal, X, SCALE, LINE)
    assert list(found.values.values()) == pytest.approx(mean, abs=1e-5)
    np.testing.assert_allclose(found.covariance, covariance, rtol=1e-3, atol=1e-7)
    assert [estimate.se for estimate in found.estimates] == pytest.approx(sd, rel=1e-3)
    assert [e.high for e in found.estimates] == pytest.approx(mean + 1.96 * sd, rel=1e-3)


def test_an_interval_holds_a_second_peak_that_is_nearly_as_high():
    def twins(x):
        return np.logaddexp(-((x - 0.3) ** 2) / 0.002, -0.5 - (x - 0.7) ** 2 / 0.002)

    (estimate,) = best(twins, X).estimates
    assert estimate.value == pytest.approx(0.3)
    assert estimate.high > 0.7
    assert math.isnan(estimate.se)


def test_attentions_intervals_cover_the_truth():
    """The Hessian alone covers 68% for `eta_right` and 85% for `eta_wrong`."""
    rng, people = np.random.default_rng(0), 300
    true = dict(zip(["eta_right", "eta_wrong"], rng.uniform(0.05, 0.95, (2, people)), strict=True))
    agent = Agent(Attention(**true), Softmax(tau := rng.uniform(0.1, 0.5, people)))
    fit = fit_agent("attention", simulate_log(agent, Task(horizon=100), people))
    for name, values in (true | {"tau": tau}).items():
        covered = ((fit.low[name] <= values) & (values <= fit.high[name]))[fit.low[name].notna()]
        assert len(covered) > people / 3
        assert covered.mean() >= 0.93
        assert ((fit.coef[name] - values).abs() / fit.se[name]).dropna().le(1.96).mean() >= 0.9
