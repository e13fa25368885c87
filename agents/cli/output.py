"""Where results go: files, standard output, and standard error for progress."""

import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ..files import check_free, printable, to_json

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_json_stream: ContextVar[TextIO] = ContextVar("json_stream")


def check_outputs(
    *,
    tables: Iterable[Path | None] = (),
    folders: Iterable[Path | None] = (),
    files: Iterable[Path | None] = (),
    inputs: Sequence[Path] | None = (),
    overwrite: bool = False,
) -> None:
    """Refuse, before the work starts, each place where its results could not be saved."""
    tables, folders, files = (list(filter(None, paths)) for paths in (tables, folders, files))
    outputs = [*tables, *folders, *files]
    if not outputs:
        return
    from ..tables import check_writable, table_files

    for one, other in permutations(outputs, 2):
        if one.resolve().is_relative_to(other.resolve()):
            raise ValueError(f"each output needs a place of its own, but {other} holds {one}")
    for path in outputs:
        for data in table_files(inputs) if inputs else ():
            if data.resolve().is_relative_to(path.resolve()):
                raise ValueError(f"writing {path} would replace the data; choose another name")
        if path.exists() and path.is_dir() != (path in folders):
            raise ValueError(f"{path} is a {'folder' if path.is_dir() else 'file'}; choose another")
        if overwrite and Path.cwd().is_relative_to(path.resolve()):
            raise ValueError(f"writing {path} would replace the current folder; name one inside it")
        (check_writable if path in tables else check_free)(path, overwrite=overwrite)


def console(*, stderr: bool = False) -> "Console":
    """A console on which users' text stays text. Into a file or a pipe, lines are not folded."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: str, *, stderr: bool = False) -> None:
    """Print one line, which may hold a user's text."""
    console(stderr=stderr).print(printable(text), soft_wrap=True)


def print_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    if lines := [f"note: {note}" for note in notes]:
        for line in [*lines, ""]:
            say(line, stderr=stderr)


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
        job, logged = bar.add_task(printable(label), total=1), time.monotonic()

        def report(done: float) -> None:
            nonlocal logged
            bar.update(job, completed=done)
            if bar.disable and time.monotonic() > logged + 10:
                logged = time.monotonic()
                say(f"{label}: {done:.0%}", stderr=True)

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
        lines = "\n".join(map(printable, name.split("\n")))
        table.add_column(lines, justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    if title:
        console().print(printable(title), style="bold")
    console().print(table)


class _Forgiving:
    """A stream whose reader may leave, as `head` does, without ending the work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper):  # a name need not fit the terminal's encoding
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._unless_closed():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._unless_closed():
            self._stream.flush()

    @contextmanager
    def _unless_closed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


@contextmanager
def standard_streams(*, only_json: bool) -> Iterator[None]:
    """With `only_json`, all other printing, such as a user's own code's, goes to standard error."""
    out: Any = _Forgiving(sys.stdout)
    err: Any = _Forgiving(sys.stderr)
    token = _json_stream.set(out)
    try:
        with redirect_stdout(err if only_json else out), redirect_stderr(err):
            yield
    finally:
        _json_stream.reset(token)
        out.flush()


def print_json(rows: Iterable[Mapping[str, Any]]) -> None:
    print(to_json(list(rows)), file=_json_stream.get(sys.stdout))
