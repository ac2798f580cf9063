"""An ordered set of terms, and the sparse matrix of their values in any molecules."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pathboost.exceptions import InputError
from pathboost.jit import kernel
from pathboost.parallel import map_in_threads
from pathboost.paths.families import FAMILIES
from pathboost.paths.graphs import Graphs
from pathboost.paths.pairs import NO_PAIRS, Pairs
from pathboost.paths.search import MAX_PATHS, Label, NodeValues, Search, TooManyPathsError, TrieFullError
from pathboost.paths.terms import PAIR_FAMILY, PATH_KINDS, Descriptor, Family, Term, TermKind
from pathboost.paths.trie import create_trie, decode_sequences, find_nodes


class Block(NamedTuple):
    """Consecutive terms of one family."""

    family: Family
    labels: list[Label]
    sequences: np.ndarray  # int32 (terms, max length): indices into `labels`, padded with -1


class Vocabulary:
    """Terms by index. A matrix of their values is CSC (molecules, terms), with an entry wherever a term occurs.

    The base terms, those of `blocks`, come first. They are followed by the `pairs`, whose members they include.
    """

    def __init__(self, blocks: Sequence[Block], pairs: Pairs = NO_PAIRS) -> None:
        self.pairs = pairs
        self.blocks = [block for block in blocks if len(block.sequences)]
        self._block_offsets = np.cumsum([0, *(len(block.sequences) for block in self.blocks)])

    @classmethod
    def discover(
        cls, graphs: Graphs, families: Sequence[Family], min_support: int = 1, n_jobs: int | None = 1
    ) -> tuple[Vocabulary, sparse.csc_array]:
        """Return the terms of `families` that occur in at least `min_support` molecules, and their values.

        Within a family, terms are sorted by length and then by label, so atom order has no effect.
        """
        # Adjacent families often share a cached property of `graphs`, which two threads would both compute.
        order = [*range(0, len(families), 2), *range(1, len(families), 2)]
        found = map_in_threads(
            lambda index: _discover_block(graphs, families[index], min_support), order, n_jobs
        )
        results = [found[position] for position in np.argsort(order)]
        values = stack_columns([matrix for _, matrix in results], len(graphs))
        return cls([block for block, _ in results]), values

    @classmethod
    def from_terms(cls, terms: Sequence[Term]) -> Vocabulary:
        """Return a vocabulary of `terms`, in their order."""
        if any(term.is_pair for term in terms):
            return _Selection(terms)
        blocks = []
        for family, group in groupby(terms, lambda term: term.family):
            members = list(group)
            labels = sorted({label for term in members for label in term.labels})
            sequences = np.full((len(members), max(len(term.labels) for term in members)), -1, np.int32)
            for row, term in zip(sequences, members, strict=True):
                row[: len(term.labels)] = [labels.index(label) for label in term.labels]
            blocks.append(Block(family, labels, sequences))
        return cls(blocks)

    def to_record(self) -> list[dict[str, Any]]:
        """Return the blocks under their keys in the model file format."""
        blocks = [
            {
                "family": family.key,
                "labels": [[label.name, label.element] for label in labels],
                "terms": terms,
            }
            for family, labels, terms in self.blocks
        ]
        return [*blocks, self.pairs.to_record()] if len(self.pair_members) else blocks

    @classmethod
    def from_record(cls, record: Sequence[Mapping[str, Any]]) -> Vocabulary:
        """Invert `to_record`."""
        blocks = [
            Block(FAMILIES[block["family"]], [Label(*label) for label in block["labels"]], block["terms"])
            for block in record
            if block["family"] != PAIR_FAMILY.key
        ]
        if len(blocks) == len(record):
            return cls(blocks)
        return cls(blocks, Pairs.from_record(record[-1], sum(len(block.sequences) for block in blocks)))

    def __len__(self) -> int:
        return self.base_term_count + len(self.pair_members)

    @property
    def base_term_count(self) -> int:
        """The number of terms that are not pairs, which is the index of the first pair."""
        return int(self._block_offsets[-1])

    @cached_property
    def pair_members(self) -> np.ndarray:
        """The indices of the two members of each pair: int (pairs, 2)."""
        return self.pairs.factors.term[self.pairs.factor_indices]

    @cached_property
    def terms(self) -> list[Term]:
        """Every term, by index."""
        base_terms = [
            Term(family, tuple(labels[code] for code in sequence if code >= 0))
            for family, labels, sequences in self.blocks
            for sequence in sequences.tolist()
        ]
        return base_terms + self.pairs.build_terms(base_terms)

    @cached_property
    def names(self) -> list[str]:
        """The name of every term, by index."""
        return [term.name for term in self.terms]

    @property
    def path_lengths(self) -> np.ndarray:
        """The number of atoms in each term that is a path, and 0 for other terms."""
        lengths = [
            (block.sequences >= 0).sum(axis=1) * (block.family.kind in PATH_KINDS) for block in self.blocks
        ]
        return np.concatenate([*lengths, np.zeros(len(self.pair_members), int)])

    @property
    def is_count(self) -> np.ndarray:
        """`Family.is_count` for each term."""
        return self._repeat_per_term([block.family.is_count for block in self.blocks])

    @property
    def is_size(self) -> np.ndarray:
        """Whether each term is a mass or a number of atoms or rings of the whole molecule."""
        is_size = self._repeat_per_term(
            [block.family.kind is TermKind.WHOLE_MOLECULE for block in self.blocks]
        )
        names = self.take(np.flatnonzero(is_size)).names
        is_size[is_size.copy()] = [name.endswith((" count", " mass")) for name in names]
        return is_size

    @property
    def has_scoped_effects(self) -> np.ndarray:
        """`Family.has_scoped_effects` for each term."""
        return self._repeat_per_term([block.family.has_scoped_effects for block in self.blocks])

    @property
    def is_metal_specific(self) -> np.ndarray:
        """`Family.is_metal_specific` for each term."""
        return self._repeat_per_term([block.family.is_metal_specific for block in self.blocks])

    def _repeat_per_term(self, block_flags: list[bool]) -> np.ndarray:
        """Expand a flag per block to one per term, with False for the pairs."""
        sizes = [*np.diff(self._block_offsets), len(self.pair_members)]
        return np.repeat(np.array([*block_flags, False], bool), sizes)

    def find_descriptor(self, descriptor: Descriptor) -> int | None:
        """Return the index of the term `descriptor`, or None if the vocabulary lacks it."""
        for block, offset in zip(self.blocks, self._block_offsets.tolist(), strict=False):
            if block.family.key == descriptor.family_key:
                for index, code in enumerate(block.sequences[:, 0], offset):
                    if block.labels[code] == Label(descriptor.label):
                        return index
        return None

    def take(self, indices: np.ndarray) -> Vocabulary:
        """Return the terms at the ascending `indices`, without the labels that none of them uses.

        `indices` must include the members of each pair that it includes.
        """
        indices, pair_indices = np.split(indices, [np.searchsorted(indices, self.base_term_count)])
        pairs = self.pairs.take(pair_indices - self.base_term_count)
        if not np.isin(pairs.factors.term, indices).all():
            raise ValueError("indices must include both members of each pair")
        factors = pairs.factors._replace(term=np.searchsorted(indices, pairs.factors.term))
        per_block = np.split(indices, np.searchsorted(indices, self._block_offsets[1:-1]))
        blocks = []
        for block, offset, block_indices in zip(self.blocks, self._block_offsets, per_block, strict=False):
            sequences = block.sequences[block_indices - offset]
            used_codes = np.unique(sequences[sequences >= 0])
            recoded = np.where(sequences < 0, -1, np.searchsorted(used_codes, sequences)).astype(np.int32)
            blocks.append(Block(block.family, [block.labels[code] for code in used_codes], recoded))
        return Vocabulary(blocks, pairs._replace(factors=factors))

    def compute_values(self, graphs: Graphs, n_jobs: int | None = 1) -> sparse.csc_array:
        """Return the value of each term in each molecule: float32 (molecules, terms)."""

        def compute_block(block: Block) -> sparse.csc_array:
            with _translate_path_limit_error(graphs):
                search = block.family.search(graphs)
                trie, columns = build_trie(block, search)
                return _build_matrix(search.compute_values(trie, insert=False), columns, len(block.sequences))

        return self.append_pair_values(
            stack_columns(map_in_threads(compute_block, self.blocks, n_jobs), len(graphs))
        )

    def append_pair_values(self, base_values: sparse.csc_array) -> sparse.csc_array:
        """Return the values of all terms, given those of the base terms."""
        if not len(self.pair_members):
            return base_values
        return stack_columns([base_values, self.pairs.compute_values(base_values)], base_values.shape[0])

    def find_occurrences(
        self, graphs: Graphs, *, include_pairs: bool = True
    ) -> dict[int, list[tuple[int, ...]]]:
        """Return the atoms of every occurrence, by term index. Atoms are numbered as in `graphs.batch`.

        A pair has one occurrence in each molecule where its value is not 0, with all atoms of its members.
        """
        occurrences: dict[int, list[tuple[int, ...]]] = {}
        for block, offset in zip(self.blocks, self._block_offsets.tolist(), strict=False):
            with _translate_path_limit_error(graphs):
                search = block.family.search(graphs)
                trie, columns = build_trie(block, search)
                nodes, padded_atoms = search.find_occurrences(trie)
            for column, padded in zip(columns[nodes].tolist(), padded_atoms.tolist(), strict=True):
                atoms = tuple(atom for atom in padded if atom >= 0)
                if column >= 0 and atoms:
                    occurrences.setdefault(offset + column, []).append(atoms)
        if include_pairs and len(self.pair_members):
            occurrences |= self._find_pair_occurrences(graphs, occurrences)
        return occurrences

    def _find_pair_occurrences(
        self, graphs: Graphs, base_occurrences: Mapping[int, list[tuple[int, ...]]]
    ) -> dict[int, list[tuple[int, ...]]]:
        member_atoms = defaultdict[tuple[int, int], set[int]](set)  # by molecule and term
        for term in np.unique(self.pair_members).tolist():
            for atoms in base_occurrences.get(term, ()):
                member_atoms[int(graphs.molecule_indices[atoms[0]]), term].update(atoms)
        occurrences: dict[int, list[tuple[int, ...]]] = {}
        rows, pairs = self.compute_values(graphs)[:, self.base_term_count :].nonzero()
        for row, pair in zip(rows.tolist(), pairs.tolist(), strict=True):
            first, second = self.pair_members[pair].tolist()
            if covered := member_atoms[row, first] | member_atoms[row, second]:
                occurrences.setdefault(self.base_term_count + pair, []).append(tuple(sorted(covered)))
        return occurrences


class _Selection(Vocabulary):
    """Terms in any order, among them pairs whose members may be missing. It has no `blocks` or `pairs` of its own."""

    def __init__(self, terms: Sequence[Term]) -> None:
        super().__init__([])
        self.terms = list(terms)
        base_terms = list(dict.fromkeys(member for term in terms for member in term.members or [term]))
        pairs = [term for term in terms if term.is_pair]
        index_of = {term: index for index, term in enumerate(base_terms + pairs)}
        self._complete = Vocabulary(
            Vocabulary.from_terms(base_terms).blocks, Pairs.from_terms(pairs, index_of)
        )
        self._indices = [index_of[term] for term in terms]

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def is_count(self) -> np.ndarray:
        return self._complete.is_count[self._indices]

    def compute_values(self, graphs: Graphs, n_jobs: int | None = 1) -> sparse.csc_array:
        return self._complete.compute_values(graphs, n_jobs)[:, self._indices]

    def find_occurrences(
        self, graphs: Graphs, *, include_pairs: bool = True
    ) -> dict[int, list[tuple[int, ...]]]:
        occurrences = self._complete.find_occurrences(graphs, include_pairs=include_pairs)
        return {index: occurrences[term] for index, term in enumerate(self._indices) if term in occurrences}


def stack_columns(matrices: Sequence[sparse.csc_array], row_count: int) -> sparse.csc_array:
    """Concatenate `matrices` horizontally. With none, the result has shape (row_count, 0)."""
    if not matrices:
        return sparse.csc_array((row_count, 0), dtype=np.float32)
    return matrices[0] if len(matrices) == 1 else sparse.hstack(matrices, format="csc")


def find_duplicate_columns(values: sparse.csc_array) -> np.ndarray:
    """Return, for each column, the index of the first identical column, by comparing random projections."""
    # The offset of π distinguishes a stored 0 from an absent entry.
    shifted = sparse.csc_array((values.data + np.float64(np.pi), values.indices, values.indptr), values.shape)
    projections = np.random.default_rng(0).random(values.shape[0]) @ shifted
    _, first_indices, groups = np.unique(projections, return_index=True, return_inverse=True)
    return first_indices[groups]


def build_trie(block: Block, search: Search) -> tuple[np.ndarray, np.ndarray]:
    """Return a trie of the block's terms in the label codes of `search`, and each node's column, or -1."""
    code_of = {label: code for code, label in enumerate(search.labels)}
    absent_code = len(search.labels)
    codes = np.array([*(code_of.get(label, absent_code) for label in block.labels), -1], np.int32)
    sequences = codes[block.sequences]
    possible_terms = np.flatnonzero((sequences != absent_code).all(axis=1))
    trie = create_trie(4 * len(possible_terms) * sequences.shape[1])
    columns = np.full(len(trie), -1, np.int32)
    columns[find_nodes(trie, sequences[possible_terms], insert=True)] = possible_terms
    return trie, columns


@contextmanager
def _translate_path_limit_error(graphs: Graphs) -> Iterator[None]:
    """Re-raise a kernel's `TooManyPathsError` as an `InputError` that names the molecule."""
    try:
        yield
    except TooManyPathsError as error:
        row = error.args[0]
        raise InputError(
            f"{graphs.molecules[row].name or f'Molecule {row + 1}'} has more than {MAX_PATHS:,} paths of up to "
            f"{graphs.inputs.max_path_length} atoms, which is the limit. Lower max_path_length, or leave it out."
        ) from None


