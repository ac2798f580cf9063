"""Job functions that import a data set into a workspace from uploads, the example or tmQM.

They run on background threads, so this module does not use Streamlit.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from pathboost.dashboard.jobs import Job
from pathboost.dashboard.workspace import DatasetRecord, Workspace
from pathboost.molecules.archive import save_dataset
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.example import EXAMPLE_TARGET, EXAMPLE_UNIT, load_example
from pathboost.molecules.io.sources import make_natural_sort_key
from pathboost.molecules.reading import read_dataset
from pathboost.molecules.tmqm import load_tmqm

# A file name can be a molecule's id, so only what is invalid in a path on this operating system is replaced.
_INVALID_IN_FILE_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^\.*$' if os.name == "nt" else r"[\x00/\\]|^\.*$")
_READING_MESSAGE = "Reading the molecules. The first time after installing takes a little longer."


def import_files(
    workspace: Workspace, files: Sequence[tuple[str, bytes]], read_options: dict[str, Any], job: Job
) -> DatasetRecord:
    """Store the uploaded (name, content) pairs, and read them with `read_dataset(..., **read_options)`."""
    job.report_progress(0.3, _READING_MESSAGE)
    tables = (name for name, _ in files if Path(name).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet"))
    suffix = f" and {len(files) - 1} more" if len(files) > 1 else ""
    record = DatasetRecord(name=next(tables, files[0][0]) + suffix, read_options=read_options)
    with workspace.create_record_directory(record):
        sources = store_files(workspace.get_upload_directory(record), files)
        return _save_with_target(workspace, record, read_dataset(*sources, **read_options))


def reread_files(
    workspace: Workspace, record: DatasetRecord, changed_options: dict[str, Any], job: Job
) -> DatasetRecord:
    """Read a data set's stored uploads with `changed_options`. If that fails, the data set is unchanged.

    An option, or an entry of the option "donors", that is None is removed.
    """
    job.report_progress(0.3, _READING_MESSAGE)
    record = workspace.update_record(
        record, lambda stored: stored
    )  # another tab may have changed the options
    donors = record.read_options.get("donors", {}) | changed_options.get("donors", {})
    options = _drop_none(record.read_options | changed_options | {"donors": _drop_none(donors) or None})
    data = read_dataset(*list_sources(workspace.get_upload_directory(record)), **options)
    save_dataset(data, workspace.get_data_path(record))

    def apply_options(stored: DatasetRecord) -> DatasetRecord:
        plan_defaults = stored.plan_defaults if changed_options.keys() == {"donors"} else {}
        updated = replace(
            stored,
            read_options=options,
            plan_defaults={} if stored.added_columns else plan_defaults,
            added_columns=[],
        )
        return _select_default_target(updated, data)

    return workspace.update_record(record, apply_options)


def select_target(record: DatasetRecord, data: Dataset, target: str) -> DatasetRecord:
    """Return `record` with this `target`, and with the unit that it had before or that `data` states."""
    units = record.units | (
        {record.target: record.unit} if record.target and not record.is_classification else {}
    )
    is_classification = data.is_class_target(target)
    unit = "" if is_classification else units.get(target, data.get_unit(target))
    return replace(record, target=target, unit=unit, units=units, is_classification=is_classification)


def import_example(workspace: Workspace, job: Job) -> DatasetRecord:
    job.report_progress(0.3, _READING_MESSAGE)
    record = DatasetRecord(name="Example", target=EXAMPLE_TARGET, unit=EXAMPLE_UNIT)
    return _save_with_target(workspace, record, load_example())


def import_tmqm(workspace: Workspace, job: Job) -> DatasetRecord:
    job.report_progress(0, "Downloading tmQM")
    data = load_tmqm(progress=job.report_progress)
    return _save_with_target(workspace, DatasetRecord(name="tmQM", target="HL_Gap", unit="Ha"), data)


def store_files(directory: Path, files: Sequence[tuple[str, bytes]]) -> list[Path]:
    """Write (name, content) pairs to subdirectories of `directory`, and return `list_sources(directory)`."""
    for name, content in files:
        # A repeated name goes to the next subdirectory ("upload", "upload 2", …), so nothing is overwritten.
        subdirectories = (directory / (f"upload {number}" if number > 1 else "upload") for number in count(1))
        candidates = (subdirectory / _INVALID_IN_FILE_NAME.sub("_", name) for subdirectory in subdirectories)
        path = next(candidate for candidate in candidates if not candidate.exists())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return list_sources(directory)


def list_sources(directory: Path) -> list[Path]:
    """Return the files under `directory` in natural order. Messages then omit the subdirectories' names."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return sorted(
        paths, key=lambda path: (make_natural_sort_key(path.parent.name), make_natural_sort_key(path.name))
    )


def _save_with_target(workspace: Workspace, record: DatasetRecord, data: Dataset) -> DatasetRecord:
    record = _select_default_target(record, data)
    workspace.save_dataset(record, data)
    return record


def _select_default_target(record: DatasetRecord, data: Dataset) -> DatasetRecord:
    """Return `record` with the most likely target, unless `data` has its target and that is no SMILES."""
    if record.target in data.table and record.target not in data.roles.smiles:
        return record
    targets = data.rank_target_columns()
    return select_target(record, data, targets[0]) if targets else replace(record, target=None)


def _drop_none(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
