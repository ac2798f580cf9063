"""Many molecules as one disconnected graph in flat arrays for kernels, and graph hashing."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from pathboost.jit import kernel, subroutine
from pathboost.molecules.molecule import Molecule


class Batch(NamedTuple):
    """Adjacency lists in compressed sparse row form. Atom and bond indices run across all molecules.

    Molecule `i` has the atoms `atom_offsets[i]:atom_offsets[i + 1]`, and atom `a` is bonded to
    `neighbours[neighbour_offsets[a]:neighbour_offsets[a + 1]]`.
    """

    atom_offsets: np.ndarray  # int64 (molecules + 1,)
    numbers: np.ndarray  # uint8 (atoms,): atomic numbers
    neighbour_offsets: np.ndarray  # int64 (atoms + 1,)
    neighbours: np.ndarray  # int32 (2 × bonds,)
    bond_indices: np.ndarray  # int32 (2 × bonds,): the bond to each entry of `neighbours`


def pack_molecules(molecules: Sequence[Molecule]) -> Batch:
    """Concatenate one or more molecules into a `Batch`."""
    atom_offsets = np.cumsum([0, *(len(molecule.numbers) for molecule in molecules)])
    bond_offsets = np.cumsum([0, *(len(molecule.bonds) for molecule in molecules)])
    numbers = np.concatenate([molecule.numbers for molecule in molecules], dtype=np.uint8, casting="unsafe")
    bonds = np.concatenate([molecule.bonds for molecule in molecules], dtype=np.int32, casting="unsafe")
    return Batch(atom_offsets, numbers, *_build_adjacency(atom_offsets, bond_offsets, bonds))


def get_molecule_indices(batch: Batch) -> np.ndarray:
    """Return the index of the molecule that contains each atom, as int64 (atoms,)."""
    return np.repeat(np.arange(len(batch.atom_offsets) - 1), np.diff(batch.atom_offsets))


def compute_atom_colours(molecules: Sequence[Molecule], batch: Batch) -> np.ndarray:
    """Return each atom's initial graph colour, uint64 (atoms,): its atomic number, or its label's CRC-32."""
    colours = batch.numbers.astype(np.uint64)
    for molecule, start in zip(molecules, batch.atom_offsets, strict=False):
        if molecule.labels is not None:
            colours[start : start + molecule.n_atoms] = [crc32(label.encode()) for label in molecule.labels]
    return colours


def compute_graph_hashes(molecules: Sequence[Molecule], batch: Batch | None = None) -> np.ndarray:
    """Return one uint64 hash per molecule, which depends on elements and connectivity but not on atom order.

    Stereoisomers, and charge or spin states of one complex, have equal hashes. Pass `batch` to avoid
    packing `molecules` again.
    """
    batch = batch or pack_molecules(molecules)
    return _hash_graphs(batch, compute_atom_colours(molecules, batch))


@subroutine
def hash_uint64(value: np.uint64) -> np.uint64:
    """Hash `value` with the SplitMix64 finaliser, in which every input bit affects every output bit."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _build_adjacency(
    atom_offsets: np.ndarray, bond_offsets: np.ndarray, bonds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `neighbour_offsets`, `neighbours` and `bond_indices` of a `Batch`.

    The offsets are int64 (molecules + 1,). `bonds` is int32 (bonds, 2), and is converted in place from
    per-molecule to batch-wide atom indices.
    """
    neighbour_offsets = np.zeros(atom_offsets[-1] + 1, np.int64)
    for row in range(len(atom_offsets) - 1):
        for bond in range(bond_offsets[row], bond_offsets[row + 1]):
            for end in range(2):
                if not 0 <= bonds[bond, end] < atom_offsets[row + 1] - atom_offsets[row]:
                    raise ValueError("A bond names an atom that its molecule does not have.")
                bonds[bond, end] += atom_offsets[row]
                neighbour_offsets[bonds[bond, end] + 1] += 1
    neighbour_offsets = np.cumsum(neighbour_offsets)
    next_slots = neighbour_offsets[:-1].copy()
    neighbours = np.empty(2 * len(bonds), np.int32)
    bond_indices = np.empty(2 * len(bonds), np.int32)
    for bond in range(len(bonds)):
        for end in range(2):
            atom = bonds[bond, end]
            neighbours[next_slots[atom]] = bonds[bond, 1 - end]
            bond_indices[next_slots[atom]] = bond
            next_slots[atom] += 1
    return neighbour_offsets, neighbours, bond_indices


@kernel
def _hash_graphs(batch: Batch, colours: np.ndarray) -> np.ndarray:
    """Refine `colours`, uint64 (atoms,), and sum their hashes per molecule into uint64 (molecules,)."""
    offsets = batch.atom_offsets
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    round_count = np.int64(16)  # a literal would compile `refine_colours` for another signature
    for row in range(len(hashes)):
        for colour in refine_colours(batch, row, colours[offsets[row] : offsets[row + 1]], round_count):
            hashes[row] += hash_uint64(colour)
    return hashes


@kernel
def refine_colours(batch: Batch, row: int, colours: np.ndarray, round_count: int | np.int64) -> np.ndarray:
    """Return molecule `row`'s `colours`, uint64 (its atoms,), after Weisfeiler-Lehman refinement.

    Each round replaces an atom's colour by a hash of that colour and the colours of its neighbours.
    """
    start = batch.atom_offsets[row]
    offsets = batch.neighbour_offsets
    colours = colours.copy()
    hashes = np.empty_like(colours)
    for _ in range(round_count):
        for atom in range(len(colours)):
            hashes[atom] = hash_uint64(colours[atom])
        for atom in range(len(colours)):
            colours[atom] = hashes[atom] * np.uint64(31)
            for slot in range(offsets[start + atom], offsets[start + atom + 1]):
                colours[atom] += hashes[batch.neighbours[slot] - start]
    return colours


@kernel
def compute_canonical_order(batch: Batch, row: int) -> np.ndarray:
    """Return molecule `row`'s batch-wide atom indices, int64 (its atoms,), in canonical order.

    Up to symmetry, the order depends only on the graph. It is a breadth-first traversal that visits
    neighbours by ascending refined colour, so that equivalent ligands are ordered consistently.
    """
    start, stop = batch.atom_offsets[row : row + 2]
    offsets = batch.neighbour_offsets
    colours = refine_colours(batch, row, batch.numbers[start:stop].astype(np.uint64), np.int64(10))
    queue = np.empty(stop - start, np.int64)
    is_visited = np.zeros(stop - start, np.bool_)
    head = tail = 0
    for root in np.argsort(colours):
        if not is_visited[root]:
            queue[tail] = root
            is_visited[root] = True
            tail += 1
        while head < tail:
            first_child = tail
            for slot in range(offsets[start + queue[head]], offsets[start + queue[head] + 1]):
                atom = batch.neighbours[slot] - start
                if not is_visited[atom]:
                    index = tail  # insertion sort by colour within queue[first_child:]
                    while index > first_child and colours[queue[index - 1]] > colours[atom]:
                        queue[index] = queue[index - 1]
                        index -= 1
                    queue[index] = atom
                    is_visited[atom] = True
                    tail += 1
            head += 1
    return start + queue
