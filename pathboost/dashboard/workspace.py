"""On-disk storage of one browser's data sets and runs. docs/deployment.md describes the format.

Each data set or run is a directory. Its `record.json` is written last, and atomically, so a directory without that
file is ignored. The JSON keys are part of the stored format: they stay the same when a field is renamed.
"""

import json
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import pandas as pd

import pathboost
from pathboost.dashboard.identity import generate_id
from pathboost.exceptions import InputError
from pathboost.files import write_atomically
from pathboost.molecules.archive import load_dataset, save_dataset
from pathboost.molecules.dataset import Dataset
from pathboost.study.plan import Plan
from pathboost.study.run import Run
from pathboost.study.saved import read_metadata, save_model

FORMAT_VERSION = 2
_RECORD_FILE = "record.json"
_DATA_FILE = "data.npz"
_MODEL_FILE = "model.pathboost"
_PREDICTIONS_FILE = "predictions.parquet"
_RECORD_ID_DIGITS = 8
_UPDATE_LOCK = threading.Lock()  # serializes `update_record` across sessions and jobs


@dataclass(kw_only=True)
class Record(ABC):
    """The metadata of a stored data set or run, which can be listed without loading its data or model."""

    directory_name: ClassVar[str]  # the workspace's subdirectory for records of this type
    name: str
    id: str = field(default_factory=lambda: generate_id(_RECORD_ID_DIGITS))
    created_at: str = field(default_factory=lambda: datetime.now(UTC).isoformat())

    def to_json(self) -> dict[str, Any]:
        """Return the content of `record.json`."""
        return {"version": FORMAT_VERSION, "name": self.name, "id": self.id, "created": self.created_at}

    @classmethod
    @abstractmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Build a record from the result of `to_json`."""


@dataclass(kw_only=True)
class DatasetRecord(Record):
    """A data set's target column, and the options with which it is read and trained on."""

    directory_name = "datasets"
    target: str | None = None
    unit: str = ""
    units: dict[str, str] = field(default_factory=dict)  # by column, for when it is the target again
    is_classification: bool = False
    added_columns: list[str] = field(default_factory=list)  # table columns that the dashboard created
    read_options: dict[str, Any] = field(default_factory=dict)  # keyword arguments of `read_dataset`
    plan_defaults: dict[str, Any] = field(
        default_factory=dict
    )  # the Train settings, keyed as in `Plan.to_record`

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "target": self.target,
            "unit": self.unit,
            "units": self.units,
            "classes": self.is_classification,
            "added": self.added_columns,
            "reading": self.read_options,
            "preset": self.plan_defaults,
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        return cls(
            name=content["name"],
            id=content["id"],
            created_at=content["created"],
            target=content["target"],
            unit=content["unit"],
            units=content.get("units", {}),  # absent in format 1
            is_classification=content["classes"],
            added_columns=content["added"],
            read_options=content["reading"],
            plan_defaults=content["preset"],
        )


@dataclass(kw_only=True)
class RunRecord(Record):
    """A run's plan, source and scores."""

    directory_name = "runs"
    plan: Plan
    dataset_id: str | None = None  # the data set that it was trained on; None for an imported model file
    reference_for_id: str | None = None  # for a `trees` run, the additive run that it is compared with
    is_finished: bool = False
    is_stopped: bool = False  # whether the user stopped its training
    scores: dict[str, float] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)  # results of the Performance page's refits, by name

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "plan": self.plan.to_record(),
            "dataset": self.dataset_id,
            "reference_for": self.reference_for_id,
            "finished": self.is_finished,
            "stopped": self.is_stopped,
            "scores": self.scores,
            "checks": self.checks,
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        if content["version"] == 1:  # its runs were never grouped
            content = {
                **content,
                "plan": content["plan"] | {"group_by": "none"},
                "stopped": False,
                "checks": {},
            }
        return cls(
            name=content["name"],
            id=content["id"],
            created_at=content["created"],
            plan=Plan.from_record(content["plan"]),
            dataset_id=content["dataset"],
            reference_for_id=content["reference_for"],
            is_finished=content["finished"],
            is_stopped=content["stopped"],
            scores=content["scores"],
            checks=content["checks"],
        )


