"""The learner of the `trees` recipe: LightGBM on the enriched terms, with one tree per step."""

import re
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from pathboost.boosting.base import Learner, LearningCurve, LossReductions, Options, Task, TrainingResult
from pathboost.boosting.feature_sets import FeatureSet, build_feature_sets
from pathboost.boosting.losses import Loss, compute_residuals, fit_constant
from pathboost.boosting.trees.model import MAX_DEPTH, NODE_DTYPE, Forest, ForestModel, subtract_centres
from pathboost.exceptions import InputError
from pathboost.parallel import map_in_threads

MAX_TREES = 2000
MAX_CANDIDATE_TERMS = 3000  # those that occur in the most molecules
TERMS_PER_TREE = 250  # sampled at random
_MIN_LEAF_ROWS = 3
_SCREENING_TREES = 40  # rank the terms when `max_terms` is set
_LIGHTGBM_PARAMETERS = {
    "num_leaves": 31,
    "max_depth": MAX_DEPTH,
    "min_data_in_leaf": _MIN_LEAF_ROWS,
    "min_data_in_bin": 1,
    "max_bin": 31,
    "enable_bundle": False,
    "use_missing": False,
    "feature_pre_filter": False,
    "boost_from_average": False,
    "metric": "None",
    "verbosity": -1,
    # Fits run concurrently, each on one thread, so that no sum depends on the number of cores.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
}


def create_learners(task: Task, options: Options) -> list[Learner]:
    """Return one learner per output of `task`."""
    _import_lightgbm()
    feature_sets = build_feature_sets(task, options, min_support=_MIN_LEAF_ROWS)
    designs = {name: DesignMatrix(features) for name, features in feature_sets.items()}
    return [TreesLearner(task, output, options, designs) for output in range(len(task.targets))]


def _import_lightgbm() -> ModuleType:
    """Import LightGBM, which is slow to import and needed only by this recipe."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "The trees recipe needs LightGBM, which cannot load the OpenMP library. Install it with "
            f'"brew install libomp" on macOS or "apt install libgomp1" on Linux, or use another recipe. ({error})'
        ) from error
    return lightgbm


class DesignMatrix:
    """The centred values of the candidate `terms` of a feature set: training rows, then the evaluation sets."""

    def __init__(self, features: FeatureSet) -> None:
        self.features = features
        values = features.values
        by_support = np.argsort(-np.diff(values.indptr)[features.distinct_terms], kind="stable")
        self.terms = np.sort(features.distinct_terms[by_support[:MAX_CANDIDATE_TERMS]])
        self.centres = np.zeros(len(self.terms), np.float32)
        for column in np.flatnonzero(~features.vocabulary.is_count[self.terms]):
            term = self.terms[column]
            self.centres[column] = np.median(values.data[values.indptr[term] : values.indptr[term + 1]])
        row_sets = [(values, features.row_mask), *features.eval_sets]
        stacked = sparse.vstack([set_values[:, self.terms] for set_values, _ in row_sets], "csc")
        self.values = subtract_centres(stacked, self.centres)
        self.row_mask = np.concatenate([row_mask for _, row_mask in row_sets])


class BoosterFit:
    """The LightGBM booster of one fit, with its current `scores` on every row of the design matrix."""

    def __init__(
        self,
        design: DesignMatrix,
        targets: np.ndarray,
        censoring: np.ndarray,
        weights: np.ndarray,
        loss: Loss,
        options: Options,
    ) -> None:
        lightgbm = _import_lightgbm()
        self.design = design
        self.initial_score = fit_constant(loss.code, weights @ targets, weights.sum())
        self.scores = np.full(len(design.row_mask), self.initial_score)
        self.trees: list[np.ndarray] = []
        self.booster = None
        rows = np.flatnonzero(weights)
        if not len(design.terms) or len(rows) < 2 * _MIN_LEAF_ROWS:
            return

        def compute_censored_gradients(scores: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
            """Return the gradients and curvatures of LightGBM's Huber objective, made one-sided."""
            threshold = float(dict(loss.lightgbm_parameters)["alpha"])
            residuals = compute_residuals(targets[rows], scores, censoring[rows])
            return -np.clip(residuals, -threshold, threshold) * weights[rows], weights[rows]

        def create_booster(values: sparse.csc_matrix, term_count: int) -> Any:
            parameters = _LIGHTGBM_PARAMETERS | {
                **dict(loss.lightgbm_parameters),
                "learning_rate": options.learning_rate,
                "feature_fraction": min(TERMS_PER_TREE / term_count, 1.0),
                "seed": options.random_state,
            }
            dataset = lightgbm.Dataset(
                values, targets[rows], weight=weights[rows], init_score=self.scores[rows], params=parameters
            )
            return lightgbm.Booster(parameters, dataset)

        self._objective = compute_censored_gradients if censoring[rows].any() else None
        values = sparse.csc_matrix(design.values[rows])
        self.booster = create_booster(values, len(design.terms))
        if options.max_terms and options.max_terms < len(design.terms):
            # One tree can exceed `max_terms`, so start again with only the terms of highest gain.
            for _ in range(_SCREENING_TREES):
                self.booster.update(fobj=self._objective)
            ranking = np.argsort(-self.booster.feature_importance("gain"), kind="stable")
            values.data[np.repeat(np.argsort(ranking) >= options.max_terms, np.diff(values.indptr))] = 0
            values.eliminate_zeros()
            self.booster = create_booster(values, options.max_terms)

    def add_trees(self, count: int) -> np.ndarray:
        """Add up to `count` trees, and return the scores (count, rows) after each. The last repeat if fewer grow."""
        outputs = np.zeros((count, len(self.scores)))
        if self.booster is not None:
            # LightGBM's log level is thread-local, and this may be a new thread.
            self.booster.reset_parameter({"verbosity": -1})
            first_iteration = self.booster.current_iteration()
            for _ in range(count):
                self.booster.update(fobj=self._objective)
            if self.booster.current_iteration() > first_iteration:
                new_trees = parse_trees(self.booster.model_to_string(start_iteration=first_iteration))
                outputs[: len(new_trees)] = Forest.from_trees(new_trees).predict_per_tree(self.design.values)
                self.trees += new_trees
        outputs[0] += self.scores
        scores = outputs.cumsum(axis=0)
        self.scores = scores[-1].copy()
        return scores


