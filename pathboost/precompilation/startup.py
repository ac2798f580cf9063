"""The compilation pools of a command and of the dashboard server."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import joblib
import llvmlite.binding
import numba

from pathboost.exceptions import InputError
from pathboost.jit import find_cache_directory
from pathboost.precompilation.manifest import MANIFEST_PATH, read_manifest
from pathboost.precompilation.pool import CompilationPool, CompilationProgress

WORKER_COUNT_VARIABLE = "PATHBOOST_COMPILE_WORKERS"
_MAX_DEFAULT_WORKERS = 4  # each imports the kernels and compiles numba's own functions again


def create_command_pool(
    on_progress: Callable[[CompilationProgress | None], None], n_jobs: int | None = None
) -> CompilationPool:
    """Return a pool for the kernels of a default fit, with `n_jobs` processes including this one.

    This process compiles the kernels in the order of their use, so the workers take them in reverse order.
    """
    names = [entry.name for entry in reversed(read_manifest()) if entry.is_used_by_fit]
    process_count = min(joblib.effective_n_jobs(n_jobs or -1), joblib.cpu_count())
    return CompilationPool(names, _choose_worker_count(process_count - 1), on_progress=on_progress)


def create_server_pool() -> CompilationPool:
    """Return a pool for all listed kernels, with a worker per core. Their low priority keeps the pages fast."""
    return CompilationPool(
        names=[entry.name for entry in read_manifest()],
        worker_count=_choose_worker_count(joblib.cpu_count()),
        is_low_priority=True,
        on_finish=_write_marker,
    )


def is_precompiled() -> bool:
    """Return whether a server pool has finished since PathBoost or numba was installed."""
    marker_path = _get_marker_path()
    return marker_path is not None and marker_path.exists()


def _write_marker() -> None:
    if marker_path := _get_marker_path():
        marker_path.touch()


def _choose_worker_count(available_core_count: int) -> int:
    """Return 0 if no cache directory is writable, and otherwise `WORKER_COUNT_VARIABLE` if it is set."""
    setting = os.environ.get(WORKER_COUNT_VARIABLE, "").strip()
    if setting and not setting.isdecimal():
        raise InputError(f"{WORKER_COUNT_VARIABLE} must be a whole number, 0 or more, not {setting!r}.")
    if _get_marker_path() is None:
        return 0
    return (
        min(int(setting), joblib.cpu_count()) if setting else min(available_core_count, _MAX_DEFAULT_WORKERS)
    )


def _get_marker_path() -> Path | None:
    """Return the file that marks the manifest as compiled, or None if kernels cannot be cached.

    It has the suffix of a cached kernel, so that `delete_stale_kernels` deletes it after an update.
    """
    directory = find_cache_directory(_get_marker_path)
    context = f"{numba.__version__} {llvmlite.binding.get_host_cpu_name()}".encode()
    digest = hashlib.sha256(context + MANIFEST_PATH.read_bytes()).hexdigest()[:16]
    return directory and directory / f"precompiled.{digest}.nbc"
