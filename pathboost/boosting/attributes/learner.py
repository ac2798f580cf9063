"""The learner of the `attributes` recipe.

Each step selects a path by its count, as `classic` does, and fits a regressor on the attributes along that path.
"""

from numbers import Real

import numpy as np

from pathboost.boosting.anchored.candidates import PathIndex, get_candidates
from pathboost.boosting.anchored.feature_set_learner import FeatureSetLearner
from pathboost.boosting.anchored.learner import (
    STEP_DTYPE,
    AnchoredLearner,
    AnchoredPaths,
    Stage,
    list_prefixes,
)
from pathboost.boosting.attributes.kernels import (
    StepContext,
    begin_step,
    finish_step,
    fit_tree,
    take_tree_steps,
)
from pathboost.boosting.attributes.model import AttributesModel, RegressorStep
from pathboost.boosting.attributes.sklearn_learners import (
    check_regressor,
    fit_clone,
    predict_rows,
    score_candidate_paths,
)
from pathboost.boosting.attributes.tree_grower import TREE_FIELDS, TREE_KEYS, GrowerState, Trees
from pathboost.boosting.base import CONNECTIVITY, GEOMETRY, Learner, Options, Regressor, Scores, Task
from pathboost.exceptions import InputError
from pathboost.paths.attributes import BOND_LENGTH, Attributes
from pathboost.paths.extended_matrix import ExtendedMatrix
from pathboost.paths.graphs import Graphs

_VALUES_PER_BATCH = 5_000_000  # molecules × columns × fits × steps; takes a few tenths of a second
_STEP_FIELDS = [(name, STEP_DTYPE[name]) for name in STEP_DTYPE.names or ()]


def create_learners(task: Task, options: Options) -> list[Learner]:
    """Return one learner per output of `task`. Its GEOMETRY feature set, if any, adds bond lengths."""
    check_regressor("selector", options.selector)
    check_regressor("base_learner", options.base_learner)
    if not isinstance(options.replace_nan_with, Real | None):
        raise InputError(f"replace_nan_with must be a number, not {options.replace_nan_with!r}.")
    paths = AnchoredPaths(task)
    graphs = task.graphs
    if task.eval_sets:
        eval_molecules = [molecule for eval_set in task.eval_sets for molecule in eval_set.graphs.molecules]
        graphs = Graphs([*graphs.molecules, *eval_molecules], graphs.inputs)
    all_attributes = Attributes.from_graphs(task.graphs, with_lengths=task.should_fit_geometry(options))
    matrix = ExtendedMatrix.from_graphs(paths.vocabulary, paths.counts, graphs, all_attributes)
    means = matrix.compute_means(len(task.graphs))
    matrix = matrix.impute_missing(means)
    membership = paths.scopes.compute_membership(graphs)
    graph_attributes = Attributes.from_graphs(task.graphs, with_lengths=False)
    designs = {CONNECTIVITY: DesignMatrix(graph_attributes, matrix, means, membership, row_mask=None)}
    if all_attributes.derived and BOND_LENGTH in all_attributes.edges:
        designs[GEOMETRY] = DesignMatrix(
            all_attributes, matrix, means, membership, row_mask=graphs.has_geometry
        )
    return [
        FeatureSetLearner(
            {
                name: AttributesLearner(task, output, options, paths, design)
                for name, design in designs.items()
            }
        )
        for output in range(len(task.targets))
    ]


class DesignMatrix:
    """The columns of `matrix` that belong to `attributes`, for the training rows and then the evaluation sets.

    `row_mask` selects the rows that have these attributes; None means all rows.
    """

    def __init__(
        self,
        attributes: Attributes,
        matrix: ExtendedMatrix,
        attribute_means: np.ndarray,
        membership: np.ndarray,
        row_mask: np.ndarray | None,
    ) -> None:
        self.attributes = attributes
        self.matrix = matrix._replace(values=matrix.values[: len(attributes.titles)])
        self.attribute_means = attribute_means[: len(attributes.titles)]
        self.membership = membership
        self.row_mask = row_mask
        self.sort_buffers = np.empty_like(self.matrix.values, np.int32), np.empty_like(self.matrix.values)


