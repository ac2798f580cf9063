"""Console output: results go to standard output, and progress and diagnostics to standard error."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import typer

from pathboost.molecules.diagnostics import Problem

if TYPE_CHECKING:
    import pandas as pd
    from rich.progress import Progress

    from pathboost.precompilation.pool import CompilationProgress

EXIT_INVALID_INPUT = 1  # Click uses 2, for a usage error
EXIT_ROWS_SKIPPED = 3
EXIT_INTERRUPTED = 130
_PROBLEM_LIMITS = (("error", "Left out", 10), ("warning", "Warning", 3))  # severity, prefix, number printed
_MAX_FILE_PROBLEMS = 20
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_INTERVAL_SECONDS = 10
_PROBLEM_KEYS = ("severity", "cause", "file", "row", "name", "position")


def print_result(text: str) -> None:
    """Print to standard output, replacing control characters so that input cannot inject escape codes."""
    print(_CONTROL_CHARACTERS.sub("?", text), flush=True)


def print_diagnostic(text: str) -> None:
    """Print to standard error, replacing control characters."""
    print(_CONTROL_CHARACTERS.sub("?", text), file=sys.stderr, flush=True)


def print_table(table: pd.DataFrame) -> None:
    """Print a table with text left-aligned and numbers right-aligned, without wrapping or truncation."""
    columns = []
    for title, values in table.items():
        cells = [str(title), *map(_format_cell, values.tolist())]
        align = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    print_result("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def _format_cell(value: object) -> str:
    return ("" if math.isnan(value) else f"{value:.4g}") if isinstance(value, float) else str(value)


def print_json(value: object) -> None:
    print(to_json(value, indent=1), flush=True)


def to_json(value: object, indent: int | None = None) -> str:
    """Serialize to strict JSON: a non-finite number becomes null, and a DataFrame a list of rows."""
    return json.dumps(_to_json_value(value), indent=indent, allow_nan=False)


def _to_json_value(value: Any) -> Any:
    """Convert `value` recursively to the types that `json.dumps` accepts."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_json_value, value))
    if isinstance(value, Problem):
        return {key: getattr(value, key) for key in _PROBLEM_KEYS} | {"message": str(value)}
    if hasattr(value, "columns"):
        return _to_json_value(value.to_dict("records"))
    return _to_json_value(value.tolist()) if hasattr(value, "tolist") else str(value)


def print_problems(problems: Sequence[Problem]) -> None:
    """Print the problems of whole files, and the first few of single rows, to standard error."""
    for severity, title, max_count in _PROBLEM_LIMITS:
        matching = [problem for problem in problems if problem.severity == severity]
        matching.sort(key=lambda problem: problem.position is not None)
        max_count += min(sum(problem.position is None for problem in matching), _MAX_FILE_PROBLEMS)
        for problem in matching[:max_count]:
            print_diagnostic(f"{title}: {problem}")
        if len(matching) > max_count:
            print_diagnostic(f"... and {len(matching) - max_count:,} more, which --json lists.")


def exit_on_errors(problems: Iterable[Problem]) -> None:
    """Exit with `EXIT_ROWS_SKIPPED` if any problem is an error, for `--strict`."""
    if any(problem.severity == "error" for problem in problems):
        raise typer.Exit(EXIT_ROWS_SKIPPED)


class ProgressReporter:
    """A callable that updates a progress bar, or without a terminal logs a line every few seconds."""

    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._last_log_time = 0.0
        self._task = bar.add_task("", total=None)
        self._status: tuple[str, float | None] = ("", None)
        self._has_compiled = False

    def __call__(self, message: str, fraction: float | None = None) -> None:
        self._status = (message, fraction)
        self._show_status(message, fraction)

    def show_compilation(self, progress: CompilationProgress | None) -> None:
        """Show `progress` instead of the latest message, or that message again if `progress` is None."""
        if progress is None:
            self._show_status(*self._status, may_log=False)
            return
        if not self._has_compiled:
            self._has_compiled = True
            print_diagnostic("Compiling for this computer. Later runs reuse the result.")
        self._show_status(f"Compiling {progress}", progress.started_count / progress.total_count)

    def _show_status(self, message: str, fraction: float | None, may_log: bool = True) -> None:
        task = self._bar.tasks[self._task]
        task.total = None if fraction is None else 1.0  # `update` cannot go back to an unknown total
        self._bar.update(
            self._task, description=_CONTROL_CHARACTERS.sub("?", message), completed=0.99 * (fraction or 0)
        )
        elapsed = task.elapsed or 0.0
        is_log_due = may_log and elapsed > self._last_log_time + _LOG_INTERVAL_SECONDS
        if is_log_due and not self._bar.console.is_terminal:
            self._last_log_time = elapsed
            print_diagnostic(f"[{elapsed:.0f} s] {message}")


@contextmanager
def show_progress(scheduler: str | None = None, *, n_jobs: int | None = None) -> Iterator[ProgressReporter]:
    """Show progress and warnings during the block, and run its work on the Dask `scheduler` if given.

    Up to `n_jobs` processes (None: one per core) compile the kernels that are not cached.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.SpinnerColumn("line"),
        progress.BarColumn(20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    with ExitStack() as stack:
        report_progress = ProgressReporter(stack.enter_context(bar))
        report_progress("Starting")
        from pathboost.parallel import use_dask_cluster
        from pathboost.precompilation.startup import create_command_pool

        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_, **__: print_diagnostic(f"Warning: {message}")
        stack.enter_context(create_command_pool(report_progress.show_compilation, n_jobs))
        if scheduler is not None:
            report_progress(f"Waiting for the workers of {scheduler}")
            stack.enter_context(use_dask_cluster(scheduler))
        yield report_progress
