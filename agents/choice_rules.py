"""The five choice rules. Each turns values into probabilities, with options on the last axis."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from hiddenrule_env.checks import Array, has_methods

from .parameters import Checked, Value, check_parameters, parameter, parameters_of, part


@runtime_checkable
class Head(Protocol):
    """All that an agent asks of a choice rule.

    Three things are optional: `log_probabilities(values)`, for likelihoods that are exact where a
    probability underflows; `takes_shares = True`, to be given values that sum to 1; and
    `stepwise = True`, if like argmax it ignores small changes in the values.
    """

    def probabilities(self, values: ArrayLike) -> Array:
        """(..., options) -> (..., options)."""


class ChoiceRule(Checked, ABC):
    """A head with checked input and sampling. A parameter may be an array, a value a row."""

    takes_shares: ClassVar[bool] = False
    stepwise: ClassVar[bool] = False

    def probabilities(self, values: ArrayLike) -> Array:
        return self._probabilities(as_values(values))

    def log_probabilities(self, values: ArrayLike) -> Array:
        """An impossible choice gives -inf."""
        return _log(self.probabilities(values))

    def sample(self, values: ArrayLike, rng: np.random.Generator) -> Array:
        """One option's index for each row."""
        return draw(self.probabilities(values), rng)

    @abstractmethod
    def _probabilities(self, values: Array) -> Array: ...


@dataclass(frozen=True)
class Softmax(ChoiceRule):
    """P(i) ∝ exp(vᵢ / tau). A higher temperature is more random."""

    tau: Value = parameter(0.1, high=math.inf)

    def _probabilities(self, values: Array) -> Array:
        weights: Array = np.exp(self._logits(values))
        weights /= weights.sum(-1, keepdims=True)
        return weights

    def log_probabilities(self, values: ArrayLike) -> Array:
        logits = self._logits(as_values(values))
        logits -= np.log(np.exp(logits).sum(-1, keepdims=True))
        return logits

    def _logits(self, values: Array) -> Array:
        """At most 0, so that `exp` cannot overflow. A logit of -inf is a probability of 0."""
        halves = np.multiply(values, 0.5, dtype=float)  # whose differences cannot overflow
        halves -= halves.max(-1, keepdims=True)
        with np.errstate(over="ignore"):
            return halves / _per_row(self.tau / 2)


@dataclass(frozen=True)
class Argmax(ChoiceRule):
    """The best options share the probability. Values that are equal up to rounding error tie."""

    stepwise = True

    def _probabilities(self, values: Array) -> Array:
        tied = ties_for_best(values).astype(float)
        tied /= tied.sum(-1, keepdims=True)
        return tied


@dataclass(frozen=True)
class EpsilonGreedy(ChoiceRule):
    """Argmax, but with probability `eps` any option."""

    eps: Value = parameter(0.1)
    stepwise = True

    def _probabilities(self, values: Array) -> Array:
        return _with_lapses(Argmax()._probabilities(values), self.eps)


@dataclass(frozen=True)
class Epsilon(ChoiceRule):
    """The values are probabilities already; with probability `eps`, any option."""

    eps: Value = parameter(0.1)
    takes_shares = True

    def _probabilities(self, values: Array) -> Array:
        require_probabilities(values, "epsilon needs rows of probabilities")
        return _with_lapses(values.astype(float, copy=False), self.eps)


@dataclass(frozen=True)
class Luce(ChoiceRule):
    """P(i) ∝ vᵢ, or uniform where all are 0."""

    takes_shares = True

    def _probabilities(self, values: Array) -> Array:
        _require(values >= 0, values, "luce needs values of at least 0")
        return shares(values)


@dataclass(frozen=True)
class Chain(ChoiceRule):
    """The second head takes the probabilities of the first: softmax, then epsilon, adds lapses."""

    first: Head = part()
    second: Head = part()

    def __post_init__(self) -> None:
        check_head(self.first)
        check_head(self.second)
        super().__post_init__()

    @property
    def takes_shares(self) -> bool:  # type: ignore[override]
        return getattr(self.first, "takes_shares", False)

    @property
    def stepwise(self) -> bool:  # type: ignore[override]
        return any(getattr(head, "stepwise", False) for head in (self.first, self.second))

    def _probabilities(self, values: Array) -> Array:
        return _checked(self.second, _checked(self.first, values))

    def log_probabilities(self, values: ArrayLike) -> Array:
        """A row for which a user's head gives no numbers, as a search may provoke, is NaN."""
        first = np.asarray(self.first.probabilities(values), float)
        if np.isfinite(first.sum()):
            return log_probabilities(self.second, first)
        broken = ~np.isfinite(first).all(-1, keepdims=True)
        logs = log_probabilities(self.second, np.where(broken, 1 / first.shape[-1], first))
        return np.where(broken, np.nan, logs)


HEADS: dict[str, type[ChoiceRule]] = {
    "softmax": Softmax,
    "epsilon_greedy": EpsilonGreedy,
    "epsilon": Epsilon,
    "argmax": Argmax,
    "luce": Luce,
}


def check_head(head: object) -> None:
    has_methods("a head, such as Softmax(tau=0.1),", head, "probabilities")
    check_parameters(head)


