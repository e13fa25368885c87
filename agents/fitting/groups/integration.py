"""Integrals over each person's parameters, by adaptive importance sampling.

Nothing here knows of agents. Points are (people, dimensions, draws), on the whole real line.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hiddenrule_env.checks import Array

from ..optimize.axes import spread

LogDensity = Callable[[Array, Array], Array]  # (people,), points -> (people, draws)

BLOCK = 128  # people who are sampled together, which bounds the memory
INFLATION = 1.1  # a proposal must be wider than its target
LOGISTIC_SD = math.pi / math.sqrt(3)
MAX_RETRIES = 4
MAX_ROUNDS = 9
GROWTH = 1.5  # of the sample, from one round of an integral to the next
REPLICATES = 4  # independent parts of a sample, whose scatter is the numerical error


@dataclass(frozen=True)
class Proposal:
    """Logistic variables, scaled and shifted. Their tails are heavier than a normal prior's."""

    centre: Array  # (people, dimensions, 1)
    scale: Array  # (people, dimensions, dimensions)

    @classmethod
    def standard(cls, centre: Array, people: int) -> Self:
        scale = np.tile(np.eye(len(centre)), (people, 1, 1))
        return cls(np.tile(centre[:, None], (people, 1, 1)), scale)

    @classmethod
    def matching(cls, points: Array, log_weights: Array) -> Self:
        """With the mean and covariance of weighted points."""
        count = enough(points.shape[1])
        weights, poor = truncated(log_weights, count), effective_size(log_weights) < count
        centre = points @ weights[..., None]
        apart = points - centre
        covariance = (apart * weights[:, None]) @ apart.mT
        # Far from its target it must stretch the way it moves, or it shrinks before it arrives.
        move = (centre - points.mean(2, keepdims=True)) * poor[:, None, None]
        covariance += move @ move.mT
        # A little of the old width keeps it regular where hardly any point is possible.
        covariance += 1e-4 * points.var(2)[..., None] * np.eye(points.shape[1])
        return cls(centre, np.linalg.cholesky(covariance) * (INFLATION / LOGISTIC_SD))

    def quantiles(self, shares: Array) -> Array:
        return self.centre + self.scale @ np.log(shares / (1 - shares))

    def log_density(self, points: Array) -> Array:
        far = np.abs(np.linalg.inv(self.scale) @ (points - self.centre)).astype(np.float32)
        each = far + 2 * np.log(1 + np.exp(-np.minimum(far, 50)))
        return -each.sum(1) - np.linalg.slogdet(self.scale).logabsdet[:, None]


@dataclass(frozen=True)
class Sample:
    """Points that can be weighted to stand for each person's posterior, under any prior."""

    people: Array
    points: Array
    log_ratios: Array  # (people, draws): of the likelihood to the density that was sampled

    def __getitem__(self, index: Array) -> "Sample":
        return Sample(self.people[index], self.points[index], self.log_ratios[index])

    def log_weights(self, prior: LogDensity) -> Array:
        return self.log_ratios + prior(self.people, self.points)

    def proposal(self, prior: LogDensity) -> Proposal:
        return Proposal.matching(self.points, self.log_weights(prior))


class Moments(NamedTuple):
    mean: Array
    sd: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Moments":
        mean = np.vecdot(values, weights)
        return cls(mean, np.sqrt(np.vecdot(np.square(values - mean[..., None]), weights)))


class Integral(NamedTuple):
    log_evidence: Array  # (people,): the log of the likelihood's mean under the prior
    error: Array  # its standard error
    means: Array  # (people, dimensions): posterior means of a function of the point


