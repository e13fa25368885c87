"""Hierarchical fits, beside Stan, and as the number of people grows.

The row for Stan takes minutes. It needs the variable CMDSTAN to name a CmdStan folder, as it does
in a conda environment that has conda-forge's `cmdstan`.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hiddenrule_agents.fitting import fit_agent

from .timing import Row, run, show

REVERSAL = Path(__file__).parents[2] / "shared" / "data" / "reversal_trials.csv"
PEOPLE, TRIALS, CHAINS = 79, 128, 4


def reversal_study(people: int) -> pd.DataFrame:
    """People like those of the public reversal study, with its numbers of rules and trials."""
    rng = np.random.default_rng(0)
    alpha = 1 / (1 + np.exp(-rng.normal(-0.65, 0.28, people)))
    tau = np.exp(rng.normal(-1.13, 0.52, people))
    q, rule, rows = np.full(people, 0.5), rng.integers(2, size=people), []
    for trial in range(TRIALS):
        rule = rule ^ (rng.random(people) < 0.04)
        action = (rng.random(people) < 1 / (1 + np.exp((1 - 2 * q) / tau))).astype(int)
        reward = (action == rule) ^ (rng.random(people) < 0.15)
        q += alpha * ((action == reward) - q)
        columns = {"trial": trial, "rule_0": 0, "rule_1": 1, "action": action, "reward": 1 * reward}
        rows.append(pd.DataFrame({"subject": np.arange(people), **columns}))
    return pd.concat(rows).sort_values(["subject", "trial"], ignore_index=True)


def cpu_seconds(table: pd.DataFrame) -> float:
    start = time.process_time()
    fit_agent("delta", table, hierarchical=True)
    return time.process_time() - start


def stan(table: pd.DataFrame, cmdstan: str) -> tuple[float, pd.Series]:
    """The CPU time of four default chains, without compiling, and the posterior means."""
    table = table.dropna(subset="action")
    data = {
        "people": table["subject"].nunique(),
        "trials": len(table),
        "counts": table.groupby("subject", sort=False).size().tolist(),
        "first": (table["action"] == table["rule_0"]).astype(int).tolist(),
        "reward": table["reward"].astype(int).tolist(),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(Path(__file__).with_name("delta.stan"), folder)
        (folder / "data.json").write_text(json.dumps(data))
        subprocess.run(["make", folder / "delta"], cwd=cmdstan, check=True, stdout=sys.stderr)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = f"./delta sample num_chains={CHAINS} data file=data.json random seed=1"
        subprocess.run(command.split(), cwd=folder, check=True, stdout=sys.stderr)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        draws = pd.concat(pd.read_csv(path, comment="#") for path in folder.glob("output*.csv"))
    return seconds, draws[["mu.1", "sigma.1", "mu.2", "sigma.2"]].mean()


def rows() -> Iterator[Row]:
    public = REVERSAL.exists()
    table = pd.read_csv(REVERSAL) if public else reversal_study(PEOPLE)
    first, again = cpu_seconds(table), cpu_seconds(table)
    yield Row(
        f"hierarchical delta+softmax, {'the public' if public else 'a simulated'} reversal study, "
        f"{PEOPLE} people × {TRIALS} trials",
        f"{first:.2f} s of CPU time; {again:.2f} s once SciPy is loaded",
        "3 s",
    )
    if cmdstan := os.environ.get("CMDSTAN"):
        seconds, theirs = stan(table, cmdstan)
        ours = fit_agent("delta", table, hierarchical=True).population[["mean", "sd"]]
        gap = np.abs(ours.to_numpy().ravel() - theirs).max()
        measured = f"{seconds:.0f} s, {seconds / first:.0f}× ours; estimates within {gap:.3f}"
        yield Row("the same in Stan, four default chains, without compiling", measured, "50×")
    sizes = [PEOPLE, PEOPLE, 10 * PEOPLE, PEOPLE]  # the first loads SciPy, and does not count
    code = f"from perf.groups import *; print(*(cpu_seconds(reversal_study(n)) for n in {sizes}))"
    _, megabytes, output = run([sys.executable, "-c", code])
    _, before, many, after = map(float, output.split())
    yield Row(
        f"hierarchical delta+softmax, {10 * PEOPLE} simulated people against {PEOPLE}",
        f"{many:.1f} s, {2 * many / (before + after):.1f}× the cost, {megabytes:.0f} MB",
        "12×, 1 GB",
    )


if __name__ == "__main__":
    show(rows())
