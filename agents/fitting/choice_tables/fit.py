"""Fitting a head to a table of values and choices."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hiddenrule_env.checks import Array, number, one_of

from ...choice_rules import (
    HEADS,
    Epsilon,
    EpsilonGreedy,
    Head,
    Softmax,
    check_head,
    check_logs,
    log_probabilities,
    require_probabilities,
    stepwise_parameters,
)
from ...parameters import Parameter, parameters_of, written
from ...specs import Bounds, parse_head, parse_heads
from ...tables import Source, row_name
from ..agents.model import Parts, name_of
from ..optimize import Axis, Estimate, axis_of, maximise
from ..results import CLEARLY_BETTER, POOLED, left_out
from ..uncertainty import with_uncertainty
from . import objectives
from .choices import Choices, naming_rows, read_choices
from .concave import best_eps, best_tau
from .result import TableFit, TableFits

Fix = Mapping[str, float] | str | None
Options = Mapping[str, Any] | None
_BOUNDS = {"lb": "low", "ub": "high", "start": "start"}


def fit_rule(
    rule: str | Head,
    formula: str,
    data: Source,
    fix: Fix = None,
    options: Options = None,
    discount: int = 0,
    **reading: Any,
) -> TableFit:
    """Fit a choice rule to a table with a response and a column of values for each option.

    Args:
        rule: a head, or its spec, such as "softmax" or "softmax+epsilon:eps=0.1".
        formula: `y ~ a | b | c`. `y ~ a` means a against 1 - a.
        data: a DataFrame, a dict of columns, or a file.
        fix: values of parameters that are not to be fitted, or "start" for all at their starts.
        options: `lb`, `ub` and `start`, each a mapping by parameter, and `fit_measure`:
            loglikelihood (the default), mse, rmse, sse or accuracy.
        discount: how many first rows, of each subject, to leave out of the fit and its measures.
        reading: how to read the table; see `read_choices`.
    """
    return HeadModel(rule, fix, options).fit(read_choices(formula, data, discount, None, **reading))


def fit_rule_by(
    by: str,
    rule: str | Head,
    formula: str,
    data: Source,
    fix: Fix = None,
    options: Options = None,
    discount: int = 0,
    **reading: Any,
) -> TableFits:
    """`fit_rule` for each value of the column `by`. The result's `fits` has a model for each."""
    model = HeadModel(rule, fix, options)
    return model.fit_each(read_choices(formula, data, discount, by, **reading))


