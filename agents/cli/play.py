"""`hiddenrule play`."""

import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from .options import Feedback, task_options
from .output import console, print_table
from .signals import stoppable, uninterrupted

if TYPE_CHECKING:
    import pandas as pd

    from hiddenrule_env import Task

    from ..person import Sitting

_ANSWERS, _QUIT = ("0", "1", "2", "3"), "q"
_PROMPT = "Which category is the point @ in? The rule may change at any time.\n0-3, or q to stop: "


@task_options
def play(
    task: "Task",
    feedback: Feedback = "reward",
    out: Annotated[
        Path | None,
        Option(help="The trial log: .csv, .tsv or .xlsx.", show_default="play-DATE-SEED.csv"),
    ] = None,
    subject: Annotated[str, Option(help="Your name in the log.")] = "you",
    seed: Annotated[
        int | None, Option(help="The same seed gives the same episode.", show_default="a new one")
    ] = None,
    hide_rules: Annotated[
        bool, Option("--hide-rules", help="Do not show what the possible rules are.")
    ] = False,
) -> None:
    """Do the task yourself, beside Bayes, and get a trial log."""
    from ..logs import log_frame
    from ..person import Sitting

    if not subject.strip() or not subject.isprintable():
        raise ValueError(f"--subject must be a printable name, not {subject!r}")
    seed = secrets.randbelow(10**9) if seed is None else seed
    out = out or Path(f"play-{time.strftime('%Y%m%d-%H%M%S')}-{seed}.csv")
    sitting = Sitting(task, seed, feedback, show_rules=not hide_rules)
    _check_path(out)

    with uninterrupted():
        try:
            with suppress(KeyboardInterrupt, EOFError), stoppable():
                _ask(sitting)
        finally:
            if sitting.actions:
                out = _save(log_frame(sitting.record(), feedback, subject), out)
    if not sitting.actions:
        print("\nNo trials were answered, so there is no log.")
        return
    console().print(f"\nSaved {len(sitting.actions):,} trials of seed {seed} in {out}")
    _print_result(sitting, subject)


def _ask(sitting: "Sitting") -> None:
    keys = _key_presses() if sys.stdin.isatty() else map(str.strip, sys.stdin)
    while True:
        console().clear()
        print(sitting.screen())
        if sitting.over:
            return
        print(_PROMPT, end="", flush=True)
        while (key := next(keys, _QUIT).lower()) not in (*_ANSWERS, _QUIT):
            if not sys.stdin.isatty():
                print(f"skipped {key!r}: answer 0, 1, 2 or 3", file=sys.stderr)
        if key == _QUIT:
            return
        sitting.actions.append(int(key))
        print(key)


def _key_presses() -> Iterator[str]:
    while pressed := typer.getchar():
        if not pressed.startswith("\x1b"):  # the codes of keys such as Delete hold digits
            yield from pressed


def _check_path(out: Path) -> None:
    """Fail before the first trial rather than after the last."""
    from ..tables import check_writable

    if out.exists():
        raise ValueError(f"{out} already exists; choose another name")
    check_writable(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise ValueError(f"cannot write in {out.parent}: {error.strerror}") from error


def _save(log: "pd.DataFrame", out: Path) -> Path:
    """A person's trials cannot be run again: if `out` fails, they go wherever they can."""
    from ..tables import write_table

    try:
        write_table(log, out)
        return out
    except (OSError, ValueError) as error:
        problem = f"could not write {out}: {error}"
    try:
        spare = Path(tempfile.mkdtemp(prefix="hiddenrule-"), "play.csv")
        write_table(log, spare)
    except OSError:
        print("\n" + log.to_csv(index=False))
        raise OSError(f"{problem}. The log is printed above; copy it into a .csv file") from None
    print(f"\n{problem}", file=sys.stderr)
    return spare


def _print_result(sitting: "Sitting", subject: str) -> None:
    from hiddenrule_env.evaluation import ceiling, score

    best, (own, bayes) = ceiling(sitting.task, sitting.feedback), sitting.accuracies()

    def row(name: str, accuracy: float) -> list[str]:
        value = score(accuracy, bayes, best.without_feedback) if best.can_gain else None
        return [name, f"{accuracy:.3f}", "" if value is None else f"{value:.2f}"]

    rows = [row(subject, own), row("Bayes", bayes)]
    rows.append(row("best expected without feedback", best.without_feedback))
    print_table(["", "accuracy", "score"], rows)
