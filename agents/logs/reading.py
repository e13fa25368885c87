"""From a log's table to arrays. What could be misread is refused."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env.checks import ACTIONS, Array, one_of, whole_number
from hiddenrule_env.evaluation import FEEDBACK
from hiddenrule_env.rules import Rules, check_rules, rule_answers

from ..tables import Recoding, Source, as_table, code_of, numbers, refuse_rows, select
from ..tables.cells import key
from .log import MOST_ACTIONS, MOST_TRIALS, Log

_REQUIRED = ("subject", "trial", "action", "reward")
_POINT = ("x1", "x2")
_OPTIONAL = ("episode", *_POINT, "label", "feedback", "rule", "target", "switch")
_NOT_SHOWN = "If this column is not the answer that subjects were shown, pass --feedback reward"


def read_log(
    data: Source,
    *,
    columns: Mapping[str, str] | None = None,
    recode: Recoding | None = None,
    sheet: str | None = None,
    rules: Rules = "standard",
    feedback: str | None = None,
    actions: Sequence[object] | None = None,
) -> Log:
    """Read a log from a file or a DataFrame.

    Args:
        columns: your name for each of our columns that differs: `{"subject": "Participant"}`.
        recode: values to replace: `{"reward": {-1: 0}, "action": {-1: None}}`.
        sheet: which sheet of a workbook.
        rules: the rules that label the points, where the log has no `rule_0`, `rule_1`, ...
        feedback: what the subjects were told, instead of what the columns say.
        actions: all possible actions. By default 0-3 with points, else the rules' answers.
    """
    one_of("feedback", feedback, (None, *FEEDBACK))
    table, empty_rows = _columns(data, columns or {}, recode, sheet, feedback)
    subjects, episodes, lane, place, first = _layout(table)
    shape = (len(subjects), int(place.max()) + 1)

    def padded(values: Array) -> Array:
        array = np.zeros(shape + values.shape[1:], values.dtype)
        array[lane, place] = values
        return array

    given = [column for name, column in table.items() if name.startswith("rule_")]
    has_points = all(name in table for name in _POINT)
    names = _action_names(given, has_points, actions)
    hint = "Mark a miss with a blank, map codes (--recode action:-1=), or list all --actions"
    chosen = _positions(table["action"], names, hint)
    made = chosen >= 0
    points = np.stack([_finite(table[x], made) for x in _POINT], -1) if has_points else None
    if points is None or given:
        answers = np.array([_needed_positions(column, names, made) for column in given])
    else:
        answers = rule_answers(points, check_rules(rules))
    told = made & _had_feedback(table, feedback)
    labels = (
        _needed_positions(table["label"], names, told, _NOT_SHOWN) if "label" in table else None
    )
    annotations = _annotations(table, names, answers, made, check=not given)

    lengths = np.zeros(len(subjects), int)
    np.maximum.at(lengths, lane, place + 1)
    counts = {
        "empty rows left out": empty_rows,
        "missed trials, not scored": int((~made).sum()),
        "skipped trial numbers, taken as missed": int(lengths.sum()) - len(made),
        "trials without feedback": int((made & ~told).sum()),
        "trials on which the label was shown": 0 if labels is None else int(told.sum()),
    }
    return Log(
        subjects=subjects,
        episodes=episodes,
        lengths=lengths,
        trials=first[:, None] + np.arange(shape[1]),
        recorded=padded(np.ones(len(made), bool)),
        answers=np.array([padded(answer) for answer in answers]),
        points=None if points is None else padded(points),
        actions=padded(np.maximum(chosen, 0).astype(np.uint8)),
        rewards=padded(_rewards(table["reward"], told)),
        missed=~padded(made),
        told=padded(told),
        labels=None if labels is None else padded(labels),
        action_names=_as_written(names, [*given, table["action"]]),
        notes=tuple(f"{what}: {count:,}" for what, count in counts.items() if count),
        **{name: None if v is None else padded(v) for name, v in annotations.items()},
    )


def _columns(
    data: Source,
    columns: Mapping[str, str],
    recode: Recoding | None,
    sheet: str | None,
    feedback: str | None,
) -> tuple[dict[str, pd.Series], int]:
    """The log's columns under our names, and the number of empty rows."""
    expected = [columns.get(name, name) for name in (*_REQUIRED, *_OPTIONAL)]
    frame = as_table(data, expected, [columns.get("subject", "subject")], sheet)
    mapped = set(map(key, columns.values()))
    headers = [*(key(name) for name in frame.columns if key(name) not in mapped), *columns]
    count = max((int(h[5:]) + 1 for h in headers if re.fullmatch(r"rule_\d{1,3}", h)), default=0)
    stimulus = [f"rule_{index}" for index in range(count)] or _POINT
    required = [*_REQUIRED, *stimulus, *["label"] * (feedback == "label")]
    optional = [name for name in _OPTIONAL if name not in required]
    try:
        table = select(frame, required, optional, columns, recode)
    except ValueError as error:
        if not str(error).startswith("no column") or set(stimulus) <= set(headers):
            raise
        raise ValueError(
            f"{error}. A log needs the point as x1 and x2, or each rule's answer as rule_0, "
            "rule_1, ... (counted from 0)"
        ) from None
    if feedback in ("none", "reward"):
        table.pop("label", None)
    return table, frame.attrs.get("empty_rows", 0)


