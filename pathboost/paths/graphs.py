"""A batch of molecules to search for terms, with cached arrays that several term families share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pathboost.molecules.batch import compute_graph_hashes, get_molecule_indices, pack_molecules
from pathboost.molecules.chemistry.lewis import LewisStructure, compute_lewis_structure
from pathboost.molecules.elements import GROUP, IS_METAL, SYMBOLS
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.paths.huckel import ConjugatedSystems, compute_coulomb_shifts, solve_conjugated_systems
from pathboost.paths.labels import (
    AtomProperties,
    Labelling,
    assign_atom_types,
    build_labelling,
    compute_atom_properties,
)
from pathboost.paths.rings import find_rings
from pathboost.paths.search import Label
from pathboost.paths.smiles_cells import parse_smiles_cell

NO_ANCHOR = ""  # the entry of `Graphs.metals` for a molecule that has no anchor


@dataclass(frozen=True)
class Inputs:
    """The settings that determine which properties of a molecule a model reads."""

    max_path_length: int = 6  # in atoms
    anchors: tuple[str, ...] | None = None  # the labels of the atoms at which paths start; None: every metal
    numeric_columns: tuple[str, ...] = ()
    category_columns: tuple[str, ...] = ()
    node_attributes: tuple[str, ...] = ()  # numeric attributes only
    edge_attributes: tuple[str, ...] = ()
    charge: bool = True
    multiplicity: bool = True
    smiles_columns: tuple[str, ...] = ()
    category_spellings: tuple[tuple[str, str], ...] = ()  # (column, value) as shown in term names
    coordinates: bool = True  # whether coordinates may determine the isomer

    def to_record(self) -> dict[str, Any]:
        """Return the settings under their keys in the model file format."""
        return {
            "max_path_length": self.max_path_length,
            "anchors": self.anchors,
            "numeric_columns": self.numeric_columns,
            "category_columns": self.category_columns,
            "node_attributes": self.node_attributes,
            "edge_attributes": self.edge_attributes,
            "charge": self.charge,
            "multiplicity": self.multiplicity,
            "smiles_columns": self.smiles_columns,
            "category_spellings": self.category_spellings,
            "coordinates": self.coordinates,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Invert `to_record`. Format version 1 lacks the last three keys."""
        return cls(
            max_path_length=record["max_path_length"],
            anchors=None if record["anchors"] is None else tuple(record["anchors"]),
            numeric_columns=tuple(record["numeric_columns"]),
            category_columns=tuple(record["category_columns"]),
            node_attributes=tuple(record["node_attributes"]),
            edge_attributes=tuple(record["edge_attributes"]),
            charge=record["charge"],
            multiplicity=record["multiplicity"],
            smiles_columns=tuple(record.get("smiles_columns", ())),
            category_spellings=tuple((column, text) for column, text in record.get("category_spellings", ())),
            coordinates=record.get("coordinates", True),
        )


class ColumnMolecules(NamedTuple):
    """The molecules in one SMILES column."""

    graphs: Graphs  # of the distinct readable cells
    indices: np.ndarray  # per row: its molecule in `graphs`, or -1 if the cell is blank or unreadable


