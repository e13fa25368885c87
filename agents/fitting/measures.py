"""Measures of how well a head predicts choices. `values` and `chosen` are (rows, options)."""

from collections.abc import Callable

import numpy as np

from hiddenrule_env.checks import Array

from ..choice_rules import Argmax, Head


def log_terms(head: Head, values: Array, chosen: Array) -> Array:
    """Each row's log-likelihood. The values go to the head as they are: it may refuse them."""
    if hasattr(head, "log_probabilities"):
        logs = head.log_probabilities(values)
    else:
        with np.errstate(divide="ignore"):
            logs = np.log(head.probabilities(values))
    return np.multiply(chosen, logs, out=np.zeros_like(chosen), where=chosen > 0).sum(1)


def loglik(head: Head, values: Array, chosen: Array) -> float:
    return float(log_terms(head, values, chosen).sum())


def sse(head: Head, values: Array, chosen: Array) -> float:
    """Squared errors, averaged over the options: with two, the sum of (y - P(first))²."""
    return float(np.square(chosen - head.probabilities(values)).sum() / values.shape[1])


def hits(head: Head, values: Array, chosen: Array) -> float:
    """How many choices were the most probable option. Ties share the credit."""
    return float((Argmax().probabilities(head.probabilities(values)) * chosen).sum())


def _closeness(head: Head, values: Array, chosen: Array) -> float:
    return -sse(head, values, chosen)


# What is maximised for each `fit_measure`.
OBJECTIVES: dict[str, Callable[[Head, Array, Array], float]] = {
    "loglikelihood": loglik,
    "mse": _closeness,
    "rmse": _closeness,
    "sse": _closeness,
    "accuracy": hits,
}
