"""Compilation and caching of numba kernels.

Kernels are serial and release the GIL, so that threads can run them concurrently. Numba's `parallel=True` is
not used: under its workqueue layer, two dashboard users training at once would abort the server.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event, serialize

from pathboost.files import write_atomically

# A numba event, with the same data as "numba:compile". The cache is read again after its listeners return.
CACHE_MISS_EVENT = "pathboost:cache_miss"
_COMPILER_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_PACKAGES = ("molecules", "paths", "boosting")  # their kernels and constants are used across files


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Decorator: compile `function` on first use, and cache the machine code on disk."""
    dispatcher = numba.njit(**_COMPILER_OPTIONS)(function)
    if not numba.config.DISABLE_JIT and find_cache_directory(function):
        dispatcher._cache = _KernelCache(dispatcher)
    return dispatcher


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Decorator for a function that only kernels call. A call from Python runs it in the interpreter.

    It is compiled without the wrapper that converts Python arguments, which is most of the compile time of a
    short function, and is cached as a part of each calling kernel.
    """
    if not numba.config.DISABLE_JIT:
        dispatcher = numba.njit(**_COMPILER_OPTIONS, no_cpython_wrapper=True)(function)
        # The type holds only a weak reference to the dispatcher.
        vars(function).update(dispatcher=dispatcher, _numba_type_=numba.typeof(dispatcher))
    return function


def get_kernel_name(dispatcher: Any) -> str:
    """Return "module:function", which `pkgutil.resolve_name` resolves."""
    return f"{dispatcher.__module__}:{dispatcher.__name__}"


def find_cache_directory(function: Callable[..., Any]) -> Path | None:
    """Return numba's cache directory for `function`, cleared of stale kernels, or None if none is writable."""
    try:
        directory = Path(caching.FunctionCache(function).cache_path)
    except RuntimeError:
        return None
    delete_stale_kernels(directory, Path(__file__).parent)
    return directory


class _KernelCache(caching.FunctionCache):
    """Numba's cache with `_SignatureFiles` as its storage, and with `CACHE_MISS_EVENT`."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._event_data = {"dispatcher": dispatcher}
        path_prefix = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _SignatureFiles(path_prefix, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if (result := super().load_overload(signature, target_context)) is not None:
            return result
        with event.trigger_event(CACHE_MISS_EVENT, self._event_data):
            return super().load_overload(signature, target_context)


class _SignatureFiles:
    """Stores each signature of a kernel in its own file, named by a hash of the key.

    Numba numbers its files in a shared index without a lock, so two processes that save different signatures
    of one kernel at once can leave the code of one under the key of the other.
    """

    def __init__(self, path_prefix: Path, source_stamp: object) -> None:
        self._path_prefix = path_prefix
        self._source_stamp = source_stamp

    def _get_path(self, key: tuple[Any, ...]) -> Path:
        argument_types, *context = key  # `str` of a type names the class of a named tuple, and `repr` may not
        identity = (numba.__version__, self._source_stamp, list(map(str, argument_types)), context)
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()
        return Path(f"{self._path_prefix}.{digest[:16]}.nbc")

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # a missing or truncated file is a miss
            return pickle.loads(self._get_path(key).read_bytes())
        return None

    def save(self, key: tuple[Any, ...], payload: object) -> None:
        with suppress(OSError), write_atomically(self._get_path(key)) as file:  # the cache is optional
            file.write(serialize.dumps(payload))


@cache
def delete_stale_kernels(cache_directory: Path, package_directory: Path) -> None:
    """Delete the cached kernels that are older than any kernel source in `package_directory`.

    Numba checks only a kernel's own file, so after an update it would keep the old code of its callees.
    """
    for cache_file in cache_directory.glob("*.nb[ci]"):
        with suppress(OSError):
            if cache_file.stat().st_mtime < _get_source_modification_time(package_directory):
                cache_file.unlink()


@cache
def _get_source_modification_time(package_directory: Path) -> float:
    """Return the latest modification time of a module in `_KERNEL_PACKAGES`."""
    modules = (file for name in _KERNEL_PACKAGES for file in (package_directory / name).rglob("*.py"))
    return max(file.stat().st_mtime for file in modules)
