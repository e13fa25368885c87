"""A normal population of people's parameters, from a function that gives their likelihoods.

The estimates maximise the marginal likelihood. That often puts a spread at 0 when people are few,
so the intervals do not rest on it: they average over all plausible populations, under weak priors.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from hiddenrule_env.checks import Array

from .integration import (
    INFLATION,
    LOGISTIC_SD,
    Integral,
    LogDensity,
    Moments,
    Proposal,
    Sample,
    Sampler,
    blocks,
    effective_size,
    enough,
    log_mixture,
    normalised,
    truncated,
)

Objective = Callable[[Sequence[Sample], Array], tuple[float, Array]]  # a value and its gradient

# The weak priors are Student's t: on the means around a centre, and on the spreads around 0.
PRIOR_DF, MEAN_SCALE, SPREAD_SCALE = 4, 2.5, 1.5
REACH = 2.5  # a sample serves populations up to this many times wider or narrower than its own
COLLAPSE = 4  # a spread that falls this many times below its posterior mode is on its way to 0
CAUTION = 8  # see `log_marginal`
FEW = 20  # people
EFFECTIVE_DRAWS = 128  # of each person's last integral, for each parameter
# Draws of the population: in a round, for each mean and spread; and how many they must be worth.
POPULATION_DRAWS, EFFECTIVE_POPULATIONS, POPULATION_ROUNDS = 96, 600, 8


class _Stage(NamedTuple):
    draws: int  # for each person, parameter and proposal
    rounds: int  # at most
    settled: float  # the gain in log-likelihood below which it ends


ROUGH, FINE, LAST = _Stage(32, 16, 1.0), _Stage(192, 4, 0.2), _Stage(96, 7, 0.05)


@dataclass(frozen=True)
class Population:
    means: Array  # (groups, dimensions)
    spreads: Array  # (dimensions,)
    integral: Integral  # of each person, in this population
    error: float  # of the summed log evidence: the integrals', and the last step's gain
    # The posterior: weighted draws of the population, on the last axis, and each person's moments.
    mean_draws: Array
    spread_draws: Array
    weights: Array
    people: Moments


def fit_population(
    log_likelihood: LogDensity,
    groups: Array,
    centre: Array,
    rng: np.random.Generator,
    natural: Callable[[Array], Array] = lambda points: points,
) -> Population:
    """`groups` numbers each person's group from 0, and `centre` is where to start looking.

    People's posterior means are taken of `natural(points)`.
    """
    sampler, model, dimensions = Sampler(log_likelihood, rng), _Model(groups, centre), len(centre)
    samples = [
        sampler.draw(block, [Proposal.standard(centre, len(block))], 2 * ROUGH.draws * dimensions)
        for block in blocks(len(groups))
    ]

    def climb(
        objective: Objective, x: Array, stage: _Stage, floor: Array | float = 1e-4
    ) -> tuple[Array, float]:
        """Each round samples for the last population, and moves it as far as the samples allow."""
        for _ in range(stage.rounds):
            priors = [model.prior(x, widened) for widened in (1, 1 / REACH, REACH)]
            for index, sample in enumerate(samples):
                samples[index] = sampler.adapt(sample, priors, stage.draws * dimensions)
            x, gain = model.step(objective, samples, x, floor)
            if gain < stage.settled:
                break
        return x, gain

    start = np.append(np.tile(centre, groups.max() + 1), [math.log(LOGISTIC_SD)] * dimensions)
    mode, _ = climb(model.log_posterior, start, ROUGH)
    mode, _ = climb(model.log_posterior, mode, FINE)
    draws, weights = _posterior(model, samples, mode, rng)
    people = model.people(samples, draws, weights)

    # On without the priors, which kept the spreads from 0. With many people that changes little.
    floor = model.split(mode)[1] / COLLAPSE
    best, gain = model.step(model.log_marginal, samples, mode, floor)
    if gain > LAST.settled:
        # Few people say so little of a spread that it takes more draws to hear it.
        stage = LAST._replace(draws=int(LAST.draws * max(FEW / len(groups), 1)))
        best, gain = climb(model.log_marginal, best, stage, floor)
    means, spreads = model.split(best)

    def integral_with(final: Array) -> Integral:
        """In standard scores, which keep their meaning when a spread is 0."""

        def points(people: Array, scores: Array) -> Array:
            return means[groups[people], :, None] + final[:, None] * scores

        scorer = Sampler(lambda people, z: log_likelihood(people, points(people, z)), rng)
        parts = []
        for sample in samples:
            scores = (sample.points - means[groups[sample.people], :, None]) / spreads[:, None]
            parts.append(
                scorer.integrate(
                    Sample(sample.people, scores, sample.log_ratios),
                    lambda people, z: _standard_normal(z),
                    EFFECTIVE_DRAWS * dimensions,
                    lambda people, z: natural(points(people, z)),
                )
            )
        return Integral(*map(np.concatenate, zip(*parts, strict=True)))

    collapsed = np.where(spreads < 1.001 * floor, 0.0, spreads)
    integral = integral_with(collapsed)
    if not collapsed.all():
        # A stepwise likelihood is jagged, and a spread of exactly 0 may then fit worse.
        other = integral_with(spreads)
        margin = 0.1 + 2 * math.hypot(*integral.error, *other.error)
        if _total(other) > _total(integral) + margin or _lost(integral) > _lost(other):
            collapsed, integral = spreads, other
    error = math.hypot(gain, *integral.error)
    return Population(means, collapsed, integral, error, *model.split(draws), weights, people)


@dataclass(frozen=True)
class _Model:
    """A population is one vector, x: the means, group by group, and then the log spreads."""

    groups: Array
    centre: Array

    def split(self, x: Array) -> tuple[Array, Array]:
        parts = x.reshape(-1, len(self.centre), *x.shape[1:])
        return parts[:-1], np.exp(parts[-1])

    def prior(self, x: Array, widened: float = 1.0) -> LogDensity:
        """A population as the prior of each person's parameters."""
        means, spreads = self.split(x)
        spreads = widened * spreads[:, None]
        return lambda people, points: (
            _standard_normal((points - means[self.groups[people], :, None]) / spreads)
            - np.log(spreads).sum()
        )

    def log_hyperprior(self, x: Array) -> tuple[Array, Array]:
        """For populations side by side, (size, count); and its gradient."""
        means, spreads = self.split(x)
        scores = np.vstack([*(means - self.centre[:, None]) / MEAN_SCALE, spreads / SPREAD_SCALE])
        slopes = -(PRIOR_DF + 1) * scores / (PRIOR_DF + scores**2)
        slopes[: -len(spreads)] /= MEAN_SCALE
        slopes[-len(spreads) :] = 1 + slopes[-len(spreads) :] * spreads / SPREAD_SCALE
        logs = -(PRIOR_DF + 1) / 2 * np.log1p(scores**2 / PRIOR_DF).sum(0)
        return logs + np.log(spreads).sum(0), slopes

    def log_marginal(self, samples: Sequence[Sample], x: Array) -> tuple[float, Array]:
        """The marginal log-likelihood and its gradient, without anyone who is impossible.

        A climb would seek out the flukes of a few heavy points, so each person's term is lowered
        by CAUTION times its variance. That is negligible where the sample suits the population.
        """
        means, spreads = self.split(x)
        total, gradient = 0.0, np.zeros((len(means) + 1, len(spreads)))
        for sample in samples:
            groups = self.groups[sample.people]
            scores = (sample.points - means[groups, :, None]) / spreads[:, None]
            squares = np.square(scores)
            log_weights = sample.log_ratios - squares.sum(1) / 2
            top, weights = log_weights.max(1), normalised(log_weights)
            variances, possible = np.vecdot(weights, weights), top > -np.inf
            logs = top - np.log(weights.max(1) * spreads.prod()) - CAUTION * variances
            total += logs[possible].sum()
            slopes = (weights * (1 - 2 * CAUTION * (weights - variances[:, None])))[:, None]
            np.add.at(gradient, groups[possible], np.vecdot(scores, slopes)[possible] / spreads)
            gradient[-1] += (np.vecdot(squares, slopes) - 1)[possible].sum(0)
        return total, gradient.ravel()

    def log_posterior(self, samples: Sequence[Sample], x: Array) -> tuple[float, Array]:
        marginal, gradient = self.log_marginal(samples, x)
        prior, slopes = self.log_hyperprior(x[:, None])
        return marginal + prior[0], gradient + slopes[:, 0]

    def step(
        self, objective: Objective, samples: Sequence[Sample], x: Array, floor: Array | float = 1e-4
    ) -> tuple[Array, float]:
        """The best population that samples drawn for x can judge, and how much better it is."""
        means, spreads = self.split(x)
        reach = np.append(np.tile(spreads, len(means)), [math.log(REACH)] * len(spreads))
        lowest = np.append(np.full(means.size, -np.inf), np.log(floor + 0 * spreads))
        bounds = [(min(max(low, -1), 0), 1) for low in (lowest - x) / reach]
        start = objective(samples, x)[0]

        def loss(move: Array) -> tuple[float, Array]:
            value, gradient = objective(samples, x + reach * move)
            return start - value, -reach * gradient

        found = minimize(loss, 0 * x, jac=True, bounds=bounds, options={"ftol": 1e-5, "gtol": 1e-2})
        return x + reach * found.x, -found.fun

    def reweighted(
        self, samples: Sequence[Sample], draws: Array
    ) -> Iterator[tuple[int, Array, Array, Array]]:
        """Each possible person, their points, and weights with their log scale in each population.

        A normal's log density is linear in a point and its square, so this is one matrix product.
        """
        means, spreads = self.split(draws)
        origins, precisions = np.median(means, 2), spreads**-2
        means = means - origins[..., None]  # small numbers keep their precision in float32
        constants = -(means**2 * precisions / 2 + np.log(spreads)).sum(1)
        factors = [
            np.vstack([mean * precisions, -precisions / 2, np.ones(draws.shape[1])]).T
            for mean in means
        ]
        for sample in samples:
            for person, points, ratios in zip(*vars(sample).values(), strict=True):
                if (best := ratios.max()) == -np.inf:
                    continue
                group, kept = self.groups[person], ratios > -np.inf
                apart = points[:, kept] - origins[group, :, None]
                terms = np.vstack([apart, apart**2, ratios[kept] - best], dtype=np.float32)
                logs = factors[group].astype(np.float32) @ terms
                top = logs.max(1, keepdims=True)
                logs -= top
                weights = np.exp(np.maximum(logs, -50, out=logs), out=logs)
                yield person, points[:, kept], weights, top[:, 0] + constants[group]

    def people(self, samples: Sequence[Sample], draws: Array, weights: Array) -> Moments:
        """Each person's posterior, averaged over an even selection of the weighted populations."""
        chosen = np.searchsorted(weights.cumsum(), (np.arange(128) + 0.5) / 128)
        found = Moments(*np.full((2, len(self.groups), len(self.centre)), np.nan))
        for person, points, each, _ in self.reweighted(samples, draws[:, chosen]):
            averaged = (1 / each.sum(1)) @ each / len(chosen)
            found.mean[person], found.sd[person] = Moments.of(points, averaged)
        return found


