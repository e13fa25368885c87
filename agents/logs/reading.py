"""From a log's table to a `Log`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hiddenrule_env.checks import one_of
from hiddenrule_env.evaluation import FEEDBACK
from hiddenrule_env.task import Trials

from ..tables import MissingColumn, Source, Table, listed, load, numbers, refuse_rows
from .codes import Choices, answers_in_force, is_by_action
from .feedback import OWN_DELAY, Told, Truth, are_reversed, refuse_unrewarded
from .layout import Layout
from .log import COLUMNS, MAX_TRIALS, Log

_REQUIRED = ("action", "reward")
_IDS = ("subject", "episode", "rule_context")
_REVERSED = (
    "wrong answers were rewarded more often than right ones, so the reverse coding of the rewards "
    "fits the rules (--recode reward:0=1,1=0); any column 'rule' or 'target' is not used"
)


def read_log(
    data: Log | Source,
    *,
    rules: Any = None,
    feedback: str | None = None,
    actions: Sequence[object] | None = None,
    rows_in_order: bool = False,
    group: str | None = None,
    **loading: Any,
) -> Log:
    """Read a log from files, a folder or a DataFrame. What could be misread is refused.

    Args:
        rules: "actions", for one rule for each action. Otherwise the rules that label the points,
            where the log has no `rule_0`, `rule_1`, ...; the standard ones by default.
        feedback: what the subjects were told, instead of what the columns say.
        actions: all possible actions. By default 0-3 with points, else the rules' answers.
        rows_in_order: number each episode's trials by its rows, and read no `trial` column.
        group: the column that says to which group each subject belongs.
        loading: `columns`, `recode`, `where`, `one_per_file`, `sheet` and `encoding`, as for
            `hiddenrule_agents.tables.load`.
    """
    if isinstance(data, Log):
        if any([rules, feedback, actions, rows_in_order, *loading.values()]):
            raise ValueError("this log is read already; give the reading options to read_log")
        if group not in (None, data.group):
            raise ValueError(f"read the log with its groups: read_log(..., group={group!r})")
        return data
    one_of("feedback", feedback, (None, *FEEDBACK))
    table = _table(data, rows_in_order, group, loading)
    has_answers = "rule_0" in table
    if is_by_action(rules) and has_answers and "rule" in table:
        table.setdefault("target", answers_in_force(table))
        del table["rule"]  # it counts the log's own rules
    layout, delay = Layout.of(table, rows_in_order), _delay(table)
    choices, source = Choices.of(table, rules, actions), layout.earlier(delay)
    if is_by_action(rules) and actions is None:
        refuse_unrewarded(table, choices, source)
    truth, made = Truth.of(table, choices), choices.actions >= 0
    told = Told.of(table, choices, truth, source, feedback)
    assumed = rules is None and not has_answers
    if not truth.confirmed and are_reversed(choices, truth, told, source, assumed):
        truth = Truth(None, None, None, False, [_REVERSED])

    contexts, context_names = None, None
    if "rule_context" in table:
        contexts, context_names = layout.contexts(table["rule_context"], made)
    within = () if contexts is None else (contexts,)
    trials = Trials(
        points=None if choices.points is None else layout.spread(choices.points),
        answers=layout.spread(choices.answers),
        contexts=contexts,
        rules=None if truth.rules is None else layout.carried(truth.rules, *within),
        targets=None if truth.targets is None else layout.carried(truth.targets).astype(np.uint8),
        switches=None if truth.switches is None else layout.spread(truth.switches == 1),
        actions=layout.spread(choices.actions.clip(0).astype(np.uint8)),
        missed=~layout.spread(made),
        rewards=layout.spread(told.rewards),
        labels=None if told.labels is None else layout.spread(told.labels.astype(np.int16), -1),
        told=layout.spread(told.told),
    )
    counts = {
        "missed trials, not scored": (~made).sum(),
        "skipped trial numbers, taken as missed": layout.lengths.sum() - len(made),
        "trials without feedback": (made & ~told.told & (layout.place >= delay)).sum(),
        "trials on which the label was shown": 0
        if told.labels is None
        else (told.labels >= 0).sum(),
    }
    notes = [*table.notes, *(f"{what}: {n:,}" for what, n in counts.items() if n), *truth.notes]
    if is_by_action(rules):
        notes.append(f"the actions are {listed(choices.codes)}")
    return Log(
        trials=trials,
        lengths=layout.lengths,
        subjects=layout.subjects,
        episodes=layout.episodes,
        numbers=layout.numbers,
        recorded=layout.spread(np.ones(len(made), bool)),
        action_names=choices.names,
        delay=delay,
        groups=layout.groups(table[group]) if group else None,
        group=group,
        context_names=context_names,
        notes=tuple(notes),
    )


def _table(data: Source, rows_in_order: bool, group: str | None, loading: dict[str, Any]) -> Table:
    if group and group.casefold() in COLUMNS:
        raise ValueError(f"the groups need a column of their own, not {group!r}")
    extra = [group] if group else []
    optional = [name for name in (*COLUMNS, *extra) if name not in _REQUIRED]
    table = load(data, _REQUIRED, optional, ids=[*_IDS, *extra], numbered="rule_", **loading)
    hints = {"subject": "If each file is one person, pass --one-per-file."}
    hints |= {} if rows_in_order else {"trial": "If the rows are in order, pass --rows-in-order."}
    hints |= dict.fromkeys(extra, "If each group has a folder, pass --group folder.")
    if missing := [name for name in hints if name not in table]:
        problem = MissingColumn(missing[0], table.header).problem
        advice = " ".join(hints[name] for name in missing)
        raise ValueError(f"{problem}. {advice} Or map yours: --column {missing[0]}=NAME")
    return table


def _delay(table: Table) -> int:
    if "feedback_delay" not in table:
        return 0
    delays = numbers(column := table["feedback_delay"])
    whole = (delays >= 0) & (delays <= MAX_TRIALS) & (delays == delays.round())
    refuse_rows(column, ~whole, "a whole number of trials", OWN_DELAY)
    hint = f"Read one delay at a time: --where feedback_delay={delays[0]:g}. {OWN_DELAY}"
    refuse_rows(column, delays != delays[0], "the same in every row", hint)
    return int(delays[0])