def _layout(table: dict[str, pd.Series]) -> tuple[Array, Array, Array, Array, Array]:
    """Each episode's subject and name, each row's episode and place in it, and first trials."""
    subject, trial = table["subject"], numbers(table["trial"])
    episode = table.get("episode", pd.Series(0, subject.index))
    for column in (subject, episode):
        refuse_rows(column, column.isna().to_numpy(), "filled in")
    refuse_rows(
        table["trial"], ~(np.abs(trial) < 2**53) | (trial != trial.round()), "a whole number"
    )
    (person, people), (run, runs) = pd.factorize(subject), pd.factorize(episode)
    pairs, lane = np.unique(person * len(runs) + run, return_inverse=True)
    first = pd.Series(trial).groupby(lane).min().to_numpy(np.int64)
    place = trial.astype(np.int64) - first[lane]
    longest = int(place.max()) + 1
    if len(pairs) * longest > MOST_TRIALS:
        raise ValueError(
            f"a log holds at most {MOST_TRIALS:,} trials, but this one has {len(pairs):,} episodes "
            f"and the longest spans {longest:,} trials (row {subject.index[place.argmax()]})"
        )
    repeated = pd.Index(lane * longest + place).duplicated()
    hint = "If another column counts the runs, map it: --column episode=NAME"
    refuse_rows(table["trial"], repeated, "unique within a subject's episode", hint)
    subjects = np.array(list(map(str, people)), object)[pairs // len(runs)]
    return subjects, np.asarray(runs)[pairs % len(runs)], lane, place, first


def _action_names(
    answers: list[pd.Series], has_points: bool, actions: Sequence[object] | None
) -> list[Any]:
    ours: list[Any] = [float(action) for action in range(ACTIONS)]
    if actions is not None:
        if not answers:
            raise ValueError("with points the actions are 0-3; map other codes with --recode")
        names = list(dict.fromkeys(map(code_of, actions)))
    else:
        found = {code_of(cell) for column in answers for cell in column.unique()} - {None}
        in_order = sorted(found, key=lambda name: (isinstance(name, str), name))
        names = ours if has_points and found <= set(ours) else in_order
    whole_number("the number of different actions", len(names), 2, MOST_ACTIONS)
    return names


def _as_written(names: Sequence[Any], columns: Sequence[pd.Series]) -> tuple[str, ...]:
    """Names in the user's own letter case."""
    written = {code_of(cell): str(cell) for column in columns for cell in column.unique()}
    return tuple(f"{n:g}" if isinstance(n, float) else written.get(n, n) for n in names)


def _lookup(column: pd.Series, names: Sequence[Any]) -> Array:
    """Where each cell is among the names: -1 for a blank, and -2 for anything else."""
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    known = {name: index for index, name in enumerate(names)} | {None: -1}
    return np.array([known.get(code_of(cell), -2) for cell in distinct])[places]


def _positions(column: pd.Series, names: Sequence[Any], hint: str = "") -> Array:
    positions = _lookup(column, names)
    listed = ", ".join(str(name).removesuffix(".0") for name in names)
    refuse_rows(column, positions == -2, f"one of {listed}", hint)
    return positions


def _needed_positions(
    column: pd.Series, names: Sequence[Any], needed: Array, hint: str = ""
) -> Array:
    positions = _positions(column, names, hint)
    refuse_rows(column, needed & (positions < 0), "filled in where there is an action", hint)
    return np.maximum(positions, 0).astype(np.uint8)


def _finite(column: pd.Series, needed: Array) -> Array:
    with np.errstate(over="ignore"):
        values = numbers(column).astype(np.float32)
    refuse_rows(column, needed & ~np.isfinite(values), "a finite number")
    return np.where(np.isfinite(values), values, np.float32(0))


def _had_feedback(table: dict[str, pd.Series], feedback: str | None) -> Array | bool:
    if feedback is None and "feedback" in table:
        kinds = _lookup(table["feedback"], FEEDBACK)
        if (kinds >= -1).all():  # otherwise the column is the user's own
            return kinds != FEEDBACK.index("none")
    return feedback != "none"


def _rewards(column: pd.Series, told: Array) -> Array:
    rewards = _lookup(column, (0, 1))
    hint = "Map other codes: --recode reward:-1=0"
    refuse_rows(column, told & (rewards < 0), "0 or 1 where there is an action", hint)
    return rewards == 1


def _annotations(
    table: dict[str, pd.Series], names: Sequence[Any], answers: Array, made: Array, check: bool
) -> dict[str, Array | None]:
    """Columns with these names but other codes are the user's own, and are left alone."""
    found: dict[str, Array | None] = {}
    codes = {"rule": range(len(answers)), "target": names, "switch": (0, 1)}
    for (name, allowed), field in zip(codes.items(), ("rules", "targets", "switches"), strict=True):
        values = _lookup(table[name], allowed) if name in table else np.array(-1)
        kind = bool if name == "switch" else np.uint8
        found[field] = values.astype(kind) if (values >= 0).all() else None
    if check and found["rules"] is not None and found["targets"] is not None:
        wrong = made & (answers[found["rules"], np.arange(len(made))] != found["targets"])
        hint = "Name the task's rules with --rules"
        refuse_rows(table["target"], wrong, "the answer of the row's rule", hint)
    return found
