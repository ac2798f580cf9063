"""Conversion of SMILES strings, RDKit molecules and networkx graphs to `Molecule`."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.formats import molfile
from pathboost.molecules.formats.comments import parse_record_fields
from pathboost.molecules.formats.smiles import from_smiles
from pathboost.molecules.io.graphs import from_networkx
from pathboost.molecules.io.records import Record
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.normalization import from_rdkit
from pathboost.molecules.tables.number_parsing import is_blank


def as_molecule(item: Any) -> Molecule:
    """Convert a SMILES string, an RDKit molecule or a networkx graph. A Molecule is returned unchanged."""
    if isinstance(item, Molecule):
        return item
    notes: list[str] = []
    if isinstance(item, str):
        return _attach_notes(from_smiles([item], notes), notes)
    if isinstance(item, Chem.Mol):
        name = item.GetProp("_Name") if item.HasProp("_Name") else ""
        molecule = _attach_notes(from_rdkit(item, notes), notes)
        return _apply_metadata_fields(replace(molecule, name=name, values=item.GetPropsAsDict()))
    if _is_networkx_graph(item):
        return _apply_metadata_fields(from_networkx(item, []))
    if is_blank(item):
        raise InputError("the molecule is missing (RDKit gives None for a structure that it cannot read)")
    raise InputError(
        f"{quote_value(item)} is not a Molecule, a SMILES string, an RDKit molecule or a networkx graph"
    )


def as_molecules(X: Any) -> list[Molecule]:
    """Convert a list, array, Series, one-column frame or Dataset of anything that `as_molecule` accepts."""
    if isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2:
        if X.shape[1] != 1:
            raise InputError(f"Expected one column of molecules, but X has {X.shape[1]} columns.")
        X = np.asarray(X)[:, 0]
    if isinstance(X, str) or not np.iterable(X) or _is_networkx_graph(X):
        raise InputError("Expected a list of molecules. For a single one, pass [molecule].")
    molecules = []
    for position, item in enumerate(X):
        try:
            molecules.append(as_molecule(item))
        except InputError as error:
            raise InputError(f"The molecule at position {position}: {error}") from error
    return molecules


def from_molblock(text: str) -> Molecule:
    """Parse the text of a V2000 or V3000 molfile, such as the output of a structure editor."""
    notes: list[str] = []
    return _attach_notes(molfile.from_molblock("\n".join(text.splitlines()), notes), notes)


def _attach_notes(molecule: Molecule, notes: list[str]) -> Molecule:
    return replace(molecule, notes=tuple(notes)) if notes else molecule


def _apply_metadata_fields(molecule: Molecule) -> Molecule:
    """Set the name, charge and multiplicity from `molecule.values`, by the same rules as the file readers."""
    record = Record(name=molecule.name, fields=dict(molecule.values))
    charge, multiplicity = parse_record_fields(record)
    charge = molecule.charge if charge is None else charge
    return replace(molecule, name=record.name, charge=charge, multiplicity=multiplicity)


def _is_networkx_graph(item: object) -> bool:
    # Avoids the slow import: if networkx is not loaded, `item` cannot be one of its graphs.
    return "networkx" in sys.modules and isinstance(item, sys.modules["networkx"].Graph)
