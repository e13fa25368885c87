"""Measures of how well a head predicts choices. `values` and `chosen` are (rows, options)."""

from collections.abc import Callable

import numpy as np

from hiddenrule_env.checks import Array

from ...choice_rules import Argmax, Head, RowError, log_probabilities

BATCH_ROWS = 2**14  # few enough to stay in the processor's cache


def batches(rows: Array) -> list[slice]:
    return [slice(first, first + BATCH_ROWS) for first in range(0, len(rows), BATCH_ROWS)]


def log_terms(head: Head, values: Array, chosen: Array) -> Array:
    """Each row's log-likelihood. The values go to the head as they are: it may refuse them."""
    terms = np.empty(len(values))
    for rows in batches(values):
        try:
            logs = log_probabilities(head, values[rows])
        except RowError as error:
            raise RowError(error.reason, (rows.start + error.row[0],), error.values) from None
        if not np.isfinite(logs).all():
            logs = np.where(chosen[rows] > 0, logs, 0.0)  # what was not chosen may be impossible
        terms[rows] = (chosen[rows] * logs).sum(1)
    return terms


def loglik(head: Head, values: Array, chosen: Array) -> float:
    return float(log_terms(head, values, chosen).sum())


def sse(head: Head, values: Array, chosen: Array) -> float:
    """Squared errors, averaged over the options: with two, the sum of (y - P(first))²."""
    return float(np.square(chosen - head.probabilities(values)).sum() / values.shape[1])


def hits(head: Head, values: Array, chosen: Array) -> float:
    """How many choices were the most probable option. Ties share the credit."""
    return float((Argmax().probabilities(head.probabilities(values)) * chosen).sum())


# What is maximised for each `fit_measure`. The optimiser's tolerances suit a log-likelihood, and
# the factor puts squared errors on that scale.
OBJECTIVES: dict[str, Callable[[Head, Array, Array], float]] = {
    "loglikelihood": loglik,
    **dict.fromkeys(["mse", "rmse", "sse"], lambda *arguments: -100 * sse(*arguments)),
    "accuracy": hits,
}
