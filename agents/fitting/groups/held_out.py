"""Cross-validation that averages each prediction over the uncertainty in the parameters."""

from collections.abc import Mapping, Sequence

import numpy as np

from hiddenrule_env.checks import Array

from ..agents.likelihood import Likelihood
from .integration import Proposal, Sampler, blocks
from .space import Space

FOLDS = 5
DRAWS = 48  # effective ones, for each parameter


def held_out_scores(likelihood: Likelihood, people: Mapping[str, Array]) -> dict[str, float]:
    """Each person's log-probability of each fold of their episodes given the rest, summed.

    Episodes are dealt into the folds in turn. People with one episode are left out.
    """
    sets = {
        name: [own, *(np.delete(own, np.s_[fold::FOLDS]) for fold in range(min(len(own), FOLDS)))]
        for name, own in people.items()
        if len(own) > 1
    }
    if not sets:
        return {}
    evidences = iter(log_evidences(likelihood, [part for own in sets.values() for part in own]))
    scores = {}
    for name, own in sets.items():
        whole, *rests = (next(evidences) for _ in own)
        # p(fold | rest) = p(fold and rest) / p(rest)
        scores[name] = sum(whole - rest for rest in rests) if whole > -np.inf else -np.inf
    return scores


def log_evidences(likelihood: Likelihood, sets: Sequence[Array]) -> list[float]:
    """The log of each set of episodes' mean likelihood under a weak prior.

    That prior is logistic on the transformed scale, which makes it uniform on an interval.
    """
    space = Space(likelihood, sets)
    if not space.axes:
        return space.without_dimensions().tolist()
    sampler, draws = Sampler(space.log_likelihood), DRAWS * len(space.axes)
    weak = Proposal.standard(space.centre, 1)

    def prior(_: Array, points: Array) -> Array:
        return weak.log_density(points)

    found = []
    for block in blocks(len(sets)):
        sample = sampler.draw(block, [Proposal.standard(space.centre, len(block))], 2 * draws)
        sample = sampler.adapt(sample, [prior], draws)
        found += sampler.integrate(sample, prior, draws).log_evidence.tolist()
    return found
