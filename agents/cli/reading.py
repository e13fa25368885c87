"""Options of the commands that read tables."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import rule_set

Files = Annotated[
    list[Path],
    Argument(help="Text files or spreadsheets, or a folder of them.", show_default=False),
]
LOG_ONLY = ("rows_in_order", "rules", "feedback", "actions")
_REPEATABLE = ("column", "recode", "where", "sheet")
# Each option's form, and its help. One without a form is a flag.
_OPTIONS = {
    "column": ("OURS=YOURS", "Your name for a column, as in subject=Participant; repeat for more."),
    "recode": (
        "COLUMN:OLD=NEW,...",
        "Replace codes, as in reward:-1=0, or action:-1= for a miss; repeat for more.",
    ),
    "where": ("COLUMN=V1,V2", "Keep only the rows with one of these values; repeat for more."),
    "one_per_file": ("", "Each file is one person, named after it."),
    "rows_in_order": ("", "The rows are the trials, in order; no trial column is read."),
    "rules": (
        "NAME",
        "For a log without rule_0, rule_1, ...: actions (a rule for each action, as in a bandit), "
        "or what labels its points: standard, rotations, permutations or module:NAME.",
    ),
    "feedback": ("none|reward|label", "What subjects were told, if not as the log says."),
    "actions": ("A,B,...", "All possible actions, if no rule gives some."),
    "sheet": ("NAME", "Which sheet of a workbook; repeat for more."),
    "encoding": ("NAME", "Of text that is not UTF-8, as in cp1252 or utf-16."),
}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `reading` argument into options. It gets those given, as keywords.

    An option that the command has already, as a task's `--rules`, serves for both.
    """
    own = {n: p for n, p in inspect.signature(command).parameters.items() if n != "reading"}
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=Option(
                None if form else False,
                f"--{name.replace('_', '-')}",
                metavar=form or None,
                help=text,
                rich_help_panel="Reading the files",
            ),
            annotation=list[str] | None if name in _REPEATABLE else str | None if form else bool,
        )
        for name, (form, text) in _OPTIONS.items()
        if name not in own
    ]

    @functools.wraps(command)
    def with_reading(**options: Any) -> None:
        given = {name: options[name] if name in own else options.pop(name) for name in _OPTIONS}
        reading = dict(_keyword(name, value) for name, value in given.items() if value)
        if "rules" in own and reading.get("rules") == "actions":
            options["rules"] = None  # it describes a log, and no task
        command(reading=reading, **options)

    parameters = [*own.values(), *added]
    with_reading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_reading


def _keyword(name: str, given: Any) -> tuple[str, Any]:
    """An option as a keyword of `read_log` and of the fitting functions."""
    how = f"--{name}: write {_OPTIONS[name][0]}"
    if given is True or name == "sheet":
        return name, given
    if name == "column":
        return "columns", pairs(given, f"{how}, as in subject=Participant")
    if name == "where":
        return name, {column: _split(values) for column, values in pairs(given, how).items()}
    if name == "recode":
        changes: dict[str, list[str]] = {}
        for column, _, codes in (item.partition(":") for item in given):
            own = codes.split(",") if codes.count("=") > 1 else [codes]  # an id may hold a comma
            changes.setdefault(column.strip(), []).extend(own)
        return name, {c: pairs(own, f"{how}, as in reward:-1=0") for c, own in changes.items()}
    parse: dict[str, Callable[[str], Any]] = {"actions": _split, "rules": rule_set}
    return name, parse.get(name, str)(given)


def _split(text: str) -> list[str]:
    return [value.strip() for value in text.split(",")]


def pairs(items: list[str], how_to_write: str) -> dict[str, str]:
    """Texts of the form `key=value`, as a dict."""
    found: dict[str, str] = {}
    for key, equals, value in (map(str.strip, item.partition("=")) for item in items):
        if not equals:
            raise ValueError(how_to_write)
        if found.setdefault(key, value) != value:
            raise ValueError(f"{how_to_write}; {key!r} is given twice")
    return found
