"""The data set file format: a versioned NumPy .npz archive of numeric arrays and JSON, without pickle.

Every stored key is a string literal in this module, so renaming a field cannot change the format.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError, LimitError
from pathboost.files import ARCHIVE_ERRORS, write_atomically
from pathboost.molecules.dataset import Dataset, attach_table_rows
from pathboost.molecules.diagnostics import Origin, Problem, ProblemKind
from pathboost.molecules.io.limits import MAX_UNPACKED_BYTES
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import ColumnRoles

FORMAT_VERSION = 2

# By attribute name: the values of a categorical column, or None for a numeric column.
type AttributeLayout = dict[str, list[str] | None]


def molecules_to_arrays(molecules: Sequence[Molecule]) -> dict[str, np.ndarray]:
    """Serialize `molecules` to concatenated numeric arrays, with the non-numeric fields as JSON bytes."""
    numeric_columns: list[np.ndarray] = []

    def store_attributes(attributes: Mapping[str, np.ndarray]) -> AttributeLayout:
        numeric_columns.extend(column for column in attributes.values() if column.dtype.kind in "biuf")
        return {
            name: None if column.dtype.kind in "biuf" else column.tolist()
            for name, column in attributes.items()
        }

    details = {
        "name": [molecule.name for molecule in molecules],
        "charge": [molecule.charge for molecule in molecules],
        "multiplicity": [molecule.multiplicity for molecule in molecules],
        "labels": [molecule.labels for molecule in molecules],
        "values": [dict(molecule.values) for molecule in molecules],
        "notes": [molecule.notes for molecule in molecules],
        "trans_pairs": [
            None if each.trans_pairs is None else each.trans_pairs.tolist() for each in molecules
        ],
        "attributes": [
            [store_attributes(molecule.node_attributes), store_attributes(molecule.edge_attributes)]
            for molecule in molecules
        ],
    }
    coordinates = [molecule.coordinates for molecule in molecules if molecule.coordinates is not None]
    sizes = [(m.n_atoms, len(m.bonds), 0 if m.coordinates is None else m.n_atoms) for m in molecules]
    return {
        "sizes": np.array(sizes, np.int64).reshape(-1, 3),  # rows in "numbers", "bonds" and "coordinates"
        "numbers": _concatenate_flat([molecule.numbers for molecule in molecules], np.uint8),
        "bonds": _concatenate_flat([molecule.bonds for molecule in molecules], np.int32).reshape(-1, 2),
        "coordinates": _concatenate_flat(coordinates, np.float64).reshape(-1, 3),
        "attributes": _concatenate_flat(numeric_columns, np.float64),
        "details": _encode_json(details),
    }


def molecules_from_arrays(arrays: Mapping[str, np.ndarray]) -> list[Molecule]:
    """Deserialize the result of `molecules_to_arrays`."""
    details = json.loads(arrays["details"].tobytes())
    sizes = arrays["sizes"]
    notes = details.setdefault("notes", [()] * len(sizes))  # this key and the next are absent in format 1
    trans_pairs = details.setdefault("trans_pairs", [None] * len(sizes))
    stored = {key: arrays[key] for key in ("numbers", "bonds", "coordinates", "attributes")}
    lengths = [len(stored[key]) for key in ("numbers", "bonds", "coordinates")]
    if lengths != sizes.sum(axis=0).tolist() or any(len(column) != len(sizes) for column in details.values()):
        raise InputError("The stored molecules do not match their stored sizes.")
    offsets = dict.fromkeys(stored, 0)

    def read_rows(key: str, row_count: int) -> np.ndarray:
        """Return the next `row_count` rows of `stored[key]`, and advance its offset."""
        offsets[key] += row_count
        return stored[key][offsets[key] - row_count : offsets[key]]

    def read_attributes(layout: AttributeLayout, row_count: int) -> dict[str, np.ndarray]:
        return {
            name: read_rows("attributes", row_count) if categories is None else np.array(categories, str)
            for name, categories in layout.items()
        }

    return [
        Molecule(
            numbers=read_rows("numbers", atom_count),
            bonds=read_rows("bonds", bond_count),
            coordinates=read_rows("coordinates", coordinate_count) if coordinate_count else None,
            charge=details["charge"][index],
            multiplicity=details["multiplicity"][index],
            name=details["name"][index],
            values=details["values"][index],
            labels=None if details["labels"][index] is None else tuple(details["labels"][index]),
            node_attributes=read_attributes(details["attributes"][index][0], atom_count),
            edge_attributes=read_attributes(details["attributes"][index][1], bond_count),
            trans_pairs=None if trans_pairs[index] is None else np.array(trans_pairs[index], np.int32),
            notes=tuple(notes[index]),
        )
        for index, (atom_count, bond_count, coordinate_count) in enumerate(sizes.tolist())
    ]


def save_dataset(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    """Write `dataset` to `path` atomically: after a crash or a full disk, an existing file is unchanged."""
    table = dataset.table
    manifest = {
        "version": FORMAT_VERSION,
        "columns": [[title, table[title].dtype.kind, table[title].tolist()] for title in table.columns],
        "problems": [_serialize_problem(problem) for problem in dataset.problems],
        "roles": {
            "smiles": dataset.roles.smiles,
            "id": dataset.roles.id,
            "charge": dataset.roles.charge,
            "multiplicity": dataset.roles.multiplicity,
            "metal": dataset.roles.metal,
            "oxidation_state": dataset.roles.oxidation_state,
            "counterion": dataset.roles.counterion,
            "other_smiles": dataset.roles.other_smiles,
            "qualifiers": dataset.roles.qualifiers,
        },
        "bounds": {title: censoring.tolist() for title, censoring in dataset.bounds.items()},
        "reading": dataset.reading,
        "origins": [[origin.position, origin.file, origin.row] for origin in dataset.origins],
    }
    arrays: dict[str, Any] = molecules_to_arrays([replace(molecule, values={}) for molecule in dataset])
    with write_atomically(path) as file:
        np.savez(file, manifest=_encode_json(manifest), **arrays)


def is_dataset_file(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` is an existing file with the suffix of a saved data set."""
    return Path(path).suffix.lower() == ".npz" and Path(path).is_file()


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Load a data set that `save_dataset` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The saved file.

    Returns
    -------
    Dataset
        The molecules, table, problems, column roles, origins, bounds and reading record, as they were saved.

    Raises
    ------
    InputError
        If the file is corrupt, is not a data set, or has a newer format version.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.molecules.archive import load_dataset, save_dataset
    >>> save_dataset(load_example().subset(slice(0, 10)), "data.npz")
    >>> len(load_dataset("data.npz"))
    10
    """
    name = Path(path).name
    file = Path(path).open("rb")  # noqa: SIM115 (outside `try`, so that FileNotFoundError propagates)
    try:
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if arrays.zip and sum(member.file_size for member in arrays.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise LimitError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB.")
            manifest = json.loads(arrays["manifest"].tobytes())
            if manifest["version"] > FORMAT_VERSION:
                raise InputError(f"{name} was saved by a newer PathBoost. Upgrade to open it.")
            molecules = molecules_from_arrays(arrays)
        if manifest["version"] == 1:
            manifest = _migrate_version_1(manifest)
        columns = {
            title: pd.Series(cells, dtype=float if kind == "f" else None)
            for title, kind, cells in manifest["columns"]
        }
        table = pd.DataFrame(columns, index=pd.RangeIndex(len(molecules)))
        return Dataset(
            molecules=attach_table_rows(molecules, table),
            table=table,
            problems=list(map(_deserialize_problem, manifest["problems"])),
            roles=_deserialize_roles(manifest["roles"]),
            origins=[Origin(position, file_name, row) for position, file_name, row in manifest["origins"]],
            bounds={title: np.array(signs, np.int8) for title, signs in manifest["bounds"].items()},
            reading=manifest["reading"],
        )
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is damaged, or is not a saved data set ({error}).") from error


def _serialize_problem(problem: Problem) -> dict[str, Any]:
    return {
        "severity": problem.severity,
        "cause": problem.cause,
        "file": problem.file,
        "row": problem.row,
        "name": problem.name,
        "position": problem.position,
        "kind": problem.kind.value,
        "columns": problem.columns,
    }


def _deserialize_problem(stored: Mapping[str, Any]) -> Problem:
    return Problem(
        severity=stored["severity"],
        cause=stored["cause"],
        file=stored["file"],
        row=stored["row"],
        name=stored["name"],
        position=stored["position"],
        kind=ProblemKind(stored["kind"]),
        columns=tuple(stored["columns"]),
    )


def _deserialize_roles(stored: Mapping[str, Any]) -> ColumnRoles:
    return ColumnRoles(
        smiles=tuple(stored["smiles"]),
        id=stored["id"],
        charge=stored["charge"],
        multiplicity=stored["multiplicity"],
        metal=stored["metal"],
        oxidation_state=stored["oxidation_state"],
        counterion=stored["counterion"],
        other_smiles=tuple(stored["other_smiles"]),
        qualifiers=tuple(stored["qualifiers"]),
    )


def _migrate_version_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Convert a manifest of format 1, which has no bounds, no metal and no reading record, to format 2."""
    titles = [title for title, _, _ in manifest["columns"]]
    kinds = manifest.get("problem_kinds") or map(_infer_problem_kind, manifest["problems"])
    problems = []
    for problem, kind in zip(manifest["problems"], kinds, strict=True):
        conflicts = problem["cause"].partition(", with conflicting values ")[2]
        columns = [title for title in titles if f"({title} " in conflicts or f", {title} " in conflicts]
        problems.append(problem | {"kind": kind, "columns": columns})
    roles = manifest["roles"]
    new_roles: dict[str, Any] = {
        "metal": None,
        "oxidation_state": None,
        "counterion": None,
        "other_smiles": [],
        "qualifiers": [],
    }
    reading = {key: roles[key] for key in ("smiles", "charge", "multiplicity") if roles[key]}
    return manifest | {"problems": problems, "roles": roles | new_roles, "bounds": {}, "reading": reading}


def _infer_problem_kind(stored: Mapping[str, Any]) -> str:
    """Recover a `ProblemKind` value from the message text, for files without the "problem_kinds" key."""
    if not stored["cause"].startswith("a duplicate"):
        return "other"
    return "conflicting_duplicate" if "conflicting values" in stored["cause"] else "duplicate"


def _concatenate_flat(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    """Flatten and concatenate `arrays`, which may be an empty list."""
    return np.concatenate([np.empty(0), *(array.ravel() for array in arrays)], dtype=dtype, casting="unsafe")


def _encode_json(content: object) -> np.ndarray:
    """Encode `content` as UTF-8 JSON in a uint8 array."""

    def to_builtin(value: object) -> object:
        return value.item() if isinstance(value, np.generic) else None if value is pd.NA else str(value)

    return np.frombuffer(json.dumps(content, default=to_builtin, separators=(",", ":")).encode(), np.uint8)
