"""Parallel maps over threads, local processes or a Dask cluster.

A cluster task is sent as pickled bytes, so a task that is retried after a worker failure starts from the same
state. Bytes also prevent joblib from scattering an argument, which would be lost with its worker.
"""

import math
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager, suppress
from functools import cached_property, partial
from threading import Lock

import joblib
from numba.core import event
from threadpoolctl import ThreadpoolController

from pathboost.exceptions import InputError

_LOCAL_BACKEND_MODULE = joblib.ParallelBackendBase.__module__  # defines the threading and process backends
_PROCESS_STARTUP_SECONDS = 3.0
_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60


class _SingleThreadedBlas(ContextDecorator):
    """Limit BLAS to one thread: the matrices are small, and its idle threads spin on the cores.

    The limit is process-wide, so it is reference-counted and lifted when the last user exits.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._user_count = 0

    @cached_property
    def _controller(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            self._user_count += 1
            if self._user_count == 1:
                self._limiter = self._controller.limit(limits=1, user_api="blas")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if not self._user_count:
                self._limiter.restore_original_limits()


single_threaded_blas = _SingleThreadedBlas()


@single_threaded_blas
def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """Apply `function` to each item on `n_jobs` threads (None or -1: one per core), preserving order."""
    items = list(items)
    thread_count = n_jobs or -1
    if thread_count < 0 and len(items) > 1:
        thread_count += joblib.cpu_count() + 1
    if min(thread_count, len(items)) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(thread_count, len(items))) as executor:
        return list(executor.map(function, items))


def map_in_threads_or_cluster[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """As `map_in_threads`, but on the cluster if one is active, so `function` must return all that it mutates."""
    map_function = map_in_processes if is_cluster_active(n_jobs) else map_in_threads
    return list(map_function(function, items, n_jobs))


def is_cluster_active(n_jobs: int | None = None) -> bool:
    """Return whether the caller selected a joblib backend such as Dask. False inside a Dask worker."""
    if n_jobs == 1 or type(joblib.parallel.get_active_backend()[0]).__module__ == _LOCAL_BACKEND_MODULE:
        return False
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return not distributed.get_worker()
    return True


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> Iterator[Result]:
    """Apply `function` to each item, in order, on the cluster or in `n_jobs` processes (None: one per core)."""
    supports_generator = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(n_jobs or -1, return_as="generator" if supports_generator else "list")
    if is_cluster_active(n_jobs):
        tasks = (joblib.delayed(_run_task)(_serialize(partial(function, item))) for item in items)
        yield from map(pickle.loads, parallel(tasks))
    else:
        yield from map(function, items) if n_jobs == 1 else parallel(map(joblib.delayed(function), items))


def map_until_startup_cost[Item, Result](
    function: Callable[[Item], Result], items: Iterator[Item], n_jobs: int | None = None
) -> Iterator[Result]:
    """Apply `function` in this thread until it has used the CPU time that worker processes need to start.

    The remaining items stay in `items`, for `map_in_processes`. Small inputs thus never start a process.
    """
    if is_cluster_active(n_jobs):
        return
    remaining_seconds = _PROCESS_STARTUP_SECONDS if joblib.effective_n_jobs(n_jobs or -1) > 1 else math.inf
    for item in items:
        start_time = time.thread_time()
        compile_seconds: list[float] = []  # wall time; compilation does not recur for the next item
        with event.install_timer("numba:compiler_lock", compile_seconds.append):
            result = function(item)
        remaining_seconds -= max(0, time.thread_time() - start_time - sum(compile_seconds))
        yield result
        if remaining_seconds <= 0:
            return


@contextmanager
def use_dask_cluster(address: str) -> Iterator[None]:
    """Within the block, run parallel maps on the workers of the Dask scheduler at `address`."""
    try:
        import dask
        import distributed
    except ImportError:
        raise InputError('A Dask cluster needs Dask: pip install "dask[distributed]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}).") from error
    # Silence Dask's advice to scatter large tasks: see the module docstring.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
            with joblib.parallel_config(backend="dask", wait_for_workers_timeout=_WORKER_TIMEOUT_SECONDS):
                yield
        except (TimeoutError, CancelledError, distributed.KilledWorker) as error:
            raise InputError(f"The Dask cluster at {address} could not finish the work. {error}") from error


def _serialize(value: object) -> bytes:
    import cloudpickle  # a dependency of Dask

    return cloudpickle.dumps(value)


def _run_task(task: bytes) -> bytes:
    return _serialize(pickle.loads(task)())
