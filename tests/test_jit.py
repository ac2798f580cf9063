import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from threadpoolctl import threadpool_info

from pathboost.jit import _SignatureFiles, delete_stale_kernels, subroutine
from pathboost.parallel import map_in_threads


def test_kernels_compiled_before_an_update_are_dropped(tmp_path):
    (tmp_path / "paths").mkdir()
    for name, time in {"old.nbc": 100, "paths/callee.py": 200, "new.nbc": 300}.items():
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time, time))
    delete_stale_kernels(tmp_path, tmp_path)
    assert [file.name for file in tmp_path.glob("*.nbc")] == ["new.nbc"]


def test_each_signature_has_its_own_cache_file(tmp_path):
    keys = [((argument_type,), "processor") for argument_type in (numba.int64, numba.float64)]
    for index, key in enumerate(keys):
        _SignatureFiles(tmp_path / "kernel", "source").save(key, index)
    assert [_SignatureFiles(tmp_path / "kernel", "source").load(key) for key in keys] == [0, 1]
    assert _SignatureFiles(tmp_path / "kernel", "edited source").load(keys[0]) is None
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-2])
    assert _SignatureFiles(tmp_path / "kernel", "source").load(keys[0]) is None


def test_a_subroutine_runs_in_a_kernel_and_in_the_interpreter():
    @subroutine
    def add_one(value):
        return value + 1

    assert numba.njit(lambda value: add_one(value))(1) == add_one(1) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="uses the XDG cache directory")
def test_kernels_of_a_read_only_installation_are_cached_in_the_user_cache(tmp_path):
    source = "from pathboost.jit import kernel\n@kernel\ndef add_one(value):\n    return value + 1\n"
    (tmp_path / "module.py").write_text(source + "print(add_one.stats.cache_path)")
    (tmp_path / "__pycache__").touch()  # blocks the cache directory even for root, which ignores permissions
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    output = subprocess.check_output([sys.executable, tmp_path / "module.py"], env=environment, text=True)
    assert Path(output.strip()).is_relative_to(tmp_path / "cache")


def test_blas_gets_its_threads_back_after_nested_work():
    def get_blas_thread_counts(_=None):
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = get_blas_thread_counts()
    nested = map_in_threads(lambda _: map_in_threads(get_blas_thread_counts, range(2), 2), range(2), 2)
    assert all(1 in inner for outer in nested for inner in outer)
    assert get_blas_thread_counts() == before