def stepwise_parameters(learner: object, head: Head) -> set[str]:
    """The parameters that act before a stepwise head, so that a likelihood moves in steps."""
    names = set(parameters_of(learner)) if getattr(head, "stepwise", False) else set()
    if isinstance(head, Chain):
        names |= stepwise_parameters(None, head.first) | stepwise_parameters(
            head.first, head.second
        )
    return names


def policy(head: Head, values: Array) -> Array:
    """The probabilities of an agent with this head."""
    return _checked(head, _head_input(head, values))


def _checked(head: Head, values: Array) -> Array:
    """A head's probabilities. Those of a user's head are checked."""
    probabilities = head.probabilities(values)
    if type(head) not in (*HEADS.values(), Chain):
        probabilities = np.asarray(probabilities, float)
        name = type(head).__name__
        if probabilities.shape[-values.ndim :] != values.shape:
            raise ValueError(f"{name} must return shape {values.shape}, not {probabilities.shape}")
        require_probabilities(probabilities, f"{name} must return rows of probabilities")
    return probabilities


def choose(head: Head, values: Array, rng: np.random.Generator) -> Array:
    """One action for each row, drawn from `policy`."""
    if type(head) is Softmax:
        # Seven digits are plenty for a draw, and on most processors only float32's `exp` is fast.
        with np.errstate(over="ignore"):
            return draw(np.exp(head._logits(as_values(values)), dtype=np.float32), rng)
    return draw(policy(head, values), rng)


def log_policy(head: Head, values: Array) -> Array:
    """The logarithm of `policy`, but unchecked: a user's head may give NaN."""
    return log_probabilities(head, _head_input(head, values))


def log_probabilities(head: Head, values: Array) -> Array:
    if hasattr(head, "log_probabilities"):
        return np.asarray(head.log_probabilities(values))
    return _log(head.probabilities(values))


def check_logs(head: Head, logs: Array, probabilities: Array) -> None:
    if not np.allclose(np.exp(np.minimum(logs, 1)), probabilities, atol=1e-6):
        name = type(head).__name__
        raise ValueError(f"{name}.log_probabilities must be the logarithm of its probabilities")


def _head_input(head: Head, values: Array) -> Array:
    if getattr(head, "takes_shares", False):
        return shares(np.maximum(as_values(values), 0))
    return values


def draw(weights: Array, rng: np.random.Generator) -> Array:
    """One index for each row, in proportion to its weights. A weight of 0 is never drawn."""
    options = [weights[..., option] for option in range(weights.shape[-1])]
    edges = options[:1]
    for option in options[1:]:  # faster than `cumsum` along a short axis
        edges.append(edges[-1] + option)
    mark = rng.random(weights.shape[:-1]) * edges.pop()
    passed = np.zeros(np.shape(mark), np.min_scalar_type(len(edges)))
    for edge in edges:
        passed += mark >= edge
    return passed.astype(np.int64)[()]


def ties_for_best(values: Array) -> Array:
    """Whether each value is its row's largest, up to rounding error."""
    best = values.max(-1, keepdims=True)
    tolerance = max(4 * float(np.finfo(values.dtype).eps), 1e-13)
    return values >= best - tolerance * np.abs(best)


def shares(values: Array) -> Array:
    """Values of at least 0, scaled so that each row sums to 1; uniform where all are 0."""
    top = values.max(-1, keepdims=True)
    empty = top == 0
    scaled: Array = np.divide(values + empty, top + empty, dtype=float)  # its sum cannot overflow
    scaled /= scaled.sum(-1, keepdims=True)
    return scaled


def as_values(values: ArrayLike) -> Array:
    """Finite floats, with the options apart in memory: NumPy reduces a short last axis slowly."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"values must be numbers, not {array.dtype}: {array.flat[:4]}")
    if array.ndim == 0 or array.shape[-1] == 0:
        raise ValueError(f"values need at least one option on the last axis, not {array.shape}")
    # float32 stays as it is, so that ties are judged by its own rounding error.
    dtype = np.float32 if array.dtype == np.float32 else np.float64
    array = np.ascontiguousarray(array.swapaxes(0, -1), dtype).swapaxes(0, -1)
    _require(np.isfinite(array), array, "values must be finite")
    return array


def require_probabilities(values: Array, message: str) -> None:
    _require(values >= 0, values, message)
    _require(np.abs(values.sum(-1, keepdims=True) - 1) <= 1e-6, values, message)


class RowError(ValueError):
    """A row of values that a head does not accept. `row` is its index, counted from 0."""

    def __init__(self, reason: str, row: tuple[int, ...], values: list[float]) -> None:
        super().__init__(reason, row, values)
        self.reason, self.row, self.values = reason, row, values

    def __str__(self) -> str:
        return f"{self.reason}, but row {', '.join(map(str, self.row or (0,)))} is {self.values}"


def _require(valid: Array, values: Array, reason: str) -> None:
    if not valid.all():
        row = tuple(map(int, np.argwhere(~valid)[0, :-1]))
        raise RowError(reason, row, values[row].tolist())


def _with_lapses(probabilities: Array, eps: Value) -> Array:
    lapse = _per_row(eps)
    return (1 - lapse) * probabilities + lapse / probabilities.shape[-1]


def _per_row(value: Value) -> Array:
    return np.asarray(value, float)[..., None]


def _log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
