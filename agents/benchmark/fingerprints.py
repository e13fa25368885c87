"""Telling whether an agent or a task is the one that an earlier run used."""

import hashlib
import inspect
import pickle
import uuid
from contextlib import suppress
from functools import cache
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np


def fingerprint(thing: object) -> str:
    """A digest of an object's data and of its classes' source, the same in every process."""
    digest = hashlib.sha256()
    try:
        _Pickler(SimpleNamespace(write=digest.update)).dump(thing)
    except Exception:  # it cannot be compared, so it matches nothing
        return uuid.uuid4().hex[:20]
    return digest.hexdigest()[:20]


class _Pickler(pickle.Pickler):
    """Writes code and tensors by content, where pickle would write a name or an address."""

    def persistent_id(self, thing: Any) -> object:
        if isinstance(thing, str):
            return thing.encode()  # or the digest depends on which are interned
        if isinstance(thing, FunctionType):
            closure = [cell.cell_contents for cell in thing.__closure__ or ()]
            return _source(thing.__code__), thing.__defaults__, closure
        if isinstance(thing, type):
            return [_source(base) for base in thing.__mro__]
        if isinstance(thing, ModuleType):
            return thing.__name__
        if isinstance(thing, np.random.Generator):
            return b"generator"  # `reset` hands a policy the one that counts
        if hasattr(type(thing), "detach") and hasattr(thing, "cpu"):
            return thing.detach().cpu().numpy()
        return None


@cache
def _source(code: Any) -> str:
    module = getattr(code, "__module__", "").partition(".")[0]
    if module not in ("torch", "numpy", "stable_baselines3", "hiddenrule_agents", "hiddenrule_env"):
        with suppress(OSError, TypeError):  # built in, or typed at a prompt
            return inspect.getsource(code)
    return str(getattr(code, "__qualname__", None) or code.co_code)
