"""The candidate paths of each anchor, and the search for the best stump (a tree with one split) among them.

Each anchor has a sub-model, and a *member* is a molecule within one sub-model. A path becomes a candidate when
the path that it extends is selected. Each candidate has a histogram of weights and gradients, with one *bin*
per distinct count, which is updated only for the members whose gradient has changed.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pathboost.jit import kernel
from pathboost.paths.trie import create_trie, find_nodes

TIE_FACTOR = 1 + 1e-9  # gains within this ratio are tied, and the earlier candidate wins
MIN_GAIN = 1e-12


class PathIndex(NamedTuple):
    """The path counts, indexed for histogram updates and shared by all fits.

    `x_start` holds offsets: `x[x_start[i]:x_start[i + 1]]` belongs to item i. An *entry* is a nonzero count of
    one path in one member. Arrays are int64 unless stated.
    """

    member_start: np.ndarray  # per anchor
    member_row: np.ndarray  # per member: the row of its molecule
    member_fraction: np.ndarray  # float64 per member: 1 / the number of sub-models that its molecule is in
    member_bin_start: np.ndarray  # per member: offsets into `Histograms.member_bins`
    candidate_start: np.ndarray  # per anchor: offsets into `Histograms.candidates`
    parent: np.ndarray  # per path; path a is anchor a alone, with parent -1, for each anchor a
    child_start: np.ndarray  # per path: the paths in this range extend it by one atom
    entry_start: np.ndarray  # per path
    entry_member: np.ndarray  # int32
    entry_bin: np.ndarray  # int32
    bin_start: np.ndarray  # per path; its bins are sorted by count
    bin_value: np.ndarray  # float64 per bin: the path count


class Histograms(NamedTuple):
    """The candidates of one fit, and their histograms."""

    weight: np.ndarray  # float64 per member
    gradient: np.ndarray  # float64 per member: the value that `bin_gradient` currently includes
    member_bins: np.ndarray  # int32: the bins of each member, over all candidates
    member_bin_count: np.ndarray  # int64 per member: its filled length in `member_bins`
    candidates: np.ndarray  # int64: the paths of each anchor, in the order in which they were added
    candidate_count: np.ndarray  # int64 per anchor: its filled length in `candidates`
    is_expanded: np.ndarray  # bool per path
    bin_weight: np.ndarray  # float64 per bin
    bin_gradient: np.ndarray  # float64 per bin: the sum of weight × gradient


def find_parents(sequences: np.ndarray) -> np.ndarray:
    """Return the index of the path that each path extends by one atom, or -1.

    `sequences` is int32 (paths, max length): label codes, padded with -1.
    """
    lengths = (sequences >= 0).sum(axis=1)
    trie = create_trie(4 * len(sequences))
    path_of_node = np.full(len(trie) + 1, -1)
    path_of_node[find_nodes(trie, sequences, insert=True)] = np.arange(len(sequences))
    prefixes = np.where(np.arange(sequences.shape[1]) < lengths[:, None] - 1, sequences, np.int32(-1))
    return path_of_node[find_nodes(trie, prefixes, insert=False)]


def build_path_index(sequences: np.ndarray, parent: np.ndarray, counts: sparse.csc_array) -> PathIndex:
    """Index `counts` (rows, paths). The paths must be in vocabulary order and include all their prefixes."""
    anchor_count = int((parent < 0).sum())
    path_anchors = np.searchsorted(sequences[:anchor_count, 0], sequences[:, 0])
    member_start = counts.indptr[: anchor_count + 1].astype(np.int64)
    member_row = counts.indices[: member_start[-1]].astype(np.int64)
    entry_member, entry_bin, bin_start, bin_value = _assign_bins(
        counts.indptr, counts.indices, counts.data, path_anchors, counts.shape[0]
    )
    return PathIndex(
        member_start=member_start,
        member_row=member_row,
        member_fraction=1 / np.bincount(member_row)[member_row],
        member_bin_start=np.cumulative_sum(np.bincount(entry_member), include_initial=True),
        candidate_start=np.cumulative_sum(np.bincount(path_anchors), include_initial=True),
        parent=parent,
        child_start=np.searchsorted(parent, np.arange(len(parent) + 1)),
        entry_start=counts.indptr.astype(np.int64),
        entry_member=entry_member,
        entry_bin=entry_bin,
        bin_start=bin_start,
        bin_value=bin_value,
    )


def create_histograms(index: PathIndex, member_weights: np.ndarray) -> Histograms:
    """Allocate the histograms of one fit, with no candidates."""
    return Histograms(
        weight=member_weights,
        gradient=np.zeros(len(member_weights)),
        member_bins=np.empty(len(index.entry_bin), np.int32),
        member_bin_count=np.zeros(len(member_weights), np.int64),
        candidates=np.empty(len(index.parent), np.int64),
        candidate_count=np.zeros(len(index.member_start) - 1, np.int64),
        is_expanded=np.zeros(len(index.parent), bool),
        bin_weight=np.zeros(len(index.bin_value)),
        bin_gradient=np.zeros(len(index.bin_value)),
    )


@kernel
def _assign_bins(
    indptr: np.ndarray, rows: np.ndarray, counts: np.ndarray, path_anchors: np.ndarray, row_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the last four fields of `PathIndex` for the CSC matrix (`counts`, `rows`, `indptr`)."""
    entry_member = np.empty(len(rows), np.int32)
    entry_bin = np.empty(len(rows), np.int32)
    bin_start = np.zeros(len(indptr), np.int64)
    bin_value = np.empty(len(rows))
    member_of_row = np.empty(row_count, np.int32)
    for path, anchor in enumerate(path_anchors):
        if path == 0 or anchor != path_anchors[path - 1]:
            for member in range(indptr[anchor], indptr[anchor + 1]):
                member_of_row[rows[member]] = member
        # Flag the counts that occur, then replace each flag with a bin index.
        bin_of_count = np.zeros(int(counts[indptr[path] : indptr[path + 1]].max()) + 1, np.int32)
        for entry in range(indptr[path], indptr[path + 1]):
            bin_of_count[int(counts[entry])] = 1
        next_bin = bin_start[path]
        for count in range(len(bin_of_count)):
            if bin_of_count[count]:
                bin_of_count[count] = next_bin
                bin_value[next_bin] = count
                next_bin += 1
        bin_start[path + 1] = next_bin
        for entry in range(indptr[path], indptr[path + 1]):
            entry_member[entry] = member_of_row[rows[entry]]
            entry_bin[entry] = bin_of_count[int(counts[entry])]
    return entry_member, entry_bin, bin_start, bin_value[: bin_start[-1]]


