"""Printing: results to standard output, and progress to standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TextIO

from ..files import to_json

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_json_stream: ContextVar[TextIO] = ContextVar("json_stream")


def console(*, stderr: bool = False) -> "Console":
    """A console on which users' text stays text. Into a file or a pipe, lines are not folded."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def as_text(text: str) -> str:
    """Control characters, as from a user's file, are shown and not sent to the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def progress_bar() -> "Progress":
    """Shown only on a terminal."""
    from rich import progress

    screen = console(stderr=True)
    screen.quiet = not sys.stderr.isatty()
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=screen,
        transient=True,
        disable=screen.quiet,
    )


@contextmanager
def progress_share(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. A log gets a line now and then, not a bar."""
    with progress_bar() as bar:
        job, logged = bar.add_task(label, total=1), time.monotonic()

        def report(done: float) -> None:
            nonlocal logged
            bar.update(job, completed=done)
            if bar.disable and time.monotonic() > logged + 10:
                logged = time.monotonic()
                print(f"{label}: {done:.0%}", file=sys.stderr)

        yield report


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, title: str = "", left: int = 1
) -> None:
    """The first `left` columns are text, and the rest are numbers."""
    from rich import box
    from rich.table import Table

    gap = 1 if len(header) <= 6 else 0  # many columns stand closer, to fit a narrow terminal
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, gap))
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(as_text, row))
    if title:
        console().print(title, style="bold")
    console().print(table)


@contextmanager
def only_json() -> Iterator[None]:
    """All other printing, such as that of a user's own code, goes to standard error."""
    token = _json_stream.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_stream.reset(token)


def print_json(rows: Iterable[Mapping[str, Any]]) -> None:
    print(to_json(list(rows)), file=_json_stream.get(sys.stdout))
