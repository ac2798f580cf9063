"""The element paths of a batch of molecules, and the paths that each atom passes its contribution to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from pathboost.paths.families import FAMILIES
from pathboost.paths.families.walks import ANCHORED
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import Label, PathRules, PathSearch
from pathboost.paths.terms import Term
from pathboost.paths.trie import find_nodes
from pathboost.paths.vocabulary import Vocabulary, build_trie

type Elements = tuple[str, ...]  # a path's element symbols, or node labels, in order


class ElementPaths:
    """Every element path that starts at an anchor, and every path in a fragment that has no anchor.

    `elements` lists the distinct paths, and `counts` is CSC (molecules, paths).
    """

    def __init__(self, graphs: Graphs) -> None:
        self.graphs = graphs
        batch = graphs.batch
        self._adjacency = sparse.csr_array(
            (np.ones(len(batch.neighbours)), batch.neighbours, batch.neighbour_offsets.astype(np.int32)),
            shape=(len(batch.numbers),) * 2,
        )
        # The number of bonds to the nearest anchor; infinite in a fragment that has none.
        self.distances = dijkstra(self._adjacency, indices=np.flatnonzero(graphs.is_anchor), min_only=True)
        codes = graphs.elements.mask_codes(graphs.is_skeleton & np.isinf(self.distances))
        rules = PathRules(codes, codes, graphs.inputs.max_path_length, undirected=True)
        unanchored = replace(
            FAMILIES["ligand"], search=lambda _: PathSearch(batch, graphs.elements.labels, rules)
        )
        vocabulary, self.counts = Vocabulary.discover(graphs, [ANCHORED, unanchored])
        self.elements: list[Elements] = []
        self._searches = []  # per block: its search, its trie, and the path index of each trie node
        for block in vocabulary.blocks:
            search = block.family.search(graphs)
            trie, columns = build_trie(block, search)
            self._searches.append((search, trie, np.where(columns < 0, -1, columns + len(self.elements))))
            names = [label.name for label in block.labels]
            self.elements += [
                tuple([names[code] for code in sequence if code >= 0])
                for sequence in block.sequences.tolist()
            ]

    @cached_property
    def names(self) -> list[str]:
        """The name of each path, such as "Pt-N-C"."""
        return list(map("-".join, self.elements))

    def find_paths(self, atoms: np.ndarray, is_anchored: bool) -> np.ndarray:
        """Return the path index of each row of `atoms`, a chain padded with -1, or -1 if it is not listed.

        Unless `is_anchored`, a chain may run in either direction, and must be in a fragment with no anchor.
        """
        paths = np.full(len(atoms), -1)
        rows = np.flatnonzero(is_anchored | np.isinf(self.distances[atoms[:, 0]]))
        sequences = np.append(self.graphs.elements.codes, np.int32(-1))[atoms[rows]]
        directions = [sequences]
        if not is_anchored:
            positions = (sequences >= 0).sum(axis=1, keepdims=True) - 1 - np.arange(atoms.shape[1])
            directions.append(np.take_along_axis(sequences, positions, axis=1))  # padding wraps to the end
        for _, trie, node_paths in self._searches:
            for direction in directions:
                nodes = find_nodes(trie, direction, insert=False)
                paths[rows] = np.maximum(paths[rows], np.where(nodes >= 0, node_paths[nodes], -1))
        return paths

    @cached_property
    def occurrences(self) -> dict[str, list[tuple[int, ...]]]:
        """The atoms of every occurrence, from the anchor outwards, by the name of the path."""
        occurrences: dict[str, list[tuple[int, ...]]] = {}
        for paths, atoms in self._iter_occurrences():
            for path, padded in zip(paths.tolist(), atoms.tolist(), strict=True):
                occurrences.setdefault(self.names[path], []).append(tuple(a for a in padded if a >= 0))
        return occurrences

    @cached_property
    def atom_fractions(self) -> sparse.csr_array:
        """The fraction of each atom's contribution that each path receives: (atoms, paths).

        An atom divides it evenly among the shortest paths that reach it from an anchor. A hydrogen, and an atom
        beyond the longest path, passes it towards the anchor first. An atom of a fragment with no anchor is its
        own one-atom path. A metal passes it to no path.
        """
        graphs = self.graphs
        distances = np.where(np.isinf(self.distances), 0, self.distances)
        is_end = (graphs.is_skeleton | graphs.is_anchor) & (distances < graphs.inputs.max_path_length)
        fractions = sparse.csr_array((len(distances), len(self.elements)))
        for paths, atoms in self._iter_occurrences():
            bond_counts = (atoms >= 0).sum(axis=1) - 1
            ends = atoms[np.arange(len(atoms)), bond_counts]
            is_shortest = (bond_counts == distances[ends]) & is_end[ends] & ~graphs.is_metal[ends]
            entries = (np.ones(is_shortest.sum()), (ends[is_shortest], paths[is_shortest]))
            fractions += sparse.csr_array(entries, fractions.shape)

        first, second = self._adjacency.tocoo().coords
        is_inward = ~is_end[first] & (self.distances[second] == self.distances[first] - 1)
        entries = (np.ones(is_inward.sum()), (first[is_inward], second[is_inward]))
        transfer = _normalise_rows(
            sparse.csr_array(entries, self._adjacency.shape) + sparse.diags_array(is_end, dtype=float)
        )
        for _ in range(int(max(distances.max() - graphs.inputs.max_path_length, 0)).bit_length()):
            transfer = transfer @ transfer  # doubles the number of bonds that a contribution can move
        return transfer @ _normalise_rows(fractions)

    def _iter_occurrences(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, for each block, the path index and the padded atoms of every occurrence."""
        for search, trie, node_paths in self._searches:
            nodes, atoms = search.find_occurrences(trie)
            is_listed = node_paths[nodes] >= 0
            yield node_paths[nodes[is_listed]], atoms[is_listed]


def count_element_paths(graphs: Graphs, names: Sequence[str]) -> pd.DataFrame:
    """Return the count of each of the paths `names` in each molecule, with a column per name."""
    sequences = [name.replace("–", "-").split("-") for name in names]
    anchors = graphs.anchor_labels
    is_anchored = all(sequence[0] in anchors for sequence in sequences)
    if is_anchored and not any("-" in label.name for label in graphs.elements.labels):
        # Searching for these paths alone is many times faster than listing all paths.
        terms = [Term(ANCHORED, tuple(Label(part, part) for part in sequence)) for sequence in sequences]
        counts = [Vocabulary.from_terms([term]).compute_values(graphs).toarray()[:, 0] for term in terms]
    else:
        paths = ElementPaths(graphs)
        listed = np.array(paths.names, object)
        counts = [paths.counts @ (listed == "-".join(sequence)) for sequence in sequences]
    return pd.DataFrame(np.reshape(counts, (len(names), len(graphs))).T, columns=list(names), dtype=float)


def _normalise_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row of a matrix of counts to a sum of 1. An empty row stays empty."""
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1)) @ matrix)
