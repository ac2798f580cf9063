"""The two kinds of search for terms: a depth-first search for paths, and a precomputed list of occurrences.

A term is a sequence of label codes. Both kinds map sequences to trie nodes, and compute each molecule's value
for each node.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pathboost.jit import kernel, subroutine
from pathboost.molecules.batch import Batch
from pathboost.paths.trie import FULL, MISSING, ROOT, create_trie, decode_sequences, find_child, find_nodes

MAX_PATHS = 5_000_000  # per molecule and term family; C60 has 6,000 paths of up to 6 atoms


class Label(NamedTuple):
    """One part of a term's name, with its element if it denotes an atom."""

    name: str
    element: str = ""


class NodeValues(NamedTuple):
    """A CSR matrix of shape (molecules, trie nodes): molecule i has the entries `starts[i]:starts[i + 1]`."""

    starts: np.ndarray  # int64 (molecules + 1,)
    nodes: np.ndarray  # int32 (entries,)
    values: np.ndarray  # float32 (entries,)


class TrieFullError(Exception):
    """The search needs a trie of larger capacity."""


class TooManyPathsError(Exception):
    """The molecule at index `args[0]` has more than MAX_PATHS paths."""


class PathRules(NamedTuple):
    """Which simple paths a search visits, and how it labels their atoms."""

    head_codes: np.ndarray  # int32 (atoms,): the label code as a path's first atom; -1 excludes the atom
    tail_codes: np.ndarray  # the same as a later atom
    max_length: int  # in atoms
    undirected: bool = False  # count a path once, in the direction whose labels sort first


