"""Simulate the study of docs/tutorial-modelling.md: two groups, and one file for each person.

People choose between two shapes. The better one pays 80% of the time and the other 20%, and every
15 to 25 trials they swap. Everyone learns by Rescorla-Wagner, and the patients learn more slowly.
"""

from pathlib import Path

import numpy as np
import pandas as pd

PEOPLE, TRIALS, SHAPES = 20, 160, ["circle", "square"]
LEARNING_RATES = {"control": 0.55, "patient": 0.3}  # each group's median
TEMPERATURE = 0.15  # both groups' median

rng = np.random.default_rng(1)


def session(alpha, tau):
    blocks = rng.integers(15, 26, TRIALS)
    better = np.repeat((np.arange(TRIALS) + rng.integers(2)) % 2, blocks)
    values = np.full(2, 0.5)
    for trial in range(TRIALS):
        row = {"trial": trial + 1, "better": SHAPES[better[trial]]}
        if rng.random() > 0.01:  # otherwise they were too slow, and the row has no choice
            choice = np.argmax(values / tau + rng.gumbel(size=2))  # a draw from the softmax
            reward = int(rng.random() < (0.8 if choice == better[trial] else 0.2))
            values[choice] += alpha * (reward - values[choice])
            row |= {"choice": SHAPES[choice], "reward": reward}
        yield row


for group, median in LEARNING_RATES.items():
    folder = Path("study", group)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, PEOPLE + 1):
        alpha = 1 / (1 + np.exp(-rng.normal(np.log(median / (1 - median)), 0.5)))
        tau = np.exp(rng.normal(np.log(TEMPERATURE), 0.3))
        table = pd.DataFrame(session(alpha, tau)).astype({"reward": "Int64"})
        table.to_csv(folder / f"{group[0]}{number:02}.csv", index=False)
    print(f"Wrote {PEOPLE} files to {folder}")
