"""`hiddenrule measures`."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .options import Json
from .output import print_json, print_notes, print_table
from .reading import Files, reading_options

if TYPE_CHECKING:
    from hiddenrule_env.evaluation import Measure, Measures

_BY_SUBJECT = {
    "accuracy": "accuracy",
    "perseverative_errors": "perseverative\nerrors",
    "set_loss_errors": "set-loss\nerrors",
    "trials_to_criterion": "trials to\ncriterion",
    "win_stay": "win-stay",
    "lose_shift": "lose-shift",
}
_CONTEXTS = "each rule_context has a rule of its own, so only accuracy is measured"
_DELAY = "feedback was delayed, so the measures of how it was used are blank"


@reading_options
def measures(
    files: Files,
    reading: dict[str, Any],
    pooled: Annotated[bool, Option("--pooled", help="Only all subjects together.")] = False,
    json: Json = False,
) -> None:
    """Perseveration, set loss and other measures of each subject in a trial log."""
    from ..log_measures import measures_by_subject, pool
    from ..logs import read_log

    log = read_log(files, **reading)
    by_subject = measures_by_subject(log)
    silent = [repr(name) for name in dict.fromkeys(log.subjects) if name not in by_subject]
    left_out = [f"left out, with no choices: {', '.join(silent)}"] if silent else []
    blank = [why for why, so in ((_CONTEXTS, log.setting.contexts), (_DELAY, log.delay)) if so]
    print_notes([*log.notes, *left_out, *blank[:1]], stderr=True)
    everyone = pool(by_subject)
    if json:
        rows = [(None, everyone)] if pooled else list(by_subject.items())
        print_json(_row(*row) for row in rows)
        return
    if len(by_subject) > 1 and not pooled:
        print_table(
            ["subject", *_BY_SUBJECT.values()],
            ([subject, *_main_values(own)] for subject, own in by_subject.items()),
        )
    print_table(
        ["measure", "value", "n"],
        ((name, _shown(m), f"{m.n:,}") for name, m in everyone.summary().items()),
        title=f"{len(by_subject):,} subjects together" if len(by_subject) > 1 else "",
    )


def _row(subject: str | None, own: "Measures") -> dict[str, Any]:
    row: dict[str, Any] = {"subject": subject}
    for name, (value, n) in own.summary().items():
        row |= {name: value, f"{name}_n": n}
    return row | {"switch_curve": own.switch_curve, "switch_curve_n": own.switch_curve_n}


def _main_values(own: "Measures") -> list[str]:
    summary = own.summary()
    return [_shown(summary[name]) for name in _BY_SUBJECT]


def _shown(measure: "Measure") -> str:
    return "" if math.isnan(measure.value) else f"{measure.value:.3f}"
