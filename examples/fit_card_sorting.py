"""Fit agents to a log from another task: card sorting, with three rules and four piles."""

import numpy as np
import pandas as pd

from hiddenrule_agents.fitting import compare, fit_agent

# Made-up sorters. Each keeps a rule while it is right, and lapses on one card in ten.
rng, rows = np.random.default_rng(0), []
for subject in ("001", "002", "003"):
    guess = rng.integers(3)
    for trial in range(128):
        piles = rng.permutation(4)[:3] + 1  # where the card goes by colour, shape and number
        pile = piles[guess] if rng.random() > 0.1 else rng.integers(1, 5)
        correct = pile == piles[trial // 16 % 3]
        guess = guess if correct else (guess + rng.integers(1, 3)) % 3
        rows.append((subject, trial, *piles, pile, correct))
log = pd.DataFrame(rows, columns=["id", "trial", "colour", "shape", "number", "pile", "correct"])

ours = ["subject", "rule_0", "rule_1", "rule_2", "action", "reward"]
columns = dict(zip(ours, log.columns.drop("trial"), strict=True))
fits = [fit_agent(spec, log, columns=columns) for spec in ("wsls+epsilon", "delta", "attention")]
print(compare(*fits).round(2).to_string(index=False))
print(min(fits, key=lambda fit: fit.bic).summary())
