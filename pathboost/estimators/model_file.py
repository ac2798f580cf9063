"""The model file: a zip of JSON and NumPy arrays that ends in a checksum. It holds data and never code."""

import hashlib
import io
import json
import os
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pathboost.estimators.migration import migrate_record
from pathboost.exceptions import InputError
from pathboost.files import ARCHIVE_ERRORS, write_atomically

FORMAT_NAME = "pathboost model"
FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2**31
_MANIFEST_NAME = "model.json"
_CHECKSUM_LENGTH = 64  # hexadecimal digits of SHA-256, stored as the zip comment at the end of the file


def write_record(record: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write `record`, which holds JSON values and NumPy arrays nested in dicts and lists, atomically."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        document = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "record": record}
        manifest = json.dumps(document, default=partial(_encode_value, archive))
        with archive.open(_MANIFEST_NAME, "w") as member:
            member.write(manifest.encode())
        archive.comment = bytes(
            _CHECKSUM_LENGTH
        )  # a placeholder, so that the zip records the comment's length
    content = buffer.getvalue()[:-_CHECKSUM_LENGTH]
    with write_atomically(path) as file:
        file.write(content + _compute_checksum(content))


def read_record(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read and migrate what `write_record` wrote. Raises InputError for a damaged, oversized or newer file."""
    name = Path(path).name
    content = Path(path).read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.filelist) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB, the limit for a model."
                )
            manifest = archive.read(_MANIFEST_NAME)
            version = json.loads(manifest)["version"]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{name} is in model format {version}, which is newer than this PathBoost reads "
                    f"({FORMAT_VERSION}). Upgrade PathBoost to open it."
                )
            if content[-_CHECKSUM_LENGTH:] != _compute_checksum(content[:-_CHECKSUM_LENGTH]):
                raise InputError(
                    f"{name} has been altered or damaged since it was saved: its checksum is wrong."
                )
            record = json.loads(manifest, object_hook=partial(_decode_object, archive))["record"]
            migrate_record(record, version)
            return record
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a PathBoost model file, or is truncated or damaged ({error})."
        ) from error


def _encode_value(archive: zipfile.ZipFile, value: Any) -> object:
    """Convert a value that JSON cannot hold. An array is written to `archive` and replaced by a reference."""
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        name = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(name, "w") as member:
            np.save(member, value, allow_pickle=False)
        return {"$array": name}
    if isinstance(value, np.generic):
        return value.item()
    if np.iterable(value) and not hasattr(value, "fit"):
        return list(value)
    raise InputError(f"A model file holds only data, so {type(value).__name__} cannot be saved in it.")


def _decode_object(archive: zipfile.ZipFile, value: dict[str, Any]) -> object:
    """Replace an array reference by the array in `archive`, and return any other JSON object unchanged."""
    if list(value) == ["$array"]:
        return np.load(io.BytesIO(archive.read(value["$array"])), allow_pickle=False)
    return value


def _compute_checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