class AttributesLearner(AnchoredLearner):
    """An anchored learner whose steps are trees of depth 3, or clones of `options.base_learner`."""

    step_dtype = np.dtype([*_STEP_FIELDS, *TREE_FIELDS, ("regressor_step", object)], align=True)

    def __init__(
        self, task: Task, output: int, options: Options, paths: AnchoredPaths, design: DesignMatrix
    ) -> None:
        super().__init__(task, output, options, paths, design.row_mask)
        self.design = design
        self._is_compiled = options.selector is None and options.base_learner is None
        values_per_step = (
            len(design.attribute_means) * np.diff(design.matrix.starts).max() * len(self.initial_scores)
        )
        self.max_batch_size = (
            int(np.clip(_VALUES_PER_BATCH // values_per_step, 4, 200)) if self._is_compiled else 1
        )
        # Keyed by a stage's first anchor and the fit: stages run concurrently and can share molecules.
        self._growers = {
            (stage.path_ids[0], fit): GrowerState(
                design.matrix,
                np.nan if options.replace_nan_with is None else float(options.replace_nan_with),
                *design.sort_buffers,
                np.zeros(len(paths.vocabulary), bool),
                np.zeros(design.matrix.row_count, np.int64),
                *np.zeros((4, design.matrix.row_count)),
            )
            for stage in self.stage_by_name.values()
            for fit in range(len(stage.states))
        }

    def take_steps(self, stage: Stage, fit: int, steps: np.ndarray, errors: np.ndarray) -> int:
        options = self.options
        # Kernels cannot take the object field of `steps`, so they fill these two, which are then copied.
        records = np.zeros(len(steps), STEP_DTYPE)
        trees = Trees.from_structured_array(np.zeros(len(steps) + 1, TREE_FIELDS))
        grower = self._growers[stage.path_ids[0], fit]
        context = StepContext(stage.path_index, stage.states[fit], grower, stage.path_ids)
        if self._is_compiled:
            taken = take_tree_steps(context, options.learning_rate, trees, records, errors)
        else:
            taken = 0
            while taken < len(steps) and begin_step(context, records, taken):
                if options.selector is not None and not records[taken]["forced"]:
                    self._apply_selector(options.selector, context, records[taken])
                if options.base_learner is None:
                    fit_tree(context, options.learning_rate, trees, records, taken)
                else:
                    steps["regressor_step"][taken] = self._fit_regressor(
                        options.base_learner, context, records[taken]
                    )
                finish_step(context, trees, records, taken, errors)
                taken += 1
        for name, _ in _STEP_FIELDS:
            steps[name] = records[name]
        for name, values in zip(TREE_KEYS, trees, strict=True):
            steps[name] = values[: len(steps)]
        return taken

    def build_model(
        self, fit: int, steps: np.ndarray, selected: np.ndarray
    ) -> tuple[AttributesModel, Scores]:
        paths = self.paths
        design = self.design
        prefixes = (list_prefixes(paths.parent, path) for path in selected)
        used_paths = np.unique(np.concatenate([np.arange(len(paths.anchors)), *prefixes]))
        step_models: Trees | list[RegressorStep]
        if self.options.base_learner is None:
            step_models = Trees.from_structured_array(steps)
            is_split = step_models.split_path >= 0
            step_models.split_path[is_split] = np.searchsorted(used_paths, step_models.split_path[is_split])
        else:
            step_models = [
                step._replace(paths=np.searchsorted(used_paths, step.paths))
                for step in steps["regressor_step"]
            ]
        model = AttributesModel(
            paths=paths.vocabulary.take(used_paths),
            attributes=design.attributes,
            attribute_means=design.attribute_means[:, used_paths],
            replace_nan_with=self.options.replace_nan_with,
            intercepts=self.compute_intercepts(fit, steps),
            step_paths=np.searchsorted(used_paths, steps["path"]),
            step_anchors=steps["anchor"].copy(),
            step_models=step_models,
        )
        scores = model.score_matrix(design.matrix.take(used_paths), design.membership)
        if self.task.eval_sets:
            scores = Scores(*(part[: len(self.task.graphs)] for part in scores))
        return model, scores

    def _apply_selector(self, selector: Regressor, context: StepContext, step: np.void) -> None:
        """Replace the path of `step` with the candidate that `selector` scores highest, if any score is positive."""
        index, state, grower, path_ids = context
        rows = index.member_row[_get_members(index, step["anchor"])]
        rows = rows[grower.weight[rows] > 0]
        candidates = get_candidates(index, state.histograms, step["anchor"])
        counts = self.paths.counts[:, path_ids[candidates]][rows].toarray().astype(float)
        varies = np.ptp(counts, axis=0) > 0
        if varies.any():
            scores = score_candidate_paths(
                selector,
                counts[:, varies],
                grower.gradient[rows],
                grower.weight[rows],
                self.options.random_state,
            )
            second_score, best_score = np.sort(np.append(scores, 0))[-2:]
            if best_score > 0:
                step["path"] = candidates[varies][scores.argmax()]
                step["relative"] = 1 - second_score / best_score

    def _fit_regressor(self, base_learner: Regressor, context: StepContext, step: np.void) -> RegressorStep:
        """Fit a clone of `base_learner` to the gradients, and write its scaled outputs to `state.update`."""
        index, state, grower, path_ids = context
        members = _get_members(index, step["anchor"])
        rows = index.member_row[members]
        prefixes = path_ids[list_prefixes(index.parent, step["path"])]
        column_mask = np.isfinite(self.design.attribute_means[:, prefixes].T)
        table = grower.matrix.to_dense(prefixes, grower.fill_value)[rows][:, column_mask]
        weights = grower.weight[rows]
        gradients = grower.gradient[rows]
        train = weights > 0
        regressor = fit_clone(
            base_learner, table[train], gradients[train], weights[train], self.options.random_state
        )
        outputs = predict_rows(regressor, table)
        scale = self.options.learning_rate
        if self.task.loss.is_classification and outputs.any():
            # The outputs approximate gradients, and one Newton step converts them to log-odds.
            ridge = state.leaf_ridge * np.mean(outputs[train] ** 2)
            curvature = weights @ (grower.curvature[rows] * outputs**2) + ridge
            scale *= weights @ (gradients * outputs) / (curvature or np.inf)
        state.update[members] = scale * outputs
        return RegressorStep(regressor, prefixes, column_mask, scale)


def _get_members(index: PathIndex, anchor: int) -> slice:
    """Return the range of the members of `anchor`."""
    return slice(index.member_start[anchor], index.member_start[anchor + 1])
