"""`hiddenrule train`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from .options import Feedback, Json, Overwrite, Seed, task_options
from .output import check_outputs, print_json, print_table, progress_bar, say
from .signals import stoppable, uninterrupted

if TYPE_CHECKING:
    from hiddenrule_env import Task

    from ..training import Trained

TEST_EPISODES = 4000
MAX_TEST_TRIALS = 2_000_000


@task_options
def train(
    task: "Task",
    kind: Annotated[str, Argument(metavar="recurrent|dqn|ppo", help="The kind of agent.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the agent to.")],
    memory: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The memory of recurrent: gru, lstm, mingru, deltanet, transformer, window, "
            "or your own module:Class.",
            show_default="gru",
        ),
    ] = None,
    inputs: Annotated[
        str,
        Option(
            metavar="points|regions",
            help="What recurrent reads. With regions it follows the recipe of profile.",
        ),
    ] = "points",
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
    feedback: Feedback = None,
    seed: Seed = 0,
    device: Annotated[str, Option(help="A torch device, such as cpu or cuda.")] = "cpu",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Train a neural agent, and save it as a folder. Ctrl-C keeps what it has learnt."""
    from hiddenrule_env.ideal import check_tractable

    from .. import training
    from ..specs import parse_head
    from ..training.checkpoint import check_destination

    check_outputs(folders=[out], overwrite=overwrite)
    check_destination(out, overwrite)
    episodes = min(TEST_EPISODES, max(MAX_TEST_TRIALS // task.horizon, 2))
    check_tractable(task, episodes)
    explorer = None if head is None else parse_head(head)
    bar = progress_bar()
    line = bar.add_task("starting", total=None)
    latest: Trained | None = None

    def show(trained: "Trained") -> None:
        nonlocal latest
        latest = trained
        text = f"accuracy {trained.curve[-1].accuracy:.2%}, ceiling {trained.ceiling:.2%}"
        bar.update(line, description=text, completed=trained.steps, total=trained.settings["steps"])
        if bar.disable:  # a log file gets lines instead
            say(f"{trained.steps:,} steps: {text}", stderr=True)

    finished = False
    with uninterrupted():
        with suppress(KeyboardInterrupt), stoppable(), bar:
            training.train(
                kind,
                task,
                feedback="reward" if feedback is None else feedback,
                seed=seed,
                steps=steps,
                memory=memory,
                inputs=inputs,
                head=explorer,
                device=device,
                progress=show,
            )
            finished = True
        if latest is None or not latest.steps:
            raise Exit(130)
        latest.save(out, overwrite)
    if not finished:
        say(f"Stopped. Saved {out} as it was at {latest.steps:,} steps.", stderr=True)
        raise Exit(130)
    _test(latest, task, episodes, out, seed, json)


def _test(
    trained: "Trained", task: "Task", episodes: int, out: Path, seed: int, json: bool
) -> None:
    """Print the greedy accuracy on fresh episodes."""
    from hiddenrule_env import evaluate

    from ..agent import Agent
    from ..learners import Bayes

    own, bayes = (
        evaluate(Agent(learner), task, episodes, seed, trained.learner.feedback)
        for learner in (trained.learner, Bayes())
    )
    improving = trained.still_improving
    if json:
        row = {"task": str(task), "agent": str(out), "steps": trained.steps, "episodes": episodes}
        figures = {"accuracy": own.accuracy, "ci_low": own.ci_low, "ci_high": own.ci_high}
        print_json([{**row, **figures, "bayes": bayes.accuracy, "still_improving": improving}])
        return
    say(f"Saved {out} after {trained.steps:,} steps.")
    if improving:
        say("It was still improving, so more --steps would help.")
    print_table(
        ["agent", "accuracy", "95% interval"],
        [
            (name, f"{result.accuracy:.2%}", f"{result.ci_low:.2%} to {result.ci_high:.2%}")
            for name, result in [(str(out), own), ("bayes", bayes)]
        ],
        title=f"On {episodes:,} fresh episodes of {task}",
    )
