"""A trie of label sequences in an open-addressing hash table, so that extending a path costs one look-up.

The table is an int64 array. A node is the index of a slot, and the slot packs the node's parent and last label.
"""

import numpy as np

from pathboost.jit import kernel, subroutine

ROOT = -1  # the node of the empty sequence
MISSING = -2  # returned for a sequence that is not in the trie
FULL = -3  # returned if an insertion finds no free slot
_LABEL_BITS = 24
_MAX_PROBES = 48


def create_trie(capacity: int) -> np.ndarray:
    """Return an empty trie with at least `capacity` slots. The size is a power of 2, and a free slot is 0."""
    return np.zeros(1 << max(capacity, 256).bit_length(), np.int64)


@subroutine
def find_child(trie: np.ndarray, parent: int, label: int, insert: bool) -> int:
    """Return the node that extends `parent` by `label`. If absent, add it if `insert`, else return MISSING."""
    key = (parent + 2) << _LABEL_BITS | label  # + 2 keeps the keys of ROOT's children above 0
    mask = len(trie) - 1
    # Fibonacci hashing, then linear probing.
    slot = int(np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32))) & mask
    for _ in range(_MAX_PROBES):
        if trie[slot] == key:
            return slot
        if trie[slot] == 0:
            if not insert:
                return MISSING
            trie[slot] = key
            return slot
        slot = (slot + 1) & mask
    return FULL if insert else MISSING


@kernel
def find_nodes(trie: np.ndarray, sequences: np.ndarray, insert: bool) -> np.ndarray:
    """Return the node (int64), MISSING or FULL for each row of `sequences` (int32, padded with -1)."""
    nodes = np.full(len(sequences), ROOT)
    for index in range(len(sequences)):
        for label in sequences[index]:
            if label < 0 or nodes[index] < ROOT:
                break
            nodes[index] = find_child(trie, nodes[index], label, insert)
    return nodes


@kernel
def decode_sequences(trie: np.ndarray, nodes: np.ndarray, max_length: int) -> np.ndarray:
    """Return the label sequence of each of `nodes` (int64): int32 (nodes, max_length), padded with -1."""
    sequences = np.full((len(nodes), max_length), -1, np.int32)
    reversed_labels = np.empty(max_length, np.int32)
    for row, node in enumerate(nodes):
        length = 0
        while node != ROOT:
            reversed_labels[length] = trie[node] & ((1 << _LABEL_BITS) - 1)
            node = (trie[node] >> _LABEL_BITS) - 2
            length += 1
        for index in range(length):
            sequences[row, index] = reversed_labels[length - 1 - index]
    return sequences
