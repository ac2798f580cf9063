"""A queue of background jobs, which keep running across reruns, page switches and reloads.

This module does not import Streamlit, and job functions must not call it: their threads have no session.
"""

import errno
import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from pathboost.exceptions import InputError

_LOGGER = logging.getLogger(__name__)
_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(eq=False)
class Job:
    """The state of one background job. Its worker thread writes the fields, and pages read them."""

    message: str = "Starting"
    fraction: float = 0.0  # progress, from 0 to 1
    partial_result: Any = None  # the latest value passed to `report_progress`
    result: Any = None  # the return value of the job function
    error_message: str = ""  # for the user; empty unless the job function raised
    error_type: type[Exception] | None = None
    stop_requested: bool = False
    submitted_at: float = field(default_factory=time.monotonic)
    future: Future[None] = field(default_factory=Future)

    @property
    def is_active(self) -> bool:
        """Whether the job is queued or running."""
        return not self.future.done()

    @property
    def is_queued(self) -> bool:
        """Whether the job is waiting for a worker thread."""
        return self.is_active and not self.future.running()

    def report_progress(self, fraction: float, message: str, partial_result: object = None) -> bool:
        """Record the progress and return `stop_requested`. If it is True, the job function should return early."""
        self.fraction = min(max(fraction, 0.0), 1.0)
        self.message = message
        if partial_result is not None:
            self.partial_result = partial_result
        return self.stop_requested

    def request_stop(self) -> None:
        """Ask a running job to return early. A queued job is cancelled, and has no result."""
        self.stop_requested = True
        self.future.cancel()


class JobQueue:
    """Runs `max_workers` jobs at a time, queues up to `max_queued` and retains the last `max_finished`."""

    def __init__(self, max_workers: int, max_queued: int, max_finished: int) -> None:
        self._executor = ThreadPoolExecutor(max_workers, thread_name_prefix="pathboost-job")
        self._max_active = max_workers + max_queued
        self._max_finished = max_finished
        self._jobs: dict[Hashable, Job] = {}
        self._lock = threading.Lock()

    def submit_job(self, key: Hashable, function: Callable[[Job], object]) -> Job:
        """Queue `function(job)` and return the job. If a job with this `key` is active, return that one instead."""
        with self._lock:
            active_jobs = {job_key: job for job_key, job in self._jobs.items() if job.is_active}
            if key in active_jobs:
                return active_jobs[key]
            if len(active_jobs) >= self._max_active:
                raise InputError(f"The server is busy with {len(active_jobs)} jobs. Try again in a minute.")
            finished_keys = [job_key for job_key in self._jobs if job_key not in active_jobs]
            for evicted_key in [*finished_keys[: -self._max_finished], key]:
                self._jobs.pop(evicted_key, None)
            job = self._jobs[key] = Job()
            job.future = self._executor.submit(_run_job, job, function)
            return job

    def get_job(self, key: Hashable) -> Job | None:
        return self._jobs.get(key)

    def remove_job(self, key: Hashable) -> None:
        """Stop the job with this `key`, if there is one, and release its result."""
        with self._lock:
            if job := self._jobs.pop(key, None):
                job.request_stop()

    def get_position(self, job: Job) -> int:
        """Return the 1-based position of `job` among the queued jobs."""
        with self._lock:
            queued_jobs = [other for other in self._jobs.values() if other.is_queued]
        return queued_jobs.index(job) + 1 if job in queued_jobs else 1

    def close(self) -> None:
        """Stop all jobs and wait for them. Call it before interpreter shutdown, when jobs cannot start threads."""
        with self._lock:
            for job in self._jobs.values():
                job.request_stop()
        self._executor.shutdown()


def describe_error(error: Exception) -> str:
    """Return the message to show to the user for `error`."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in _NO_SPACE_ERRNOS:
        return (
            f"The workspace could not be written: {error.strerror}. If the disk is full, free some space and "
            "try again. What was saved before is intact."
        )
    if isinstance(error, OSError | ImportError) and "libomp" in str(error):
        return "The Trees recipe needs the OpenMP library, which is missing. On macOS: brew install libomp"
    if isinstance(error, ImportError):
        return f"A library is missing or could not be loaded: {error}. Install PathBoost again."
    if isinstance(error, OSError):  # ctypes also raises it, without an errno, for a missing shared library
        return f"A file or library could not be opened: {error.strerror or error}. What was saved before is intact."
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Try fewer molecules or shorter paths."
    return (
        f"PathBoost failed unexpectedly ({type(error).__name__}: {error}). The server's log has the details."
    )


def _run_job(job: Job, function: Callable[[Job], object]) -> None:
    """Call `function(job)`, and store its result or its exception in `job`."""
    try:
        job.result = function(job)
    except Exception as error:
        if not isinstance(error, InputError) and getattr(error, "errno", None) is None:
            _LOGGER.exception("A background job failed")
        job.error_type = type(error)
        job.error_message = describe_error(error)


# One fit already uses every core, so more workers would only add memory. The second worker keeps a short job from
# waiting for a long one.
JOB_QUEUE = JobQueue(max_workers=2, max_queued=30, max_finished=32)
