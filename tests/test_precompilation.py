"""The compilation pool with real worker processes, and the manifest."""

import inspect
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pkgutil import resolve_name

import numba
import numpy as np
import psutil
import pytest

from benchmarks.record_kernels import run_default_fit
from pathboost.exceptions import InputError
from pathboost.molecules.batch import Batch
from pathboost.precompilation import startup
from pathboost.precompilation.manifest import decode_type, encode_type, read_manifest

OUTDATED_MESSAGE = "The manifest is outdated: run `python -m benchmarks.record_kernels`."
SCRIPT_HEADER = """
import threading
import numpy as np
from pathboost.molecules.bonds.perception import _is_in_range
from pathboost.precompilation.pool import CompilationPool
names = ["pathboost.molecules.bonds.perception:_is_in_range"]
"""


@pytest.fixture
def run_script(tmp_path):
    """Return a function that runs Python code in a new process, with a cache that is empty at first."""

    def run(code):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", SCRIPT_HEADER + inspect.cleandoc(code)]
        return json.loads(subprocess.check_output(command, env=environment, timeout=240))

    return run


def test_argument_types_survive_encoding():
    matrix = np.zeros((2, 3), np.float32)
    read_only = np.frombuffer(b"1234", np.int32)
    batch = Batch(*[read_only] * len(Batch._fields))
    records = np.zeros(2, np.dtype([("flag", bool), ("value", float)], align=True))
    arrays = (matrix, matrix.T, matrix[:, ::2], read_only, records)
    for value in (*arrays, b"", 1, 0.5, True, None, (1, matrix), batch):
        numba_type = numba.typeof(value)
        assert decode_type(json.loads(json.dumps(encode_type(numba_type)))) == numba_type


def test_manifest_lists_the_signatures_of_a_default_fit(tmp_path):
    run_default_fit(tmp_path)
    entries = read_manifest()
    assert any(entry.is_used_by_fit for entry in entries)
    for entry in entries:
        dispatcher = resolve_name(entry.name)
        signatures = {tuple(map(decode_type, signature)) for signature in entry.signatures}
        parameter_count = len(inspect.signature(dispatcher.py_func).parameters)
        assert set(map(len, signatures)) == {parameter_count}, OUTDATED_MESSAGE
        if entry.is_used_by_fit:
            assert signatures & set(dispatcher.signatures), OUTDATED_MESSAGE


def test_a_process_waits_for_its_worker_and_a_warm_cache_starts_none(run_script):
    cold = run_script(
        """
        finished = threading.Event()
        with CompilationPool(names, 1, on_finish=finished.set) as pool:
            pool.start_workers()
            while pool._queued:
                finished.wait(0.01)
            result = _is_in_range(np.zeros((2, 3)))
            assert result and finished.wait(60)
        print([len(_is_in_range.stats.cache_hits), len(_is_in_range.stats.cache_misses)])
        """
    )
    assert cold == [1, 0]
    warm_process_count = run_script(
        """
        with CompilationPool(names, 1) as pool:
            _is_in_range(np.zeros((2, 3)))
        print(len(pool.processes))
        """
    )
    assert warm_process_count == 0


def test_a_process_compiles_what_a_killed_worker_left(run_script):
    progress_reports = run_script(
        """
        reports = []
        with CompilationPool(names, 1, is_low_priority=True, on_progress=reports.append) as pool:
            pool.start_workers()
            pool.processes[0].kill()
            assert not _is_in_range(np.full((2, 3), np.nan))
        print([list(report or ()) for report in reports[-2:]])
        """
    )
    assert progress_reports == [[1, 1], []]


@pytest.mark.parametrize("exit_statement", ["pool.__exit__()", "os._exit(0)"])
def test_workers_end_with_their_parent(run_script, exit_statement):
    process_id = run_script(
        f"""
        import os
        pool = CompilationPool(names, 1).__enter__()
        pool.start_workers()
        print(pool.processes[0].pid, flush=True)
        {exit_statement}
        """
    )
    deadline = time.monotonic() + 120
    with suppress(psutil.NoSuchProcess):
        # A zombie has exited, but a container may have no init process to reap it.
        while psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.1)


@pytest.mark.parametrize(
    ("core_count", "n_jobs", "setting", "expected"),
    [(1, None, "", 0), (2, None, "", 1), (64, None, "", 4), (8, 1, "", 0), (8, None, "0", 0), (8, 1, "6", 6)],
)
def test_worker_count_of_a_command(monkeypatch, core_count, n_jobs, setting, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda: core_count)
    monkeypatch.setattr("joblib.effective_n_jobs", lambda count: core_count if count == -1 else count)
    monkeypatch.setenv(startup.WORKER_COUNT_VARIABLE, setting)
    assert startup.create_command_pool(print, n_jobs).worker_count == expected


def test_no_worker_starts_without_a_writable_cache(monkeypatch):
    monkeypatch.setattr(startup, "find_cache_directory", lambda _: None)
    monkeypatch.setenv(startup.WORKER_COUNT_VARIABLE, "2")
    assert startup.create_server_pool().worker_count == 0


def test_invalid_worker_count_is_named(monkeypatch):
    monkeypatch.setenv(startup.WORKER_COUNT_VARIABLE, "many")
    with pytest.raises(InputError, match=startup.WORKER_COUNT_VARIABLE):
        startup.create_server_pool()
