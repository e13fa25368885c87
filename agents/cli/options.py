"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from hiddenrule_env import Task

Seed = Annotated[int, Option(help="The same seed gives the same numbers.")]
Json = Annotated[bool, Option("--json", help="Print only a JSON list of rows.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
Feedback = Annotated[
    str,
    Option(
        metavar="none|reward|label",
        help="What the agent is told after each trial.",
        rich_help_panel="Task",
    ),
]

_TASK_OPTIONS = {
    "schedule": (
        str,
        "hazard:0.02",
        "When the rule switches: hazard:P, every:N, random:N, blocks:A-B, at:T,T, never, "
        "or your own module:Class.",
    ),
    "rules": (str, "standard", "standard, rotations, or module:NAME of four functions."),
    "horizon": (int, "200", "Trials in an episode."),
    "feedback_noise": (float, "0", "The chance that a reward is flipped."),
    "m": (float, "1.5", "The centres are (±m, ±m)."),
    "s": (float, "0.8", "The spread of the points."),
}


def task_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `task` argument into an option for each keyword of `Task`."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "task"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=Option(None, help=text, show_default=default, rich_help_panel="Task"),
            annotation=kind | None,
        )
        for name, (kind, default, text) in _TASK_OPTIONS.items()
    ]

    @functools.wraps(command)
    def with_task(**options: Any) -> None:
        given = {name: options.pop(name) for name in _TASK_OPTIONS}
        task = _task({name: value for name, value in given.items() if value is not None})
        command(task=task, **options)

    with_task.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_task.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return with_task


def _task(keywords: dict[str, Any]) -> "Task":
    from hiddenrule_env import Task, schedules

    from ..specs import parse_part

    kind, _, rest = keywords.get("schedule", "").partition(":")
    if rest[:1].isalpha() and kind not in schedules.KINDS:
        keywords["schedule"] = parse_part(keywords["schedule"], {}, "schedule").build()
    return Task(**keywords | {"rules": rule_set(keywords.get("rules"))})


def rule_set(text: str | None) -> Any:
    """What `--rules` names: a built-in set, or the user's `module:NAME`."""
    from ..specs import import_name

    return import_name(text) if text and ":" in text else text or "standard"
