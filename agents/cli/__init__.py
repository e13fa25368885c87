"""The `hiddenrule` command. Each command parses, calls the library and prints.

Commands import the library inside their functions, so that `--help` answers at once.
"""

import sys
import traceback
from typing import Annotated

import typer

from .benchmark import benchmark
from .ceiling import ceiling
from .fit import fit
from .measures import measures
from .options import Command
from .output import say, standard_streams
from .play import play
from .profile import profile
from .recover import recover
from .simulate import simulate
from .train import train

app = typer.Typer(
    help="Benchmark, train and fit agents on a task whose hidden rule switches without warning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (profile, benchmark, ceiling, train, simulate, measures, fit, recover, play):
    app.command(cls=Command)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hiddenrule {version('hiddenrule')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_print_version),
    ] = False,
) -> None:
    # As under `python -m`, `module:Class` finds a file in the current folder. It goes last, so
    # that such a file cannot shadow a library.
    sys.path.append("")


def main() -> None:
    with standard_streams(only_json="--json" in sys.argv and "--help" not in sys.argv):
        try:
            app(windows_expand_args=False)  # a pattern may be part of a spec, as in 'runs/*'
        except (ValueError, TypeError, OSError) as error:
            from ..errors import in_users_code, one_line

            if in_users_code(error):
                traceback.print_exc()
            say(f"error: {one_line(error)}", stderr=True)
            sys.exit(1)
