"""The `classic` recipe, as published: each step fits a stump on the count of one anchored path."""

import numpy as np

from pathboost.boosting.additive_model import AdditiveModel, Effects
from pathboost.boosting.anchored.candidates import PathIndex
from pathboost.boosting.anchored.learner import AnchoredLearner, AnchoredPaths, Stage
from pathboost.boosting.anchored.submodels import FitState, apply_step, select_anchor
from pathboost.boosting.base import Learner, Options, Scores, Task
from pathboost.jit import kernel


def create_learners(task: Task, options: Options) -> list[Learner]:
    """Return one learner per output of `task`."""
    paths = AnchoredPaths(task)
    return [ClassicLearner(task, output, options, paths) for output in range(len(task.targets))]


class ClassicLearner(AnchoredLearner):
    """An anchored learner whose steps are stumps, which sum to an `AdditiveModel`."""

    def take_steps(self, stage: Stage, fit: int, steps: np.ndarray, errors: np.ndarray) -> int:
        return _take_steps(stage.path_index, stage.states[fit], self.options.learning_rate, steps, errors)

    def build_model(self, fit: int, steps: np.ndarray, selected: np.ndarray) -> tuple[AdditiveModel, Scores]:
        stumps = steps[~steps["forced"]]
        effects = Effects(
            term=np.searchsorted(selected, stumps["path"]),
            scope=stumps["anchor"] + 1,
            side=np.ones(len(stumps)),
            threshold=stumps["threshold"],
            span=np.zeros(len(stumps)),
            size=stumps["right"] - stumps["left"],
        ).sort_by_term()
        paths = self.paths
        intercepts = self.compute_intercepts(fit, steps)
        model = AdditiveModel(paths.vocabulary.take(selected), paths.scopes, intercepts, effects)
        return model, model.score_values(paths.training_counts[:, selected], paths.membership)


@kernel
def _take_steps(
    index: PathIndex, state: FitState, learning_rate: float, steps: np.ndarray, errors: np.ndarray
) -> int:
    """Implement `AnchoredLearner.take_steps` with stumps."""
    for step_index in range(len(steps)):
        anchor = select_anchor(state)
        if anchor < 0:
            return step_index
        step = steps[step_index]
        step["anchor"] = anchor
        step["forced"] = np.isfinite(state.forced_update[anchor])
        if step["forced"]:
            step["path"] = anchor
            step["left"] = step["right"] = state.forced_update[anchor]
            state.update[index.member_start[anchor] : index.member_start[anchor + 1]] = step["left"]
            unique_fraction = 1.0
        else:
            step["path"] = state.best_path[anchor]
            step["threshold"] = state.best_threshold[anchor]
            step["left"], step["right"] = _fit_stump(index, state, anchor, learning_rate)
            unique_fraction = 1 - state.second_gain[anchor] / state.best_gain[anchor]
        step["absolute"] = max(apply_step(index, state, anchor, step["path"], step["left"]), 0.0)
        step["relative"] = step["absolute"] * unique_fraction
        errors[step_index] = state.error_sums
    return len(steps)


@kernel
def _fit_stump(index: PathIndex, state: FitState, anchor: int, learning_rate: float) -> tuple[float, float]:
    """Write the output of the anchor's best stump to `state.update`, and return its left and right leaf values.

    A leaf value is a Newton step multiplied by `learning_rate`.
    """
    path = state.best_path[anchor]
    members = range(index.member_start[anchor], index.member_start[anchor + 1])
    weight = state.histograms.weight
    gradient = state.gradient
    curvature = state.curvature
    # Until the leaf values are known, `update` is 1 for a member in the right leaf and 0 otherwise.
    update = state.update
    update[members.start : members.stop] = 0
    for entry in range(index.entry_start[path], index.entry_start[path + 1]):
        update[index.entry_member[entry]] = (
            index.bin_value[index.entry_bin[entry]] > state.best_threshold[anchor]
        )
    left_gradient = right_gradient = 0.0
    left_curvature = right_curvature = state.leaf_ridge
    for member in members:
        left_weight = weight[member] * (1 - update[member])
        right_weight = weight[member] * update[member]
        left_gradient += left_weight * gradient[member]
        left_curvature += left_weight * curvature[member]
        right_gradient += right_weight * gradient[member]
        right_curvature += right_weight * curvature[member]
    left_value = learning_rate * left_gradient / left_curvature
    right_value = learning_rate * right_gradient / right_curvature
    for member in members:
        update[member] = right_value if update[member] else left_value
    return left_value, right_value
