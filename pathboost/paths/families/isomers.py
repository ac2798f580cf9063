"""Terms that distinguish coordination isomers, from SMILES stereo marks or from coordinates.

A pair of donor types is listed only where another isomer would have a different number of such trans pairs. The
terms therefore never repeat what connectivity says, and a molecule of unknown isomer, which has none of them, is
neither cis nor trans.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from pathboost.molecules.chemistry.isomers import find_batch_trans_pairs
from pathboost.paths.families.occurrences import find_neighbourhoods, list_atom_groups
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import Label, OccurrenceList
from pathboost.paths.terms import Family, TermKind

_RELATIONS = [Label("cis"), Label("trans")]


def _list_isomer_pairs(graphs: Graphs) -> OccurrenceList:
    """List the donor pairs that identify each known isomer, labelled (donor type, relation, donor type)."""
    codes, labels = graphs.types
    molecules = graphs.molecules
    if not graphs.inputs.coordinates:
        molecules = [replace(molecule, coordinates=None) for molecule in molecules]
    trans_pairs = find_batch_trans_pairs(molecules, graphs.batch)
    trans_keys = _encode_pairs(graphs, trans_pairs)
    chelate_keys = _encode_pairs(graphs, _find_chelate_pairs(graphs))
    metals, trans_counts = np.unique(trans_pairs[:, 1], return_counts=True)
    shapes = np.column_stack((graphs.degrees[metals], trans_counts))
    parts = [np.empty((0, 3), np.int64)]
    for donor_count, trans_count in np.unique(shapes, axis=0).tolist():
        centres = metals[(shapes == (donor_count, trans_count)).all(axis=1)]
        first, second = np.triu_indices(donor_count, 1)
        columns = np.column_stack((first + 1, np.zeros_like(first), second + 1))
        pairs = find_neighbourhoods(graphs, centres, codes)[1][:, columns]  # (centres, pairs, 3)
        is_chelated = np.isin(_encode_pairs(graphs, pairs), chelate_keys)
        pair_types = codes[pairs[..., 0]] * len(labels) + codes[pairs[..., 2]]
        arrangements = _list_arrangements(donor_count, trans_count)
        parts.append(pairs[_find_variable_pairs(pair_types, is_chelated, arrangements)])
    pairs = np.concatenate(parts)
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]
    sequences = codes[pairs]
    sequences[:, 1] = len(labels) + np.isin(_encode_pairs(graphs, pairs), trans_keys)
    return list_atom_groups(graphs, [*labels, *_RELATIONS], sequences, pairs)


def _encode_pairs(graphs: Graphs, pairs: np.ndarray) -> np.ndarray:
    """Return one integer per (donor, metal, donor) on the last axis of `pairs`, in either order of the donors."""
    metals = pairs[..., 1].astype(np.int64)
    size = int(np.diff(graphs.batch.atom_offsets).max())
    low, high = np.moveaxis(np.sort(pairs[..., ::2] % size), -1, 0)  # distinct within one molecule
    return (metals * size + low) * size + high


def _find_chelate_pairs(graphs: Graphs) -> np.ndarray:
    """Return (donor, metal, donor) for each ring through a metal. Such rings are too small to span trans sites."""
    rings = graphs.rings
    rows, positions = np.nonzero(np.append(graphs.is_metal, False)[rings])  # False for padding
    sizes = (rings[rows] >= 0).sum(axis=1)
    return rings[rows[:, None], (positions[:, None] + [-1, 0, 1]) % sizes[:, None]]


def _list_arrangements(donor_count: int, trans_count: int) -> np.ndarray:
    """Return every choice of `trans_count` disjoint donor pairs, as a 0/1 array (choices, donor pairs)."""
    pairs = list(combinations(range(donor_count), 2))
    choices = [
        choice for choice in combinations(pairs, trans_count) if len(set(sum(choice, ()))) == 2 * trans_count
    ]
    return np.array([[pair in choice for pair in pairs] for choice in choices], np.float32).reshape(
        -1, len(pairs)
    )


def _find_variable_pairs(
    pair_types: np.ndarray, is_chelated: np.ndarray, arrangements: np.ndarray
) -> np.ndarray:
    """Return whether each unchelated pair's type has a number of trans pairs that differs between `arrangements`.

    `pair_types`, `is_chelated` and the result have shape (metals, donor pairs). An arrangement in which a chelated
    pair is trans is excluded.
    """
    counts = arrangements @ (
        pair_types[:, :, None] == pair_types[:, None, :]
    )  # (metals, arrangements, pairs)
    is_possible = (is_chelated @ arrangements.T == 0)[:, :, None]
    smallest = counts.min(axis=1, where=is_possible, initial=np.inf)
    return (counts.max(axis=1, where=is_possible, initial=0) > smallest) & ~is_chelated


FAMILIES = [
    Family(
        key="isomer",
        kind=TermKind.DONOR_PAIR,
        search=_list_isomer_pairs,
        format_name="isomer with {0[0]} {0[1]} to {0[2]}".format,
        description="the {}",
        has_scoped_effects=False,
    )
]
