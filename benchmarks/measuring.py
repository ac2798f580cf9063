"""Wall-time and peak-memory measurement, and Markdown table output."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil
from joblib.externals.loky import get_reusable_executor

ROOT = Path(__file__).resolve().parents[1]
_SAMPLING_INTERVAL_SECONDS = 0.05


def print_row(*formatted: object) -> None:
    print("| " + " | ".join(map(str, formatted)) + " |", flush=True)


def print_header(*titles: object) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


@dataclass
class Cost:
    seconds: float = 0.0  # wall time
    peak_mib: float = 0.0  # the peak of resident memory, summed over a process and its workers

    @property
    def formatted(self) -> tuple[str, str]:
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f}", f"{self.peak_mib:,.0f}"


@contextmanager
def measure_cost(pid: int | None = None) -> Iterator[Cost]:
    """Measure the wall time of the block and the peak memory of process `pid` (None: this process)."""
    cost = Cost()
    process = psutil.Process(pid)
    finished = Event()

    def sample_memory() -> None:
        while True:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                cost.peak_mib = max(cost.peak_mib, sum(each.memory_info().rss for each in processes) / 2**20)
            if finished.wait(_SAMPLING_INTERVAL_SECONDS):
                return

    sampler = Thread(target=sample_memory)
    start = time.perf_counter()
    sampler.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        finished.set()
        sampler.join()


def measure_cpu_times[Result](function: Callable[[], Result], runs: int) -> tuple[Result, list[float]]:
    """The last result, and the CPU time of each run."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        result = function()
        seconds.append(time.process_time() - start)
    return result, seconds


def run_in_fresh_process[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` in a new process, so that earlier allocations do not count towards its peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run_and_stop_workers, function, *arguments).result()


def _run_and_stop_workers[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return function(*arguments)
    finally:
        stop_workers()


def stop_workers() -> None:
    """joblib keeps idle processes for minutes. They would count towards the memory, and delay the exit."""
    get_reusable_executor().shutdown()


def run_python(*arguments: object, env: Mapping[str, str] | None = None) -> tuple[Cost, str]:
    """The cost and the output of a fresh Python process."""
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        subprocess.Popen(command, cwd=ROOT, env=env, text=True, errors="replace", **pipes) as process,
        measure_cost(process.pid) as cost,
    ):
        output, errors = process.communicate()
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{errors}")
    return cost, output


def run_command(*arguments: object, env: Mapping[str, str] | None = None) -> tuple[Cost, str]:
    """Return the cost and the output of `pathboost ARGUMENTS`."""
    return run_python("-m", "pathboost.cli", *arguments, env=env)
