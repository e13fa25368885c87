"""Where cells run: here, in local processes, or on Dask. Each yields them as they finish."""

import os
import pickle
import signal
import sys
import warnings
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import cloudpickle

from .cells import Cell, Json, Progress, failure

Finished = Generator[tuple[str, Json], None, None]


def run_here(cells: Mapping[str, Cell], progress: Progress) -> Finished:
    for key, cell in cells.items():
        with suppress(Exception):  # play a copy where one can be made, as a worker would
            cell = pickle.loads(cloudpickle.dumps(cell))
        yield key, cell.run(progress)


def run_in_processes(cells: Mapping[str, Cell], workers: int) -> Finished:
    """Each worker is a pool of its own, so a policy that kills its process fails alone."""
    import loky

    def new_worker() -> Any:
        threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
        # An idle worker ends by itself, so none is left behind by a run that was killed.
        return loky.ProcessPoolExecutor(1, timeout=10, initializer=_start_worker, env=threads)

    def start(worker: int) -> None:
        for key, payload in waiting:
            running[pools[worker].submit(_run_pickled, payload)] = key, worker
            break

    # Loky replaces a worker that idles, or whose memory grows, as it does when torch loads.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs")
    waiting, pools = _pickled(cells), [new_worker() for _ in range(min(workers, len(cells)))]
    running: dict[Any, tuple[str, int]] = {}
    try:
        for worker in range(len(pools)):
            start(worker)
        while running:
            for future in loky.wait(running, return_when=loky.FIRST_COMPLETED).done:
                key, worker = running.pop(future)
                if died := future.exception():
                    pools[worker] = new_worker()
                start(worker)
                yield key, {"error": "its worker process died"} if died else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def run_on_cluster(cells: Mapping[str, Cell], address: str) -> Finished:
    try:
        import distributed
    except ImportError:
        raise ValueError('a cluster needs the extra: pip install ".[cluster]"') from None

    dask: Any = distributed
    with dask.Client(address, timeout=10, set_as_default=False) as client:
        keys = {
            client.submit(_run_pickled, payload, pure=False): key
            for key, payload in _pickled(cells)
        }
        for future in dask.as_completed(keys, loop=client.loop):
            try:
                result = future.result()
            except dask.KilledWorker as error:  # Dask has tried it on several workers
                result = failure(error)
            except (CancelledError, OSError):
                raise ConnectionError(f"lost the Dask scheduler at {address}") from None
            yield keys[future], result


def _pickled(cells: Mapping[str, Cell]) -> Iterator[tuple[str, bytes | str]]:
    """Each cell's bytes, or why it has none. Cloudpickle can send a class from a notebook."""
    for key, cell in cells.items():
        try:
            payload = cloudpickle.dumps(cell)
        except Exception as error:
            payload = f"it cannot be sent to a worker, so run it with one worker: {error}"
        yield key, payload


def _run_pickled(payload: bytes | str) -> Json:
    try:
        return {"error": payload} if isinstance(payload, str) else pickle.loads(payload).run()
    except Exception as error:  # such as a user's module that the worker cannot import
        return failure(error)


def _start_worker() -> None:
    sys.stdout = sys.stderr  # a policy's prints stay out of the results
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
