"""`benchmark`: plan the cells, run those that are not yet saved, and gather the results."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path

from hiddenrule_env import Task
from hiddenrule_env.checks import whole_number

from . import pools
from .entrants import DEFAULT_AGENTS
from .names import Agents
from .plan import Tasks, make_plan
from .results import Results
from .store import Folder


class AgentFailed(UserWarning):
    """A policy raised an error. Its rows hold the message, and the other rows are whole."""


def benchmark(
    agents: Agents = DEFAULT_AGENTS,
    tasks: Tasks = Task(),  # noqa: B008 (frozen)
    *,
    episodes: int | None = None,
    seed: int = 0,
    feedback: str = "reward",
    versus: str | None = None,
    sweep: Mapping[str, Iterable[float]] | None = None,
    train_seeds: int = 1,
    measures: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
    workers: int = 1,
    cluster: str | None = None,
    progress: Callable[[float], object] = lambda done: None,
) -> Results:
    """Play every agent on the same episodes of every task.

    Args:
        agents: specs or policies, or a dict of them by name, where a list holds the training seeds
            of one agent. The spec `train:KIND` trains `train_seeds` agents on each task.
        tasks: one task, several, or a dict by name such as `SUITE`.
        episodes: for each agent and task; by default 10,000, or 2,000 for the suite.
        versus: the agent from which the rows give a paired difference; by default greedy Bayes.
        sweep: values for parameters, such as `{"tau": [0.1, 0.3]}`.
        measures: also work out the behavioural measures. `out` implies it.
        out: a folder for the results and the report. A run that was cut short resumes from it.
        overwrite: start `out` afresh.
        workers: the number of local processes.
        cluster: the address of a Dask scheduler to run on instead.
        progress: called now and then with the share of the run that is done.
    """
    workers = whole_number("workers", workers, 1, 1024)
    if cluster and workers > 1:
        raise ValueError("give workers or a cluster, not both")
    plan, cells = make_plan(
        agents,
        tasks,
        episodes=episodes,
        seed=seed,
        feedback=feedback,
        sweep=sweep or {},
        train_seeds=train_seeds,
        measures=measures or out is not None,
    )
    plan["versus"] = versus
    if versus is not None:
        Results(plan, {}).agent(versus)

    folder = None if out is None else Folder(out)
    done = folder.open(plan, overwrite=overwrite) if folder else {}
    left = {key: cell for key, cell in cells.items() if key not in done}
    within_cell = 0.0

    def advance(share: float) -> None:
        nonlocal within_cell
        within_cell += share
        progress((len(done) + within_cell) / len(cells))

    if cluster:
        finished = pools.run_on_cluster(left, cluster)
    elif workers > 1:
        finished = pools.run_in_processes(left, workers)
    else:
        finished = pools.run_here(left, advance)
    with closing(finished):
        for key, result in finished:
            if folder and "error" not in result:  # a failed cell is tried again next time
                folder.save_cell(key, result)
            done[key], within_cell = result, 0.0
            advance(0)

    results = Results(plan, done, reused=len(cells) - len(left))
    if folder:
        folder.save_results(results)
    for message in results.failures:
        warnings.warn(message, AgentFailed, stacklevel=2)
    return results
