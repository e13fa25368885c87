"""From played episodes to a log's table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hiddenrule_env import Policy, Task
from hiddenrule_env.checks import one_of, whole_number
from hiddenrule_env.evaluation import FEEDBACK
from hiddenrule_env.evaluation.rollout import Record, records
from hiddenrule_env.rules import rule_answers

from .log import MOST_TRIALS


def log_frame(
    record: Record,
    feedback: str = "reward",
    subject: str | Sequence[str] = "0",
    episode: int | Sequence[int] | None = None,
) -> pd.DataFrame:
    """A record as a log. `subject` and `episode` are one value, or one for each episode.

    Episodes are numbered from 0 by default. Rules or feedback other than the default add the
    columns that `read_log` needs to tell.
    """
    one_of("feedback", feedback, FEEDBACK)
    n, horizon = record.actions.shape
    columns = {
        "subject": np.array(subject, object).reshape(-1, 1),
        "episode": np.reshape(np.arange(n) if episode is None else episode, (-1, 1)),
        "trial": np.arange(horizon),
        "x1": record.points[..., 0],
        "x2": record.points[..., 1],
    }
    if not np.array_equal(record.answers, rule_answers(record.points, "standard")):
        columns |= {f"rule_{i}": answers.astype(int) for i, answers in enumerate(record.answers)}
    columns |= {"action": record.actions.astype(int), "reward": record.rewards.astype(int)}
    if feedback == "label":
        columns["label"] = record.targets.astype(int)
    if feedback == "none":
        columns["feedback"] = np.array("none", object)
    annotations = {"rule": record.rules, "target": record.targets, "switch": record.switches}
    columns |= {name: values.astype(int) for name, values in annotations.items()}
    return pd.DataFrame({k: np.broadcast_to(v, (n, horizon)).flatten() for k, v in columns.items()})


def simulate_log(
    policy: Policy,
    task: Task = Task(),  # noqa: B008 (frozen)
    subjects: int = 1,
    episodes: int = 1,
    seed: int | None = 0,
    feedback: str = "reward",
) -> pd.DataFrame:
    """The log of `subjects` copies of a policy, each playing `episodes` episodes."""
    total = whole_number("subjects", subjects, 1) * whole_number("episodes", episodes, 1)
    whole_number("subjects × episodes × horizon", total * task.horizon, 1, MOST_TRIALS)
    frames, first = [], 0
    for record in records(policy, task, total, seed, feedback):
        subject, episode = np.divmod(first + np.arange(len(record.actions)), episodes)
        frames.append(log_frame(record, feedback, list(map(str, subject)), episode.tolist()))
        first += len(subject)
    return pd.concat(frames, ignore_index=True)
