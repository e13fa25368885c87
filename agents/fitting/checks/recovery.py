"""Can this design tell these parameters and models apart? After Wilson and Collins (2019)."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiddenrule_env import Task, Trials
from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.evaluation import feedback_for, rollout
from hiddenrule_env.seeds import Purpose, generator

from ...agent import Agent
from ...learners import Random
from ...logs import Log, read_log
from ...tables import Source
from ..agents.model import AgentLike, Model
from ..agents.result import AgentFit
from ..agents.separate import people_of
from ..agents.simulation import played
from ..fit import fit_agent
from ..groups.comparison import log_evidences, winners
from ..groups.hierarchy import HierarchicalFit
from ..optimize import axis_of

Range = tuple[float, float]

SUBJECTS = 50
MAX_EPISODES, MAX_TRIALS = 8192, 4 * 10**6  # that one agent plays
# Where simulated subjects do the task neither perfectly nor at random.
RANGES: dict[str, Range] = {
    "tau": (0.1, 0.5),
    "eps": (0.02, 0.4),
    "hazard": (0.01, 0.2),
    "noise": (0.01, 0.3),
    "decay": (0.0, 0.3),
    "focus": (0.5, 3.0),
    "stay": (-0.1, 0.3),
}
COLUMNS = ["model", "subject", "parameter", "true", "fitted", "se", "low", "high"]
ESTIMATED = ("coef", "se", "low", "high")  # what a fit calls the last four


@dataclass(frozen=True, eq=False)
class Recovery:
    parameters: pd.DataFrame  # with COLUMNS
    confusion: pd.DataFrame  # P(highest evidence = column | simulated = row)

    @property
    def inversion(self) -> pd.DataFrame:
        """P(simulated = row | highest evidence = column), if the models are equally common."""
        return self.confusion / self.confusion.sum()

    def summary(self) -> pd.DataFrame:
        """For each parameter: the rank correlation of true and fitted values, the median error
        and its size, the share of subjects with a 95% interval, and how many of those are right.
        """
        rows = []
        for (model, name), each in self.parameters.groupby(["model", "parameter"], sort=False):
            error, bounded = each["fitted"] - each["true"], each["low"].notna()
            correlation = each[["true", "fitted"]].rank().corr().iloc[0, 1]
            covered = each["true"].between(each["low"], each["high"])[bounded].mean()
            errors = error.median(), error.abs().median()
            rows.append((model, name, correlation, *errors, bounded.mean(), covered))
        columns = ["correlation", "bias", "error", "with_interval", "coverage"]
        return pd.DataFrame(rows, columns=["model", "parameter", *columns])

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the tables and pictures. Other files in the folder are left alone."""
        from . import figures, folders

        tables = {"parameters": self.parameters, "confusion": self.confusion.reset_index()}
        drawings = {
            "parameters": figures.recovered(self.parameters, self.summary()),
            "confusion": figures.confusion(self.confusion, self.inversion),
        }
        folders.save(folder, tables, drawings, overwrite=overwrite)


def recover(
    agents: Sequence[AgentLike],
    task: Task | Log | Source = Task(),  # noqa: B008 (frozen)
    subjects: int | None = None,
    episodes: int | None = None,
    seed: int | None = 0,
    feedback: str | None = None,
    *,
    hierarchical: bool = False,
    group: str | None = None,
    ranges: Mapping[str, Range] | None = None,
    starts: int | None = None,
    progress: Callable[[float], object] = lambda share: None,
    **reading: Any,
) -> Recovery:
    """Simulate subjects from each agent, and fit every agent to each of them.

    Args:
        agents: as for `fit_agent`. Each subject gets its own values of the free parameters.
        task: a `Task`, or a log. Each agent is first fitted to a log, and then plays its design.
        subjects: by default 50, or a log's own. More than those repeat the log's designs.
        episodes: of a task, for each subject; by default 1.
        hierarchical, group, starts, reading: as for `fit_agent`.
        ranges: from where to draw a parameter: evenly, or for a scale, evenly in its logarithm.
        progress: called now and then with the share that is done.
    """
    if isinstance(agents, str) or not agents:
        raise TypeError(f"agents must be a list of one or more agents, not {agents!r}")
    models, ranges = [Model.of(agent) for agent in agents], ranges or {}
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise ValueError(f"each agent needs its own name, but they are {', '.join(names)}")
    if unknown := ranges.keys() - {name for model in models for name in model.free}:
        raise ValueError(f"no agent has a free parameter {min(unknown)!r} to draw from a range")

    if isinstance(task, Task):
        if group or reading:
            name = next(iter(reading), "group")
            raise ValueError(f"{name} says how to read a log, but no log was given")
        feedback = feedback_for([model.learner.instance for model in models], feedback)
        log, design = None, _task_design(task, subjects, episodes, seed, feedback)
        origins = list(design.by_subject())
    else:
        if episodes is not None:
            raise ValueError("a log's design has its own episodes; leave out the number")
        log = read_log(task, group=group, feedback=feedback, **reading)
        design, origins = _log_design(log.design(), subjects)

    models = [model.on(design.setting) for model in models]
    rngs = [generator(seed, Purpose.FITTING, index) for index in range(len(models))]
    drawn = [_drawn(m, ranges, len(origins), rng) for m, rng in zip(models, rngs, strict=True)]
    how: dict[str, Any] = {"hierarchical": hierarchical, "group": group, "starts": starts}
    owners = pd.factorize(design.subjects)[0]
    rows, confusion = [], []
    for index, (model, true, rng) in enumerate(zip(models, drawn, rngs, strict=True)):
        if log is not None and true.keys() - ranges.keys():
            fitted = _as_fitted(fit_agent(agents[index], log, **how), origins, rng)
            true |= {name: values for name, values in fitted.items() if name not in ranges}
        choices = played(model, design, {name: each[owners] for name, each in true.items()}, rng)
        fits = []
        for rival in agents:
            fits.append(fit_agent(rival, choices, **how))
            progress((index + len(fits) / len(agents)) / len(agents))
        confusion.append(winners(log_evidences(fits)).mean(1))
        rows += [
            (model.name, subject, name, each[place], *(getattr(fit, e)[name] for e in ESTIMATED))
            for name, each in true.items()
            for place, (subject, fit) in enumerate(fits[index].fits.items())
        ]
    return Recovery(
        pd.DataFrame(rows, columns=COLUMNS),
        pd.DataFrame(confusion, pd.Index(names, name="simulated"), names),
    )