@dataclass(frozen=True)
class Workspace:
    """A directory of data sets and runs. The first save creates it, so a visit alone writes nothing."""

    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    def get_directory(self, record: Record) -> Path:
        return self.path / record.directory_name / record.id

    def get_data_path(self, record: Record) -> Path:
        return self.get_directory(record) / _DATA_FILE

    def get_model_path(self, record: RunRecord) -> Path:
        return self.get_directory(record) / _MODEL_FILE

    def get_upload_directory(self, record: DatasetRecord) -> Path:
        """Return the directory of the original uploads, which are kept for reading with other options."""
        return self.get_directory(record) / "files"

    def list_records[RecordT: Record](self, record_type: type[RecordT]) -> list[RecordT]:
        """Return the readable records of `record_type`, newest first."""
        return self._read_records(record_type)[0]

    def list_read_errors(self) -> list[str]:
        """Return an error message for each record that `list_records` skips. Its files are not modified."""
        return self._read_records(DatasetRecord)[1] + self._read_records(RunRecord)[1]

    def write_record(self, record: Record) -> None:
        """Create or replace the `record.json` of `record`."""
        with (
            self.create_record_directory(record) as directory,
            write_atomically(directory / _RECORD_FILE) as file,
        ):
            file.write(json.dumps(record.to_json(), indent=1).encode())

    def update_record[RecordT: Record](
        self, record: RecordT, update: Callable[[RecordT], RecordT]
    ) -> RecordT:
        """Replace the stored version of `record` by `update(stored)`, and return the result.

        Fields that `update` leaves alone keep any newer value from another tab. A deleted record stays deleted.
        """
        with _UPDATE_LOCK:
            try:
                stored = _read_record(self.get_directory(record) / _RECORD_FILE, type(record))
            except FileNotFoundError:
                return record
            updated = update(stored)
            self.write_record(updated)
            return updated

    def delete_record(self, record: Record) -> None:
        """Delete `record` and its files. `record.json` goes first, so that no partly deleted record is listed."""
        (self.get_directory(record) / _RECORD_FILE).unlink(missing_ok=True)
        shutil.rmtree(self.get_directory(record), ignore_errors=True)

    def save_dataset(self, record: DatasetRecord, data: Dataset) -> None:
        with self.create_record_directory(record):
            save_dataset(data, self.get_data_path(record))
            self.write_record(record)

    def load_dataset(self, record: Record) -> Dataset:
        return load_dataset(self.get_data_path(record))

    def save_run(self, record: RunRecord, run: Run, read_options: Mapping[str, Any] | None = None) -> None:
        """Save `run` with its own copy of the data, so that later changes to the data set cannot affect it.

        `read_options` are the keyword arguments with which `read_dataset` read that data.
        """
        with self.create_record_directory(record) as directory:
            metadata = save_model(replace(run, name=record.name), self.get_model_path(record), read_options)
            if run.data is not None:
                save_dataset(run.data, self.get_data_path(record))
                run.predictions.to_parquet(directory / _PREDICTIONS_FILE)
            self.write_record(
                replace(
                    record,
                    plan=run.plan,  # with its automatic choices resolved
                    is_finished=True,
                    is_stopped=record.is_stopped or run.model.stopped_,
                    scores=metadata.scores,
                )
            )

    def load_run(self, record: RunRecord) -> Run:
        model = pathboost.load_model(self.get_model_path(record))
        run = Run(record.name, record.plan, model, key=f"{self.id}-{record.id}")
        if record.dataset_id is not None:
            run.data = self.load_dataset(record)
            run.predictions = pd.read_parquet(self.get_directory(record) / _PREDICTIONS_FILE)
        return run

    def export_model(self, record: RunRecord) -> bytes:
        """Return a model file for download. It is saved anew, since the run may have been renamed."""
        run = self.load_run(record)
        with TemporaryDirectory() as directory:
            path = Path(directory) / _MODEL_FILE
            save_model(run, path, read_metadata(run.model).read_options)
            return path.read_bytes()

    def import_model(self, file_stem: str, content: bytes) -> RunRecord:
        """Add a model file as a run without data, or return the existing record if `content` was added before.

        The run takes the name and scores stored in the file. If the file has no name, `file_stem` is used.
        """
        record = RunRecord(
            name=file_stem,
            id=sha256(content).hexdigest()[:_RECORD_ID_DIGITS],
            plan=Plan(""),
            is_finished=True,
        )
        for existing in self.list_records(RunRecord):
            if existing.id == record.id:
                return existing
        with self.create_record_directory(record):
            self.get_model_path(record).write_bytes(content)
            try:
                model = pathboost.load_model(self.get_model_path(record))
                metadata = read_metadata(model)
            except InputError as error:
                raise InputError(str(error).replace(_MODEL_FILE, f"{file_stem}.pathboost")) from error
            record.name = metadata.name or file_stem
            record.plan = Run.from_model(model, record.name).plan
            record.is_stopped = model.stopped_
            record.scores = metadata.scores
            self.write_record(record)
        return record

    @contextmanager
    def create_record_directory(self, record: Record) -> Iterator[Path]:
        """Create and yield the directory of `record`. On exit, remove it if it has no `record.json`."""
        # Mode 0o700 keeps other accounts on a shared computer from reading workspaces or listing their ids.
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.mkdir(mode=0o700, exist_ok=True)
        directory = self.get_directory(record)
        directory.mkdir(parents=True, exist_ok=True)
        try:
            yield directory
        finally:
            if not (directory / _RECORD_FILE).exists():
                shutil.rmtree(directory, ignore_errors=True)

    def _read_records[RecordT: Record](self, record_type: type[RecordT]) -> tuple[list[RecordT], list[str]]:
        """Return the readable records of `record_type`, newest first, and an error message for each other one."""
        records = []
        errors = []
        for path in (self.path / record_type.directory_name).glob(f"*/{_RECORD_FILE}"):
            try:
                records.append(_read_record(path, record_type))
            except FileNotFoundError:
                continue  # Another session deleted it after the glob.
            except InputError as error:
                errors.append(str(error))
        return sorted(records, key=lambda record: record.created_at, reverse=True), errors


def _read_record[RecordT: Record](path: Path, record_type: type[RecordT]) -> RecordT:
    """Parse the `record.json` at `path`. Raise InputError if it is corrupt or has a newer format version."""
    location = f"{record_type.directory_name}/{path.parent.name}"
    try:
        content = json.loads(path.read_bytes())
        if content["version"] <= FORMAT_VERSION:
            return record_type.from_json(content | {"id": path.parent.name})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The saved item {location} is damaged, and is not listed.") from error
    raise InputError(f"The saved item {location} comes from a newer PathBoost. Upgrade to open it.")
