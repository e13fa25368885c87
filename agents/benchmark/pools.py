"""Where cells run: here, in local processes, or on Dask. Each yields them as they finish."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
)
from contextlib import suppress

import cloudpickle

from .cells import Cell, Json, Progress, failure

Finished = Generator[tuple[str, Json], None, None]


def run_here(cells: Mapping[str, Cell], progress: Progress) -> Finished:
    for key, cell in cells.items():
        with suppress(Exception):  # play a copy where one can be made, as a worker would
            cell = pickle.loads(cloudpickle.dumps(cell))
        yield key, cell.run(progress)


def run_in_processes(cells: Mapping[str, Cell], workers: int) -> Finished:
    left, others = dict(cells), set(multiprocessing.active_children())
    # The workers share the cores. NumPy reads this as it loads, before any initializer runs.
    unset = "OMP_NUM_THREADS" not in os.environ
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        for key, result in _run_on(_processes(workers), _run_pickled, cells):
            del left[key]
            yield key, result
    except BrokenExecutor:
        # A policy took its process down, and the pool with it. A process for each cell that is
        # left shows which one it was.
        yield from _run_on(ThreadPoolExecutor(workers), _run_alone, left)
    finally:
        if unset:
            del os.environ["OMP_NUM_THREADS"]
        # After an error or Ctrl-C, do not wait for the cells that are under way.
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()


def run_on_cluster(cells: Mapping[str, Cell], address: str) -> Finished:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError('a cluster needs the extra: pip install ".[cluster]"') from None

    with Client(address, timeout=10, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        # Dask runs a lost worker's cells again, and gives up on one that keeps killing workers.
        executor = client.get_executor(pure=False)
        yield from _run_on(executor, _run_pickled, cells, fails_alone=(KilledWorker,))


def _run_on(
    executor: Executor,
    run: Callable[[bytes], Json],
    cells: Mapping[str, Cell],
    fails_alone: tuple[type[Exception], ...] = (),
) -> Finished:
    futures: dict[Future[Json], str] = {}
    try:
        for key, cell in cells.items():
            try:
                # Unlike pickle, cloudpickle can send a class that was defined in a notebook.
                payload = cloudpickle.dumps(cell)
            except Exception as error:
                yield key, {"error": f"it cannot be sent to a worker: {error}"}
            else:
                futures[executor.submit(run, payload)] = key
        for future in as_completed(futures):
            try:
                result = future.result()
            except fails_alone as error:
                result = failure(error)
            yield futures[future], result
    finally:
        for future in futures:
            future.cancel()
        executor.shutdown(wait=False)


def _run_pickled(payload: bytes) -> Json:
    try:
        cell: Cell = pickle.loads(payload)
    except Exception as error:  # such as a user's module that the worker cannot import
        return failure(error)
    return cell.run()


def _run_alone(payload: bytes) -> Json:
    with _processes(1) as pool:
        try:
            return pool.submit(_run_pickled, payload).result()
        except BrokenExecutor:
            return {"error": "its worker process died"}


def _processes(workers: int) -> ProcessPoolExecutor:
    # A fork of a process that has used torch or threads may hang.
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    sys.stdout = sys.stderr  # a policy's prints stay out of the results
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
