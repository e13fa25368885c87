"""Whether rewards can be the noisy verdicts on answers that are known to be right or wrong."""

import numpy as np

from hiddenrule_env.checks import Array

CLEAR = 20  # the likelihood-ratio statistic that chance reaches about once in 100,000 logs


def related(one: Array, other: Array) -> bool:
    """Whether two series of booleans are clearly not independent."""
    counts = np.bincount(2 * one + other, minlength=4).reshape(2, 2)
    return _clear(counts, np.outer(counts.sum(1), counts.sum(0)) / max(len(one), 1))


def mostly(hits: Array) -> bool:
    """Whether clearly more than half are true."""
    counts = np.bincount(hits, minlength=2)
    return counts[1] > counts[0] and _clear(counts, np.full(2, len(hits) / 2))


def shares(right: Array, rewarded: Array) -> str:
    return " and ".join(
        f"{rewarded[kind].sum():,} of {kind.sum():,} {name} answers"
        for name, kind in (("right", right), ("wrong", ~right))
    )


def _clear(counts: Array, expected: Array) -> bool:
    seen = counts > 0
    return 2 * counts[seen] @ np.log(counts[seen] / expected[seen]) > CLEAR