@kernel
def expand_path(index: PathIndex, histograms: Histograms, anchor: int, path: int) -> None:
    """Add the one-atom extensions of `path` as candidates, and `path` itself if it is the anchor alone.

    An extension with the same count in every member can never be selected, so it is expanded immediately.
    """
    if histograms.is_expanded[path]:
        return
    weights = histograms.weight[index.member_start[anchor] : index.member_start[anchor + 1]]
    member_count = int(np.count_nonzero(weights))
    if path == anchor:
        _add_candidate(index, histograms, anchor, path, member_count)
    queue = [path]
    while queue:
        prefix = queue.pop(0)
        histograms.is_expanded[prefix] = True
        for extension in range(index.child_start[prefix], index.child_start[prefix + 1]):
            if _add_candidate(index, histograms, anchor, extension, member_count):
                queue.append(extension)


@kernel
def _add_candidate(
    index: PathIndex, histograms: Histograms, anchor: int, path: int, member_count: int
) -> bool:
    """Add `path` if a training member has it. Return whether all `member_count` members have the same count."""
    support = 0
    first_bin = -1
    is_constant = True
    for entry in range(index.entry_start[path], index.entry_start[path + 1]):
        member = index.entry_member[entry]
        bin_id = index.entry_bin[entry]
        if histograms.weight[member] > 0:
            histograms.bin_weight[bin_id] += histograms.weight[member]
            histograms.bin_gradient[bin_id] += histograms.weight[member] * histograms.gradient[member]
            histograms.member_bins[index.member_bin_start[member] + histograms.member_bin_count[member]] = (
                bin_id
            )
            histograms.member_bin_count[member] += 1
            first_bin = first_bin if support else bin_id
            is_constant &= bin_id == first_bin
            support += 1
    if support:
        histograms.candidates[index.candidate_start[anchor] + histograms.candidate_count[anchor]] = path
        histograms.candidate_count[anchor] += 1
    return is_constant and support == member_count