class HeadModel:
    """A head with its fixed parameters, bounds and measure of fit, ready to meet data."""

    def __init__(self, spec: str | Head, fix: Fix = None, options: Options = None) -> None:
        head, parts = (parse_head(spec), parse_heads(spec)) if isinstance(spec, str) else (spec, ())
        check_head(head)
        self.name = spec if isinstance(spec, str) else name_of(head)
        given = written(head) | {k: v for part in parts for k, v in part.settings.items()}
        options = dict(options or {})
        for key in options:
            one_of("an option", key, [*_BOUNDS, "fit_measure"])
        self.measure = options.pop("fit_measure", "loglikelihood")
        one_of("fit_measure", self.measure, objectives.OBJECTIVES)
        declared = parameters_of(head)
        bounds = {key: self._by_name(key, value, declared) for key, value in options.items()}
        for name, span in given.items():
            if isinstance(span, Bounds):
                bounds.setdefault("lb", {}).setdefault(name, span.low)
                bounds.setdefault("ub", {}).setdefault(name, span.high)
        steps = stepwise_parameters(None, head)
        self.axes = [
            _bounded(axis_of(n, p, smooth=n not in steps), p, bounds) for n, p in declared.items()
        ]
        if isinstance(fix, str):
            one_of("fix, unless it is a mapping,", fix, ["start"])
            fix = {axis.name: axis.start for axis in self.axes} | given
        pinned = {axis.name: axis.low for axis in self.axes if axis.low == axis.high}
        self.head = Parts.of(head, pinned | given | self._by_name("fix", fix, declared))
        if any(parameter.integer for parameter in self.head.free.values()):
            raise ValueError(f"on a table, fix the whole-number parameters of {self.name}")

    def _by_name(self, what: str, given: Any, names: Mapping[str, Any]) -> dict[str, Any]:
        if given is not None and not isinstance(given, Mapping):
            if len(names) != 1:
                raise TypeError(f"{what} must map names of parameters to numbers, not {given!r}")
            given = dict.fromkeys(names, given)
        for name in given or ():
            if name not in names:
                known = ", ".join(names) or "none"
                raise ValueError(f"{what}: {self.name} has no parameter {name!r}; it has: {known}")
        return dict(given or {})

    def fit(self, choices: Choices) -> TableFit:
        values, chosen = choices.scored_arrays
        if not len(values):
            raise ValueError(f"no choices are left to fit: {'; '.join(choices.notes[1:])}")
        with naming_rows(choices.rows, choices.scored):
            estimates, head = self._best(values, chosen)
            if type(head) not in HEADS.values():
                probabilities = np.asarray(head.probabilities(values))
                require_probabilities(probabilities, f"{self.name} must return probabilities")
                check_logs(head, log_probabilities(head, values), probabilities)
            terms = objectives.log_terms(head, values, chosen)
        loglik, remarks = float(terms.sum()), [*choices.notes]
        if loglik == -math.inf:
            rows = choices.rows[choices.scored][terms == -np.inf]
            count, first = len(rows), row_name(rows, 0)
            remarks.append(f"impossible choices under this model: {count:,}, the first in {first}")
        remarks += self._reverse_coding(loglik, values, chosen)
        if estimates and self.measure != "loglikelihood":
            remarks.append(f"fitted by {self.measure}, which gives no intervals")
        fit = (self.name, self.head.fixed, estimates, loglik, len(values), remarks)
        return TableFit(*fit, head, choices, self.axes)

    def fit_each(self, choices: Choices) -> TableFits:
        """A fit for each group that has choices to score, or one if there are no groups."""
        parts = {name: choices.take(rows) for name, rows in choices.groups.items()}
        fits = {name: self.fit(part) for name, part in parts.items() if part.scored.any()}
        fits = fits or {POOLED: self.fit(choices)}
        return TableFits(self.name, choices.by, fits, choices.notes + left_out(parts, fits))

    def _best(self, values: Array, chosen: Array) -> tuple[list[Estimate], Head]:
        free = [axis for axis in self.axes if axis.name in self.head.free]
        kind = type(self.head.instance) if free and self.measure == "loglikelihood" else None
        if kind is Softmax:
            estimates = [best_tau(free[0], values, chosen)]
        elif kind in (Epsilon, EpsilonGreedy):
            without_lapses = self.head.at({"eps": 0.0}).probabilities(values)
            estimates = [best_eps(free[0], without_lapses, chosen)]
        else:
            estimates = self._searched(free, values, chosen) if free else []
        return estimates, self.head.at({e.axis.name: e.value for e in estimates})

    def _searched(self, axes: Sequence[Axis], values: Array, chosen: Array) -> list[Estimate]:
        gaps = np.ptp(values, axis=1)  # a temperature is in the units of the values
        size = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        axes = [dataclasses.replace(a, size=size) if a.name == "tau" else a for a in axes]
        measure, names = objectives.OBJECTIVES[self.measure], [axis.name for axis in axes]

        def objective(_: Array, points: Array) -> Array:
            heads = (self.head.at(dict(zip(names, p, strict=True))) for p in points.T.tolist())
            with np.errstate(all="ignore"):
                found = np.array([measure(head, values, chosen) for head in heads])
            return np.where(np.isnan(found), -np.inf, found)

        optima = maximise(objective, axes)
        has_errors = self.measure == "loglikelihood"
        return (with_uncertainty(objective, optima) if has_errors else optima)[0].estimates

    def _reverse_coding(self, loglik: float, values: Array, chosen: Array) -> list[str]:
        chance = -len(values) * math.log(values.shape[1])
        if loglik > chance + CLEARLY_BETTER:
            return []
        backward = chosen[:, ::-1]
        reverse = objectives.loglik(self._best(values, backward)[1], values, backward)
        note = (
            f"the reverse coding fits (log-likelihood {reverse:.2f}) and this one does not: check "
            "the order of the options in the formula, and that higher values are better"
        )
        return [note] if reverse > chance + CLEARLY_BETTER else []


def _bounded(axis: Axis, declared: Parameter, bounds: Mapping[str, Mapping[str, Any]]) -> Axis:
    """A parameter's axis, with the user's `lb`, `ub` and `start`."""
    name = axis.name
    given = {
        _BOUNDS[key]: number(f"{key} of {name}", values[name], axis.low, axis.high)
        for key, values in bounds.items()
        if name in values
    }
    low, high = given.get("low", axis.low), given.get("high", axis.high)
    number(f"lb of {name}", low, axis.low, high)
    start = given.get("start", min(max(axis.start, low), high))
    declared.check(name, number(f"start of {name}", start, low, high))
    return dataclasses.replace(axis, low=low, high=high, start=start)


def _fitter(name: str) -> Callable[..., TableFit]:
    fit = partial(fit_rule, HEADS[name]())
    vars(fit).update(__name__=name, __doc__=f"{HEADS[name].__doc__}\n\n    {fit_rule.__doc__}")
    return fit


softmax = _fitter("softmax")
epsilon_greedy = _fitter("epsilon_greedy")
epsilon = _fitter("epsilon")
argmax = _fitter("argmax")
luce = _fitter("luce")