@dataclass(frozen=True)
class PathSearch:
    """A search of `batch` for every path that `rules` allow. A term's value is its count."""

    batch: Batch
    labels: list[Label]  # by label code
    rules: PathRules

    @property
    def max_length(self) -> int:
        """The largest number of labels in a term."""
        return self.rules.max_length

    def compute_values(self, trie: np.ndarray, insert: bool) -> NodeValues:
        """Count the paths in `trie`. If `insert`, add every other path to it and count those too."""
        return _count_paths(self.batch, self.rules, trie, insert, record=False)[0]

    def find_occurrences(self, trie: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the node and the atoms (padded with -1) of each occurrence of a path in `trie`."""
        _, flat = _count_paths(self.batch, self.rules, trie, insert=False, record=True)
        occurrences = flat.reshape(-1, self.max_length + 1)
        return occurrences[:, 0], occurrences[:, 1:]


@dataclass(frozen=True)
class OccurrenceList:
    """Occurrences of terms, sorted by molecule. A term's value is their count, or the mean of their `values`."""

    molecule_count: int
    labels: list[Label]
    rows: np.ndarray  # int64 (occurrences,): the molecule's index
    sequences: np.ndarray  # int32 (occurrences, max_length): indices into `labels`, padded with -1
    # int32 (occurrences, any): the atoms covered, padded with -1; or a function, since only explanations read them
    atoms: np.ndarray | Callable[[], np.ndarray]
    values: np.ndarray | None = None  # float64 (occurrences,)
    # Replaces `atoms`. Returns (labels, atoms of the batch): each atom's weight in the quantity with that label.
    get_atom_weights: Callable[[], np.ndarray] | None = None
    atom_offsets: np.ndarray | None = None  # of the batch; required with `get_atom_weights`

    @property
    def max_length(self) -> int:
        """The largest number of labels in a term."""
        return self.sequences.shape[1]

    def compute_values(self, trie: np.ndarray, insert: bool) -> NodeValues:
        """Aggregate the occurrences of the terms in `trie`. If `insert`, add every other term to it first."""
        nodes = self._find_nodes(trie, insert)
        if (nodes == FULL).any():
            raise TrieFullError
        values = np.empty(0) if self.values is None else self.values.astype(np.float64)
        return _aggregate_occurrences(
            self.molecule_count, self.rows.astype(np.int64), nodes, values, len(trie)
        )

    def find_occurrences(self, trie: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the node and the atoms (padded with -1) of each occurrence of a term in `trie`."""
        return self.find_weighted_occurrences(trie)[:2]

    def find_weighted_occurrences(self, trie: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return `find_occurrences`, and the weight of each atom, or None if the weights are equal."""
        nodes = self._find_nodes(trie, insert=False)
        is_found = nodes >= 0
        if self.get_atom_weights is None or self.atom_offsets is None:
            atoms = self.atoms() if callable(self.atoms) else self.atoms
            return nodes[is_found], atoms[is_found], None
        rows = self.rows[is_found, None]
        atoms = self.atom_offsets[rows] + np.arange(np.diff(self.atom_offsets).max())
        atoms[atoms >= self.atom_offsets[rows + 1]] = -1
        weights = self.get_atom_weights()[self.sequences[is_found, :1], atoms] * (atoms >= 0)
        return nodes[is_found], np.where(weights > 0, atoms, -1), weights

    def _find_nodes(self, trie: np.ndarray, insert: bool) -> np.ndarray:
        return find_nodes(trie, np.ascontiguousarray(self.sequences, np.int32), insert)


type Search = PathSearch | OccurrenceList


def collect_values(search: Search, capacity: int = 2**12) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the label codes of every term that `search` finds, and their values: (molecules, terms)."""
    trie = create_trie(capacity)
    try:
        starts, nodes, values = search.compute_values(trie, insert=True)
    except TrieFullError:
        return collect_values(search, 8 * capacity)
    distinct_nodes, columns = np.unique(nodes, return_inverse=True)
    sequences = decode_sequences(trie, distinct_nodes.astype(np.int64), search.max_length)
    return sequences, sparse.csr_array((values, columns, starts), (len(starts) - 1, len(sequences)))


class _SearchBuffers(NamedTuple):
    """Working memory that the searches of all molecules share."""

    is_on_path: np.ndarray  # bool (atoms,)
    counts: np.ndarray  # int32 (trie slots,): the count of each node in the current molecule
    counted_nodes: np.ndarray  # int32 (trie slots,): starts with the nodes whose count is not 0


@kernel
def _count_paths(
    batch: Batch, rules: PathRules, trie: np.ndarray, insert: bool, record: bool
) -> tuple[NodeValues, np.ndarray]:
    """Count the paths of every molecule by node of `trie`, adding new paths to it if `insert`.

    If `record`, the second result (int64, flat) holds each occurrence's node and its `max_length` atoms.
    """
    starts = np.zeros(len(batch.atom_offsets), np.int64)
    nodes = np.empty(len(batch.numbers) + 64, np.int32)
    values = np.empty(len(nodes), np.float32)
    counts = np.zeros(len(trie), np.int32)
    counted_nodes = np.empty(len(trie), np.int32)
    buffers = _SearchBuffers(np.zeros(len(batch.numbers), np.bool_), counts, counted_nodes)
    occurrences = [0 for _ in range(0)]  # an empty list that numba can type
    for row in range(len(starts) - 1):
        node_count = _count_molecule_paths(batch, row, rules, trie, insert, record, buffers, occurrences)
        starts[row + 1] = starts[row] + node_count
        if starts[row + 1] > len(nodes):
            growth = max(len(nodes), node_count)
            nodes = np.concatenate((nodes, np.empty(growth, np.int32)))
            values = np.concatenate((values, np.empty(growth, np.float32)))
        for index in range(node_count):
            node = counted_nodes[index]
            nodes[starts[row] + index] = node
            values[starts[row] + index] = counts[node]
            counts[node] = 0
    return NodeValues(starts, nodes[: starts[-1]], values[: starts[-1]]), np.array(occurrences, np.int64)


@subroutine
def _count_molecule_paths(
    batch: Batch,
    row: int,
    rules: PathRules,
    trie: np.ndarray,
    insert: bool,
    record: bool,
    buffers: _SearchBuffers,
    occurrences: list[int],
) -> int:
    """Count the paths of molecule `row` into `buffers` by depth-first search; return the number of nodes."""
    head_codes, tail_codes, max_length, undirected = rules
    is_on_path, counts, counted_nodes = buffers
    # The stack holds, for each depth, the atom, its trie node and the next neighbour slot to try.
    path = np.empty(max_length, np.int64)
    nodes = np.empty(max_length, np.int64)
    cursors = np.empty(max_length, np.int64)
    offsets = batch.neighbour_offsets
    node_count = step_count = 0
    for start in range(batch.atom_offsets[row], batch.atom_offsets[row + 1]):
        atom = start
        code = head_codes[start]
        depth = 0
        while code >= 0:
            node = find_child(trie, nodes[depth - 1] if depth else ROOT, code, insert)
            step_count += 1
            if node == FULL:
                raise TrieFullError
            if step_count > MAX_PATHS:
                raise TooManyPathsError(row)
            if node != MISSING:
                path[depth] = atom
                # Compare the codes with their reverse. For a palindrome, the end atoms' indices decide.
                comparison = 0
                for index in range((depth + 1) // 2 if undirected else 0):
                    comparison = comparison or tail_codes[path[index]] - tail_codes[path[depth - index]]
                if not undirected or (comparison or start - atom) <= 0:
                    counted_nodes[node_count] = node
                    node_count += counts[node] == 0
                    counts[node] += 1
                    if record:
                        occurrences.append(node)
                        for index in range(max_length):
                            occurrences.append(path[index] if index <= depth else -1)
                if depth + 1 < max_length:
                    nodes[depth] = node
                    cursors[depth] = offsets[atom]
                    is_on_path[atom] = True
                    depth += 1
            # Advance to the next allowed neighbour, backtracking from atoms that have none left.
            code = -1
            while depth and code < 0:
                if cursors[depth - 1] == offsets[path[depth - 1] + 1]:
                    depth -= 1
                    is_on_path[path[depth]] = False
                else:
                    atom = batch.neighbours[cursors[depth - 1]]
                    cursors[depth - 1] += 1
                    code = -1 if is_on_path[atom] else tail_codes[atom]
    return node_count


@kernel
def _aggregate_occurrences(
    molecule_count: int,
    rows: np.ndarray,  # int64 (occurrences,), ascending
    nodes: np.ndarray,  # int64 (occurrences,); a negative node is skipped
    values: np.ndarray,  # float64 (occurrences,), or empty
    trie_size: int,
) -> NodeValues:
    """Group occurrences by molecule and node, and return the mean of `values`, or the count if it is empty."""
    starts = np.zeros(molecule_count + 1, np.int64)
    entry_nodes = np.empty(len(rows), np.int32)
    counts = np.zeros(len(rows))
    sums = np.zeros(len(rows))
    latest_entry = np.full(trie_size, -1, np.int32)  # by node
    entry_count = index = 0
    for row in range(molecule_count):
        while index < len(rows) and rows[index] == row:
            node = nodes[index]
            if node >= 0:
                if latest_entry[node] < starts[row]:
                    latest_entry[node] = entry_count
                    entry_nodes[entry_count] = node
                    entry_count += 1
                counts[latest_entry[node]] += 1
                sums[latest_entry[node]] += values[index] if len(values) else 0.0
            index += 1
        starts[row + 1] = entry_count
    results = sums[:entry_count] / counts[:entry_count] if len(values) else counts[:entry_count]
    return NodeValues(starts, entry_nodes[:entry_count], results.astype(np.float32))