def _discover_block(graphs: Graphs, family: Family, min_support: int) -> tuple[Block, sparse.csc_array]:
    """Do `Vocabulary.discover` for one family, repeating the search with a larger trie until it fits."""
    with _translate_path_limit_error(graphs):
        search = family.search(graphs)
        capacity = min(max(len(graphs.batch.numbers) // 2, 2**12), 2**19)
        while True:
            trie = create_trie(capacity)
            try:
                node_values = search.compute_values(trie, insert=True)
                break
            except TrieFullError:
                capacity *= 8
    nodes = np.flatnonzero(np.bincount(node_values.nodes) >= min_support)
    sequences = decode_sequences(trie, nodes, search.max_length)
    order = np.lexsort((*sequences.T[::-1], (sequences >= 0).sum(axis=1)))
    columns = np.full(len(trie), -1, np.int32)
    columns[nodes[order]] = np.arange(len(nodes))
    return Block(family, search.labels, sequences[order]), _build_matrix(node_values, columns, len(nodes))


def _build_matrix(node_values: NodeValues, columns: np.ndarray, column_count: int) -> sparse.csc_array:
    """Return a matrix with the values of node i in column `columns[i]`. Nodes with -1 are dropped."""
    shape = (len(node_values.starts) - 1, column_count)
    return sparse.csc_array(_sort_by_column(node_values, columns, column_count), shape=shape)


@kernel
def _sort_by_column(
    node_values: NodeValues, columns: np.ndarray, column_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return CSC data (float32), indices and indptr (int32) by counting sort. `columns` is int32 (trie slots,)."""
    sizes = np.zeros(column_count + 2, np.int32)
    for node in node_values.nodes:
        if columns[node] >= 0:
            sizes[columns[node] + 2] += 1
    # cursors[c + 1] advances from the start of column c to its end, which leaves indptr in cursors[:-1].
    cursors = np.cumsum(sizes).astype(np.int32)
    values = np.empty(cursors[-1], np.float32)
    rows = np.empty(cursors[-1], np.int32)
    for row in range(len(node_values.starts) - 1):
        for entry in range(node_values.starts[row], node_values.starts[row + 1]):
            column = columns[node_values.nodes[entry]]
            if column >= 0:
                values[cursors[column + 1]] = node_values.values[entry]
                rows[cursors[column + 1]] = row
                cursors[column + 1] += 1
    return values, rows, cursors[:-1]
