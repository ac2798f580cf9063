"""The compiled boosting step of the `attributes` recipe: `begin_step`, `fit_tree` and `finish_step`.

The three parts are separate so that Python code can replace the middle one with a scikit-learn regressor.
`steps` is an array of STEP_DTYPE, and `step_index` is the current position in `steps`, `trees` and `errors`.
"""

from typing import NamedTuple

import numpy as np

from pathboost.boosting.anchored.candidates import PathIndex, get_candidates
from pathboost.boosting.anchored.learner import list_prefixes
from pathboost.boosting.anchored.submodels import FitState, apply_step, select_anchor
from pathboost.boosting.attributes.tree_grower import SPLIT_COUNT, GrowerState, Trees, find_splits, grow_tree
from pathboost.boosting.losses import compute_gradient
from pathboost.jit import kernel


class StepContext(NamedTuple):
    """The state of one fit in one stage."""

    path_index: PathIndex
    state: FitState
    grower: GrowerState
    path_ids: np.ndarray  # int64: the index in the extended matrix of each path in `path_index`


@kernel
def take_tree_steps(
    context: StepContext, learning_rate: float, trees: Trees, steps: np.ndarray, errors: np.ndarray
) -> int:
    """Implement `AnchoredLearner.take_steps` with the built-in selector and trees."""
    for step_index in range(len(steps)):
        if not begin_step(context, steps, step_index):
            return step_index
        fit_tree(context, learning_rate, trees, steps, step_index)
        finish_step(context, trees, steps, step_index, errors)
    return len(steps)


@kernel
def begin_step(context: StepContext, steps: np.ndarray, step_index: int) -> bool:
    """Select the anchor and the path, and load their gradients. Return False if no step has any gain.

    A forced step moves to the anchor's mean, recorded as `left`, before its tree is fitted. Until `finish_step`,
    `relative` holds the fraction of the gain that no other path could provide.
    """
    state = context.state
    anchor = select_anchor(state)
    if anchor < 0:
        return False
    step = steps[step_index]
    step["anchor"] = anchor
    step["forced"] = np.isfinite(state.forced_update[anchor])
    if step["forced"]:
        step["path"] = anchor
        step["left"] = state.forced_update[anchor]
        step["relative"] = 1.0
    else:
        step["path"] = state.best_path[anchor]
        step["relative"] = 1 - state.second_gain[anchor] / state.best_gain[anchor]
    _load_gradients(context, anchor, step["left"])
    return True


@kernel
def fit_tree(
    context: StepContext, learning_rate: float, trees: Trees, steps: np.ndarray, step_index: int
) -> None:
    """Grow a tree on the selected path and its prefixes, and write its outputs to `state.update`."""
    index, state, grower, path_ids = context
    anchor = steps[step_index]["anchor"]
    prefixes = path_ids[list_prefixes(index.parent, steps[step_index]["path"])]
    grow_tree(grower, path_ids[anchor], prefixes, learning_rate, state.leaf_ridge, trees, step_index)
    for member in range(index.member_start[anchor], index.member_start[anchor + 1]):
        state.update[member] = trees.leaves[step_index, grower.node[index.member_row[member]] - SPLIT_COUNT]


@kernel
def finish_step(
    context: StepContext, trees: Trees, steps: np.ndarray, step_index: int, errors: np.ndarray
) -> None:
    """Apply `state.update`, record the loss reduction and the errors, and find the anchor's next path.

    `trees` must have a spare row at `len(steps)`, which is used as scratch space.
    """
    index, state, grower, path_ids = context
    step = steps[step_index]
    anchor = step["anchor"]
    for member in range(index.member_start[anchor], index.member_start[anchor + 1]):
        state.update[member] += step["left"]
    step["absolute"] = max(apply_step(index, state, anchor, step["path"], 0.0), 0.0)
    step["relative"] *= step["absolute"]
    errors[step_index] = state.error_sums
    if state.best_path[anchor] < 0:
        # No count has any gain, as when all graphs are isomorphic, so rank the paths by their attributes.
        _load_gradients(context, anchor, 0.0)
        for path in get_candidates(index, state.histograms, anchor):
            gain = find_splits(grower, path_ids[anchor], path_ids[path : path + 1], 0, trees, len(steps))
            state.second_gain[anchor] = max(state.second_gain[anchor], min(gain, state.best_gain[anchor]))
            if gain > state.best_gain[anchor]:
                state.best_path[anchor] = path
                state.best_gain[anchor] = gain


@kernel
def _load_gradients(context: StepContext, anchor: int, score_offset: float) -> None:
    """Write the weights of the members of `anchor` to the grower, with their gradients at score + `score_offset`."""
    index, state, grower, _ = context
    for member in range(index.member_start[anchor], index.member_start[anchor + 1]):
        row = index.member_row[member]
        score = state.score[member] + score_offset
        grower.weight[row] = state.histograms.weight[member]
        grower.gradient[row], grower.curvature[row] = compute_gradient(
            state.member_code[member], state.target[member], score
        )
