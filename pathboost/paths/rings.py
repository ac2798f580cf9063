"""Rings in ligands, and the chelate rings that close through a metal."""

import numpy as np

from pathboost.jit import kernel
from pathboost.molecules.batch import Batch
from pathboost.paths.search import MAX_PATHS, TooManyPathsError

MAX_RING_SIZE = 7


@kernel
def find_rings(batch: Batch, allowed: np.ndarray) -> np.ndarray:
    """Find every chordless cycle of `allowed` (bool (atoms,)) atoms by depth-first search.

    Return int32 (rings, MAX_RING_SIZE), padded with -1. Each ring starts at its lowest atom index.
    """
    offsets = batch.neighbour_offsets
    neighbours = batch.neighbours
    path = np.empty(MAX_RING_SIZE, np.int64)
    cursors = np.empty(MAX_RING_SIZE, np.int64)  # the next neighbour slot to try at each depth
    # The number of atoms of path[1:] that are bonded to each atom. More than one would make a chord.
    path_contacts = np.zeros(len(allowed), np.int32)
    adjacent_start = np.full(len(allowed), -1)  # equals `start` for the neighbours of `start`
    rings = [0 for _ in range(0)]  # an empty list that numba can type
    for row in range(len(batch.atom_offsets) - 1):
        step_count = 0
        for start in range(batch.atom_offsets[row], batch.atom_offsets[row + 1]):
            if not allowed[start]:
                continue
            for slot in range(offsets[start], offsets[start + 1]):
                adjacent_start[neighbours[slot]] = start
            path[0] = start
            cursors[0] = offsets[start]
            depth = 0
            while depth >= 0:
                last = path[depth]
                if cursors[depth] == offsets[last + 1]:  # no neighbour is left: backtrack
                    for slot in range(offsets[last], offsets[last + 1] if depth else 0):
                        path_contacts[neighbours[slot]] -= 1
                    depth -= 1
                    continue
                atom = neighbours[cursors[depth]]
                cursors[depth] += 1
                is_previous = depth > 0 and atom == path[depth - 1]
                if atom <= start or not allowed[atom] or path_contacts[atom] > 1 or is_previous:
                    continue
                step_count += 1
                if step_count > MAX_PATHS:
                    raise TooManyPathsError(row)
                if depth and adjacent_start[atom] == start:
                    if path[1] < atom:  # each ring is reached in both directions; keep one
                        path[depth + 1] = atom
                        for index in range(MAX_RING_SIZE):
                            rings.append(path[index] if index <= depth + 1 else -1)
                elif depth + 2 < MAX_RING_SIZE:
                    depth += 1
                    path[depth] = atom
                    cursors[depth] = offsets[atom]
                    for slot in range(offsets[atom], offsets[atom + 1]):
                        path_contacts[neighbours[slot]] += 1
    return np.array(rings, np.int32).reshape(-1, MAX_RING_SIZE)


@kernel
def canonicalize_rings(
    rings: np.ndarray,  # int32 (rings, MAX_RING_SIZE), from `find_rings`
    codes: np.ndarray,  # int32 (atoms,): label codes
    can_start: np.ndarray,  # bool (atoms,): the atoms that may come first
) -> tuple[np.ndarray, np.ndarray]:
    """Rotate and reflect each ring to its lexicographically smallest sequence of `codes`.

    Return the sequences and their atoms, both with the shape, dtype and padding of `rings`.
    """
    sequences = np.full(rings.shape, -1, np.int32)
    atoms = np.full(rings.shape, -1, np.int32)
    for ring in range(len(rings)):
        size = 0
        while size < rings.shape[1] and rings[ring, size] >= 0:
            size += 1
        for start in range(size):
            if not can_start[rings[ring, start]]:
                continue
            for step in (1, size - 1):  # forwards, then backwards
                comparison = -1 if atoms[ring, 0] < 0 else 0  # negative if this order is the best so far
                for index in range(size):
                    code = codes[rings[ring, (start + step * index) % size]]
                    comparison = comparison or code - sequences[ring, index]
                if comparison < 0:
                    for index in range(size):
                        atoms[ring, index] = rings[ring, (start + step * index) % size]
                        sequences[ring, index] = codes[atoms[ring, index]]
    return sequences, atoms
