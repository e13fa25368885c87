"""An agent's likelihood as a function on the real line, where a normal prior makes sense."""

import itertools
from collections.abc import Sequence

import numpy as np

from hiddenrule_env.checks import Array

from ..agents.likelihood import Likelihood
from .integration import log_mean_exp


class Space:
    """Each free parameter is a dimension, but for whole numbers, whose values are all summed."""

    def __init__(self, likelihood: Likelihood, people: Sequence[Array]) -> None:
        """`people` holds each one's episodes."""
        self._likelihood = Likelihood(likelihood.model, likelihood.log, precise=False)
        self._people = people
        model = likelihood.model
        free, whole = model.free, model.whole_values()
        self.axes = {axis.name: axis for axis in model.axes()}
        self._whole = [dict(zip(whole, n, strict=True)) for n in itertools.product(*whole.values())]
        # Where weak priors are centred: an interval's middle, and otherwise the default.
        self.centre = np.zeros(len(self.axes))
        for place, (name, axis) in enumerate(self.axes.items()):
            default = free[name].default
            if axis.bijector.name != "logit" and default and axis.low < default < axis.high:
                unit = self._unit_of_values() if name == model.temperature else 1
                self.centre[place] = axis.coordinate(default * unit)

    def natural(self, points: Array) -> Array:
        """The parameters' own values. The second axis is that of the dimensions."""
        values = np.empty(points.shape)
        for place, axis in enumerate(self.axes.values()):
            values[:, place] = axis.value(points[:, place])
        return values

    def log_likelihood(self, people: Array, points: Array) -> Array:
        return log_mean_exp(self._by_whole_values(people, self.natural(points)), 0)

    def without_dimensions(self) -> Array:
        """Everyone's log evidence, where there is nothing to integrate."""
        count = len(self._people)
        return self.log_likelihood(np.arange(count), np.empty((count, 0, 1)))[:, 0]

    def best_whole_values(self, values: Array) -> list[dict[str, int]]:
        """For everyone, given their other parameters' values."""
        each = self._by_whole_values(np.arange(len(values)), values[..., None])
        return [self._whole[best] for best in each[..., 0].argmax(0)]

    def _unit_of_values(self) -> float:
        """The widest gap between the actions' values, to the nearest power of ten.

        A temperature is in these units. The rounding keeps one person's prior free of the others.
        """
        starts = {name: axis.start for name, axis in self.axes.items()} | self._whole[0]
        gap = np.ptp(self._likelihood.by_row(starts), axis=1).max()
        return float(10 ** np.round(np.log10(gap or 1)))

    def _by_whole_values(self, people: Array, values: Array) -> Array:
        draws = values.shape[2]
        named = {name: values[:, place].ravel() for place, name in enumerate(self.axes)}
        which = np.repeat(people, draws)
        each = [self._likelihood.of_groups(self._people, which, named | n) for n in self._whole]
        return np.reshape(each, (len(each), len(people), draws))
