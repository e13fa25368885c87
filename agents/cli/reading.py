"""Options of the commands that read a table."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_PANEL = "Reading the file"

File = Annotated[Path, Argument(help="A CSV, TSV or xlsx file.", show_default=False)]
Column = Annotated[
    list[str] | None,
    Option(
        metavar="OURS=YOURS",
        help="Your name for a column, as in subject=Participant; repeat for more.",
        rich_help_panel=_PANEL,
    ),
]
Recode = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN:OLD=NEW,...",
        help="Replace codes, as in reward:-1=0, or action:-1= for a miss; repeat for more.",
        rich_help_panel=_PANEL,
    ),
]
Sheet = Annotated[str | None, Option(help="Which sheet of a workbook.", rich_help_panel=_PANEL)]


def reading(
    column: list[str] | None, recode: list[str] | None, sheet: str | None
) -> dict[str, Any]:
    """These options as keywords of `read_log` and of the fitting functions."""
    codes: dict[str, dict[str, str]] = {}
    for item in recode or ():
        name, _, changes = item.partition(":")
        form = f"--recode {item!r}: write COLUMN:OLD=NEW, as in reward:-1=0"
        codes.setdefault(name.strip(), {}).update(pairs(changes.split(","), form))
    columns = pairs(column or [], "--column: write OURS=YOURS, as in subject=Participant")
    return {"columns": columns, "recode": codes, "sheet": sheet}


def pairs(items: list[str], how_to_write: str) -> dict[str, str]:
    """Texts of the form `key=value`, as a dict."""
    if not all("=" in item for item in items):
        raise ValueError(how_to_write)
    return {key.strip(): value.strip() for key, _, value in (i.partition("=") for i in items)}
