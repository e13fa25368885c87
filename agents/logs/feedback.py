"""What subjects were told, and what was true. A log that contradicts itself is refused.

Arrays have an entry for each row of the table. A row holds the feedback that arrived on it, which
under a delay is about an earlier row, its `source`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hiddenrule_env.checks import Array
from hiddenrule_env.evaluation import FEEDBACK

from ..tables import Table, code_of, listed, refuse_rows, row_name
from .codes import BLANK, OTHER, Choices, lookup
from .evidence import mostly, related, shares

_NONE, _REWARD, _LABEL = map(FEEDBACK.index, ("none", "reward", "label"))
_NOT_SHOWN = "If this column is not the answer that subjects were shown, pass --feedback reward"
_OWN_FEEDBACK = "If feedback followed every answer, pass --feedback reward"
OWN_DELAY = "If your feedback_delay does not count trials, leave it out: --column feedback_delay="
_OTHER_RULES = "Name the task's rules with --rules, or leave the column out: --column {}="


class Truth(NamedTuple):
    """The annotations, which a learner never sees. Each may be BLANK on a missed trial."""

    rules: Array | None
    targets: Array | None
    switches: Array | None
    confirmed: bool  # the columns `rule` and `target` are both there, and agree
    notes: list[str]

    @classmethod
    def of(cls, table: Table, choices: Choices) -> "Truth":
        made, answers, notes = choices.actions >= 0, choices.answers, []

        def read(name: str, codes: list[float]) -> Array | None:
            """A column of this name with other codes is the user's own."""
            if name not in table:
                return None
            values = lookup(table[name], codes)
            if not (odd := made & (values < 0)).any():
                return values.clip(BLANK)
            at = int(odd.argmax())
            notes.append(
                f"the column {name!r} is not used: in {row_name(table.index, at)} it is "
                f"{listed([table[name].iloc[at]])}, not one of {listed(codes)}"
            )
            return None

        rules, targets = read("rule", list(range(answers.shape[1]))), read("target", choices.codes)
        confirmed, hint = rules is not None and targets is not None, _OTHER_RULES.format("target")
        if rules is not None:
            implied = answers[np.arange(len(rules)), rules].astype(int)
            if targets is not None:
                wrong = made & (implied != targets)
                refuse_rows(table["target"], wrong, "the answer of the row's rule", hint)
            targets = np.where(rules < 0, BLANK, implied)
        elif targets is not None:
            gives = answers == targets[:, None]
            refuse_rows(table["target"], made & ~gives.any(1), "the answer of some rule", hint)
            if np.diff(np.sort(answers[made])).all():  # no two rules ever agree, as in a bandit
                rules = np.where(gives.sum(1) == 1, gives.argmax(1), BLANK)
        return cls(rules, targets, read("switch", [0, 1]), confirmed, notes)


class Told(NamedTuple):
    told: Array
    rewards: Array
    labels: Array | None  # BLANK where none was shown

    @classmethod
    def of(
        cls, table: Table, choices: Choices, truth: Truth, source: Array, feedback: str | None
    ) -> "Told":
        column, made = table["reward"], choices.actions >= 0
        rewards = lookup(column, (0, 1))
        due = (source >= 0) & made[source] & (made | (rewards != BLANK))
        kinds = np.full(len(made), BLANK if feedback is None else FEEDBACK.index(feedback))
        if feedback is None and "feedback" in table:
            kinds = _kinds(table["feedback"], rewards, due)
        told = due & (kinds != _NONE)
        if (odd := told & (rewards == OTHER)).any():
            refuse_rows(column, odd, "0 or 1 where there is an action", _reward_hint(column[told]))
        hint = "Where nothing was shown, write 'none' in a column named feedback"
        refuse_rows(column, told & (rewards == BLANK), "0 or 1 where there is an action", hint)
        early = (source == -1) & (kinds != _NONE) & (rewards == 1)
        hint = f"A row holds the reward that arrived on it. {OWN_DELAY}"
        refuse_rows(column, early, "0 or blank until the first feedback is due", hint)
        found = cls(told, rewards == 1, None)
        if "label" not in table and (told & (kinds == _LABEL)).any():
            raise ValueError("feedback is 'label', but there is no column 'label'; see --column")
        if "label" not in table or feedback in ("none", "reward"):
            return found

        column = table["label"]
        labels = np.where(told, lookup(column, choices.codes), BLANK)
        shown = labels >= 0
        refuse_rows(column, labels == OTHER, f"one of {listed(choices.codes)}", _NOT_SHOWN)
        if feedback is None:
            unlike = told & (kinds >= 0) & (shown != (kinds == _LABEL))
            refuse_rows(column, unlike, "filled in just where feedback is 'label'", _NOT_SHOWN)
        if truth.targets is not None:
            wrong = shown & (labels != truth.targets[source])
            refuse_rows(column, wrong, "the answer of the rule in force", _NOT_SHOWN)
        else:
            wrong = shown & (choices.answers[source] != labels[:, None]).all(1)
            refuse_rows(column, wrong, "the answer of some rule (see --rules)", _NOT_SHOWN)
            wrong = (
                shown & (kinds != _LABEL) & (found.rewards != (labels == choices.actions[source]))
            )
            hint = f"{_NOT_SHOWN}; if it is, and rewards were noisy, --feedback label"
            refuse_rows(column, wrong, "the action just where reward is 1", hint)
        return found._replace(labels=labels if shown.any() else None)


