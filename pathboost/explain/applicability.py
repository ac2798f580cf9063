"""The applicability domain: flags for molecules that differ from the training data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.paths.families.table import get_cell_number, get_cell_text
from pathboost.paths.families.walks import make_path_family, search_from_anchors, search_within_ligands
from pathboost.paths.graphs import NO_ANCHOR, Graphs
from pathboost.paths.labels import build_labelling
from pathboost.paths.metal_centre import compute_d_electron_counts
from pathboost.paths.search import Label, PathSearch
from pathboost.paths.terms import TermKind
from pathboost.paths.vocabulary import Vocabulary

MAX_UNSEEN_PATH_FRACTION = 0.2  # of a molecule's short paths

type RowFlags = Iterator[tuple[int, str]]  # a molecule's index, and one flag of that molecule


def _search_anchor_bonds(graphs: Graphs) -> PathSearch:
    """Search each anchor and its bonds, labelled by element, such as "Pt" and "Pt-N"."""
    return search_from_anchors(graphs, graphs.elements, np.ones_like(graphs.is_anchor), max_length=2)


def _search_short_paths(graphs: Graphs) -> PathSearch:
    """Search ligand paths of up to three atoms, labelled by element and degree (capped at 7), such as "C/3"."""
    codes, labels = graphs.elements
    keys = codes * 8 + np.minimum(graphs.degrees, 7)
    labelling = build_labelling(keys, lambda key: Label(f"{labels[key // 8].name}/{key % 8}"))
    return search_within_ligands(graphs, labelling, max_length=3)


_ANCHOR_BONDS = make_path_family("donors", TermKind.METAL_PATH, _search_anchor_bonds)
_SHORT_PATHS = make_path_family("short paths", TermKind.LIGAND_PATH, _search_short_paths)


@dataclass(frozen=True)
class ApplicabilityDomain:
    """The labels, bonds, paths and input values that occurred in the training molecules."""

    anchors: list[str]  # includes NO_ANCHOR if the model learned from molecules that have none
    elements: list[str]
    anchor_bonds: list[str]
    short_paths: list[str]
    categories: dict[str, list[str]]  # the values of each categorical table column
    charges: list[float]  # ascending
    has_high_spin: bool  # whether any multiplicity was above 2

    @classmethod
    def from_graphs(cls, graphs: Graphs, needs_anchors: bool) -> Self:
        """Summarise the training `graphs`. A recipe that `needs_anchors` ignores molecules without one."""
        accepts_no_anchor = not needs_anchors and (graphs.centres < 0).any()
        return cls(
            anchors=graphs.anchor_labels + ([NO_ANCHOR] if accepts_no_anchor else []),
            elements=[label.name for label in graphs.elements.labels],
            anchor_bonds=Vocabulary.discover(graphs, [_ANCHOR_BONDS])[0].names,
            short_paths=Vocabulary.discover(graphs, [_SHORT_PATHS])[0].names,
            categories={
                name: sorted({get_cell_text(molecule, name) for molecule in graphs.molecules})
                for name in graphs.inputs.category_columns
            },
            charges=np.unique(graphs.charges[np.isfinite(graphs.charges)]).tolist(),
            has_high_spin=bool((graphs.multiplicities > 2).any()),
        )

    def find_flags(self, graphs: Graphs) -> list[list[str]]:
        """Return the reasons not to trust each molecule's prediction; none if it is within the domain."""
        flags: list[list[str]] = [[] for _ in graphs.molecules]
        for check in (
            self._check_atoms,
            self._check_anchor_bonds,
            self._check_short_paths,
            self._check_inputs,
        ):
            for row, flag in check(graphs):
                flags[row].append(flag)
        return flags

    def iter_higher_spin_states(self, graphs: Graphs) -> Iterator[tuple[np.ndarray, Graphs]]:
        """Yield the rows of unknown multiplicity, and their graphs, in each higher state that the d count allows."""
        is_unknown = np.array([molecule.multiplicity is None for molecule in graphs.molecules])
        if not (self.has_high_spin and is_unknown.any()):
            return
        max_unpaired = np.nan_to_num(5 - np.abs(compute_d_electron_counts(graphs) - 5), nan=5)
        for multiplicities in (graphs.multiplicities + 2, graphs.multiplicities + 4):
            rows = np.flatnonzero(is_unknown & (multiplicities - 1 <= max_unpaired) & (graphs.centres >= 0))
            if len(rows):
                molecules = [
                    replace(graphs.molecules[row], multiplicity=int(multiplicities[row]))
                    for row in rows.tolist()
                ]
                yield rows, Graphs(molecules, graphs.inputs)

    def _check_atoms(self, graphs: Graphs) -> RowFlags:
        """Flag a missing anchor, and elements or labels that training did not have."""
        anchor_noun, other_noun = ("metal", "element") if graphs.batch.numbers.any() else ("anchor", "label")
        if NO_ANCHOR not in self.anchors:
            for row in np.flatnonzero(graphs.centres < 0).tolist():
                yield row, f"no {anchor_noun}"
        for code, label in enumerate(graphs.elements.labels):
            if label.name not in self.elements:
                atom_mask = graphs.elements.codes == code
                noun = anchor_noun if (graphs.is_anchor | graphs.is_metal)[atom_mask].any() else other_noun
                for row in np.unique(graphs.molecule_indices[atom_mask]):
                    yield row, f"unseen {noun} {label.name}"

    def _check_anchor_bonds(self, graphs: Graphs) -> RowFlags:
        """Flag a metal without bonds, and a bond between known elements that training did not have."""
        if any("-" in name for name in self.anchor_bonds):  # some training anchor had a bond
            is_isolated = graphs.is_metal & graphs.is_anchor & (graphs.degrees == 0)
            for row in np.unique(graphs.molecule_indices[is_isolated]):
                yield row, "a metal has no bonds: draw them to its ligands"
        bonds, counts = Vocabulary.discover(graphs, [_ANCHOR_BONDS])
        for index, bond in enumerate(bonds.terms):
            if bond.name not in self.anchor_bonds and set(bond.elements) <= set(self.elements):
                for row in counts.indices[counts.indptr[index] : counts.indptr[index + 1]]:
                    yield row, f"unseen donor {bond.elements[-1]} on {bond.elements[0]}"

    def _check_short_paths(self, graphs: Graphs) -> RowFlags:
        """Flag a molecule with more than MAX_UNSEEN_PATH_FRACTION of unseen short paths."""
        paths, counts = Vocabulary.discover(graphs, [_SHORT_PATHS])
        known = set(self.short_paths)
        is_unseen = np.array([name not in known for name in paths.names], float)
        fractions = counts @ is_unseen / np.maximum(counts.sum(axis=1), 1)
        for row in np.flatnonzero(fractions > MAX_UNSEEN_PATH_FRACTION).tolist():
            yield row, f"{fractions[row]:.0%} of its short paths are unseen"

    def _check_inputs(self, graphs: Graphs) -> RowFlags:
        """Flag a missing or unseen charge, multiplicity, table cell or graph attribute."""
        inputs = graphs.inputs
        categories = {name: set(values) for name, values in self.categories.items()}
        for row, molecule in enumerate(graphs.molecules):
            if molecule.charge is None:
                if any(self.charges):
                    yield row, "charge unknown, taken as 0"
            elif self.charges and not self.charges[0] <= molecule.charge <= self.charges[-1]:
                yield row, f"unseen charge {molecule.charge:+d}"
            if molecule.multiplicity is None and self.has_high_spin:
                yield row, "multiplicity unknown, taken as low spin"
            for name in inputs.numeric_columns:
                if get_cell_number(molecule, name) is None:
                    yield row, f"no number for {name}, taken as typical"
            for name, known in categories.items():
                if (text := get_cell_text(molecule, name)) not in known:
                    yield (
                        row,
                        f"unseen {name} {cell_to_text(molecule.values[name])}" if text else f"no {name}",
                    )
            if set(inputs.node_attributes) - set(molecule.node_attributes) or (
                len(molecule.bonds) and set(inputs.edge_attributes) - set(molecule.edge_attributes)
            ):
                yield row, "lacks attributes that the training graphs had"

    def to_record(self) -> dict[str, Any]:
        return {
            "anchors": self.anchors,
            "elements": self.elements,
            "bonds": self.anchor_bonds,
            "paths": self.short_paths,
            "categories": self.categories,
            "charges": self.charges,
            "has_high_spin": self.has_high_spin,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            anchors=record["anchors"],
            elements=record["elements"],
            anchor_bonds=record["bonds"],
            short_paths=record["paths"],
            categories=record["categories"],
            charges=record["charges"],
            has_high_spin=record["has_high_spin"],
        )
