import errno
from concurrent.futures import wait
from threading import Event

import pytest

from pathboost import InputError
from pathboost.dashboard.jobs import JobQueue


@pytest.fixture
def queue():
    queue = JobQueue(max_workers=1, max_queued=2, max_finished=3)
    yield queue
    queue.close()


def start_blocking_job(queue, key="first"):
    """Start a job that runs until it is stopped."""
    started = Event()

    def run_until_stopped(job):
        started.set()
        while not job.report_progress(0.5, "Working"):
            Event().wait(0.005)
        return "partial"

    job = queue.submit_job(key, run_until_stopped)
    assert started.wait(60)
    return job


def test_a_stopped_job_keeps_its_result(queue):
    job = start_blocking_job(queue)
    job.request_stop()
    wait([job.future])
    assert (job.is_active, job.result, job.error_message) == (False, "partial", "")


def test_the_queue_is_bounded_and_reports_positions(queue):
    start_blocking_job(queue)
    queued_jobs = [queue.submit_job(key, lambda job: 1) for key in "ab"]
    assert [queue.get_position(job) for job in queued_jobs] == [1, 2]
    with pytest.raises(InputError, match="busy"):
        queue.submit_job("c", lambda job: 1)
    queued_jobs[0].request_stop()
    assert not queued_jobs[0].is_active and queued_jobs[0].result is None
    assert queue.get_position(queue.submit_job("c", lambda job: 1)) == 2


def test_submitting_an_active_key_returns_the_existing_job(queue):
    job = start_blocking_job(queue)
    assert queue.submit_job("first", lambda job: 1) is job


def test_old_results_are_evicted(queue):
    for key in range(10):
        wait([queue.submit_job(key, lambda job: 1).future])
    assert [key for key in range(10) if queue.get_job(key)] == [6, 7, 8, 9]


@pytest.mark.parametrize(
    ("error", "expected_message"),
    [
        (InputError("row 3 is empty"), "row 3 is empty"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
        (OSError("dlopen(lib_lightgbm.dylib): Library not loaded: libomp.dylib"), "brew install libomp"),
        (OSError("libgomp.so.1: cannot open shared object file"), "libgomp.so.1"),
        (ModuleNotFoundError("No module named 'lightgbm'"), "library is missing"),
        (KeyError("x"), "failed unexpectedly"),
    ],
)
def test_a_failure_becomes_a_message(queue, error, expected_message):
    def raise_error(job):
        raise error

    job = queue.submit_job("a", raise_error)
    wait([job.future])
    assert expected_message in job.error_message and job.error_type is type(error)
    assert ("disk is full" in job.error_message) == (getattr(error, "errno", None) == errno.ENOSPC)
