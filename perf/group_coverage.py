"""How often hierarchical fits' intervals are right: the table in docs/groups.md.

It takes about ten minutes. `python -m perf.group_coverage 0.1` simulates a tenth as many studies.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiddenrule_agents.fitting import fit_agent, simulate_log
from hiddenrule_agents.fitting.agents.model import Model
from hiddenrule_env import Task
from hiddenrule_env.learning import Setting

TASK = Task(schedule="blocks:15-30", horizon=120, feedback_noise=0.1)
SEPARATE_FITS = 100  # people, from the first studies
# Each parameter's true mean and standard deviation, on its own scale. Both groups have the same.
POPULATION = {
    "alpha": (-0.4, 0.6),
    "alpha_error": (-0.4, 0.6),
    "decay": (-2.0, 0.5),
    "hazard": (-2.0, 0.6),
    "noise": (-0.8, 0.6),
    "stay": (0.05, 0.05),
    "tau": (-1.8, 0.4),
    "eps": (-2.0, 0.5),
}


class Study(NamedTuple):
    spec: str
    people: int  # in each of two groups; the very first has only five trials
    repeats: int


STUDIES = [
    Study("delta+softmax", 15, 200),
    Study("delta+softmax", 3, 200),
    Study("delta+epsilon_greedy", 8, 100),
    Study("bayes+softmax", 8, 100),
    Study("rw:alpha_error=free,stay=free+softmax", 8, 50),
    Study("delta:alpha_error=free,decay=free,stay=free+softmax+epsilon", 8, 25),
]


def simulated(study: Study, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A log, and its people's true parameters."""
    rng, count = np.random.default_rng(seed), 2 * study.people
    model = Model.of(study.spec).on(Setting.of(TASK))
    true = {a.name: a.value(rng.normal(*POPULATION[a.name], count)) for a in model.axes()}
    log = simulate_log(model.agent(true), TASK, count, seed=seed)
    person = log["subject"].astype(int)
    log = log.assign(subject=f"{seed}-" + log["subject"], group=person // study.people)
    return log[(person > 0) | (log["trial"] < 5)], pd.DataFrame(true, log["subject"].unique())


def judged(study: Study) -> dict[str, float]:
    """The share of each kind of interval that holds the truth, and the gain over separate fits."""
    hits: dict[str, list[bool]] = {"means": [], "sds": [], "people": [], "differences": []}
    logs, truths, estimates = [], [], []
    for seed in range(study.repeats):
        log, true = simulated(study, seed)
        fit = fit_agent(study.spec, log, group="group")
        for (_, name), row in fit.population.iterrows():
            hits["means"].append(row["mean_low"] <= POPULATION[name][0] <= row["mean_high"])
            hits["sds"].append(row["sd_low"] <= POPULATION[name][1] <= row["sd_high"])
        hits["differences"] += list((fit.differences["low"] < 0) & (fit.differences["high"] > 0))
        table = fit.table().set_index("subject")
        for name in true:
            hits["people"] += list(true[name].between(table[f"{name}_low"], table[f"{name}_high"]))
        if seed * len(true) < SEPARATE_FITS:
            logs.append(log), truths.append(true), estimates.append(table[true.columns])
    true, separate = pd.concat(truths), pd.DataFrame(fit_agent(study.spec, pd.concat(logs)).coef)
    ratios = (pd.concat(estimates) - true).abs().median() / (separate - true).abs().median()
    shares = {kind: float(np.mean(each)) for kind, each in hits.items()}
    return shares | {"least": ratios.min(), "most": ratios.max()}


if __name__ == "__main__":
    scale = float(sys.argv[1]) if sys.argv[1:] else 1.0
    print(
        "| model | people | studies | means | sds | people's values | false differences | error |"
    )
    print("|---" * 8 + "|")
    for study in STUDIES:
        study = study._replace(repeats=max(round(scale * study.repeats), 1))
        found = judged(study)
        shares = found["means"], found["sds"], found["people"], 1 - found["differences"]
        print(
            f"| `{study.spec}` | 2 × {study.people} | {study.repeats} | "
            + " | ".join(f"{share:.1%}" for share in shares)
            + f" | {found['least']:.2f} to {found['most']:.2f} |",
            flush=True,
        )
