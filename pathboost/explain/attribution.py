"""The division of term contributions among occurrences and atoms. Paths, groups and atoms are sums of it.

A term's contribution is divided evenly among its occurrences, and an occurrence's part among its atoms. A metal
receives a part only if the occurrence has no other atom, and an atom environment gives most to its centre. A
pair term is first divided between its two members.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.explain.element_paths import ElementPaths
from pathboost.paths.families.smiles_columns import get_term_column
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import PathSearch
from pathboost.paths.terms import PATH_KINDS, TermKind
from pathboost.paths.vocabulary import Block, Vocabulary, build_trie

NO_PATH = "on no path"  # the name of the last row or column of a table of paths
_CENTRE_FRACTION = 0.9  # of an atom environment's contribution; the other atoms divide the rest


class Occurrences(NamedTuple):
    """The occurrences of the terms of one family. Occurrence i has `sizes[i]` consecutive entries."""

    cells: np.ndarray  # (occurrences,): term index × number of molecules + molecule index
    paths: np.ndarray  # (occurrences,): the element path that the occurrence is, or -1
    weights: np.ndarray  # (occurrences,): 1 / the number of occurrences in the same cell
    sizes: np.ndarray  # (occurrences,)
    atoms: np.ndarray  # (entries,): the atoms that receive a part
    fractions: np.ndarray  # (entries,): they sum to 1 over each occurrence


class Transfers(NamedTuple):
    """The part of a term's contribution to a molecule that lies on the occurrences of its `member`.

    The member of an ordinary term is the term itself.
    """

    rows: np.ndarray
    terms: np.ndarray
    members: np.ndarray
    values: np.ndarray


class Totals(NamedTuple):
    """Contributions summed by atom and by path."""

    atoms: np.ndarray  # (atoms of the batch,)
    paths: sparse.csr_array  # (molecules, element paths)


class Attribution:
    """Attributes `contributions`, of shape (molecules of `graphs`, terms of `vocabulary`), to atoms and paths.

    It holds every occurrence of every term, so `graphs` should have at most BATCH_SIZE molecules.
    """

    BATCH_SIZE = 400

    def __init__(self, vocabulary: Vocabulary, graphs: Graphs, contributions: sparse.csc_array) -> None:
        self.vocabulary = vocabulary
        self.graphs = graphs
        self.contributions = contributions
        self.element_paths = ElementPaths(graphs)
        offsets = np.cumsum([0, *(len(block.sequences) for block in vocabulary.blocks)])
        self._base_term_count = vocabulary.base_term_count
        self._occurrences = list(map(self._find_occurrences, vocabulary.blocks, offsets[:-1], strict=True))

    @cached_property
    def transfers(self) -> Transfers:
        """Every contribution, a pair's divided evenly between its members, or given to the one that has atoms."""
        entries = self.contributions.tocoo()
        is_pair = entries.col >= self._base_term_count
        ordinary = (
            entries.row[~is_pair],
            entries.col[~is_pair],
            entries.col[~is_pair],
            entries.data[~is_pair],
        )
        if not is_pair.any():
            return Transfers(*ordinary)
        rows = entries.row[is_pair]
        members = self.vocabulary.pair_members[entries.col[is_pair] - self._base_term_count].T
        is_located = self._has_atoms[members, rows]
        if self.graphs.inputs.smiles_columns:
            is_located |= (self.term_columns != "")[members]
        is_located |= ~is_located.any(axis=0)
        values = entries.data[is_pair] * is_located / is_located.sum(axis=0)
        halves = [(rows, entries.col[is_pair], members[side], values[side]) for side in range(2)]
        return Transfers(*map(np.concatenate, zip(ordinary, *halves, strict=True)))

    @cached_property
    def term_columns(self) -> np.ndarray:
        """The SMILES column whose molecule each ordinary term lies on, or ""."""
        if not self.graphs.inputs.smiles_columns:
            return np.full(self._base_term_count, "", object)
        terms = self.vocabulary.terms[: self._base_term_count]
        return np.array([get_term_column(term) or "" for term in terms], object)

    @cached_property
    def totals(self) -> Totals:
        """The contributions of all terms, summed without listing the parts of each."""
        row_count = len(self.graphs)
        atom_count = len(self.graphs.batch.numbers)
        rows, _, members, values = self.transfers
        cell_values = np.bincount(members * row_count + rows, values, self._base_term_count * row_count)
        on_paths, off_paths = np.zeros((2, atom_count))
        shape = self.element_paths.counts.shape
        paths = sparse.csr_array(shape)
        for each in self._occurrences:
            values = cell_values[each.cells] * each.weights
            is_path = each.paths >= 0
            for atom_values, mask in ((on_paths, is_path), (off_paths, ~is_path)):
                if mask.any():
                    parts = np.repeat(values * mask, each.sizes) * each.fractions
                    atom_values += np.bincount(each.atoms, parts, atom_count)
            if is_path.any():
                coordinates = (each.cells[is_path] % row_count, each.paths[is_path])
                paths += sparse.csr_array((values[is_path], coordinates), shape)
        by_molecule = sparse.csr_array((off_paths, np.arange(atom_count), self.graphs.batch.atom_offsets))
        return Totals(on_paths + off_paths, paths + by_molecule @ self.element_paths.atom_fractions)

    def sum_atomless_terms(self) -> np.ndarray:
        """Return the part of each molecule's contributions that lies on none of its atoms."""
        rows, _, members, values = self.transfers
        return np.bincount(rows, values * ~self._has_atoms[members, rows], len(self.graphs))

    def list_shares(self) -> pd.DataFrame:
        """List the `contribution` of each `term`, `member`, `atom` and `path` (-1: none) to a single molecule."""
        tables: list[tuple[np.ndarray, ...]] = []
        for each in self._occurrences:
            members, paths, weights = (
                np.repeat(field, each.sizes) for field in (each.cells, each.paths, each.weights)
            )
            tables.append((members, each.atoms, paths, weights * each.fractions))
        members = np.flatnonzero(~self._has_atoms[:, 0])
        tables.append((members, *np.full((2, len(members)), -1), np.ones(len(members))))
        fields = map(np.concatenate, zip(*tables, strict=True))
        units = pd.DataFrame(dict(zip(("member", "atom", "path", "fraction"), fields, strict=True)))
        units = units.groupby(["member", "atom", "path"], as_index=False).sum()

        fractions = self.element_paths.atom_fractions
        is_passed = (units["path"] < 0) & (np.append(np.diff(fractions.indptr), 0)[units["atom"]] > 0)
        passed = fractions[units["atom"][is_passed].to_numpy()].tocoo()
        divided = units[is_passed].iloc[passed.row]
        divided = divided.assign(path=passed.col, fraction=divided["fraction"] * passed.data)
        _, terms, members, values = self.transfers
        transfers = pd.DataFrame({"term": terms, "member": members, "contribution": values})[values != 0]
        shares = transfers.merge(pd.concat([units[~is_passed], divided]), on="member")
        shares["contribution"] *= shares.pop("fraction")
        return shares

    def compute_path_terms(self, path: int) -> sparse.csr_array:
        """Return each term's contribution to the element path with the index `path`: (molecules, terms)."""
        atom_fractions = self.element_paths.atom_fractions[:, [path]].toarray()[:, 0]
        cell_fractions = np.zeros(self._has_atoms.size)
        for each in self._occurrences:
            owners = np.repeat(np.arange(len(each.cells)), each.sizes)
            passed = np.bincount(owners, atom_fractions[each.atoms] * each.fractions, len(each.cells))
            np.add.at(
                cell_fractions,
                each.cells,
                each.weights * np.where(each.paths < 0, passed, each.paths == path),
            )
        rows, terms, members, values = self.transfers
        values = values * cell_fractions[members * len(self.graphs) + rows]
        return sparse.csr_array((values, (rows, terms)), self.contributions.shape)

    @cached_property
    def _has_atoms(self) -> np.ndarray:
        """Whether each ordinary term has an occurrence with atoms in each molecule: (terms, molecules)."""
        has_atoms = np.zeros((self._base_term_count, len(self.graphs)), bool)
        for each in self._occurrences:
            has_atoms.ravel()[each.cells] = True
        return has_atoms

    def _find_occurrences(self, block: Block, first_term: int) -> Occurrences:
        """Find the occurrences, with at least one atom, of the terms of `block`."""
        graphs = self.graphs
        kind = block.family.kind
        columns, covered, weights = _search_block(block, graphs)
        is_credited = np.append(~graphs.is_metal, False).take(covered)
        sizes = np.einsum("ij->i", is_credited.view(np.uint8), dtype=np.int64)
        if len(on_metals := np.flatnonzero(sizes == 0)):
            is_credited[on_metals] = covered[on_metals] >= 0
            sizes[on_metals] = is_credited[on_metals].sum(axis=1)
        if kind is TermKind.ATOM_ENVIRONMENT and len(covered):
            weights = np.ones(covered.shape)
            weights[:, 0] = np.maximum(sizes - 1, 1) * _CENTRE_FRACTION / (1 - _CENTRE_FRACTION)
        if weights is None:
            fractions = np.repeat(1 / sizes, sizes)
        else:
            weights = weights * is_credited
            fractions = (weights / weights.sum(axis=1, keepdims=True))[is_credited]
        paths = np.full(len(covered), -1)
        if kind in PATH_KINDS and len(covered):
            paths = self.element_paths.find_paths(covered, is_anchored=kind is not TermKind.LIGAND_PATH)
        atoms = covered[is_credited]
        cells = columns * len(graphs) + graphs.molecule_indices[atoms[np.cumsum(sizes) - 1]]
        cell_weights = 1 / np.bincount(cells)[cells]
        return Occurrences(cells + first_term * len(graphs), paths, cell_weights, sizes, atoms, fractions)


def _search_block(block: Block, graphs: Graphs) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the column in `block`, the padded atoms and any atom weights of each occurrence that has atoms."""
    search = block.family.search(graphs)
    trie, node_columns = build_trie(block, search)
    if isinstance(search, PathSearch):
        nodes, atoms = search.find_occurrences(trie)
        weights = None
        kept = np.flatnonzero(node_columns[nodes] >= 0)
    else:
        nodes, atoms, weights = search.find_weighted_occurrences(trie)
        kept = np.flatnonzero((node_columns[nodes] >= 0) & (atoms >= 0).any(axis=1))
    columns = node_columns[nodes[kept]].astype(np.int64)
    return columns, atoms[kept], None if weights is None else weights[kept]
