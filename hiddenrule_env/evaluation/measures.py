"""Behavioural measures: how a policy gets its accuracy. docs/measures.md defines each one."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..rules import RULES, answer_of, rule_answers
from ..sampler import BLOCK_TRIALS
from ..task import Task
from .behaviours import behaviours, survey
from .rollout import Played

CURVE_TRIALS = 50
SET_RUN = 5  # correct answers in a row that show that the rule was found
CRITERION_RUN = 6


class Measure(NamedTuple):
    value: float  # NaN where there was nothing to count
    n: int  # the denominator


@dataclass(frozen=True)
class Trials:
    """Episodes of any lengths, laid end to end. Arrays have one entry a trial unless noted."""

    lengths: Array  # (episodes,)
    answers: Array  # (rules, trials): the action that each rule gives
    rules: Array  # the index of the rule in force
    behaviours: Array  # (rules,): the first rule that is the same function as each
    actions: Array  # where a trial was missed, a value that no rule gives
    answered: Array  # bool: not missed
    rewarded: Array  # bool
    told: Array  # bool: whether feedback followed an answer
    labelled: bool  # whether that feedback held the target


@dataclass(frozen=True, eq=False)
class Measures:
    """Sums and counts, so that the measures of batches or of people can be pooled with `+`."""

    tallies: dict[str, Array]  # (sum, count)
    curve: Array  # (2, CURVE_TRIALS): right answers, and answers

    @classmethod
    def of(cls, trials: Trials) -> "Measures":
        correct = trials.actions == answer_of(trials.answers, trials.rules)
        blocks = _Blocks(trials.behaviours.take(trials.rules), trials.lengths)
        won = correct if trials.labelled else trials.rewarded
        tallies = {
            "accuracy": _share(correct, trials.answered),
            "perseverative_errors": _perseverative_errors(trials, blocks),
            **_runs(correct, trials.answered, blocks),
            **_win_stay_lose_shift(trials, won),
            **_study(trials, correct),
        }
        return cls(tallies, _switch_curve(correct, trials.answered, blocks))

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


class Measuring:
    """Pools the measures of a rollout. It holds one batch at a time, at seven bytes a trial."""

    def __init__(self, task: Task, feedback: str) -> None:
        self._task, self._feedback = task, feedback
        self._behaviours = behaviours(survey(task))
        self._blocks: list[Array] = []
        self.pooled: Measures | None = None

    def add(self, played: Played) -> None:
        block, actions, rewards = played
        answers = rule_answers(block.points, self._task.rules)
        self._blocks.append(np.array([*answers, block.rules, actions, rewards], np.uint8))

    def end_batch(self) -> None:
        batch, self._blocks = np.concatenate(self._blocks, axis=1), []
        fields, horizon, lanes = batch.shape
        size = max(1, 4 * BLOCK_TRIALS // horizon)  # episodes that fit in the processor's cache
        for first in range(0, lanes, size):
            part = batch[..., first : first + size].swapaxes(1, 2).reshape(fields, -1)
            rules, actions, rewards = part[RULES:]
            trials = Trials(
                lengths=np.full(len(actions) // horizon, horizon),
                answers=part[:RULES],
                rules=rules,
                behaviours=self._behaviours,
                actions=actions,
                answered=np.ones(len(actions), bool),
                rewarded=rewards.view(bool),
                told=np.full(len(actions), self._feedback != "none"),
                labelled=self._feedback == "label",
            )
            measures = Measures.of(trials)
            self.pooled = measures if self.pooled is None else self.pooled + measures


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


def _switch_curve(correct: Array, answered: Array, blocks: _Blocks) -> Array:
    since = np.arange(len(correct)) - blocks.spread(blocks.starts)
    counted = answered & blocks.spread(blocks.switched) & (since < CURVE_TRIALS)
    cells = (2 * since + correct)[counted]
    wrong, right = np.bincount(cells, minlength=2 * CURVE_TRIALS).reshape(-1, 2).T
    return np.array([right, right + wrong])


def _perseverative_errors(trials: Trials, blocks: _Blocks) -> Array:
    # An episode's first block has no previous rule. Its own stands in, which never disagrees.
    previous = trials.rules[blocks.starts - blocks.switched]
    old_answers = answer_of(trials.answers, blocks.spread(previous))
    disagree = old_answers != answer_of(trials.answers, trials.rules)
    by_old_rule = trials.actions == old_answers
    contradicts = disagree if trials.labelled else by_old_rule != trials.rewarded
    contradicted_at = _next(contradicts & trials.told, blocks.starts)
    warned = np.arange(len(disagree)) > blocks.spread(contradicted_at)
    return _share(by_old_rule, warned & disagree & trials.answered)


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


def _win_stay_lose_shift(trials: Trials, won: Array) -> dict[str, Array]:
    """To stay is to answer as one of the rules that gave the last answer."""
    used = trials.answers == trials.actions
    last_used = np.roll(used, 1, axis=1)
    counted = trials.answered & np.roll(trials.told, 1) & last_used.any(0) & ~last_used.all(0)
    counted[np.cumsum(trials.lengths) - trials.lengths] = False
    for one, other in combinations(np.unique(trials.behaviours), 2):
        # An answer that a rule of each kind gives would be both a stay and a shift.
        same_kind = last_used[one] == last_used[other]
        counted &= same_kind | (trials.answers[one] != trials.answers[other])
    stayed, after_win = (used & last_used).any(0), np.roll(won, 1)
    return {
        "win_stay": _share(stayed, counted & after_win),
        "lose_shift": _share(~stayed, counted & ~after_win),
    }


def _study(trials: Trials, correct: Array) -> dict[str, Array]:
    """The study's windows, which follow any change of the rule's index."""
    blocks = _Blocks(trials.rules, trials.lengths)
    counted = blocks.switched & (blocks.starts < blocks.episode_ends - 10)
    t, episode_ends = blocks.starts[counted], blocks.episode_ends[counted]
    right, answers = _running_total(correct), _running_total(trials.answered)

    def accuracy(starts: Array, ends: Array) -> Array:
        n = answers[ends] - answers[starts]
        return _mean((right[ends] - right[starts])[n > 0] / n[n > 0])

    window = t[:, None] + np.arange(10)
    errors = trials.answered & ~correct & np.roll(trials.answered, 1)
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
