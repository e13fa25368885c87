"""Fitting a learner and a head to a trial log."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from hiddenrule_env.checks import whole_number

from ..logs import Log, read_log
from ..tables import Source
from .agents.diagnostics import diagnosed
from .agents.likelihood import Likelihood
from .agents.model import AgentLike, Model
from .agents.result import AgentFit
from .agents.separate import fit_separately, people_of
from .groups.held_out import held_out_scores
from .groups.hierarchy import fit_hierarchy
from .optimize import MAX_STARTS
from .results import left_out


def fit_agent(
    agent: AgentLike,
    data: Log | Source,
    *,
    pooled: bool = False,
    hierarchical: bool = False,
    group: str | None = None,
    fix: Mapping[str, Any] | None = None,
    starts: int | None = None,
    held_out: bool = False,
    **reading: Any,
) -> AgentFit:
    """Fit an agent to a log. By default, each subject's estimates maximise their own likelihood.

    Args:
        agent: a spec such as `delta:decay=free+softmax`, an `Agent`, or a learner. The head is
            softmax unless given. Parameters that are written are fixed. The rest are free, but
            optional ones only when asked.
        data: a log: a file, several, a DataFrame, or the result of `read_log`.
        pooled: fit one set of parameters to everyone.
        hierarchical: fit the subjects together, as draws from a population.
        group: the column that names each subject's group. It implies `hierarchical`.
        fix: more parameters to fix, to set "free", or to free within (low, high).
        starts: from how many points to climb: by default 5 for each of the learner's free
            parameters.
        held_out: also score each episode as predicted from the subject's other episodes.
        reading: keywords of `read_log`, such as `columns` and `recode`.
    """
    model, hierarchical = Model.of(agent, fix), hierarchical or group is not None
    if pooled and hierarchical:
        raise ValueError("a pooled fit has one set of parameters, so no hierarchy and no groups")
    if starts is not None and hierarchical:
        raise ValueError("starts is for separate and pooled fits, not for hierarchical ones")
    starts = None if starts is None else whole_number("starts", starts, 1, MAX_STARTS)
    log = read_log(data, group=group, **reading)
    likelihood, people = Likelihood(model, log), people_of(log, pooled)
    if hierarchical:
        fit: AgentFit = fit_hierarchy(likelihood, people)
    else:
        fit = fit_separately(likelihood, people, starts, pooled=pooled)
    notes = [*log.notes, *model.notes, *([] if pooled else left_out(log.subjects, fit.fits))]
    return dataclasses.replace(
        diagnosed(fit, people),
        notes=[*notes, *fit.notes],
        held_out=held_out_scores(likelihood, people) if held_out else {},
    )