def _reward_hint(column: pd.Series) -> str:
    codes = set(map(code_of, column.unique())) - {None}
    amounts = sorted(code for code in codes if isinstance(code, float))
    loss, win = (
        (f"{x:.15g}" for x in amounts) if len(amounts) == len(codes) == 2 else ("LOSS", "WIN")
    )
    return f"Map your codes: --recode reward:{loss}=0,{win}=1"


def refuse_unrewarded(table: Table, choices: Choices, source: Array) -> None:
    """Where every value of `action` counts as an option, so would a code for a miss."""
    won = choices.actions[source[(source >= 0) & (lookup(table["reward"], (0, 1)) == 1)]]
    right = lookup(table["target"], choices.codes) if "target" in table else won
    never = (choices.actions >= 0) & ~np.isin(choices.actions, np.append(won, right))
    if len(won) and never.any():
        name = choices.names[choices.actions[never][0]]
        raise ValueError(
            f"the action {name!r} is never rewarded, so it may be a code for a miss. If it is, "
            f'pass --recode "action:{name}="; if not, --actions "{",".join(choices.names)}"'
        )


def _kinds(column: pd.Series, rewards: Array, due: Array) -> Array:
    """The kind of feedback in each row, or BLANK where the column does not say."""
    kinds, known = lookup(column, FEEDBACK), due & (rewards >= 0)
    words = pd.factorize(column, use_na_sentinel=False)[0][known]
    # One word for each win and another for each loss, such as "correct" and "wrong".
    restates = (
        len(set(words)) == len(set(rewards[known])) == len(set(2 * words + rewards[known])) == 2
    )
    if restates and (kinds[known] == _NONE).any():
        raise ValueError(
            f"{column.name} says 'none', meaning that nothing was shown, just where reward is "
            f"{rewards[known & (kinds == _NONE)][0]}. {_OWN_FEEDBACK}; "
            "if not, leave those rewards blank"
        )
    if restates and (rewards[due] >= 0).all():
        return np.full(len(kinds), BLANK)
    hint = f"{_OWN_FEEDBACK}, or map your words: --recode feedback:no=none,yes=reward"
    refuse_rows(column, due & (kinds == OTHER), "none, reward or label", hint)
    return kinds


def are_reversed(
    choices: Choices, truth: Truth, told: Told, source: Array, rules_assumed: bool
) -> bool:
    """Whether the rewards mean their opposite. They are refused if they fit neither way."""
    gives = choices.answers == choices.actions[:, None]
    if truth.targets is None:  # still certain where all rules, or none, give the action
        right, known = gives.all(1), gives.all(1) | ~gives.any(1)
    else:
        right, known = choices.actions == truth.targets, np.ones(len(gives), bool)
    counted = told.told & known[source]
    right, won = right[source][counted], told.rewards[counted]
    flips = right != won
    backward = related(right, won) and won[right].mean() < won[~right].mean()
    if backward and won[right].mean() < 0.5:
        return True
    # Noise in our own task flips right and wrong answers alike. Heavy noise looks like other rules.
    unlike_noise = related(right, flips) or flips.sum() > max(len(flips) / 3, 4)
    if backward or (mostly(flips) and mostly(won[~right])) or (rules_assumed and unlike_noise):
        hint = (
            "The standard rules were assumed: name the task's with --rules, "
            "or pass --rules standard if the rewards were that noisy"
            if rules_assumed
            else "Check the rules, and that the column 'rule' counts them from 0"
        )
        raise ValueError(
            f"the rewards contradict the rules: {shares(right, won)} were rewarded. {hint}"
        )
    return False
