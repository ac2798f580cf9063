"""Nearest-neighbour search among molecules, by the atom environments that they share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pathboost.jit import kernel
from pathboost.molecules.batch import Batch, compute_atom_colours, hash_uint64, pack_molecules
from pathboost.molecules.molecule import Molecule

_RADIUS = 2  # bonds
_FINGERPRINT_SIZE = 2**20


class SimilarityIndex:
    """Tanimoto similarity on counts of atom environments, as with Morgan fingerprints."""

    def __init__(self, molecules: Sequence[Molecule]) -> None:
        self._molecules = molecules
        self._counts = _build_fingerprints(molecules).tocsc()
        self._counts.sum_duplicates()
        self._totals = self._counts.sum(axis=1)

    def compute_similarity(self, molecule: Molecule) -> pd.Series:
        """Compute the similarity, from 0 to 1, of `molecule` to each indexed molecule in order."""
        columns, counts = np.unique(_build_fingerprints([molecule]).indices, return_counts=True)
        indexed = self._counts[:, columns].tocoo()
        shared = np.bincount(indexed.row, np.minimum(indexed.data, counts[indexed.col]), len(self._totals))
        return pd.Series(shared / (self._totals + counts.sum() - shared))

    def find_nearest(self, molecule: Molecule, count: int) -> pd.Series:
        """Return the `count` largest values of `compute_similarity`, excluding the object `molecule` itself."""
        nearest = self.compute_similarity(molecule).nlargest(count + 1)
        return nearest[[self._molecules[row] is not molecule for row in nearest.index]].head(count)


def _build_fingerprints(molecules: Sequence[Molecule]) -> csr_array:
    """Build a row per molecule, with a 1 for each atom and radius. Duplicate entries are not yet summed."""
    batch = pack_molecules(molecules)
    hashes = _hash_environments(batch, compute_atom_colours(molecules, batch))
    columns = (hashes.ravel() % _FINGERPRINT_SIZE).astype(np.int32)
    entries = (np.ones(len(columns), np.int32), columns, batch.atom_offsets * (_RADIUS + 1))
    return csr_array(entries, shape=(len(molecules), _FINGERPRINT_SIZE))


@kernel
def _hash_environments(batch: Batch, colours: np.ndarray) -> np.ndarray:
    """Hash the neighbourhood of each atom at each radius up to `_RADIUS`.

    `colours` is uint64 (n_atoms,), a code for each atom's label. Returns uint64 (n_atoms, _RADIUS + 1).
    """
    hashes = np.empty((len(colours), _RADIUS + 1), np.uint64)
    for atom in range(len(colours)):
        hashes[atom, 0] = hash_uint64(colours[atom])
    for radius in range(_RADIUS):
        for atom in range(len(colours)):
            total = hashes[atom, radius] * np.uint64(31)
            for index in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
                total += hashes[batch.neighbours[index], radius]
            hashes[atom, radius + 1] = hash_uint64(total)
    return hashes
