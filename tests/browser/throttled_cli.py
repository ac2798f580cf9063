"""The `pathboost` command, patched so that tests can act while a job runs, however fast the machine is.

A fit with `THROTTLED_PATIENCE` sleeps after each progress report. A job of a workspace that has the file
`PAUSE_FILE_NAME` blocks in its progress report until it is stopped or the file is deleted.
"""

import time

from pathboost.cli import main
from pathboost.dashboard.identity import get_workspace_root
from pathboost.dashboard.jobs import Job, JobQueue

THROTTLED_PATIENCE = 100_000
PAUSE_FILE_NAME = "pause-jobs"
report_progress = Job.report_progress
submit_job = JobQueue.submit_job


def report_progress_and_sleep(job, fraction, message, partial_result=None):
    stop_requested = report_progress(job, fraction, message, partial_result)
    plan = getattr(partial_result, "plan", None)
    if not stop_requested and plan and plan.parameters.get("patience") == THROTTLED_PATIENCE:
        time.sleep(1)
    pause_path = getattr(job, "pause_path", None)  # None for a job that a script runs without the queue
    while not job.stop_requested and pause_path and pause_path.exists():
        time.sleep(0.05)
    return job.stop_requested


def submit_pausable_job(queue, key, function):
    workspace_id, _ = key

    def run_function(job):
        job.pause_path = get_workspace_root() / workspace_id / PAUSE_FILE_NAME
        return function(job)

    return submit_job(queue, key, run_function)


if __name__ == "__main__":
    Job.report_progress = report_progress_and_sleep
    JobQueue.submit_job = submit_pausable_job
    main()
