"""The ligands of many complexes, identified by graph."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pathboost.molecules.batch import Batch, refine_colours
from pathboost.molecules.chemistry.editing import PLACEHOLDER_METAL
from pathboost.molecules.ligands import name_ligand, write_ligand_smiles
from pathboost.molecules.molecule import Molecule
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.metal_centre import compute_oxidation_states

_REFINEMENT_ROUNDS = 8  # model files store the keys, so the hash must never change
_KEY_SHIFT = np.uint64(12)  # leaves 52 bits, which a float holds exactly
_SITES_PER_RING = 3  # a face-bound ring such as Cp


class LigandIndex:
    """Every ligand of `molecules`. A ligand's *key* is a hash of its graph with the donor atoms marked.

    Parameters
    ----------
    molecules : sequence of Molecule
        One or more molecules. Those with no metal have no ligand.

    Attributes
    ----------
    fragments : DataFrame
        One row per connected set of non-metal atoms: the `row` of its molecule, that molecule's principal
        `metal`, its `key`, and the coordination `sites` that it takes, 0 if it is not bound to a metal.
    atom_fragments : ndarray
        The fragment of each atom of the concatenated molecules; -1 for a metal.

    Examples
    --------
    >>> from pathboost.molecules.io.convert import as_molecule
    >>> index = LigandIndex([as_molecule("Cl[Au]<-N"), as_molecule("Br[Au]<-N")])
    >>> key = index.ligands["key"].mode()[0]
    >>> index.get_name(key), index.find_rows(key).tolist()
    ('NH₃', [0, 1])
    """

    def __init__(self, molecules: Sequence[Molecule]) -> None:
        self.molecules = molecules
        graphs = Graphs(molecules, Inputs())
        batch = graphs.batch
        is_metal = graphs.is_metal
        first = np.repeat(np.arange(len(is_metal), dtype=np.int32), graphs.degrees)
        second = batch.neighbours
        is_from_metal = is_metal[first]
        is_donor = np.zeros(len(is_metal), bool)
        is_donor[second[is_from_metal]] = True
        is_donor &= ~is_metal
        is_internal = ~is_from_metal & ~is_metal[second]
        offsets = np.append(0, np.cumsum(is_internal, dtype=np.int64))[batch.neighbour_offsets]
        neighbours = second[is_internal]
        adjacency = sparse.csr_array(
            (np.ones(len(neighbours)), neighbours, offsets.astype(np.int32)), shape=(len(is_metal),) * 2
        )
        # The matrix is symmetric, so strong components are the usual ones, and need no transposition.
        count, components = connected_components(adjacency, connection="strong")

        single_graph = Batch(np.array([0, len(is_metal)]), batch.numbers, offsets, neighbours, neighbours)
        colours = (batch.numbers + 256 * is_donor).astype(np.uint64)
        hashes = np.zeros(count, np.uint64)
        np.add.at(hashes, components, refine_colours(single_graph, 0, colours, _REFINEMENT_ROUNDS))

        donors = np.flatnonzero(is_donor)
        haptic_groups = connected_components(adjacency[donors][:, donors], directed=False)[1]
        hapticities = np.bincount(haptic_groups)[haptic_groups]
        donor_sites = np.where(hapticities < 5, (hapticities + 1) // 2, _SITES_PER_RING) / hapticities
        sites = np.bincount(components[donors], donor_sites, count).round().astype(int)

        atoms = np.zeros(count, int)  # one atom of each component
        atoms[components] = np.arange(len(components))
        kept = np.flatnonzero(~is_metal[atoms])
        kept = kept[np.argsort(atoms[kept])]
        fragment_indices = np.full(count, -1, np.int32)
        fragment_indices[kept] = np.arange(len(kept))
        rows = graphs.molecule_indices[atoms[kept]]
        self.atom_fragments = fragment_indices[components]
        self.metals = graphs.metals
        self.metal_counts = np.bincount(graphs.molecule_indices[is_metal], minlength=len(molecules))
        self.fragments = pd.DataFrame(
            {
                "row": rows,
                "metal": self.metals[rows],
                "key": (hashes[kept] >> _KEY_SHIFT).astype(np.int64),
                "sites": sites[kept],
            }
        )
        self._atom_offsets = batch.atom_offsets
        self._names: dict[int, str] = {}
        self._smiles: dict[int, str] = {}

    @cached_property
    def ligands(self) -> pd.DataFrame:
        """The rows of `fragments` that are bound to a metal."""
        return self.fragments[self.fragments["sites"] > 0]

    @cached_property
    def support(self) -> pd.DataFrame:
        """The number of complexes (`support`) with each `key` and `metal`."""
        distinct = self.ligands.drop_duplicates(["row", "key"])
        return distinct.groupby(["key", "metal"]).size().reset_index(name="support")

    @cached_property
    def electronic_states(self) -> np.ndarray:
        """The oxidation state of the principal metal and the multiplicity of each molecule: (molecules, 2)."""
        graphs = Graphs(self.molecules, Inputs())
        return np.column_stack((compute_oxidation_states(graphs), graphs.multiplicities))

    @cached_property
    def _first_fragments(self) -> dict[int, tuple[int, int]]:
        """The index in `fragments` and the molecule of each key's first ligand."""
        first = self.ligands.drop_duplicates("key")
        return dict(zip(first["key"], zip(first.index, first["row"], strict=True), strict=True))

    def find_rows(self, key: int, metal: str | None = None) -> np.ndarray:
        """Return the indices of the molecules, of `metal` if it is given, that have the ligand `key`."""
        rows = np.unique(self.ligands["row"][self.ligands["key"] == key])
        return rows if metal is None else rows[self.metals[rows] == metal]

    def get_ligand(self, key: int) -> Molecule:
        """Return the ligand `key` with a placeholder for the metal as atom 0."""
        fragment, row = self._first_fragments[key]
        molecule = self.molecules[row]
        is_member = self.atom_fragments[self._atom_offsets[row] : self._atom_offsets[row + 1]] == fragment
        local_indices = np.cumsum(is_member, dtype=np.int32) * is_member  # 0 for a metal
        bonds = local_indices[molecule.bonds[is_member[molecule.bonds].any(axis=1)]]
        if self.metal_counts[row] > 1:
            bonds = np.unique(np.sort(bonds, axis=1), axis=0)  # a bridging donor binds the placeholder once
        return Molecule(np.append(np.uint8(PLACEHOLDER_METAL), molecule.numbers[is_member]), bonds)

    def get_name(self, key: int) -> str:
        """Return the common name of the ligand `key`, or else its formula and donor atoms."""
        if key not in self._names:
            self._names[key] = name_ligand(self.get_ligand(key))
        return self._names[key]

    def get_smiles(self, key: int) -> str:
        """Return the SMILES of the free ligand `key`."""
        if key not in self._smiles:
            self._smiles[key] = write_ligand_smiles(self.get_ligand(key))
        return self._smiles[key]

    def sum_by_fragment(self, atom_values: np.ndarray) -> np.ndarray:
        """Sum a value per atom of the concatenated molecules over each row of `fragments`."""
        return np.bincount(self.atom_fragments + 1, atom_values, len(self.fragments) + 1)[1:]
