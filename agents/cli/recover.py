"""`hiddenrule recover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .fit import Starts
from .fit_output import print_frame
from .options import Feedback, Json, Overwrite, Seed, task_options
from .output import console, print_json, progress_share
from .reading import pairs

if TYPE_CHECKING:
    from hiddenrule_env import Task

AGENTS = ["wsls", "delta", "attention", "bayes"]


@task_options
def recover(
    task: "Task",
    agent: Annotated[
        list[str] | None,
        Option(help="An agent spec, as for fit; repeat for more.", show_default=", ".join(AGENTS)),
    ] = None,
    subjects: Annotated[int, Option(help="Simulated subjects for each agent.")] = 50,
    episodes: Annotated[int, Option(help="Episodes for each subject.")] = 1,
    ranges: Annotated[
        list[str] | None,
        Option("--range", metavar="NAME=LOW:HIGH", help="From where to draw a parameter."),
    ] = None,
    starts: Starts = None,
    feedback: Feedback = "reward",
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="A folder for the pictures and tables.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Check that parameters and models can be recovered from simulated choices."""
    from .. import fitting
    from ..files import check_free

    if out:
        check_free(out, overwrite=overwrite)
    agents, spans = agent or AGENTS, _spans(ranges or [])
    with progress_share("fitting") as progress:
        design = (agents, task, subjects, episodes, seed, feedback)
        found = fitting.recover(*design, ranges=spans, starts=starts, progress=progress)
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
    print_frame(summary, "Parameter recovery", left=2, number="{:.3f}")
    title = "Share of subjects that each model fits best, by BIC"
    print_frame(found.confusion.reset_index(), title, number="{:.2f}")
    console().print(f"Pictures and tables are in {out}" if out else "For pictures, add --out DIR")


def _spans(items: list[str]) -> dict[str, tuple[float, float]]:
    how_to_write = "--range: write NAME=LOW:HIGH, as in tau=0.1:1"
    texts = {name: text.partition(":") for name, text in pairs(items, how_to_write).items()}
    try:
        return {name: (float(low), float(high)) for name, (low, _, high) in texts.items()}
    except ValueError:
        raise ValueError(how_to_write) from None
