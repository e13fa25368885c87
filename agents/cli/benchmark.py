"""`hiddenrule benchmark`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Feedback, Json, Seed, task_options
from .output import print_json, print_table

if TYPE_CHECKING:
    from hiddenrule_env import Task


@task_options
def benchmark(
    task: "Task",
    agent: Annotated[list[str] | None, Option(help="An agent spec; repeat for more.")] = None,
    feedback: Feedback = "reward",
    episodes: int = 4000,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Rank agents by accuracy."""
    from hiddenrule_env import evaluate

    from ..learners import LEARNERS
    from ..specs import make_agent

    results = {
        spec: evaluate(make_agent(spec, task), task, episodes, seed, feedback)
        for spec in agent or LEARNERS
    }
    if json:
        print_json({"agent": spec, "accuracy": r.accuracy} for spec, r in results.items())
    else:
        print_table(["agent", "accuracy"], [(s, f"{r.accuracy:.4f}") for s, r in results.items()])