def _task_design(
    task: Task, subjects: int | None, episodes: int | None, seed: int | None, feedback: str
) -> Log:
    """Actions never change a task's trials, so anyone's log of it will do."""
    episodes = whole_number("episodes", 1 if episodes is None else episodes, 1)
    total = whole_number("subjects", SUBJECTS if subjects is None else subjects, 2) * episodes
    _check_size(total, total * task.horizon)
    batches = rollout(Agent(Random()), task, total, seed, feedback)
    trials = Trials.stacked((Trials.join(batch, axis=1) for batch in batches), total)
    return Log.of(trials, task, *np.divmod(np.arange(total), episodes))


def _log_design(log: Log, subjects: int | None) -> tuple[Log, list[str]]:
    """The log's subjects, in turn and again if need be; and whose design each new one has."""
    people = people_of(log)
    count = len(people) if subjects is None else whole_number("subjects", subjects, 2, MAX_EPISODES)
    names = list(people)
    # An even selection keeps the groups' shares, where a file lists one group after another.
    origins = [names[place] for place in np.arange(count) * len(names) // count]
    episodes = np.concatenate([people[name] for name in origins])
    _check_size(len(episodes), log.lengths[episodes].sum())
    numbered = origins if count <= len(names) else [f"{n}: {o}" for n, o in enumerate(origins)]
    owners = np.array(numbered, object).repeat([len(people[name]) for name in origins])
    return replace(log.take(episodes), subjects=owners), origins


def _check_size(episodes: int, trials: int) -> None:
    whole_number("subjects × episodes", episodes, 1, MAX_EPISODES)
    whole_number("the number of simulated trials", trials, 1, MAX_TRIALS)


def _as_fitted(fit: AgentFit, origins: list[str], rng: np.random.Generator) -> dict[str, Array]:
    """Each subject's estimates, or new people from a population.

    Hierarchical estimates are pulled together, so they vary less than people do.
    """
    values = fit.values_of(origins)
    if isinstance(fit, HierarchicalFit):
        groups = fit.groups
        populations = [fit.population_of(groups.get(name, "")) for name in origins]
        for axis in fit.likelihood.model.axes():
            means, sds = np.array(
                [own.loc[axis.name, ["mean", "sd"]] for own in populations], float
            ).T
            if np.isnan(means).any():
                raise ValueError(f"{fit.model} cannot make these choices, so it has no population")
            values[axis.name] = axis.value(rng.normal(means, sds))
    return values


def _drawn(
    model: Model, ranges: Mapping[str, Range], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    values: dict[str, Array] = {}
    for name, declared in model.free.items():
        axis, usual = axis_of(name, declared), (declared.low, declared.high)
        if declared.positive:
            usual = (axis.start / 2, axis.start * 2)
        elif not declared.integer:
            usual = tuple(sorted(axis.value(axis.typical(np.array([0.15, 0.85])))))
        known = RANGES.get(name, usual)
        is_allowed = declared.low <= known[0] and known[1] <= declared.high
        low, high = ranges.get(name, known if is_allowed else usual)
        declared.check(name, np.array([low, high]))
        if not -math.inf < low <= high < math.inf:
            raise ValueError(
                f"the range of {name} must be finite and rise, not {low:g} to {high:g}"
            )
        if declared.integer:
            values[name] = rng.integers(int(low), int(high) + 1, count)
        elif declared.positive:
            values[name] = np.exp(rng.uniform(math.log(low), math.log(high), count))
        else:
            values[name] = rng.uniform(low, high, count)
    return values