class Graphs:
    """One or more molecules in flat arrays. Atoms are numbered across all molecules, as in `batch`."""

    def __init__(self, molecules: Sequence[Molecule], inputs: Inputs) -> None:
        self.molecules = molecules
        self.inputs = inputs
        self.batch = pack_molecules(molecules)

    def __len__(self) -> int:
        return len(self.molecules)

    @cached_property
    def molecule_indices(self) -> np.ndarray:
        """The index of each atom's molecule."""
        return get_molecule_indices(self.batch)

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of neighbours of each atom."""
        return np.diff(self.batch.neighbour_offsets)

    @cached_property
    def elements(self) -> Labelling:
        """Each atom's element symbol, or its node label in a graph that is not a molecule."""
        if self.batch.numbers.all():
            return build_labelling(self.batch.numbers, lambda number: Label(SYMBOLS[number], SYMBOLS[number]))
        node_labels = [name for molecule in self.molecules for name in molecule.elements]
        keys, names = pd.factorize(np.array(node_labels, object))
        return build_labelling(keys, lambda key: Label(names[key], names[key]))

    @cached_property
    def is_metal(self) -> np.ndarray:
        """Whether each atom is a metal."""
        return IS_METAL[self.batch.numbers]

    @cached_property
    def is_anchor(self) -> np.ndarray:
        """Whether anchored paths start at each atom."""
        if self.inputs.anchors is None:
            return self.is_metal
        codes, labels = self.elements
        return np.array([label.name in self.inputs.anchors for label in labels])[codes]

    @cached_property
    def anchor_labels(self) -> list[str]:
        """The distinct labels of the anchors, sorted."""
        return [self.elements.labels[code].name for code in np.unique(self.elements.codes[self.is_anchor])]

    @cached_property
    def is_skeleton(self) -> np.ndarray:
        """Whether each atom is a non-hydrogen atom or a hydrogen bonded to a metal."""
        return (self.batch.numbers != 1) | self.atoms.is_donor

    @cached_property
    def centres(self) -> np.ndarray:
        """The atom index of each molecule's principal anchor, or -1 if it has no anchor.

        Transition metals rank first, then the highest degree, then the highest atomic number.
        """
        anchors = np.flatnonzero(self.is_anchor)
        numbers = self.batch.numbers[anchors]
        is_transition = (GROUP[numbers] >= 3) & (GROUP[numbers] <= 12)
        order = np.lexsort((self.elements.codes[anchors], numbers, self.degrees[anchors], is_transition))
        centres = np.full(len(self), -1)
        centres[self.molecule_indices[anchors[order]]] = anchors[order]  # the last assignment wins
        return centres

    @cached_property
    def metals(self) -> np.ndarray:
        """The label of each molecule's principal anchor, or NO_ANCHOR."""
        names = np.array([*(label.name for label in self.elements.labels), NO_ANCHOR])
        return names[np.where(self.centres >= 0, self.elements.codes[self.centres], -1)]

    @cached_property
    def atoms(self) -> AtomProperties:
        """The properties of each atom that follow from connectivity."""
        return compute_atom_properties(self.batch)

    @cached_property
    def lewis(self) -> LewisStructure:
        """The bond orders and formal charges of the ligands."""
        return compute_lewis_structure(self.batch)

    @cached_property
    def polar_systems(self) -> ConjugatedSystems:
        """The Hückel orbitals of each conjugated system, with the inductive effects of substituents and metals."""
        shifts = compute_coulomb_shifts(self.batch, self.atoms, self.lewis)
        return solve_conjugated_systems(self.batch, self.atoms, self.lewis, np.empty(0), shifts)

    @cached_property
    def rings(self) -> np.ndarray:
        """The atoms of every ligand ring and chelate ring: (rings, MAX_RING_SIZE), padded with -1."""
        return find_rings(self.batch, self.degrees > 1)

    @cached_property
    def is_aromatic(self) -> np.ndarray:
        """Whether each atom is in a five- or six-membered ring whose atoms are all conjugated."""
        is_conjugated = np.append(self.atoms.is_conjugated, True)[self.rings].all(axis=1)  # True for padding
        rings = self.rings[is_conjugated & (self.rings[:, 4] >= 0) & (self.rings[:, 6] < 0)]
        is_aromatic = np.zeros(len(self.is_metal), bool)
        is_aromatic[rings[rings >= 0]] = True
        return is_aromatic

    @cached_property
    def types(self) -> Labelling:
        """Atom types, such as C(sp2) and N(ar)."""
        return assign_atom_types(self.batch, self.atoms, self.elements, self.is_aromatic, detailed=False)

    @cached_property
    def detailed_types(self) -> Labelling:
        """Atom types with their hydrogens and a star for donors, such as [NH2(sp3)*]."""
        return assign_atom_types(self.batch, self.atoms, self.elements, self.is_aromatic, detailed=True)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """float64 (atoms, 3), NaN where unknown."""
        unknown = np.full((max(np.diff(self.batch.atom_offsets)), 3), np.nan)
        return np.concatenate(
            [unknown[: mol.n_atoms] if mol.coordinates is None else mol.coordinates for mol in self.molecules]
        )

    @cached_property
    def has_geometry(self) -> np.ndarray:
        """Whether each molecule has coordinates for all its non-hydrogen atoms."""
        has_position = np.isfinite(self.coordinates[:, 0]) & (self.batch.numbers > 0)
        return self.sum_per_molecule(~has_position & (self.batch.numbers != 1)) == 0

    @cached_property
    def charges(self) -> np.ndarray:
        """Each molecule's charge, 0 where it is unknown. All NaN unless `inputs.charge`."""
        return np.array([(mol.charge or 0) if self.inputs.charge else None for mol in self.molecules], float)

    @cached_property
    def multiplicities(self) -> np.ndarray:
        """Each molecule's multiplicity, the lowest possible where unknown. All NaN unless `inputs.multiplicity`."""
        if not self.inputs.multiplicity:
            return np.full(len(self), np.nan)
        given = np.array([mol.multiplicity for mol in self.molecules], float)
        lowest = 1 + (self.sum_per_molecule(self.batch.numbers) - np.nan_to_num(self.charges)) % 2
        return np.where(np.isnan(given), lowest, given)

    @cached_property
    def column_molecules(self) -> dict[str, ColumnMolecules]:
        """The molecules of each SMILES column in `inputs` that has a readable cell."""
        inputs = Inputs(self.inputs.max_path_length, multiplicity=False)
        columns = {}
        for column in self.inputs.smiles_columns:
            texts = [cell_to_text(molecule.values.get(column)) for molecule in self.molecules]
            cells = {text: cell for text in sorted(set(texts)) if (cell := parse_smiles_cell(text))}
            if cells:
                index_of = {text: index for index, text in enumerate(cells)}
                indices = np.array([index_of.get(text, -1) for text in texts])
                columns[column] = ColumnMolecules(Graphs(list(cells.values()), inputs), indices)
        return columns

    def compute_row_hashes(self) -> np.ndarray:
        """Return a uint64 per row, equal for rows whose molecules and SMILES inputs have the same graphs."""
        hashes = compute_graph_hashes(self.molecules, self.batch)
        for column in self.inputs.smiles_columns:
            hashes *= np.uint64(31)
            if column in self.column_molecules:
                graphs, indices = self.column_molecules[column]
                hashes += np.append(graphs.compute_row_hashes(), np.uint64(0))[indices]
        return hashes

    def get_attribute(self, name: str, on_edges: bool = False) -> np.ndarray:
        """Return attribute `name` of every atom, or bond if `on_edges`; NaN where missing or not numeric."""
        tables = [mol.edge_attributes if on_edges else mol.node_attributes for mol in self.molecules]
        with suppress(KeyError, TypeError):  # several times faster when every molecule has numeric values
            return np.concatenate([table[name] for table in tables], dtype=float)
        parts = []
        for mol, table in zip(self.molecules, tables, strict=True):
            values = table.get(name)
            if values is None or values.dtype.kind not in "biuf":
                values = np.full(len(mol.bonds) if on_edges else mol.n_atoms, np.nan)
            parts.append(values)
        return np.concatenate(parts, dtype=float)

    def compute_anchor_mask(self, names: Sequence[str]) -> np.ndarray:
        """Return whether each molecule has an anchor with each label in `names`: bool (names, molecules)."""
        index_of = {name: index for index, name in enumerate(names)}
        name_indices = np.array([index_of.get(label.name, -1) for label in self.elements.labels])
        mask = np.zeros((len(names) + 1, len(self)), bool)  # the last row collects all other labels
        mask[name_indices[self.elements.codes[self.is_anchor]], self.molecule_indices[self.is_anchor]] = True
        return mask[:-1]

    def sum_per_molecule(self, per_atom: np.ndarray) -> np.ndarray:
        """Sum `per_atom` over the atoms of each molecule."""
        return np.bincount(self.molecule_indices, per_atom, len(self))
