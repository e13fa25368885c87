"""The study's setting: a GRU that sees only points stops at 75%, however long it trains."""

import argparse

from hiddenrule_agents.training import train
from hiddenrule_env import Task, evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
steps = parser.parse_args().steps

# The study trains on four random switches, and tests on one every 50 trials.
for feedback in ("none", "reward"):
    trained = train("recurrent", Task(schedule="random:4"), feedback=feedback, steps=steps)
    result = evaluate(trained.agent(), Task(schedule="every:50"), 4000, feedback=feedback)
    print(f"{feedback:<8}{result.accuracy:.1%} ({result.ci_low:.1%} to {result.ci_high:.1%})")
