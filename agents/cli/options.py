"""Options that several commands share."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

if TYPE_CHECKING:
    from hiddenrule_env import Task

Seed = Annotated[int, Option(help="The same seed gives the same numbers.")]
Json = Annotated[bool, Option("--json", help="Print only a JSON list of rows.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
Feedback = Annotated[
    str | None,
    Option(
        metavar="none|reward|label",
        help="What the agent is told after each trial.",
        show_default="reward",
        rich_help_panel="Task",
    ),
]

_written: ContextVar[frozenset[str]] = ContextVar("task_options_written", default=frozenset())
_TASK_OPTIONS = {
    "schedule": (
        str,
        "hazard:0.02",
        "When the rule switches: hazard:P, every:N, random:N, blocks:A-B, at:T,T, never, "
        "or your own module:Class.",
    ),
    "rules": (
        str,
        "standard",
        "standard, rotations, permutations, grid:AxB, or module:NAME of a list of functions.",
    ),
    "horizon": (int, "200", "Trials in an episode."),
    "feedback_noise": (float, "0", "The chance that a reward is flipped."),
    "feedback_delay": (int, "0", "How many steps late the feedback arrives."),
    "m": (float, "1.5", "The centres are (±m, ±m)."),
    "s": (float, "0.8", "The spread of the points."),
}


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, where Click would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, written = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(written).items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise ValueError(
                    f"{option.opts[0]} is given {times} times, but takes one value. "
                    "To compare several, run the command for each"
                )
        return super().parse_args(ctx, args)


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
        given = {name: v for name in _TASK_OPTIONS if (v := options.pop(name)) is not None}
        _written.set(frozenset(given))
        command(task=_task(given), **options)

    with_task.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_task.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return with_task


def task_given() -> frozenset[str]:
    """Which of the task's options the command was given."""
    return _written.get()


def _task(keywords: dict[str, Any]) -> "Task":
    from hiddenrule_env.task import Task, schedules

    from ..specs import parse_part

    kind, _, rest = keywords.get("schedule", "").partition(":")
    if rest[:1].isalpha() and kind not in schedules.KINDS:
        keywords["schedule"] = parse_part(keywords["schedule"], {}, "schedule").build()
    return Task(**keywords | {"rules": rule_set(keywords.get("rules"))})


def rule_set(text: str | None) -> Any:
    """What `--rules` names: a built-in set, or the user's `module:NAME`."""
    from ..imports import import_name

    is_own = text and ":" in text and not text.lower().startswith("grid:")
    return import_name(str(text)) if is_own else text or "standard"
