"""Training on validated data, for any recipe and loss. `fit_state` is the outline of the whole procedure."""

import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, compress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from pathboost.boosting.base import (
    CONNECTIVITY,
    CV,
    GEOMETRY,
    EvalSet,
    Learner,
    Options,
    Task,
    TrainingResult,
)
from pathboost.boosting.early_stopping import EarlyStopping
from pathboost.boosting.folds import Folds, make_grouped_folds
from pathboost.boosting.losses import LogLoss, Loss, SquaredError
from pathboost.boosting.recipes import RECIPES, Recipe
from pathboost.boosting.training import (
    Callback,
    MonitorConfig,
    Progress,
    StageTrainer,
    build_history,
    train_stages,
)
from pathboost.estimators.baseline import MetalBaseline
from pathboost.estimators.checkpoints import CheckpointBuilder
from pathboost.estimators.cross_validation import compute_error_ratios, compute_mean_slope, validate_scores
from pathboost.estimators.input_validation import CrossValidation
from pathboost.estimators.inputs import resolve_inputs
from pathboost.estimators.leakage import exclude_target
from pathboost.estimators.state import ErrorModel, FittedState
from pathboost.estimators.target_transform import NONE, TargetTransform
from pathboost.estimators.training_region import TrainingRegion
from pathboost.estimators.training_set import TrainingSet, compute_standardisation
from pathboost.estimators.transform_selection import choose_transform
from pathboost.estimators.transform_trial import TransformTrial
from pathboost.exceptions import InputError
from pathboost.explain.applicability import ApplicabilityDomain
from pathboost.explain.fitted_model import FittedModel
from pathboost.explain.intervals import LocalErrorModel
from pathboost.explain.reference_set import HeldOutSearch
from pathboost.explain.training_summary import MAX_SAMPLE_SIZE, compute_squared_errors, defer_summary
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import map_in_threads
from pathboost.paths.geometry_domain import GeometryDomain
from pathboost.paths.graphs import Graphs, Inputs

_START_MESSAGE = "Finding terms. The first run after installing also compiles, for about a minute."


class EvalData(NamedTuple):
    """A validated evaluation set."""

    molecules: Sequence[Molecule]
    targets: np.ndarray
    censoring: np.ndarray | None


@dataclass(frozen=True)
class TrainingData:
    """The validated arguments of `fit`, in the caller's row order."""

    molecules: Sequence[Molecule]
    reading: dict[str, Any]  # see `FittedState.reading`
    y: np.ndarray  # the values or class labels as given
    targets: np.ndarray  # (outputs, molecules), in the target's unit, or 0/1 for a class
    weights: np.ndarray  # (molecules,); may be 0
    censoring: np.ndarray | None  # None if every target is exact
    groups: np.ndarray | None
    eval_sets: Sequence[EvalData]
    output_names: Sequence[str] | None  # the class of each output; None for regression