def _posterior(
    model: _Model, samples: Sequence[Sample], mode: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Weighted draws of the population. Laplace's approximation is the first proposal."""

    def log_posterior(_: Array, draws: Array) -> Array:
        total = model.log_hyperprior(draws[0])[0]
        for _person, _points, weights, log_scale in model.reweighted(samples, draws[0]):
            total += log_scale + np.log(weights.sum(1))
        # The samples cannot judge a population far narrower than their own. Leaving those out
        # widens the intervals a little.
        judged = (model.split(draws[0] - mode[:, None])[1] > 1 / REACH**2).all(0)
        return np.where(judged, total, -np.inf)[None]

    step, slope = 1e-5, model.log_posterior(samples, mode)[1]
    slopes = [model.log_posterior(samples, x)[1] for x in mode + step * np.eye(len(mode))]
    curvatures, axes = np.linalg.eigh((slope - np.array(slopes)) / step)
    widths = np.maximum(np.abs(curvatures), MEAN_SCALE**-2) ** -0.5
    proposal = Proposal(mode[None, :, None], (axes * widths * INFLATION / LOGISTIC_SD)[None])
    # Each round adds draws from a better proposal. All count, as draws from the mixture of them.
    sampler, size = Sampler(log_posterior, rng), POPULATION_DRAWS * len(mode)
    proposals, draws, logs = [proposal], np.empty((1, len(mode), 0)), np.empty((1, 0))
    for _ in range(POPULATION_ROUNDS):
        new = sampler.draw(np.arange(1), proposals[-1:], size)
        draws = np.concatenate([draws, new.points], 2)
        logs = np.concatenate([logs, new.log_ratios + proposals[-1].log_density(new.points)], 1)
        log_weights = logs - log_mixture(proposals, draws)
        if effective_size(log_weights)[0] > EFFECTIVE_POPULATIONS:
            break
        proposals.append(Proposal.matching(draws, log_weights))
    return draws[0], truncated(log_weights, enough(len(mode)))[0]


def _standard_normal(scores: Array) -> Array:
    return -(np.square(scores).sum(1) + scores.shape[1] * math.log(2 * math.pi)) / 2


def _total(integral: Integral) -> float:
    return integral.log_evidence.sum(where=integral.log_evidence > -np.inf)


def _lost(integral: Integral) -> int:
    return np.isneginf(integral.log_evidence).sum()
