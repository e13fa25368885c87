"""Can this design tell these parameters and models apart? After Wilson and Collins (2019)."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hiddenrule_env import Task
from hiddenrule_env.checks import Array, whole_number
from hiddenrule_env.rules import RULES
from hiddenrule_env.sampler import BATCH_EPISODES
from hiddenrule_env.seeds import Purpose, generator

from ...agent import Agent
from ...files import atomically, check_free
from ...logs import read_log, simulate_log
from ...tables import write_table
from ..agents.fit import fit_agent, winners
from ..agents.model import AgentLike, Model
from ..optimize.axes import axis_of

Range = tuple[float, float]

# Where simulated subjects do the task neither perfectly nor at random.
RANGES: dict[str, Range] = {
    "tau": (0.1, 0.5),
    "eps": (0.02, 0.4),
    "hazard": (0.01, 0.2),
    "noise": (0.01, 0.3),
    "decay": (0.0, 0.3),
    "focus": (0.5, 3.0),
}


@dataclass(frozen=True, eq=False)
class Recovery:
    parameters: pd.DataFrame  # model, subject, parameter, true, fitted, se
    confusion: pd.DataFrame  # P(best by BIC = column | simulated = row)

    @property
    def inversion(self) -> pd.DataFrame:
        """P(simulated = row | best by BIC = column), if the models are equally common."""
        return self.confusion / self.confusion.sum()

    def summary(self) -> pd.DataFrame:
        """For each parameter: the rank correlation of true and fitted values, the median error
        and its size, and how often the true value is within 1.96 standard errors, if there is one.
        """
        rows = []
        for (model, name), each in self.parameters.groupby(["model", "parameter"], sort=False):
            error = each["fitted"] - each["true"]
            correlation = each[["true", "fitted"]].rank().corr().iloc[0, 1]
            covered = (error.abs() <= 1.96 * each["se"])[each["se"].notna()].mean()
            rows.append((model, name, correlation, error.median(), error.abs().median(), covered))
        columns = ["model", "parameter", "correlation", "bias", "error", "coverage"]
        return pd.DataFrame(rows, columns=columns)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the tables and pictures. Other files in the folder are left alone."""
        from .pictures import confusion_figure, parameter_figure

        folder = Path(folder)
        check_free(folder, overwrite=overwrite)
        tables = {"parameters": self.parameters, "confusion": self.confusion.reset_index()}
        figures = {"parameters": parameter_figure(self), "confusion": confusion_figure(self)}
        with ExitStack() as files:  # none is moved into place until all are written

            def scratch(name: str) -> Path:
                return files.enter_context(atomically(folder / name, overwrite=overwrite))

            for name, table in tables.items():
                write_table(table, scratch(f"{name}.csv"))
                figures[name].savefig(scratch(f"{name}.png"), dpi=130)


def recover(
    agents: Sequence[AgentLike],
    task: Task = Task(),  # noqa: B008 (frozen)
    subjects: int = 50,
    episodes: int = 1,
    seed: int | None = 0,
    feedback: str = "reward",
    *,
    ranges: Mapping[str, Range] | None = None,
    starts: int | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> Recovery:
    """Simulate subjects from each agent, and fit every agent to each of them.

    Args:
        agents: as for `fit_agent`. Each subject gets its own values of the free parameters.
        episodes: for each subject.
        ranges: from where to draw a parameter: evenly, or for a scale, evenly in its logarithm.
        progress: called now and then with the share that is done.
    """
    if isinstance(agents, str) or not agents:
        raise TypeError(f"agents must be a list of one or more agents, not {agents!r}")
    if not isinstance(task, Task):
        raise TypeError(f"recovery simulates a Task, not a {type(task).__name__}")
    models, ranges = [Model.of(agent) for agent in agents], ranges or {}
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise ValueError(f"each agent needs its own name, but they are {', '.join(names)}")
    for name in ranges.keys() - {name for model in models for name in model.free}:
        raise ValueError(f"no agent has a free parameter {name!r} to draw from a range")
    total = whole_number("subjects", subjects, 2) * whole_number("episodes", episodes, 1)
    whole_number("subjects × episodes", total, 1, BATCH_EPISODES)  # all play side by side
    drawn = [
        _draw(model, ranges, subjects, generator(seed, Purpose.FITTING, index))
        for index, model in enumerate(models)
    ]

    rows, confusion = [], []
    for index, (model, true) in enumerate(zip(models, drawn, strict=True)):
        values = {name: np.repeat(each, episodes) for name, each in true.items()}
        agent = Agent(model.learner.at(values), model.head.at(values))
        log = read_log(simulate_log(agent, task, subjects, episodes, seed, feedback))
        fits = []
        for rival in agents:
            fits.append(fit_agent(rival, log, starts=starts))
            progress((index + len(fits) / len(agents)) / len(agents))
        confusion.append(winners(fits).mean(1))
        rows += [
            (model.name, subject, name, each[place], fit.coef[name], fit.se[name])
            for name, each in true.items()
            for place, (subject, fit) in enumerate(fits[index].fits.items())
        ]
    return Recovery(
        pd.DataFrame(rows, columns=["model", "subject", "parameter", "true", "fitted", "se"]),
        pd.DataFrame(confusion, pd.Index(names, name="simulated"), names),
    )


def _draw(
    model: Model, ranges: Mapping[str, Range], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    whole = model.whole_values(RULES)
    values: dict[str, Array] = {}
    for name, declared in model.free.items():
        if name in whole:
            low, high = ranges.get(name, (whole[name][0], whole[name][-1]))
        else:
            axis = axis_of(name, declared)
            usual = sorted(axis.value(axis.typical(np.array([0.15, 0.85]))))
            if declared.positive:
                usual = [axis.start / 2, axis.start * 2]
            known = RANGES.get(name, usual)
            fits = declared.low <= known[0] and known[1] <= declared.high
            low, high = ranges.get(name, known if fits else usual)
        declared.check(name, np.array([low, high]))
        if not -math.inf < low <= high < math.inf:
            raise ValueError(
                f"the range of {name} must be finite and rise, not {low:g} to {high:g}"
            )
        if name in whole:
            values[name] = rng.integers(int(low), int(high) + 1, count)
        elif declared.positive:
            values[name] = np.exp(rng.uniform(math.log(low), math.log(high), count))
        else:
            values[name] = rng.uniform(low, high, count)
    return values
