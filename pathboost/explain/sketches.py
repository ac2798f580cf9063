"""Lossy sketches of molecules, and the search for the most similar ones.

A sketch is a SimHash: the signs of 512 random projections of the molecule's atom environments. Every bit depends
on the whole molecule, so no fragment can be read from it, yet the fraction of differing bits estimates the angle
between two molecules. Model files store sketches, so the way they are computed must never change.
"""

import hashlib
from functools import cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from pathboost.jit import kernel, subroutine
from pathboost.molecules.batch import Batch, compute_atom_colours
from pathboost.paths.graphs import Graphs

WORD_COUNT = 8  # uint64 words per sketch
_BIT_COUNT = 64 * WORD_COUNT
_BUCKET_COUNT = 4096  # environments are hashed into this many counts before the projection
_MAX_RADIUS = 4  # in bonds
_METAL_WEIGHT = 3.0  # of the environments of a metal, in atoms
_DONOR_WEIGHT = 1.5
_RESOLUTION = 4  # integer steps per unit of weight
_CHUNK_SIZE = 2500  # molecules projected at a time, which bounds the memory


class Neighbours(NamedTuple):
    """The most similar reference molecules of each query, best first. Both arrays are (queries, neighbours)."""

    indices: np.ndarray
    similarities: np.ndarray  # estimated cosines from 0 to 1; 0 where there are too few references


def compute_sketches(graphs: Graphs) -> np.ndarray:
    """Return the sketch of each molecule, with the molecules in its SMILES columns: uint64 (molecules, words)."""
    counts = _count_environments(graphs, salt=0)
    for column, (column_graphs, indices) in graphs.column_molecules.items():
        column_counts = _count_environments(column_graphs, salt=crc32(column.encode()))
        counts = (
            counts
            + sparse.diags_array((indices >= 0).astype(np.int16), dtype=np.int16) @ column_counts[indices]
        )
    signs = [
        np.packbits(counts[start : start + _CHUNK_SIZE] @ _get_projection() > 0, axis=1)
        for start in range(0, len(graphs), _CHUNK_SIZE)
    ]
    return np.vstack(signs).view("<u8")


def find_neighbours(
    queries: np.ndarray, references: np.ndarray, count: int, folds: np.ndarray | None = None
) -> Neighbours:
    """Find the `count` nearest `references` of each of the sketches `queries`.

    With `folds`, the queries are the references themselves, and those with the query's fold label are skipped.
    """
    query_folds = np.full(len(queries), -1) if folds is None else folds
    reference_folds = np.zeros(len(references), np.int64) if folds is None else folds
    indices = np.zeros((len(queries), count), np.int64)
    distances = np.full((len(queries), count), _BIT_COUNT // 2)
    _search_hamming(queries, references, query_folds, reference_folds, indices, distances)
    return Neighbours(indices, np.cos(np.pi * distances / _BIT_COUNT))


@cache
def _get_projection() -> np.ndarray:
    """Return fixed random signs, int16 (buckets, bits). A hash function keeps them equal in every version."""
    random_bytes = hashlib.shake_128(b"pathboost sketch").digest(_BUCKET_COUNT * _BIT_COUNT // 8)
    bits = np.unpackbits(np.frombuffer(random_bytes, np.uint8)).reshape(_BUCKET_COUNT, _BIT_COUNT)
    return bits.astype(np.int16) * 2 - 1


def _count_environments(graphs: Graphs, salt: int) -> sparse.csr_array:
    """Return the square roots of the hashed counts of the heavy atoms' environments: (molecules, buckets)."""
    colours = compute_atom_colours(graphs.molecules, graphs.batch) + np.uint64(salt + 1)
    squares = sparse.csr_array(
        _sum_environments(graphs.batch, colours, graphs.is_metal), shape=(len(graphs), _BUCKET_COUNT)
    )
    # Integers make the projection exact, and so equal on every platform.
    squares.data = np.rint(_RESOLUTION * np.sqrt(squares.data)).astype(np.int16)
    return squares


@subroutine
def _hash_value(value: np.uint64) -> np.uint64:
    """Mix the bits of `value`."""
    value = (value ^ (value >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return value ^ (value >> np.uint64(29))


@kernel
def _sum_environments(
    batch: Batch, colours: np.ndarray, is_metal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR data (float32), indices and indptr of the squared weights of the environments by bucket.

    `colours` is uint64 (atoms,), and is overwritten. `is_metal` is bool (atoms,).
    """
    offsets = batch.neighbour_offsets
    row_count = len(batch.atom_offsets) - 1
    sums = np.zeros(_BUCKET_COUNT, np.float32)
    hashes = np.empty_like(colours)
    data = np.empty(_MAX_RADIUS * len(colours), np.float32)
    buckets = np.empty(len(data), np.int32)
    ends = np.zeros(row_count + 1, np.int32)
    size = 0
    for row in range(row_count):
        atoms = range(batch.atom_offsets[row], batch.atom_offsets[row + 1])
        for atom in atoms:
            colours[atom] = _hash_value(colours[atom])
        for _ in range(_MAX_RADIUS):
            for atom in atoms:
                hashes[atom] = _hash_value(colours[atom])
            for atom in atoms:
                colour = colours[atom] * np.uint64(31)
                weight = 1.0
                for slot in range(offsets[atom], offsets[atom + 1]):
                    colour += hashes[batch.neighbours[slot]]
                    weight = _DONOR_WEIGHT if is_metal[batch.neighbours[slot]] else weight
                colours[atom] = _hash_value(colour)
                if batch.numbers[atom] != 1:
                    bucket = colours[atom] % np.uint64(_BUCKET_COUNT)
                    buckets[size] = bucket
                    size += sums[bucket] == 0
                    sums[bucket] += (_METAL_WEIGHT if is_metal[atom] else weight) ** 2
        for entry in range(ends[row], size):
            data[entry] = sums[buckets[entry]]
            sums[buckets[entry]] = 0
        ends[row + 1] = size
    return data[:size], buckets[:size], ends


@kernel
def _search_hamming(
    queries: np.ndarray,
    references: np.ndarray,
    query_folds: np.ndarray,
    reference_folds: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Insert the nearest references into `indices` and the ascending `distances`, both int64 (queries, count)."""
    last = distances.shape[1] - 1
    for query in range(len(queries)):
        for reference in range(len(references)):
            distance = np.int64(0)
            for word in range(WORD_COUNT):
                bits = queries[query, word] ^ references[reference, word]
                # LLVM compiles this idiom to the processor's population count.
                bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
                bits = (bits & np.uint64(0x3333333333333333)) + (
                    (bits >> np.uint64(2)) & np.uint64(0x3333333333333333)
                )
                bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
                distance += np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))
            if distance < distances[query, last] and reference_folds[reference] != query_folds[query]:
                slot = last
                while slot and distances[query, slot - 1] > distance:
                    distances[query, slot] = distances[query, slot - 1]
                    indices[query, slot] = indices[query, slot - 1]
                    slot -= 1
                distances[query, slot] = distance
                indices[query, slot] = reference
