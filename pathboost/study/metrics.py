"""Scores of a run's predictions: overall, per metal, per row, and against the metal-only baseline."""

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.utils.class_weight import compute_class_weight

from pathboost.boosting.base import GEOMETRY
from pathboost.boosting.losses import compute_residuals
from pathboost.estimators.base import BasePathBoost
from pathboost.estimators.baseline import MetalBaseline
from pathboost.estimators.inputs import resolve_inputs, to_labelled_molecules
from pathboost.molecules.dataset import Dataset
from pathboost.paths.graphs import Graphs
from pathboost.study.fitting import create_estimator, get_target_values, get_training_weights
from pathboost.study.nested import REPEAT_COUNT, get_outer_predictions
from pathboost.study.plan import Plan
from pathboost.study.run import Evaluation, Run, prepare_training
from pathboost.study.splits import choose_test_rows

_MIN_PROBABILITY = 1e-3  # in paired comparisons, so that one confident error does not decide them


def get_evaluation_rows(run: Run) -> pd.DataFrame:
    """Return the test rows of `run.predictions`; else the first nested repeat's outer predictions; else all rows."""
    if run.evaluation is Evaluation.NESTED:
        return get_outer_predictions(run.predictions)
    return run.predictions[run.is_test] if run.is_test.any() else run.predictions


def scores(run: Run, rows: pd.DataFrame | None = None) -> dict[str, float]:
    """Score the predictions of a run.

    Parameters
    ----------
    run : Run
        From `pathboost.study.run.train` or `pathboost.study.saved.judge`.
    rows : DataFrame, optional
        The rows of ``run.predictions`` to score. By default the test rows; else the outer predictions of
        nested cross-validation, averaged over its repeats; else all rows. A prediction on the allowed side of a
        bound has no error.

    Returns
    -------
    dict of str to float
        The scores by name, the main one first. A score that is undefined for these rows, such as R² of one
        row, is NaN. Empty for a run without data.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.study.metrics import scores
    >>> from pathboost.study.plan import Plan
    >>> from pathboost.study.run import train
    >>> run = train(load_example().subset(slice(100)), Plan("gap", parameters={"n_iter": 10}))
    >>> list(scores(run))
    ['MAE', 'Metal-only MAE', 'RMSE', 'R²', 'Coverage']
    """
    rows = get_evaluation_rows(run) if rows is None else rows
    if rows.empty:
        return {}
    score_rows = _score_classification if run.is_classifier else _score_regression
    if run.evaluation is not Evaluation.NESTED or (rows["rows"] != "held out").any():
        return score_rows(rows)
    repeats = (get_outer_predictions(run.predictions.loc[rows.index], index) for index in range(REPEAT_COUNT))
    return pd.DataFrame(map(score_rows, repeats)).mean().to_dict()


def get_errors(rows: pd.DataFrame, column: str = "prediction") -> pd.Series:
    """Return `column` minus the observed number, or 0 where it satisfies an observed bound."""
    censoring = rows["censoring"].to_numpy() if "censoring" in rows else None
    residuals = compute_residuals(rows["observed"].to_numpy(), rows[column].to_numpy(), censoring)
    return pd.Series(0.0 - residuals, rows.index)


def compute_row_losses(rows: pd.DataFrame, column: str = "prediction") -> np.ndarray:
    """Return each row's absolute error, or for classes its log loss, of the "prediction" or the "baseline"."""
    if pd.api.types.is_float_dtype(rows["observed"]):
        return get_errors(rows, column).abs().to_numpy()
    probability = get_observed_probability(rows, "baseline " if column == "baseline" else "")
    return -np.log(np.clip(probability, _MIN_PROBABILITY, 1))


def compute_scores_by_metal(run: Run, rows: pd.DataFrame | None = None) -> pd.DataFrame:
    """Compute `scores` for each `metal`, with its number of `molecules`, most frequent metal first."""
    rows = get_evaluation_rows(run) if rows is None else rows
    table = [
        {"metal": key, "molecules": len(group)} | scores(run, group) for key, group in rows.groupby("metal")
    ]
    return pd.DataFrame(table).sort_values("molecules", ascending=False, kind="stable", ignore_index=True)


def rank_worst_predictions(run: Run, rows: pd.DataFrame | None = None) -> pd.DataFrame:
    """Sort `rows` by their `error` or `p(observed)`, worst first. The index is the row of `run.data`."""
    rows = get_evaluation_rows(run) if rows is None else rows
    table = rows[["name", "metal", "observed", "prediction"]]
    if run.is_classifier:
        table = table.assign(**{"p(observed)": get_observed_probability(rows)}).sort_values("p(observed)")
    else:
        table = table.assign(error=get_errors(rows))
        table = table.sort_values("error", key=np.abs, ascending=False)
    return table.assign(flags=rows["flags"])


