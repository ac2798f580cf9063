"""Output files: validated before the work starts, and written atomically."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from pathboost.exceptions import InputError
from pathboost.files import write_atomically

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip", ".sdf", ".html", ".pathboost")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Raise InputError if `path` cannot be written, or is one of the `inputs` or inside one."""
    directory = path.resolve().parent
    if not directory.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {directory}.")
    if not os.access(directory, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is read-only.")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    for source in inputs:
        for file in source.rglob("*") if source.is_dir() else [source]:
            if file.is_file() and path.samefile(file):
                location_note = f", as it lies in {source}" if source.is_dir() else ""
                raise InputError(f"{path} is one of the inputs{location_note}. Choose another output file.")


def check_csv_output(path: Path | None, inputs: Iterable[Path]) -> Path | None:
    """Validate and return the path of a CSV file. None or "-" gives None, which means standard output."""
    if path is None or str(path) == "-":
        return None
    check_output(path, inputs)
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"The table is written as CSV, so name it {path.with_suffix('.csv')}, not {path}.")
    return path


def open_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    """Open `path` for an atomic write, or standard output if it is None."""
    return write_atomically(path.resolve()) if path else nullcontext(sys.stdout.buffer)


def write_output(path: Path | None, content: bytes) -> None:
    with open_output(path) as file:
        file.write(content)


def find_unused_path(path: Path) -> Path:
    """Return `path`, or if it exists the first unused one of NAME-2, NAME-3 and so on."""
    candidate = path
    number = 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate
