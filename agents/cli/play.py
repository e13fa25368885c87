"""`hiddenrule play`."""

import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from .options import Feedback, task_options
from .output import check_outputs, console, print_table, say
from .signals import stoppable, uninterrupted

if TYPE_CHECKING:
    import pandas as pd

    from hiddenrule_env import Task, Trials

    from ..person import Person

_ANSWERS, _QUIT = ("0", "1", "2", "3"), "q"
_PROMPT = "Which category is the point @ in? The rule may change at any time.\n0-3, or q to stop: "
# The codes of keys such as Page Down start so, and go on with a digit or, on Windows, a Q.
_SPECIAL_KEYS = ("\x1b", "\x00", "\xe0")


@task_options
def play(
    task: "Task",
    feedback: Feedback = None,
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
    from hiddenrule_env import Trials

    from ..logs import Log
    from ..person import Person

    if not subject.strip() or not subject.isprintable():
        raise ValueError(f"--subject must be a printable name, not {subject!r}")
    seed = secrets.randbelow(10**9) if seed is None else seed
    file = _LogFile(out or Path(f"play-{time.strftime('%Y%m%d-%H%M%S')}-{seed}.csv"))
    person = Person(task, seed, feedback or "reward", show_rules=not hide_rules)
    keys = _key_presses() if sys.stdin.isatty() else map(str.strip, sys.stdin)
    played = None

    with uninterrupted():
        try:
            with suppress(KeyboardInterrupt, EOFError), stoppable():
                for trial in person.play(partial(_ask, keys)):
                    played = trial if played is None else Trials.join([played, trial], 1)
                    file.keep(Log.of(played, task, subject).frame())
                console().clear()
                print(person.screen())
        finally:
            if played is not None:  # the last save may have been cut short, or have failed
                file.close(Log.of(played, task, subject).frame())
    if played is None:
        print("\nNo trials were answered, so there is no log.")
        return
    print()
    say(f"Saved {played.actions.size:,} trials of seed {seed} in {file.path}")
    _print_result(person, played, subject)


def _ask(keys: Iterator[str], screen: str) -> int:
    console().clear()
    print(f"{screen}\n{_PROMPT}", end="", flush=True)
    while (key := next(keys, _QUIT).lower()) not in _ANSWERS:
        if key == _QUIT:
            raise EOFError
        if not sys.stdin.isatty():
            say(f"skipped {key!r}: answer 0, 1, 2 or 3", stderr=True)
    print(key)
    return int(key)


def _key_presses() -> Iterator[str]:
    while pressed := typer.getchar():
        if not pressed.startswith(_SPECIAL_KEYS):
            yield from pressed


class _LogFile:
    """A person's trials cannot be run again: if their file fails, they go wherever they can."""

    def __init__(self, path: Path) -> None:
        if path.exists():
            raise ValueError(f"{path} already exists; choose another name")
        check_outputs(tables=[path])
        self.path, self._is_ours, self._problem = path, False, ""

    def keep(self, log: "pd.DataFrame") -> bool:
        from ..tables import write_table

        try:
            write_table(log, self.path, overwrite=self._is_ours)
            self._is_ours = True
            return True
        except (OSError, ValueError) as error:
            if not self._problem:
                self._problem, self._is_ours = f"could not write {self.path}: {error}", False
                with suppress(OSError):
                    self.path = Path(tempfile.mkdtemp(prefix="hiddenrule-"), "play.csv")
                    return self.keep(log)
            return False

    def close(self, log: "pd.DataFrame") -> None:
        if not self.keep(log):
            print("\n" + log.to_csv(index=False))
            raise OSError(f"{self._problem}. The log is printed above; copy it into a .csv file")
        if self._problem:
            say(self._problem, stderr=True)


def _print_result(person: "Person", played: "Trials", subject: str) -> None:
    from hiddenrule_env.evaluation import score
    from hiddenrule_env.ideal import ceiling

    best, rival = ceiling(person.task, person.feedback), person.bayes[:, : played.actions.size]
    own, bayes = (float((each.actions == each.targets).mean()) for each in (played, rival))

    def row(name: str, accuracy: float) -> list[str]:
        value = score(accuracy, bayes, best.without_feedback) if best.can_gain else None
        return [name, f"{accuracy:.3f}", "" if value is None else f"{value:.2f}"]

    rows = [row(subject, own), row("Bayes", bayes)]
    rows.append(row("best expected without feedback", best.without_feedback))
    print_table(["", "accuracy", "score"], rows)
