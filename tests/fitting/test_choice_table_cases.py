"""The choice rules against answers that were computed independently."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from hiddenrule_agents import fitting

CASES = json.loads((Path(__file__).parents[1] / "data" / "choice_rule_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    fit = getattr(fitting, case["rule"])
    arguments = [case[key] for key in ("formula", "data", "fix", "options", "discount")]
    if "error" in case:
        with pytest.raises(ValueError, match=case["error"]):
            fit(*arguments)
        return
    model, expected = fit(*arguments), case["expect"]
    loglik = -math.inf if expected["loglik"] is None else expected["loglik"]
    assert model.loglik == pytest.approx(loglik, abs=1e-6)
    assert (model.npar, model.nobs) == (expected["npar"], expected["nobs"])
    assert model.aic == pytest.approx(2 * expected["npar"] - 2 * loglik)
    assert model.bic == pytest.approx(expected["npar"] * math.log(expected["nobs"]) - 2 * loglik)
    if "params" in expected:
        assert model.params == pytest.approx(expected["params"], rel=1e-5, abs=1e-9)
    if "predictions" in expected:
        np.testing.assert_allclose(model.predict(), expected["predictions"], atol=1e-6)
    if "mse" in expected:
        assert model.mse == pytest.approx(expected["mse"], abs=1e-7)