@dataclass(frozen=True)
class Sampler:
    log_likelihood: LogDensity
    # Without a generator everyone gets the same draws. A result then does not depend on who else
    # is there, but people's errors add up where independent ones would cancel.
    rng: np.random.Generator | None = None

    def draw(
        self, people: Array, proposals: Sequence[Proposal], size: int, replicates: int = 1
    ) -> Sample:
        """`size` points from each proposal, weighted as draws from the mixture of them all."""
        shape = (len(people) if self.rng else 1, proposals[0].centre.shape[1])
        rng = self.rng or np.random.default_rng(size)
        parts = [
            proposal.quantiles(_lattice(rng.random(shape), size // replicates))
            for proposal in proposals
            for _ in range(replicates)
        ]
        points = np.concatenate(parts, 2)
        log_ratios = self.log_likelihood(people, points) - log_mixture(proposals, points)
        return Sample(people, points, log_ratios)

    def adapt(self, old: Sample, priors: Sequence[LogDensity], size: int) -> Sample:
        """A sample that suits the posterior under each prior, and above all the first."""
        new = latest = self.draw(old.people, [old.proposal(prior) for prior in priors], size)
        places = np.arange(len(old.people))
        for _ in range(MAX_RETRIES):
            poor = effective_size(latest.log_weights(priors[0])) < enough(old.points.shape[1])
            if not poor.any():
                break
            places, latest = places[poor], latest[poor]
            latest = self.draw(latest.people, [latest.proposal(prior) for prior in priors], size)
            new.points[places], new.log_ratios[places] = latest.points, latest.log_ratios
        return new

    def integrate(
        self,
        sample: Sample,
        prior: LogDensity,
        effective: int,
        function: Callable[[Array, Array], Array] = lambda people, points: points,
    ) -> Integral:
        """Draws afresh, and more each round, until a person's sample is worth `effective` draws."""
        count, dimensions, _ = sample.points.shape
        found = Integral(np.empty(count), np.empty(count), np.empty((count, dimensions)))
        places = np.arange(count)
        for turn in range(MAX_ROUNDS):
            size = int(2 * effective * GROWTH**turn)
            sample = self.draw(sample.people, [sample.proposal(prior)], size, REPLICATES)
            log_weights = sample.log_weights(prior)
            weights = normalised(log_weights)
            shares = weights.reshape(len(places), REPLICATES, -1).sum(2)
            found.log_evidence[places] = log_mean_exp(log_weights, 1)
            found.error[places] = shares.std(1, ddof=1) * math.sqrt(REPLICATES)
            found.means[places] = np.vecdot(
                function(sample.people, sample.points), weights[:, None]
            )
            poor = effective_size(log_weights) < effective
            if not poor.any():
                break
            places, sample = places[poor], sample[poor]
        return found


def blocks(people: int) -> list[Array]:
    return np.array_split(np.arange(people), -(-people // BLOCK))


def enough(dimensions: int) -> int:
    """How many points it takes to estimate a covariance."""
    return 8 + 4 * dimensions


def log_mixture(proposals: Sequence[Proposal], points: Array) -> Array:
    return log_mean_exp(np.array([each.log_density(points) for each in proposals]), 0)


def log_mean_exp(logs: Array, axis: int) -> Array:
    top = np.nan_to_num(logs.max(axis, keepdims=True))
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).mean(axis)) + top.squeeze(axis)


def normalised(log_weights: Array) -> Array:
    """Weights that sum to 1 along the last axis. Where every point is impossible they are equal."""
    finite = np.maximum(log_weights, -1e300)
    weights = np.exp(np.maximum(finite - finite.max(-1, keepdims=True), -100))
    return weights / weights.sum(-1, keepdims=True)


def effective_size(log_weights: Array) -> Array:
    return 1 / np.square(normalised(log_weights)).sum(-1)


def truncated(log_weights: Array, count: int) -> Array:
    """Normalised weights. Where they are worth fewer than `count` draws, the best `count` tie."""
    poor = effective_size(log_weights) < count
    best = np.partition(log_weights[poor], -count, axis=1)[:, -count:]
    caps = np.full((len(poor), 1), np.inf)
    caps[poor, 0] = best.min(1, where=best > -np.inf, initial=np.inf)
    return normalised(np.minimum(log_weights, caps))


def _lattice(shifts: Array, size: int) -> Array:
    """Points spread more evenly than chance over the unit cube: a shifted Kronecker sequence."""
    points = shifts[..., None] + np.vstack(
        [np.arange(size) / size, spread(size, shifts.shape[1] - 1).T]
    )
    return np.clip(points - np.floor(points), 1e-12, 1 - 1e-12)
