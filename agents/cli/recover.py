"""`hiddenrule recover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .fit import Starts, files_and_models
from .options import Feedback, Json, Overwrite, Seed, task_given, task_options
from .output import check_outputs, print_json, progress_share, say
from .reading import pairs, reading_options

if TYPE_CHECKING:
    from hiddenrule_env import Task

AGENTS = ["wsls", "delta", "attention", "bayes"]


@reading_options
@task_options
def recover(
    task: "Task",
    reading: dict[str, Any],
    files: Annotated[
        list[Path] | None,
        Argument(help="Your logs, whose design the fitted agents play. Without any, the task."),
    ] = None,
    agent: Annotated[
        list[str] | None,
        Option(help="An agent spec, as for fit; repeat for more.", show_default=", ".join(AGENTS)),
    ] = None,
    hierarchical: Annotated[bool, Option("--hierarchical", help="Fit hierarchically.")] = False,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Fit hierarchically, by this column's groups.")
    ] = None,
    subjects: Annotated[
        int | None, Option(help="Simulated subjects for each agent.", show_default="50, or a log's")
    ] = None,
    episodes: Annotated[
        int | None, Option(help="Episodes of the task for each subject.", show_default="1")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        Option("--range", metavar="NAME=LOW:HIGH", help="From where to draw a parameter."),
    ] = None,
    starts: Starts = None,
    feedback: Feedback = None,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="A folder for the pictures and tables.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Check that parameters and models can be recovered from simulated choices."""
    from .. import fitting
    from .fit_output import print_frame

    files, agents = files_and_models(files or [], agent or [], at_least=0)
    reading.pop("feedback", None)
    if files and (given := task_given() - {"rules"}):
        raise ValueError(f"--{min(given).replace('_', '-')} sets a task, but a log has its own")
    if not files and reading.get("rules") != "actions":
        reading.pop("rules", None)  # they are the task's
    check_outputs(folders=[out], inputs=files, overwrite=overwrite)
    with progress_share("fitting") as progress:
        found = fitting.recover(
            *(agents or AGENTS, files or task, subjects, episodes, seed, feedback),
            hierarchical=hierarchical,
            group=group,
            ranges=_spans(ranges or []),
            starts=starts,
            progress=progress,
            **reading,
        )
    if out:
        found.save(out, overwrite=overwrite)
    summary = found.summary()
    if json:
        by_model = summary.set_index("parameter").groupby("model")
        each = {model: rows.drop(columns="model").to_dict("index") for model, rows in by_model}
        print_json(
            {"model": model, "parameters": each.get(model, {}), "confusion": shares.to_dict()}
            for model, shares in found.confusion.iterrows()
        )
        return
    print_frame(summary, "Parameter recovery", left=2, form=".3f")
    evidence = "marginal likelihood" if hierarchical or group else "BIC"
    title = f"Share of subjects that each model fits best, by {evidence}"
    print_frame(found.confusion.reset_index(), title)
    say(f"Pictures and tables are in {out}" if out else "For pictures, add --out DIR")


def _spans(items: list[str]) -> dict[str, tuple[float, float]]:
    how_to_write = "--range: write NAME=LOW:HIGH, as in tau=0.1:1"
    texts = {name: text.partition(":") for name, text in pairs(items, how_to_write).items()}
    try:
        return {name: (float(low), float(high)) for name, (low, _, high) in texts.items()}
    except ValueError:
        raise ValueError(how_to_write) from None
