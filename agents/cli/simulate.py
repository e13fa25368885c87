"""`hiddenrule simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Feedback, Overwrite, Seed, task_options
from .output import console

if TYPE_CHECKING:
    from hiddenrule_env import Task


@task_options
def simulate(
    task: "Task",
    agent: Annotated[str, Option(help="An agent spec, or a trained agent's folder.")],
    out: Annotated[Path, Option(help="The log to write: .csv, .tsv or .xlsx.")],
    subjects: Annotated[int, Option(help="How many copies of the agent play.")] = 20,
    episodes: Annotated[int, Option(help="Episodes for each subject.")] = 1,
    feedback: Feedback = "reward",
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write the trial log of an agent."""
    from ..logs import simulate_log
    from ..specs import make_agent
    from ..tables import check_writable, write_table

    check_writable(out, overwrite=overwrite, rows=subjects * episodes * task.horizon)
    log = simulate_log(make_agent(agent, task), task, subjects, episodes, seed, feedback)
    write_table(log, out, overwrite=overwrite)
    accuracy = (log["action"] == log["target"]).mean()
    console().print(f"Wrote {len(log):,} trials to {out}. Accuracy: {accuracy:.4f}")
