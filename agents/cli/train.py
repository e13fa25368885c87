"""`hiddenrule train`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from .options import Feedback, Json, Overwrite, Seed, task_options
from .output import console, print_json, print_table, progress_bar
from .signals import stoppable, uninterrupted

if TYPE_CHECKING:
    from hiddenrule_env import Task

    from ..training import Trained

TEST_EPISODES = 4000
MOST_TEST_TRIALS = 2_000_000


@task_options
def train(
    task: "Task",
    kind: Annotated[str, Argument(metavar="recurrent|dqn|ppo", help="The kind of agent.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the agent to.")],
    head: Annotated[
        str | None,
        Option(
            help="How recurrent and dqn explore in training, such as epsilon_greedy:eps=0.2.",
            show_default="softmax",
        ),
    ] = None,
    steps: Annotated[
        int | None, Option(help="Env steps to train for.", show_default="tuned for each kind")
    ] = None,
    feedback: Feedback = "reward",
    seed: Seed = 0,
    device: Annotated[str, Option(help="A torch device, such as cpu or cuda.")] = "cpu",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train a neural agent, and save it as a folder. Ctrl-C keeps what it has learnt."""
    from .. import training
    from ..choice_rules import HEADS
    from ..specs import parse_part
    from ..training.folder import check_destination

    check_destination(out, overwrite)
    explorer = None if head is None else parse_part(head, HEADS, "head").build()
    bar = progress_bar()
    line = bar.add_task("starting", total=None)
    latest: Trained | None = None

    def show(trained: "Trained") -> None:
        nonlocal latest
        latest = trained
        text = f"accuracy {trained.curve[-1].accuracy:.2%}, ceiling {trained.ceiling:.2%}"
        bar.update(line, description=text, completed=trained.steps, total=trained.settings["steps"])
        if bar.disable:  # a log file gets lines instead
            console(stderr=True).print(f"{trained.steps:,} steps: {text}")

    finished = False
    with uninterrupted():
        with suppress(KeyboardInterrupt), stoppable(), bar:
            training.train(
                kind,
                task,
                feedback=feedback,
                seed=seed,
                steps=steps,
                head=explorer,
                device=device,
                progress=show,
            )
            finished = True
        if latest is None or not latest.steps:
            raise Exit(130)
        latest.save(out, overwrite)
    if not finished:
        console(stderr=True).print(f"Stopped. Saved {out} as it was at {latest.steps:,} steps.")
        raise Exit(130)
    _test(latest, task, out, seed, json)


def _test(trained: "Trained", task: "Task", out: Path, seed: int, json: bool) -> None:
    """Print the greedy accuracy on fresh episodes."""
    from hiddenrule_env import evaluate

    from ..agent import Agent
    from ..learners import Bayes

    episodes = min(TEST_EPISODES, max(MOST_TEST_TRIALS // task.horizon, 2))
    own, bayes = (
        evaluate(Agent(learner), task, episodes, seed, trained.learner.feedback)
        for learner in (trained.learner, Bayes())
    )
    if json:
        row = {"task": str(task), "agent": str(out), "steps": trained.steps, "episodes": episodes}
        figures = {"accuracy": own.accuracy, "ci_low": own.ci_low, "ci_high": own.ci_high}
        print_json([{**row, **figures, "bayes": bayes.accuracy}])
        return
    console().print(f"Saved {out} after {trained.steps:,} steps.")
    print_table(
        ["agent", "accuracy", "95% interval"],
        [
            (name, f"{result.accuracy:.2%}", f"{result.ci_low:.2%} to {result.ci_high:.2%}")
            for name, result in [(str(out), own), ("bayes", bayes)]
        ],
        title=f"On {episodes:,} fresh episodes of {task}",
    )