def fit_state(parameters: Mapping[str, Any], data: TrainingData, callback: Callback | None) -> FittedState:
    """Train the recipe that the estimator's `parameters` name, and summarise the result."""
    recipe = RECIPES[parameters["recipe"]]
    loss = SquaredError() if data.output_names is None else LogLoss()
    parameters = _apply_defaults(parameters, recipe, loss)
    options = Options(**{field.name: parameters[field.name] for field in fields(Options)})

    inputs = resolve_inputs(list(compress(data.molecules, data.weights)), parameters, recipe.needs_anchors)
    rows = _build_training_set(data, exclude_target(inputs, data.molecules, data.y), parameters)
    graphs = rows.graphs
    early_stopping = _configure_early_stopping(parameters, recipe, graphs)
    config = _configure_monitoring(parameters, early_stopping, loss, eval_set_count=len(data.eval_sets))
    if callback:
        callback(Progress(_START_MESSAGE, 0, build_history({}, config)))
    if recipe.needs_anchors and (count := int((graphs.centres < 0).sum())):
        message = f"{count:,} training molecules have no anchor, so they only count towards the overall mean."
        warnings.warn(f"{message} The enriched recipe learns from them in full.", stacklevel=3)

    transform = TargetTransform()
    offset, scale, slope = 0.0, 1.0, 1.0
    if not loss.is_classification:
        trial = TransformTrial(rows, recipe, options, config, callback)
        transform = choose_transform(
            parameters["target_transform"],
            rows.targets[0],
            rows.censoring,
            trial.run if len(rows.folds) else None,
        )
        offset, scale = compute_standardisation(transform.apply(rows.targets[0]), rows.weights)
        slope = compute_mean_slope(rows, transform)
        config = replace(config, target_scale=scale * slope)
        callback = trial.wrap_callback()

    def standardise(targets: np.ndarray) -> np.ndarray:
        return (transform.apply(targets) - offset) / scale

    task = Task(
        graphs=graphs,
        targets=standardise(rows.targets),
        weights=rows.weights,
        folds=rows.folds,
        loss=loss,
        eval_sets=tuple(
            EvalSet(Graphs(each.molecules, graphs.inputs), standardise(each.targets), each.censoring)
            for each in data.eval_sets
        ),
        censoring=rows.censoring,
    )
    learners = recipe.create_learners(task, options)
    trainers = _create_trainers(learners, data.output_names, config)
    callback = CheckpointBuilder(learners, trainers, task, offset=offset, scale=scale).wrap_callback(callback)
    interrupted = train_stages(trainers, config, callback, options.n_jobs)
    results = _build_results(learners, trainers, task)

    jobs: list[Callable[[], Any]] = [
        lambda: _build_models(results, task, offset=offset, scale=scale, n_jobs=options.n_jobs),
        lambda: ApplicabilityDomain.from_graphs(graphs, recipe.needs_anchors),
        lambda: TrainingRegion.fit(rows, task, results, offset=offset, scale=scale),
    ]
    models, domain, (region, search) = map_in_threads(operator.call, jobs, options.n_jobs)
    if len(task.folds) and len(graphs) > MAX_SAMPLE_SIZE and not recipe.needs_anchors:
        for fitted in chain(*models.values()):
            if fitted.summary:
                fitted.summary.get_summary()  # a small part of a fit this long, but slow for a first table
    out_of_fold_scores = {
        name: offset + scale * np.array([result.out_of_fold_scores for result in outputs])
        for name, outputs in results.items()
    }
    geometry_scores = out_of_fold_scores.get(GEOMETRY, np.nan)
    answering_scores = np.where(np.isnan(geometry_scores), out_of_fold_scores[CONNECTIVITY], geometry_scores)
    history = build_history(trainers, config)
    if transform.name != NONE:
        history[list(loss.metric_names)] *= compute_error_ratios(rows, answering_scores[0], transform) / slope
    return FittedState(
        recipe=parameters["recipe"],
        label=parameters["label"],
        inputs=graphs.inputs,
        reading=data.reading,
        transform=transform,
        models=models,
        domain=domain,
        geometry_domain=GeometryDomain.from_graphs(graphs)
        if GEOMETRY in models
        else GeometryDomain.from_record(None),
        region=region,
        error_models=_fit_error_models(rows, transform, out_of_fold_scores, search),
        validation=validate_scores(rows, answering_scores, transform),
        metal_baseline=_fit_metal_baseline(rows, transform),
        history=history,
        m_stop={name: trainer.m_stop for name, trainer in trainers.items()},
        monitored_rows=config.set_names[config.stop_set] if config.early_stopping else "",
        stop_metric=loss.metric_names[config.stop_metric],
        early_stopping=early_stopping,
        interrupted=interrupted,
    )


def _apply_defaults(parameters: Mapping[str, Any], recipe: Recipe, loss: Loss) -> dict[str, Any]:
    """Replace each None by its default, and `random_state` by an integer seed drawn from it."""
    return {
        **parameters,
        "cv": 5 if parameters["cv"] is None else parameters["cv"],
        "learning_rate": float(parameters["learning_rate"] or recipe.get_learning_rate(loss)),
        "max_path_length": int(parameters["max_path_length"] or recipe.max_path_length),
        "patience": int(parameters["patience"] or recipe.early_stopping.patience),
        "random_state": int(check_random_state(parameters["random_state"]).randint(2**31)),
    }


