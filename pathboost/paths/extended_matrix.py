"""The extended matrix: each anchored path's count, and the mean of each attribute at its last node and edge."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from pathboost.jit import kernel
from pathboost.molecules.batch import Batch
from pathboost.paths.attributes import Attributes
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import PathSearch
from pathboost.paths.vocabulary import Vocabulary, build_trie

_OCCURRENCES_PER_CHUNK = 500_000  # bounds the memory for the atom indices of the occurrences


class ExtendedMatrix(NamedTuple):
    """A CSC matrix of shape (molecules, paths) whose entries are vectors: a count, then attribute means.

    Path i occurs in the molecules `rows[starts[i]:starts[i + 1]]`.
    """

    starts: np.ndarray  # int64 (paths + 1,)
    rows: np.ndarray  # int32 (entries,)
    values: np.ndarray  # float32 (1 + attributes, entries)
    row_count: int

    @classmethod
    def from_graphs(
        cls, paths: Vocabulary, counts: sparse.csc_array, graphs: Graphs, attributes: Attributes
    ) -> Self:
        """Extend `counts`, the values of `paths` in `graphs`, with the means of `attributes`.

        A mean is NaN if no occurrence of the path in the molecule has the attribute.
        """
        values = np.empty((len(attributes.titles), counts.nnz), np.float32)
        values[0] = counts.data
        matrix = cls(counts.indptr.astype(np.int64), counts.indices.astype(np.int32), values, len(graphs))
        (block,) = paths.blocks
        search = block.family.search(graphs)
        assert isinstance(search, PathSearch)
        trie, columns = build_trie(block, search)
        node_values, edge_values = attributes.read_values(graphs)
        cursors = matrix.starts[:-1].copy()
        batch = graphs.batch
        chunks = np.cumsum(np.bincount(matrix.rows, counts.data, len(graphs))) // _OCCURRENCES_PER_CHUNK
        for start, stop in pairwise([*np.unique(chunks, return_index=True)[1], len(graphs)]):
            chunk = batch._replace(atom_offsets=batch.atom_offsets[start : stop + 1])
            nodes, atoms = replace(search, batch=chunk).find_occurrences(trie)
            _average_attributes(
                batch=batch,
                molecule_indices=graphs.molecule_indices,
                paths=columns[nodes],
                atoms=atoms,
                node_values=node_values,
                edge_values=edge_values,
                cursors=cursors,
                values=values,
            )
        return matrix

    def take(self, paths: np.ndarray) -> ExtendedMatrix:
        """Return the columns at the indices `paths`."""
        sizes = np.diff(self.starts)[paths]
        starts = np.concatenate(([0], np.cumsum(sizes)))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[paths] - starts[:-1], sizes)
        return ExtendedMatrix(starts, self.rows[entries], self.values.take(entries, axis=1), self.row_count)

    def compute_means(self, row_count: int) -> np.ndarray:
        """Return the mean of the non-NaN entries in the first `row_count` rows: (1 + attributes, paths)."""
        is_known = ~np.isnan(self.values) & (self.rows < row_count)
        totals = np.add.reduceat(np.where(is_known, self.values, 0), self.starts[:-1], axis=1, dtype=float)
        counts = np.add.reduceat(is_known, self.starts[:-1], axis=1, dtype=float)
        return (totals / np.where(counts, counts, np.nan)).astype(np.float32)

    def impute_missing(self, means: np.ndarray) -> ExtendedMatrix:
        """Replace NaN entries with `means` from `compute_means`. Where a mean is NaN, all its entries are."""
        imputed = np.repeat(means, np.diff(self.starts), axis=1)
        return self._replace(values=np.where(np.isnan(self.values) | np.isnan(imputed), imputed, self.values))

    @property
    def counts(self) -> sparse.csc_array:
        """The path counts alone, of shape (molecules, paths)."""
        shape = (self.row_count, len(self.starts) - 1)
        return sparse.csc_array((self.values[0], self.rows, self.starts), shape)

    def to_dense(self, paths: Sequence[int] | np.ndarray, fill_value: float) -> np.ndarray:
        """Return (molecules, paths, 1 + attributes). An absent path has count 0 and attributes `fill_value`."""
        table = np.full((self.row_count, len(paths), len(self.values)), fill_value)
        table[:, :, 0] = 0
        for index, path in enumerate(paths):
            entries = slice(self.starts[path], self.starts[path + 1])
            table[self.rows[entries], index] = self.values[:, entries].T
        return table


@kernel
def _average_attributes(
    batch: Batch,
    molecule_indices: np.ndarray,  # int64 (atoms,)
    paths: np.ndarray,  # int32 (occurrences,): the matrix column, or -1 to skip the occurrence
    atoms: np.ndarray,  # int64 (occurrences, max length), padded with -1
    node_values: np.ndarray,  # float64 (atoms, node attributes)
    edge_values: np.ndarray,  # float64 (bonds, edge attributes)
    cursors: np.ndarray,  # int64 (paths,): the next entry to write for each path; advanced in place
    values: np.ndarray,  # float32 (1 + attributes, entries): the output
) -> None:
    """Write each path's mean attributes per molecule to `values[1:]`. Occurrences are sorted by molecule."""
    attribute_count = len(values) - 1
    node_attribute_count = node_values.shape[1]
    sums = np.zeros((len(cursors), attribute_count))
    counts = np.zeros((len(cursors), attribute_count), np.int32)
    # pending[:pending_count] are the paths seen so far in the current molecule.
    pending = np.empty(len(cursors), np.int64)
    is_pending = np.zeros(len(cursors), np.bool_)
    pending_count = 0
    for index, path in enumerate(paths):
        if path >= 0:
            if not is_pending[path]:
                is_pending[path] = True
                pending[pending_count] = path
                pending_count += 1
            last = atoms.shape[1] - 1
            while atoms[index, last] < 0:
                last -= 1
            atom = atoms[index, last]
            bond = -1  # a path of one atom has no last bond
            if last:
                for slot in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
                    if batch.neighbours[slot] == atoms[index, last - 1]:
                        bond = batch.bond_indices[slot]
            for column in range(attribute_count if last else node_attribute_count):
                edge_column = column - node_attribute_count
                value = node_values[atom, column] if edge_column < 0 else edge_values[bond, edge_column]
                if np.isfinite(np.float32(value)):
                    sums[path, column] += value
                    counts[path, column] += 1
        molecule = molecule_indices[atoms[index, 0]]
        if index + 1 == len(paths) or molecule_indices[atoms[index + 1, 0]] != molecule:
            for seen in pending[:pending_count]:
                for column in range(attribute_count):
                    values[1 + column, cursors[seen]] = sums[seen, column] / counts[seen, column]
                    sums[seen, column] = counts[seen, column] = 0
                cursors[seen] += 1
                is_pending[seen] = False
            pending_count = 0