@kernel
def update_histograms(
    index: PathIndex, histograms: Histograms, anchor: int, gradients: np.ndarray, offset: float
) -> None:
    """Update the bins of `anchor` to `gradients` (float64 per member) + `offset`, skipping unchanged members.

    Gains do not depend on `offset`, so the caller uses it to cancel a change that most members share.
    """
    member_bins = histograms.member_bins
    bin_gradient = histograms.bin_gradient
    for member in range(index.member_start[anchor], index.member_start[anchor + 1]):
        change = gradients[member] + offset - histograms.gradient[member]
        if abs(change) > 1e-13:
            histograms.gradient[member] += change
            change *= histograms.weight[member]
            start = index.member_bin_start[member]
            # Unsigned indices spare numba its check for negative ones.
            for position in range(np.uint64(start), np.uint64(start + histograms.member_bin_count[member])):
                bin_gradient[np.uint64(member_bins[position])] += change


@kernel
def get_candidates(index: PathIndex, histograms: Histograms, anchor: int) -> np.ndarray:
    """Return the candidate paths of `anchor`."""
    return histograms.candidates[index.candidate_start[anchor] :][: histograms.candidate_count[anchor]]


@kernel
def evaluate_stumps(
    index: PathIndex, histograms: Histograms, anchor: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the candidates of `anchor`, with the gain and the threshold of the best stump on each.

    The gain is the reduction in the weighted squared error of the gradients.
    """
    weight = gradient_sum = 0.0
    for member in range(index.member_start[anchor], index.member_start[anchor + 1]):
        weight += histograms.weight[member]
        gradient_sum += histograms.weight[member] * histograms.gradient[member]
    paths = get_candidates(index, histograms, anchor)
    gains = np.zeros(len(paths))
    thresholds = np.zeros(len(paths))
    bin_start = index.bin_start
    bin_value = index.bin_value
    bin_weight = histograms.bin_weight
    bin_gradient = histograms.bin_gradient
    for candidate, path in enumerate(paths):
        right_weight = right_gradient = right_min_value = 0.0
        # Scan from the highest count down. The extra last iteration stands for a count of 0, which has no bin.
        for bin_id in range(bin_start[path + 1] - 1, bin_start[path] - 2, -1):
            is_zero = bin_id < bin_start[path]
            if not is_zero and bin_weight[bin_id] == 0:
                continue
            if 0 < right_weight < weight * (1 - 1e-12):
                centred_sum = right_gradient - right_weight * gradient_sum / weight
                gain = centred_sum * centred_sum * weight / (right_weight * (weight - right_weight))
                if gain * TIE_FACTOR >= gains[candidate]:
                    gains[candidate] = gain
                    thresholds[candidate] = (right_min_value + (0 if is_zero else bin_value[bin_id])) / 2
            if not is_zero:
                right_weight += bin_weight[bin_id]
                right_gradient += bin_gradient[bin_id]
                right_min_value = bin_value[bin_id]
    return paths, gains, thresholds


@kernel
def find_best_stump(index: PathIndex, histograms: Histograms, anchor: int) -> tuple[int, float, float, float]:
    """Return the best path (or -1), its threshold, its gain, and the highest gain of any other candidate."""
    paths, gains, thresholds = evaluate_stumps(index, histograms, anchor)
    best = -1
    best_gain = MIN_GAIN
    second_gain = 0.0
    for candidate, gain in enumerate(gains):
        if gain > best_gain * TIE_FACTOR:
            second_gain = max(second_gain, best_gain * (best >= 0))
            best = candidate
            best_gain = gain
        else:
            second_gain = max(second_gain, gain)
    if best < 0:
        return -1, 0.0, 0.0, 0.0
    return paths[best], thresholds[best], best_gain, min(second_gain, best_gain)
