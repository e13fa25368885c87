"""Prints the tables of docs/speed.md. It takes a few minutes, on a machine that is idle."""

from itertools import chain

from . import benchmark, ceilings, choice_tables, envs, files, fitting, groups, scaling, vec_env
from .timing import show

show(
    chain.from_iterable(
        part.rows()
        for part in (envs, vec_env, benchmark, ceilings, choice_tables, fitting, groups, files)
    )
)
print()
show(scaling.rows())
