"""`benchmark`: plan the cells, run those that are not yet saved, and gather the results."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from hiddenrule_env import Task
from hiddenrule_env.checks import one_of, whole_number
from hiddenrule_env.task import describe

from ..specs import Part, Spec
from . import pools
from .entrants import DEFAULT_AGENTS, Agents, entrants
from .plan import Tasks, make_plan
from .results import Results
from .store import Folder
from .suites import DIALS, MEMORY_SUITE, RUNGS, YARDSTICKS

PROFILE_EPISODES = 500
_TRAINING_COST = 50  # in cells that only play, so that the progress follows the time


class AgentFailed(UserWarning):
    """A policy raised an error. Its rows hold the message, and the other rows are whole."""


def benchmark(
    agents: Agents = DEFAULT_AGENTS,
    tasks: Tasks = Task(),  # noqa: B008 (frozen)
    *,
    episodes: int | None = None,
    seed: int = 0,
    feedback: str | None = None,
    versus: str | None = None,
    sweep: Mapping[str, Iterable[float]] | None = None,
    train_seeds: int = 1,
    measures: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
    reuse: bool = False,
    workers: int = 1,
    cluster: str | None = None,
    progress: Callable[[float], object] = lambda done: None,
) -> Results:
    """Play every agent on the same episodes of every task.

    Args:
        agents: specs or policies, or a dict of them by name. There a list holds the training seeds
            of one agent, and a dict by task its model for each task. The spec `train:KIND` trains
            `train_seeds` agents on each task.
        tasks: one task, several, or a dict by name such as `SUITE`.
        episodes: for each agent and task; by default 10,000, or 2,000 for a suite.
        feedback: `reward` unless given. It must be given for an agent that trained with labels.
        versus: the agent from which the rows give a paired difference; by default `bayes`.
        sweep: values for parameters of agents or tasks, such as `{"tau": [0.1, 0.3]}`.
        measures: also work out the behavioural measures. `out` implies it.
        out: a folder for the results and the report. A run that was cut short resumes from it.
        overwrite: start `out` afresh.
        reuse: keep the saved results of your own code and objects, which you have not changed.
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

    within_cell = 0.0
    weights = {
        key: _TRAINING_COST if cell.member and cell.member.trains else 1
        for key, cell in cells.items()
    }
    total = sum(weights.values())

    def advance(share: float) -> None:
        nonlocal within_cell
        within_cell += share
        progress((finished_weight + within_cell) / total)

    folder = None if out is None else Folder(out)
    with ExitStack() as stack:
        done = stack.enter_context(folder.open(plan, overwrite, reuse)) if folder else {}
        left = {key: cell for key, cell in cells.items() if key not in done}
        finished_weight = total - sum(weights[key] for key in left)
        if cluster:
            finished = pools.run_on_cluster(left, cluster)
        elif workers > 1:
            finished = pools.run_in_processes(left, workers)
        else:
            finished = pools.run_here(left, advance)
        for key, result in stack.enter_context(closing(finished)):
            if folder and "error" not in result:  # a failed cell is tried again next time
                folder.save_cell(key, result)
            done[key], within_cell = result, 0.0
            finished_weight += weights[key]
            advance(0)
        results = Results(plan, done, reused=len(cells) - len(left))
        if folder:
            folder.save_results(results)
    if results.failures:
        warnings.warn("\n".join(results.failures + results.tracebacks), AgentFailed, stacklevel=2)
    return results


def profile(
    memories: Any = (),
    agents: Agents = (),
    *,
    dials: Iterable[str] = tuple(DIALS),
    seeds: int = 1,
    steps: int | None = None,
    episodes: int = PROFILE_EPISODES,
    **options: Any,
) -> Results:
    """Train each memory on each rung of the memory suite by one recipe, and score it.

    Args:
        memories: built-in names, `module:Class`, or callables from a width to a torch module; or
            a dict of those by name.
        agents: any that `benchmark` takes, which play as they are.
        dials: some of `capacity`, `integration` and `delay`.
        seeds: how many of each memory to train on each rung.
        steps: the budget of env steps for each, if not the recipe's own.
        options: passed to `benchmark`, such as `out` and `workers`.
    """
    dials = [dials] if isinstance(dials, str) else list(dials)
    for dial in dials:
        one_of("a dial", dial, DIALS)
    tasks = {name: task for name, task in MEMORY_SUITE.items() if RUNGS[name][0] in dials}
    if not isinstance(memories, Mapping):
        listed = memories if isinstance(memories, list | tuple) else [memories]
        names = [m if isinstance(m, str) else getattr(m, "__name__", describe(m)) for m in listed]
        memories = dict(zip(names, listed, strict=True))
        if len(memories) < len(listed):
            raise ValueError("two memories have the same name; give each once, or use a dict")
    if options.get("feedback") == "none":
        raise ValueError("a profile needs feedback, since without any there is nothing to remember")
    if not memories and not agents:
        raise ValueError("give at least one memory or agent to profile")

    # Of the agents with a model for each task, those of other dials wait.
    given = entrants(agents, MEMORY_SUITE) if agents else {}
    entered: dict[str, Any] = {name: name for name in YARDSTICKS}
    for name, by_task in given.items():
        entered[name] = {task: group for task, group in by_task.items() if task in tasks}
        if not entered[name] or name in memories:
            raise ValueError(f"{name} needs a model for one of the dials, and a name of its own")
    recipe = {"inputs": "regions"} | ({} if steps is None else {"steps": steps})
    for name, memory in memories.items():
        entered[name] = Spec(Part("recurrent", "train", {"memory": memory, **recipe}), ())
    return benchmark(entered, tasks, train_seeds=seeds, episodes=episodes, **options)
