"""Running torch code so that a seed reproduces it and its caller notices nothing."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_GLOBALS = threading.RLock()  # threads take turns, since they share the global generators


def find_device(name: str) -> torch.device:
    """The device, if it is here. SB3 would fall back to the CPU without a word."""
    found = torch.accelerator.current_accelerator(check_available=True)
    available = ["cpu"]
    if found is not None:
        indices = range(torch.accelerator.device_count())
        available += [found.type, *(f"{found.type}:{index}" for index in indices)]
    if str(name) not in available:
        raise ValueError(f"device {name!r} is not available; torch finds: {', '.join(available)}")
    return torch.device(name)


@contextmanager
def seeded(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Lends the global generators, which torch and SB3 draw from, seeded; then puts them back.

    It also holds torch to one thread: that is fastest for small networks, and sums come out the
    same whatever the number of cores.
    """
    seed = int(rng.integers(2**32))
    on_cpu = device.type == "cpu"
    with _GLOBALS, torch.random.fork_rng([] if on_cpu else [device], device_type=device.type):
        threads = torch.get_num_threads()
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            torch.set_num_threads(1)
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            (torch.default_generator if on_cpu else torch).manual_seed(seed)
            yield
        finally:
            torch.set_num_threads(threads)
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002