def get_probabilities(rows: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    """Return the predicted probabilities, a column per class; with `prefix` "baseline ", the metal-only ones."""
    start = f"{prefix}p("
    classes = {column: column[len(start) : -1] for column in rows.columns if column.startswith(start)}
    return rows[list(classes)].rename(columns=classes)


def get_observed_probability(rows: pd.DataFrame, prefix: str = "") -> np.ndarray:
    """Return the probability of each row's observed class; 0 for a class that was not in the training data."""
    probabilities = get_probabilities(rows, prefix)
    is_observed = rows["observed"].to_numpy(str)[:, None] == probabilities.columns.to_numpy(str)
    return (probabilities.fillna(0).to_numpy() * is_observed).sum(axis=1)


def compute_paired_difference(run: Run, other: Run) -> tuple[float, float]:
    """Return the MAE or error rate of `run` minus that of `other` on the same rows, and its 95% margin."""
    errors = [
        rows["prediction"] != rows["observed"] if run.is_classifier else get_errors(rows).abs()
        for rows in (get_evaluation_rows(run), get_evaluation_rows(other))
    ]
    differences = errors[0].astype(float) - errors[1].astype(float)
    return float(differences.mean()), float(1.96 * np.nan_to_num(differences.sem(), nan=np.inf))


def get_validation_errors(model: BasePathBoost) -> pd.DataFrame:
    """Return the cross-validated errors of each stage that `model` kept, at its stopping step.

    The table is empty if the model was fitted without cross-validation.
    """
    history = model.history_
    is_selected = (history["rows"] == "cv") & (history["step"] == history["stage"].map(model.m_stop_))
    if not model.has_geometry_model_:
        is_selected &= ~history["stage"].str.endswith(GEOMETRY)
    return history[is_selected].drop(columns=["rows", "terms"]).reset_index(drop=True)


def compute_baseline_errors(data: Dataset, plan: Plan, is_test: np.ndarray | None = None) -> dict[str, float]:
    """Compute the errors of the planned model's `metal_baseline`, without training the model.

    The errors are those of the test rows, or of all rows if there are none. The keys are the metric columns
    of `history_`.
    """
    data, plan = prepare_training(data, plan)
    is_test = choose_test_rows(data, plan)[0] if is_test is None else is_test
    is_evaluated = is_test if is_test.any() else ~is_test
    observed = get_target_values(data, plan)
    weights = get_training_weights(data, plan, ~is_test)

    # With `label` or `anchors`, the estimator groups the molecules by something other than their metal.
    parameters = create_estimator(plan).get_params(deep=False)
    molecules = to_labelled_molecules(data.molecules, parameters["label"])
    training_molecules = [molecules[row] for row in np.flatnonzero(~is_test)]
    metals = Graphs(
        molecules, resolve_inputs(training_molecules, parameters, plan.recipe.needs_anchors)
    ).metals

    targets = pd.get_dummies(observed, dtype=float).to_numpy() if plan.classes else observed[:, None]
    if class_weight := parameters.get("class_weight"):
        classes, codes = np.unique(observed[~is_test], return_inverse=True)
        factors = compute_class_weight(
            class_weight, classes=classes, y=observed[~is_test], sample_weight=weights
        )
        weights = factors[codes] * (1 if weights is None else weights)
    censoring = data.get_censoring(plan.target)
    bounds = censoring[~is_test] if censoring.any() and not plan.classes else None
    baseline = MetalBaseline.fit(metals[~is_test], targets[~is_test].T, weights, censoring=bounds)
    predicted = baseline.predict(metals[is_evaluated])
    targets = targets[is_evaluated]
    if plan.classes:
        error_rate = metrics.zero_one_loss(targets.argmax(axis=1), predicted.argmax(axis=1))
        return {"log_loss": _compute_log_loss((predicted * targets).sum(axis=1)), "error_rate": error_rate}
    residuals = compute_residuals(targets[:, 0], predicted[:, 0], censoring[is_evaluated])
    return {"rmse": float(np.sqrt(np.mean(residuals**2))), "mae": float(np.abs(residuals).mean())}


def _compute_log_loss(observed_probability: np.ndarray) -> float:
    """Unlike scikit-learn's `log_loss`, this accepts a class that was not in the training data."""
    return float(-np.log(np.clip(observed_probability, 1e-15, 1)).mean())


def _score_regression(rows: pd.DataFrame) -> dict[str, float]:
    observed = rows["observed"].to_numpy()
    predicted = observed + get_errors(rows).to_numpy()
    censoring = rows.get("censoring", 0)
    # An interval covers a bound if it reaches the allowed side of it.
    is_covered = ((rows["lower"] <= observed) | (censoring > 0)) & (
        (observed <= rows["upper"]) | (censoring < 0)
    )
    return {
        "MAE": metrics.mean_absolute_error(observed, predicted),
        "Metal-only MAE": float(get_errors(rows, "baseline").abs().mean()),
        "RMSE": metrics.root_mean_squared_error(observed, predicted),
        "R²": metrics.r2_score(observed, predicted) if np.ptp(observed) > 0 else np.nan,
        "Coverage": float(is_covered[rows["lower"].notna()].mean()),
    }


def _score_classification(rows: pd.DataFrame) -> dict[str, float]:
    # Integer codes, because scikit-learn is slow on text labels.
    codes, _ = pd.factorize(pd.concat([rows["observed"], rows["prediction"], rows["baseline"]]))
    observed, predicted, baseline = codes.reshape(3, -1)
    areas = [
        metrics.roc_auc_score(is_observed, probability)
        for label, probability in get_probabilities(rows).items()
        if 0 < (is_observed := rows["observed"] == label).sum() < len(rows)
    ]
    return {
        "Accuracy": metrics.accuracy_score(observed, predicted),
        "Metal-only accuracy": metrics.accuracy_score(observed, baseline),
        # Equal to `balanced_accuracy_score`, which warns if a predicted class is absent from these rows.
        "Balanced accuracy": metrics.recall_score(
            observed, predicted, labels=np.unique(observed), average="macro"
        ),
        "ROC AUC": float(np.mean(areas)) if areas else np.nan,
        "Log loss": _compute_log_loss(get_observed_probability(rows)),
    }