def _build_training_set(data: TrainingData, inputs: Inputs, parameters: Mapping[str, Any]) -> TrainingSet:
    """Select the rows whose weight is not 0, and split them into folds unless the stop is chosen otherwise."""
    rows = np.flatnonzero(data.weights)
    graphs = Graphs(data.molecules, inputs)
    keys = graphs.compute_row_hashes()
    if RECIPES[parameters["recipe"]].depends_on_row_order:
        # Single-precision sums depend on the order of the rows, so sort them into a canonical one.
        rows = rows[np.lexsort((*data.targets[:, rows], keys[rows]))]
    if not np.array_equal(rows, np.arange(len(graphs))):
        graphs = Graphs([data.molecules[row] for row in rows.tolist()], inputs)
    folds = Folds.empty(len(rows))
    if parameters["n_iter"] is None and parameters["stop_on"] == "cv":
        folds = _make_folds(parameters["cv"], data, rows, graphs, keys[rows], parameters["random_state"])
    units = np.unique(keys[rows] if data.groups is None else data.groups[rows], return_inverse=True)[1]
    if data.groups is None and units.max() + 1 < len(folds):  # such as one complex in many solvents
        units = np.arange(len(rows))
    return TrainingSet(
        graphs=graphs,
        targets=data.targets[:, rows],
        weights=data.weights[rows] / data.weights[rows].mean(),
        censoring=None if data.censoring is None else data.censoring[rows],
        folds=folds,
        units=units,
        is_grouped=data.groups is not None,
        is_classification=data.output_names is not None,
    )


def _fit_error_models(
    rows: TrainingSet, transform: TargetTransform, scores: Mapping[str, np.ndarray], search: HeldOutSearch
) -> dict[str, ErrorModel]:
    """Calibrate the intervals of each model on its out-of-fold `scores`. Classifiers have no intervals."""
    if rows.is_classification:
        return {}
    target = transform.apply(rows.targets[0])
    return {
        name: model
        for name, model_scores in scores.items()
        if (model := LocalErrorModel.fit(rows.graphs, target, model_scores[0], rows.censoring, search))
    }


def _fit_metal_baseline(rows: TrainingSet, transform: TargetTransform) -> MetalBaseline:
    """Average the target by metal in the model's scale, and convert the means to the target's unit."""
    baseline = MetalBaseline.fit(
        rows.graphs.metals, transform.apply(rows.targets), rows.weights, censoring=rows.censoring
    )
    return replace(baseline, means=transform.invert(baseline.means))


def _configure_early_stopping(parameters: Mapping[str, Any], recipe: Recipe, graphs: Graphs) -> EarlyStopping:
    """Adapt the recipe's stopping rule. The forced first step of each anchor's sub-model is always kept."""
    forced_steps = 1 if parameters["separate"] else len(graphs.anchor_labels)
    return replace(
        recipe.early_stopping,
        patience=parameters["patience"],
        target_error=parameters["target_error"],
        min_steps=forced_steps if recipe.needs_anchors else 0,
    )


def _configure_monitoring(
    parameters: Mapping[str, Any],
    early_stopping: EarlyStopping,
    loss: Loss,
    eval_set_count: int,
) -> MonitorConfig:
    """Name the sets of rows that get a learning curve, and choose the curve that early stopping monitors."""
    stops_on_eval_set = parameters["stop_on"] == "eval_set"
    if stops_on_eval_set and not eval_set_count:
        raise InputError('stop_on="eval_set" needs an eval_set in fit.')
    eval_set_names = [f"test {index + 1}" if index else "test" for index in range(eval_set_count)]
    return MonitorConfig(
        loss=loss,
        target_scale=1.0,
        set_names=("train", "cv", *eval_set_names),
        early_stopping=early_stopping if stops_on_eval_set or parameters["n_iter"] is None else None,
        stop_set=CV + 1 if stops_on_eval_set else CV,
        stop_metric=RECIPES[parameters["recipe"]].get_stop_metric(loss),
        n_iter=parameters["n_iter"],
        max_terms=parameters["max_terms"],
    )


