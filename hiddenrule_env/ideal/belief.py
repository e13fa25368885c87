"""The exact Bayes filter. A belief is P(counter, rule), with shape (counters, rules, batch)."""

import numpy as np

from ..checks import Array

MAX_ENTRIES = 2**27  # 1 GB


def prior(counters: int, rules: int, batch: int) -> Array:
    """The belief before trial 0: the counter is 0, and the rule is uniform."""
    if counters * rules * batch > MAX_ENTRIES:
        raise ValueError(
            f"an exact belief over {rules:,} rules and {counters:,} values of the schedule's "
            f"counter is too large for {batch:,} episodes at once; use shorter blocks or fewer "
            "episodes"
        )
    belief = np.zeros((counters, rules, batch))
    belief[0] = 1 / rules
    return belief


def predict(belief: Array, chance: float | Array, counts: str | None = None) -> Array:
    """Move on to the next trial, which switches with probability `chance`.

    `chance` broadcasts to (counters, 1, batch), and `counts` is the schedule's.
    """
    others = belief.sum(1, keepdims=True) - belief
    others *= chance / max(belief.shape[1] - 1, 1)
    stayed: Array = belief * (1 - chance)
    if counts == "age":
        stayed = _count_up(stayed)
        stayed[1] += others.sum(0)
    else:
        stayed += _count_up(others) if counts == "switches" else others
    return stayed


def _count_up(mass: Array) -> Array:
    """Add one to the counter, which stops at its last value."""
    moved = np.concatenate([np.zeros_like(mass[:1]), mass[:-1]])
    moved[-1] += mass[-1]
    return moved


def likelihood(fits: Array, noise: float | Array) -> Array:
    """The chance of the feedback under each rule, given which rules fit it: (rules, batch)."""
    return np.where(fits, 1 - noise, noise) if np.count_nonzero(noise) else fits


def condition(belief: Array, likelihood: Array) -> Array:
    """Take in feedback whose chance under each rule is `likelihood`: (rules, batch).

    Where the belief gave the feedback no chance, it starts again from the rules that explain it,
    and stays as it was if none does.
    """
    joint: Array = belief * likelihood
    total = joint.sum((0, 1))
    if not total.all():
        restarted = belief.sum(1, keepdims=True) * likelihood
        joint = np.where(total > 0, joint, np.where(likelihood.any(0), restarted, belief))
        total = joint.sum((0, 1))
    joint /= total
    return joint
