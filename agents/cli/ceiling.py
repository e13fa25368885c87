"""`hiddenrule ceiling`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Json, task_options
from .output import print_json, print_table

if TYPE_CHECKING:
    from hiddenrule_env import Task


@task_options
def ceiling(
    task: "Task",
    feedback: Annotated[
        str | None,
        Option(
            metavar="none|reward|label",
            help="What the policy is told after each trial.",
            show_default="all three",
            rich_help_panel="Task",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Bounds on the best accuracy that any policy can reach."""
    from hiddenrule_env import evaluation, ideal

    kinds = evaluation.FEEDBACK if feedback is None else [feedback]
    found = {told: ideal.ceiling(task, told) for told in kinds}
    if json:
        print_json(
            {
                "task": str(task),
                "feedback": told,
                "lower": c.lower,
                "upper": c.upper,
                "kind": c.kind,
            }
            for told, c in found.items()
        )
        return
    rows = ([told, c.kind, ideal.bounds_text(c.lower, c.upper)] for told, c in found.items())
    print_table(["feedback", "bounds", "best accuracy"], rows, title=str(task), left=3)
