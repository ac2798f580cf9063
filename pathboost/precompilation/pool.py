"""Assigns kernels to worker processes, and reports the progress of compilation."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Condition, Thread
from typing import NamedTuple, Self

from numba.core import event

from pathboost.jit import CACHE_MISS_EVENT, get_kernel_name

_EVENT_KINDS = (CACHE_MISS_EVENT, "numba:compile")
_WORKER_TIMEOUT_SECONDS = 30  # after which a process compiles a kernel that it needs, instead of waiting
_NICENESS_INCREMENT = 10


class CompilationProgress(NamedTuple):
    """The number of kernels that are compiled or being compiled, out of `total_count`."""

    started_count: int
    total_count: int

    def __str__(self) -> str:
        return f"routine {self.started_count} of {self.total_count}"


class CompilationPool(event.Listener):
    """A queue of kernel `names`, which up to `worker_count` processes compile from the front.

    Within a `with` block, a cache miss in this process removes its kernel from the queue, or waits for the
    worker that is compiling it. The first miss of a queued kernel also starts the workers, so a warm cache
    starts none. `on_progress` is called with each new value of `progress`, and `on_finish` when the workers
    have emptied the queue. Numba raises its events under a global lock, so they never overlap.
    """

    def __init__(
        self,
        names: Sequence[str],
        worker_count: int,
        *,
        is_low_priority: bool = False,
        on_progress: Callable[[CompilationProgress | None], None] = lambda _: None,
        on_finish: Callable[[], None] = lambda: None,
    ) -> None:
        self.worker_count = worker_count
        self._is_low_priority = is_low_priority
        self._on_progress = on_progress
        self._on_finish = on_finish
        self._condition = Condition()  # guards the four attributes below
        self._queued = list(names)
        self._started: set[str] = set()
        self._in_workers: set[str] = set()
        self._is_active = False  # whether the workers were started; until then, `_queued` is not counted
        self._event_depth = 0
        self._threads: list[Thread] = []
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        for kind in _EVENT_KINDS:
            event.register(kind, self)
        return self

    def __exit__(self, *_: object) -> None:
        for kind in _EVENT_KINDS:
            event.unregister(kind, self)
        for process in self.processes:
            process.kill()
        for thread in self._threads:
            thread.join()

    @property
    def progress(self) -> CompilationProgress | None:
        """The progress while this process compiles a kernel or waits for one, and otherwise None."""
        if not self._event_depth:
            return None
        with self._condition:
            queued_count = len(self._queued) if self._is_active else 0
            return CompilationProgress(len(self._started), len(self._started) + queued_count)

    def start_workers(self) -> None:
        """Start the worker processes, unless they were started before."""
        with self._condition:
            if self._is_active:
                return
            self._is_active = True
        with suppress(OSError):  # at a process or memory limit, this process compiles the remainder
            for _ in range(self.worker_count):
                process = _start_worker(self._is_low_priority)
                self.processes.append(process)
                thread = Thread(target=self._dispatch_kernels, args=[process], daemon=True)
                thread.start()
                self._threads.append(thread)

    def _dispatch_kernels(self, process: subprocess.Popen[bytes]) -> None:
        """Send queued kernels to `process` one at a time, until none is left or the process has died."""
        assert process.stdin and process.stdout
        with suppress(OSError), process:
            while name := self._pop_queued_kernel():
                try:
                    process.stdin.write(f"{name}\n".encode())
                    if not process.stdout.readline():
                        return
                finally:
                    with self._condition:
                        self._in_workers.discard(name)
                        self._condition.notify_all()
            if not self._in_workers:
                self._on_finish()

    def _pop_queued_kernel(self) -> str | None:
        with self._condition:
            if not self._queued:
                return None
            name = self._queued.pop(0)
            self._started.add(name)
            self._in_workers.add(name)
            if self._event_depth:
                self._on_progress(self.progress)
            return name

    def on_start(self, compile_event: event.Event) -> None:
        self._event_depth += 1
        if self._event_depth > 1:  # a callee, which is not counted
            return
        name = get_kernel_name(compile_event.data["dispatcher"])
        with self._condition:
            self._started.add(name)
            was_queued = name in self._queued
            if was_queued:
                self._queued.remove(name)
        if was_queued:
            self.start_workers()
        self._on_progress(self.progress)
        if compile_event.kind == CACHE_MISS_EVENT:
            with self._condition:
                self._condition.wait_for(lambda: name not in self._in_workers, _WORKER_TIMEOUT_SECONDS)

    def on_end(self, _: event.Event) -> None:
        with self._condition:  # so that no worker's report follows the final one
            self._event_depth -= 1
            if not self._event_depth:
                self._on_progress(None)


def _start_worker(is_low_priority: bool) -> subprocess.Popen[bytes]:
    """Start a worker process with the import path of this one."""
    creation_flags = 0
    if sys.platform == "win32" and is_low_priority:
        creation_flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "pathboost.precompilation.worker"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # an error is reported when this process compiles the same kernel
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        creationflags=creation_flags,
    )
    if sys.platform != "win32" and is_low_priority:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS_INCREMENT)
    return process
