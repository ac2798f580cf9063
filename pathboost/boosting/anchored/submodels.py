"""One sub-model per anchor, trained as a single sequence of steps by the `classic` and `attributes` recipes.

The first step of each sub-model is *forced*: it moves the score to the mean of the anchor's members.
"""

from typing import NamedTuple

import numpy as np

from pathboost.boosting.anchored.candidates import (
    TIE_FACTOR,
    Histograms,
    PathIndex,
    create_histograms,
    expand_path,
    find_best_stump,
    update_histograms,
)
from pathboost.boosting.losses import SQUARED_ERROR_CODE, Loss, compute_errors, compute_gradient, fit_constant
from pathboost.jit import kernel


class FitState(NamedTuple):
    """The mutable training state of one fit. Arrays are float64 unless stated."""

    histograms: Histograms
    loss_code: int
    leaf_ridge: float
    initial_score: float
    # Per member:
    target: np.ndarray
    member_code: np.ndarray  # int64: the loss code, which differs from `loss_code` for a censored target
    score: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray
    update: np.ndarray  # what the current step adds to `score`
    # Per molecule:
    row_score: np.ndarray  # the mean over its sub-models
    row_set: np.ndarray  # int64: the row of `error_sums` that it counts in, or -1
    row_weight: np.ndarray
    # Per row set:
    error_sums: np.ndarray  # (row sets, 2): weighted sums of `compute_errors`
    # Per anchor:
    gradient_offset: np.ndarray  # see `update_histograms`
    forced_update: np.ndarray  # the size of the forced step; NaN once it is taken
    best_path: np.ndarray  # int64: the path of the best stump for the next step, or -1
    best_threshold: np.ndarray
    best_gain: np.ndarray
    second_gain: np.ndarray  # the highest gain of any other path


def create_fit_state(
    index: PathIndex,
    loss: Loss,
    initial_score: float,
    targets: np.ndarray,
    censoring: np.ndarray,
    training_weights: np.ndarray,
    row_set: np.ndarray,
    row_weight: np.ndarray,
    set_count: int,
) -> FitState:
    """Return the state at step 0. Arrays are per molecule; one with a training weight of 0 is only scored."""
    member_count = len(index.member_row)
    anchor_count = len(index.member_start) - 1
    state = FitState(
        histograms=create_histograms(index, training_weights[index.member_row]),
        loss_code=loss.code,
        leaf_ridge=loss.leaf_ridge,
        initial_score=initial_score,
        target=targets[index.member_row],
        member_code=loss.compute_row_codes(censoring)[index.member_row],
        score=np.full(member_count, initial_score),
        gradient=np.zeros(member_count),
        curvature=np.zeros(member_count),
        update=np.zeros(member_count),
        row_score=np.full(len(targets), initial_score),
        row_set=row_set,
        row_weight=row_weight,
        error_sums=np.zeros((set_count, 2)),
        gradient_offset=np.zeros(anchor_count),
        forced_update=np.zeros(anchor_count),
        best_path=np.full(anchor_count, -1),
        best_threshold=np.zeros(anchor_count),
        best_gain=np.zeros(anchor_count),
        second_gain=np.zeros(anchor_count),
    )
    for set_index, error_sums in enumerate(state.error_sums):
        rows = row_set == set_index
        error_sums[:] = loss.sum_errors(
            targets[rows], state.row_score[rows], row_weight[rows], censoring[rows]
        )
    _compute_forced_updates(index, state)
    return state


@kernel
def _compute_forced_updates(index: PathIndex, state: FitState) -> None:
    """Set `forced_update` and `best_gain` of each anchor. An anchor without training members gets NaN."""
    for anchor in range(len(state.forced_update)):
        target_sum = weight = 0.0
        for member in range(index.member_start[anchor], index.member_start[anchor + 1]):
            target_sum += state.histograms.weight[member] * state.target[member]
            weight += state.histograms.weight[member]
        mean = fit_constant(state.loss_code, target_sum, weight) if weight else np.nan
        state.forced_update[anchor] = mean - state.initial_score
        state.best_gain[anchor] = weight * state.forced_update[anchor] ** 2


@kernel
def select_anchor(state: FitState) -> int:
    """Return the anchor whose next step has the highest gain, or -1 if no step has any.

    Forced steps take priority. Otherwise an anchor whose mean equals the global mean would never be selected,
    and its paths would never become candidates.
    """
    for forced in (True, False):
        best = -1
        for anchor in range(len(state.best_gain)):
            has_step = np.isfinite(state.forced_update[anchor]) if forced else state.best_path[anchor] >= 0
            if has_step and (best < 0 or state.best_gain[anchor] > state.best_gain[best] * TIE_FACTOR):
                best = anchor
        if best >= 0:
            return best
    return -1


@kernel
def apply_step(index: PathIndex, state: FitState, anchor: int, path: int, common_update: float) -> float:
    """Add `state.update` to the members of `anchor`, expand `path`, and find the anchor's next stump.

    `common_update` is the update that most members share, or 0. Return the reduction in training loss.
    """
    # Local names keep reference counting out of the loop.
    histograms = state.histograms
    member_code = state.member_code
    target = state.target
    score = state.score
    gradient = state.gradient
    curvature = state.curvature
    update = state.update
    row_score = state.row_score
    row_set = state.row_set
    row_weight = state.row_weight
    error_sums = state.error_sums
    weight = histograms.weight
    member_row = index.member_row
    member_fraction = index.member_fraction
    reduction = 0.0
    for member in range(np.uint64(index.member_start[anchor]), np.uint64(index.member_start[anchor + 1])):
        loss_code = member_code[member]
        reduction += weight[member] * compute_errors(loss_code, target[member], score[member])[0]
        score[member] += update[member]
        reduction -= weight[member] * compute_errors(loss_code, target[member], score[member])[0]
        gradient[member], curvature[member] = compute_gradient(loss_code, target[member], score[member])
        row = np.uint64(member_row[member])
        if row_set[row] >= 0:
            before = compute_errors(loss_code, target[member], row_score[row])
            row_score[row] += update[member] * member_fraction[member]
            after = compute_errors(loss_code, target[member], row_score[row])
            error_sums[row_set[row], 0] += row_weight[row] * (after[0] - before[0])
            error_sums[row_set[row], 1] += row_weight[row] * (after[1] - before[1])
    state.forced_update[anchor] = np.nan
    # Only under squared error does a common update shift all gradients by the same amount.
    if state.loss_code == SQUARED_ERROR_CODE and path != anchor:
        state.gradient_offset[anchor] += common_update
    update_histograms(index, histograms, anchor, gradient, state.gradient_offset[anchor])
    expand_path(index, histograms, anchor, path)
    stump = find_best_stump(index, histograms, anchor)
    (
        state.best_path[anchor],
        state.best_threshold[anchor],
        state.best_gain[anchor],
        state.second_gain[anchor],
    ) = stump
    return reduction
