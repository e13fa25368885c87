"""`hiddenrule simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Feedback, Overwrite, Seed, task_options
from .output import check_outputs, say

if TYPE_CHECKING:
    from hiddenrule_env import Task


@task_options
def simulate(
    task: "Task",
    agent: Annotated[str, Option(help="An agent spec, or a trained agent's folder.")],
    out: Annotated[
        Path,
        Option(help="A log (.csv, .tsv or .xlsx), or arrays with the posterior and states (.npz)."),
    ],
    subjects: Annotated[int, Option(min=1, help="How many copies of the agent play.")] = 20,
    episodes: Annotated[int, Option(min=1, help="Episodes for each subject.")] = 1,
    feedback: Feedback = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write the trials of an agent, as a log or as arrays."""
    from ..logs import simulate_log
    from ..recording import record
    from ..specs import make_agent
    from ..tables import check_writable, write_table

    trials = subjects * episodes * task.horizon
    if out.suffix.lower() == ".npz":
        check_outputs(files=[out], overwrite=overwrite)
        data = record(make_agent(agent, task), task, subjects * episodes, seed, feedback)
        data.save(out, overwrite=overwrite)
        right = data.actions == data.targets
    else:
        check_writable(out, overwrite=overwrite, rows=trials)
        log = simulate_log(make_agent(agent, task), task, subjects, episodes, seed, feedback)
        write_table(log, out, overwrite=overwrite)
        right = log["action"] == log["target"]
    say(f"Wrote {trials:,} trials to {out}. Accuracy: {right.mean():.4f}")
