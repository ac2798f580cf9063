"""Fills the kernel cache before the tests, so that their processes do not each compile the same kernels."""

import os
from unittest.mock import patch

from pathboost.precompilation.startup import WORKER_COUNT_VARIABLE, create_server_pool, is_precompiled


def compile_kernels():
    """Compile the kernels of the manifest on all cores, unless they are in the cache."""
    if is_precompiled():
        return
    with patch.dict(os.environ, {WORKER_COUNT_VARIABLE: ""}), create_server_pool() as pool:
        pool.start_workers()
        for process in pool.processes:
            process.wait()
