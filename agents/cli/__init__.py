"""The `hiddenrule` command. Each command parses, calls the library and prints.

Commands import the library inside their functions, so that `--help` answers at once.
"""

import io
import sys
from contextlib import nullcontext

import typer

from .benchmark import benchmark
from .ceiling import ceiling
from .fit import fit
from .measures import measures
from .output import as_text, only_json
from .play import play
from .recover import recover
from .simulate import simulate
from .train import train

app = typer.Typer(
    help="Benchmark, train and fit agents on a task whose hidden rule switches without warning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (benchmark, ceiling, train, simulate, measures, fit, recover, play):
    app.command()(command)


@app.callback()
def _find_users_modules() -> None:
    # As under `python -m`, `module:Class` finds a file in the current folder. It goes last, so
    # that such a file cannot shadow a library.
    sys.path.append("")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with only_json() if "--json" in sys.argv and "--help" not in sys.argv else nullcontext():
            app()
    except (ValueError, TypeError, OSError) as error:
        from ..errors import one_line

        print(f"error: {as_text(one_line(error))}", file=sys.stderr)
        sys.exit(1)
