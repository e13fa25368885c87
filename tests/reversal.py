"""A two-armed reversal task and the delta rule, written without the package, to test it against."""

import numpy as np
import pandas as pd
from scipy.special import expit


def people(alpha, tau, trials=80, seed=0, episodes=1):
    """A log of delta+softmax, with a person for each alpha and tau."""
    rng, rows, n = np.random.default_rng(seed), [], len(alpha)
    for episode in range(episodes):
        q, rule = np.full(n, 0.5), rng.integers(2, size=n)  # q is the second arm's value
        for trial in range(trials):
            rule = rule ^ (trial % 20 == 0)
            action = (rng.random(n) < expit((2 * q - 1) / tau)).astype(int)
            reward = ((action == rule) ^ (rng.random(n) < 0.15)).astype(int)
            q += alpha * ((action == reward) - q)
            rows.append([np.arange(n), [episode] * n, [trial] * n, action, reward, rule])
    columns = ["subject", "episode", "trial", "action", "reward", "rule"]
    log = pd.DataFrame(np.hstack(rows).T, columns=columns).assign(rule_0=0, rule_1=1)
    return log.sort_values(columns[:3], ignore_index=True).astype({"subject": str})


def population(n, seed=0, alpha=(-0.4, 0.6), tau=(-1.4, 0.4), **options):
    """A log of n people from a normal population, and their true values."""
    rng = np.random.default_rng([seed, 1])
    true = {"alpha": expit(rng.normal(*alpha, n)), "tau": np.exp(rng.normal(*tau, n))}
    return people(**true, seed=seed, **options), pd.DataFrame(true, map(str, range(n)))


def softmax(lead, tau):
    return -np.logaddexp(0, -lead / tau)


def epsilon_greedy(lead, eps):
    return np.log((1 - eps) * (1 + np.sign(lead)) / 2 + eps / 2)


def loglik(log, alpha, second, head=softmax):
    """Of one person's rows, for arrays of parameters. `second` is the head's."""
    total = 0
    for _, episode in log.groupby("episode"):
        q = 0.5 + 0 * alpha
        for action, reward in zip(episode.action, episode.reward, strict=True):
            total = total + head((2 * q - 1) * (2 * action - 1), second)
            q = q + alpha * ((action == reward) - q)
    return total
