"""Behavioural measures: how a policy gets its accuracy. docs/measures.md defines each one."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..task import Trials
from ..task.rules import answer_of

CURVE_TRIALS = 50
SET_RUN = 5  # correct answers in a row that show that the rule was found
CRITERION_RUN = 6
_NO_ACTION = np.uint8(255)  # no rule gives it


class Measure(NamedTuple):
    value: float  # NaN where there was nothing to count
    n: int  # the denominator


@dataclass(frozen=True, eq=False)
class Measures:
    """Sums and counts, so that the measures of batches or of people can be pooled with `+`."""

    tallies: dict[str, Array]  # (sum, count)
    curve: Array  # (2, CURVE_TRIALS): right answers, and answers

    @classmethod
    def of(cls, trials: Trials, lengths: Array, behaviours: Array, delay: int = 0) -> "Measures":
        """Of played episodes of these lengths, laid end to end, with their `answers` and `rules`.

        `behaviours` gives for each rule the first one that is the same function.
        """
        answered = ~trials.missed
        trials = replace(trials, actions=trials.actions | (trials.missed * _NO_ACTION))
        targets = answer_of(trials.answers.T, trials.rules)
        correct = trials.actions == targets
        blocks = _Blocks(behaviours.take(trials.rules), lengths)
        index_blocks = _Blocks(trials.rules, lengths)
        labelled = np.zeros_like(correct) if trials.labels is None else trials.labels >= 0
        if delay:  # the feedback on a step says nothing of the answer just given
            trials = replace(trials, told=np.zeros_like(correct))
        rewarded = trials.rewards > 0
        won = (labelled & correct) | (~labelled & rewarded)
        tallies = {
            "perseverative_errors": _perseverative_errors(trials, targets, labelled, blocks),
            **_runs(correct, answered, blocks),
            **_win_stay_lose_shift(trials, won, lengths),
            **_study(trials, correct, index_blocks),
        }
        curve = _switch_curve(correct, answered, index_blocks, blocks)
        if trials.contexts is not None:  # there is no one rule in force, and so no block
            tallies, curve = {name: 0 * tally for name, tally in tallies.items()}, 0 * curve
        return cls({"accuracy": _share(correct, answered), **tallies}, curve)

    def __add__(self, other: "Measures") -> "Measures":
        tallies = {name: tally + other.tallies[name] for name, tally in self.tallies.items()}
        return Measures(tallies, self.curve + other.curve)

    def summary(self) -> dict[str, Measure]:
        """Every scalar measure. Those of the study that defined the task begin with `study_`."""
        means = {name: _ratio(total, n, int(n)) for name, (total, n) in self.tallies.items()}
        stable, switch = means["study_stable_accuracy"], means["study_switch_accuracy"]
        n = switch.n if stable.n else 0
        means["study_switch_cost"] = Measure(stable.value - switch.value, n)
        means["study_flexibility"] = _ratio(switch.value, stable.value, n)
        return means

    @property
    def switch_curve(self) -> Array:
        """Accuracy by trials since the last switch, from 0. NaN where no block was that long."""
        right, n = self.curve
        return np.divide(right, n, out=np.full(CURVE_TRIALS, np.nan), where=n > 0)

    @property
    def switch_curve_n(self) -> Array:
        return self.curve[1]

    def __repr__(self) -> str:
        values = (f"{name}={value:.4g}" for name, (value, _) in self.summary().items())
        return f"Measures({', '.join(values)})"


class _Blocks:
    """The stretches of each episode over which `states` stays the same."""

    def __init__(self, states: Array, lengths: Array) -> None:
        episode_ends = np.cumsum(lengths)
        self.opens = states != np.roll(states, 1)  # by trial; the rest are by block
        self.opens[episode_ends - lengths] = True
        self.starts = np.flatnonzero(self.opens)
        self.ends = np.append(self.starts[1:], len(states))
        episodes = np.searchsorted(episode_ends, self.starts, side="right")
        self.episode_ends = episode_ends[episodes]
        self.switched = self.starts > self.episode_ends - lengths[episodes]

    def spread(self, values: Array) -> Array:
        """From one value a block to one a trial."""
        return np.repeat(values, self.ends - self.starts)


def _switch_curve(correct: Array, answered: Array, spans: _Blocks, blocks: _Blocks) -> Array:
    """Each curve ends at the next change of the rule's index, even to a rule that is the same.

    Otherwise a doubled rule would last longer, and fill more and more of the later lags.
    """
    since = np.arange(len(correct)) - spans.spread(spans.starts)
    after_a_switch = spans.spread(spans.switched & blocks.opens[spans.starts])
    counted = answered & after_a_switch & (since < CURVE_TRIALS)
    cells = (2 * since + correct)[counted]
    wrong, right = np.bincount(cells, minlength=2 * CURVE_TRIALS).reshape(-1, 2).T
    return np.array([right, right + wrong])


def _perseverative_errors(
    trials: Trials, targets: Array, labelled: Array, blocks: _Blocks
) -> Array:
    # An episode's first block has no previous rule. Its own stands in, which never disagrees.
    previous = trials.rules[blocks.starts - blocks.switched]
    old_answers = answer_of(trials.answers.T, blocks.spread(previous))
    disagree = old_answers != targets
    by_old_rule = trials.actions == old_answers
    contradicts = (labelled & disagree) | (~labelled & (by_old_rule != (trials.rewards > 0)))
    contradicted_at = _next(contradicts & trials.told, blocks.starts)
    warned = np.arange(len(disagree)) > blocks.spread(contradicted_at)
    return _share(by_old_rule, warned & disagree & ~trials.missed)


def _runs(correct: Array, answered: Array, blocks: _Blocks) -> dict[str, Array]:
    starts, ends = blocks.starts[blocks.switched], blocks.ends[blocks.switched]
    met = _next(correct & _follows_run(CRITERION_RUN - 1, correct, blocks), starts)
    return {
        "set_loss_errors": _share(~correct, answered & _follows_run(SET_RUN, correct, blocks)),
        "trials_to_criterion": _mean(np.minimum(met + 1, ends) - starts),
        "criterion_reached": _mean(met < ends),
    }


def _follows_run(length: int, correct: Array, blocks: _Blocks) -> Array:
    """Whether the `length` trials before each one were right, and in its block."""
    run = np.ones_like(correct)
    for _ in range(length):
        run = np.roll(run & correct, 1) & ~blocks.opens
    return run


def _win_stay_lose_shift(trials: Trials, won: Array, lengths: Array) -> dict[str, Array]:
    """To stay is to answer as one of the rules that gave the last answer."""
    answers = trials.answers.T
    used = answers == trials.actions
    last_used = np.roll(used, 1, axis=1)
    counted = ~trials.missed & np.roll(trials.told, 1) & last_used.any(0) & ~last_used.all(0)
    counted[np.cumsum(lengths) - lengths] = False
    for action in range(int(answers.max()) + 1):
        # An answer that a rule of each kind gives would be both a stay and a shift.
        gives = answers == action
        counted &= ~((gives & last_used).any(0) & (gives & ~last_used).any(0))
    stayed, after_win = (used & last_used).any(0), np.roll(won, 1)
    return {
        "win_stay": _share(stayed, counted & after_win),
        "lose_shift": _share(~stayed, counted & ~after_win),
    }


def _study(trials: Trials, correct: Array, blocks: _Blocks) -> dict[str, Array]:
    """The study's windows, which follow any change of the rule's index."""
    answered = ~trials.missed
    counted = blocks.switched & (blocks.starts < blocks.episode_ends - 10)
    t, episode_ends = blocks.starts[counted], blocks.episode_ends[counted]
    right, answers = _running_total(correct), _running_total(answered)

    def accuracy(starts: Array, ends: Array) -> Array:
        n = answers[ends] - answers[starts]
        return _mean((right[ends] - right[starts])[n > 0] / n[n > 0])

    window = t[:, None] + np.arange(10)
    errors = answered & ~correct & np.roll(answered, 1)
    repeats = trials.actions == np.roll(trials.actions, 1)
    stable = (blocks.ends < blocks.episode_ends) & (blocks.ends - blocks.starts > 10)
    recovered = _next(right[5:] - right[:-5] >= 4, t)
    in_time = recovered < np.minimum(episode_ends - 5, t + 50)
    return {
        "study_perseveration": _share(repeats[window], errors[window]),
        "study_trials_to_recover": _mean(np.where(in_time, recovered - t, 50)),
        "study_stable_accuracy": accuracy(blocks.starts[stable] + 5, blocks.ends[stable] - 5),
        "study_switch_accuracy": accuracy(t, t + 5),
    }


def _next(mask: Array, starts: Array) -> Array:
    """The first index at or after each start where `mask` holds; its length if there is none."""
    hits = np.flatnonzero(np.append(mask, True))
    return hits[np.searchsorted(hits, starts)]


def _running_total(mask: Array) -> Array:
    """Entry i counts the trials before i."""
    return np.cumsum(np.append(False, mask), dtype=np.int32)


def _share(hits: Array, among: Array) -> Array:
    return np.array([np.count_nonzero(hits & among), np.count_nonzero(among)], float)


def _mean(values: Array) -> Array:
    return np.array([values.sum(), len(values)], float)


def _ratio(above: float, below: float, n: int) -> Measure:
    return Measure(float(above / below) if below else math.nan, n)