def _make_folds(
    cv: CrossValidation, data: TrainingData, rows: np.ndarray, graphs: Graphs, keys: np.ndarray, seed: int
) -> Folds:
    """Split the training `rows` of `data`, whose molecules are `graphs` with the hashes `keys`, as `cv` specifies."""
    is_regression = data.output_names is None
    if isinstance(cv, Integral):
        strata = graphs.metals if is_regression else data.targets[:, rows].T
        return make_grouped_folds(
            keys=keys,
            groups=None if data.groups is None else data.groups[rows],
            strata=np.unique(strata, axis=0, return_inverse=True)[1],
            fold_count=int(cv),
            seed=seed,
        )
    y = data.targets[0] if is_regression else np.unique(data.targets.T, axis=0, return_inverse=True)[1]
    try:
        # Splits index the caller's rows, so they are made before rows are dropped or reordered.
        folds = Folds.from_splits(check_cv(cv).split(data.molecules, y, data.groups), len(y)).take_rows(rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split the {len(y):,} molecules: {error}") from error
    if not (folds.train.any(axis=1).all() and folds.validation.any()):
        raise InputError(
            "cv leaves a training set, or every test set, without a molecule of non-zero weight."
        )
    return folds


def _create_trainers(
    learners: Sequence[Learner], output_names: Sequence[str] | None, config: MonitorConfig
) -> dict[str, StageTrainer]:
    """Create a trainer for each stage of each output's learner, keyed by its `stage` name in `history_`."""
    trainers = {}
    for output, learner in enumerate(learners):
        for stage in learner.stages:
            name = stage
            if output_names is not None and len(learners) > 1:
                name = f"{output_names[output]}: {stage}" if len(learner.stages) > 1 else output_names[output]
            trainers[name] = StageTrainer(learner, stage, config)
    return trainers


def _build_results(
    learners: Sequence[Learner], trainers: Mapping[str, StageTrainer], task: Task
) -> dict[str, list[TrainingResult]]:
    """Return each output's connectivity result at its stopping step, and its geometry result if that is better."""
    results = []
    for learner in learners:
        stop_steps = {
            trainer.stage: trainer.m_stop for trainer in trainers.values() if trainer.learner is learner
        }
        results.append(learner.build_results(stop_steps))
    names = [CONNECTIVITY, GEOMETRY] if _is_geometry_better(task, results) else [CONNECTIVITY]
    return {name: [result[name] for result in results] for name in names}


def _build_models(
    results: Mapping[str, Sequence[TrainingResult]],
    task: Task,
    offset: float,
    scale: float,
    n_jobs: int | None,
) -> dict[str, list[FittedModel]]:
    """Summarise each of `results` as a model."""

    def build_outputs(name: str) -> list[FittedModel]:
        row_mask = task.graphs.has_geometry if name == GEOMETRY else np.ones(len(task.graphs), bool)
        models = []
        for output, result in enumerate(results[name]):
            fitted = FittedModel.from_result(result, task, output, row_mask, offset=offset, scale=scale)
            if name == GEOMETRY or GEOMETRY not in results:
                errors = compute_squared_errors(task, output, result.out_of_fold_scores, scale)
                summary = defer_summary(
                    fitted.model.vocabulary, fitted.compute_scores, task, row_mask, errors, n_jobs
                )
                fitted = replace(fitted, summary=summary)
            models.append(fitted)
        return models

    return dict(zip(results, map_in_threads(build_outputs, results, n_jobs), strict=True))


def _is_geometry_better(task: Task, results: Sequence[Mapping[str, TrainingResult]]) -> bool:
    """Return whether a geometry model exists and, if it was cross-validated, has the lower error on its rows."""
    if GEOMETRY not in results[0]:
        return False
    rows = np.isfinite(results[0][GEOMETRY].out_of_fold_scores)
    censoring = None if task.censoring is None else task.censoring[rows]

    def sum_errors(name: str) -> float:
        errors = sum(
            task.loss.sum_errors(
                target[rows], result[name].out_of_fold_scores[rows], task.weights[rows], censoring
            )
            for target, result in zip(task.targets, results, strict=True)
        )
        return np.asarray(errors)[task.loss.robust_metric]

    return not rows.any() or sum_errors(GEOMETRY) < sum_errors(CONNECTIVITY)