class TreesLearner:
    """A `Learner` with one stage per feature set."""

    def __init__(self, task: Task, output: int, options: Options, designs: dict[str, DesignMatrix]) -> None:
        self.task = task
        self.options = options
        self.designs = designs
        self._targets = task.concatenate_targets(output)
        self._censoring = task.concatenate_censoring()
        self._fits: dict[str, list[BoosterFit]] = {}
        self._is_term_used = {stage: np.zeros(len(design.terms), bool) for stage, design in designs.items()}

    @property
    def stages(self) -> list[str]:
        return list(self.designs)

    def advance(self, stage: str) -> LearningCurve | None:
        design = self.designs[stage]
        options = self.options
        if stage not in self._fits:
            self._fits[stage] = map_in_threads(
                lambda weights: BoosterFit(
                    design,
                    self._targets[: len(weights)],
                    self._censoring[: len(weights)],
                    weights,
                    self.task.loss,
                    options,
                ),
                self.task.fit_weights * design.features.row_mask,
                options.n_jobs,
            )
            errors = self._compute_errors(design, [fit.scores[None] for fit in self._fits[stage]])
            return LearningCurve(np.array([0]), np.array([0]), errors)
        fits = self._fits[stage]
        step = len(fits[0].trees)
        batch_size = min(max(10, step // 10), 30, (options.n_iter or MAX_TREES) - step)
        scores = (
            map_in_threads(lambda fit: fit.add_trees(batch_size), fits, options.n_jobs) if batch_size else []
        )
        term_counts = []
        for tree in fits[0].trees[step:]:
            self._is_term_used[stage][tree["term"][tree["term"] >= 0]] = True
            term_counts.append(self._is_term_used[stage].sum())
        if not term_counts:
            return None
        errors = self._compute_errors(design, [fit_scores[: len(term_counts)] for fit_scores in scores])
        return LearningCurve(step + 1 + np.arange(len(term_counts)), np.array(term_counts), errors)

    def build_results(self, stop_steps: Mapping[str, int]) -> dict[str, TrainingResult]:
        results = map_in_threads(
            lambda stage: self._build_result(stage, stop_steps[stage]), self.stages, self.options.n_jobs
        )
        return dict(zip(self.stages, results, strict=True))

    def _compute_errors(self, design: DesignMatrix, fit_scores: list[np.ndarray]) -> np.ndarray:
        """Return the mean errors (steps, row sets, 2), given each fit's scores (steps, rows)."""
        task = self.task
        set_ends = np.cumsum([len(task.graphs), *(len(eval_set.graphs) for eval_set in task.eval_sets)])
        train_rows, *eval_rows = np.split(np.arange(set_ends[-1]), set_ends[:-1])
        weights = np.pad(task.weights, (0, set_ends[-1] - set_ends[0]), constant_values=1) * design.row_mask
        # Each row set is a pair of its rows and the fit that scores each of them.
        row_sets = [(train_rows, 0), task.folds.validation_pairs, *((rows, 0) for rows in eval_rows)]
        errors = [
            [
                task.loss.average_errors(
                    self._targets[rows], scores[fits, rows], weights[rows], self._censoring[rows]
                )
                for rows, fits in row_sets
            ]
            for scores in np.stack(fit_scores, axis=1)
        ]
        return np.array(errors)

    def _build_result(self, stage: str, step: int) -> TrainingResult:
        """Return the model of the first `step` trees of `stage`."""
        design = self.designs[stage]
        features = design.features
        fits = self._fits[stage]
        forests = [Forest.from_trees(fit.trees[:step]) for fit in fits]
        rows, pair_fits = self.task.folds.validation_pairs
        pair_scores = np.full(len(rows), np.nan)
        for fit in range(1, len(fits)):
            pairs = (pair_fits == fit) & features.row_mask[rows]
            outputs = forests[fit].predict_per_tree(design.values[rows[pairs]])
            pair_scores[pairs] = fits[fit].initial_score + outputs.sum(axis=0)
        used_columns, forest = forests[0].renumber_terms()
        terms = design.terms[used_columns]
        model = ForestModel(
            features.vocabulary.take(terms), design.centres[used_columns], fits[0].initial_score, forest
        )
        return TrainingResult(
            model=model,
            training_scores=model.score_values(features.values[:, terms], np.float32),
            out_of_fold_scores=self.task.folds.scatter_to_rows(pair_scores),
            candidate_vocabulary=features.vocabulary,
            selected_terms=terms,
            duplicate_columns=features.duplicate_columns,
            loss_reductions=self._compute_loss_reductions(design, forests),
        )

    def _compute_loss_reductions(self, design: DesignMatrix, forests: list[Forest]) -> LossReductions:
        """Divide the gain of each split among the metals of the molecules that have its term.

        The root of each tree comes first, so it is the term that the tree's step is listed under.
        """
        task = self.task
        rate = self.options.learning_rate
        metal_names, metal_codes = np.unique(task.graphs.metals, return_inverse=True)
        has_term = design.features.values[:, design.terms]
        has_term.data[:] = 1
        fractions = has_term.T @ (
            (metal_codes[:, None] == np.arange(len(metal_names))) * task.weights[:, None]
        )
        fractions /= fractions.sum(axis=1, keepdims=True)
        parts = []
        for fit, (starts, nodes) in enumerate(forests):
            splits = np.flatnonzero(nodes["term"] >= 0)
            steps = np.searchsorted(starts, splits, "right")
            columns = nodes["term"][splits]
            gains = nodes["gain"][splits]
            if fit:  # for a fold, only the total of each term is needed
                columns, first_splits, inverse = np.unique(columns, return_index=True, return_inverse=True)
                steps = steps[first_splits]
                gains = np.bincount(inverse, gains)
            entries, metals = np.nonzero(fractions[columns])
            # A step shrunk by `rate` achieves rate × (2 − rate) of the gain.
            absolute = gains[entries] * fractions[columns[entries], metals] * rate * (2 - rate)
            absolute /= task.loss.lightgbm_gain_scale
            keys = (
                np.full(len(entries), fit),
                steps[entries],
                design.terms[columns[entries]],
                metal_names[metals],
            )
            parts.append((*keys, absolute, np.zeros(len(entries))))
        return LossReductions(*map(np.concatenate, zip(*parts, strict=True)))


def parse_trees(model_text: str) -> list[np.ndarray]:
    """Return the nodes of each tree in LightGBM's `model_text` that has a split, with the leaves last."""
    trees = []
    for block in model_text.partition("end of trees")[0].split("\nTree=")[1:]:
        fields = {name: values.split() for name, values in re.findall(r"(\w+)=(.*)", block)}
        if split_count := int(fields["num_leaves"][0]) - 1:
            nodes = np.zeros(2 * split_count + 1, NODE_DTYPE)
            nodes["term"] = fields["split_feature"] + [-1] * (split_count + 1)
            nodes["value"] = fields["threshold"] + fields["leaf_value"]
            nodes["cover"] = fields["internal_count"] + fields["leaf_count"]
            nodes["gain"][:split_count] = fields["split_gain"]
            for side in ("left", "right"):
                children = np.array(fields[f"{side}_child"], int)  # a negative child c is leaf number ~c
                children = np.where(children < 0, split_count + ~children, children)
                nodes[side][:split_count] = children - np.arange(split_count)
            trees.append(nodes)
    return trees
