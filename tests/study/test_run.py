from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from pathboost import InputError, load_model
from pathboost.study.contrast import compute_contrast
from pathboost.study.metrics import (
    compute_baseline_errors,
    compute_paired_difference,
    compute_scores_by_metal,
    get_evaluation_rows,
    get_probabilities,
    rank_worst_predictions,
    scores,
)
from pathboost.study.plan import Plan
from pathboost.study.run import Run, train
from pathboost.study.saved import save_model

PLAN = Plan("gap", "eV", parameters={"recipe": "classic"})


@pytest.fixture(scope="module")
def data(example):
    return example.subset(slice(300))


@pytest.fixture(scope="module")
def run(data):
    return train(data, PLAN)


def assign_columns(data, **columns):
    return replace(data, table=data.table.assign(**columns))


def test_test_rows_influence_neither_the_model_nor_its_stop(data, run):
    corrupted = train(assign_columns(data, gap=np.where(run.is_test, -50.0, data.table["gap"])), PLAN)
    assert corrupted.model.m_stop_ == run.model.m_stop_
    columns = ["prediction", "lower", "upper", "baseline"]
    assert corrupted.predictions[columns].equals(run.predictions[columns])


def test_scores_agree_with_scikit_learn(run):
    rows = get_evaluation_rows(run)
    actual = scores(run)
    assert len(rows) == run.is_test.sum()
    assert actual["MAE"] == pytest.approx(metrics.mean_absolute_error(rows["observed"], rows["prediction"]))
    assert actual["R²"] == pytest.approx(metrics.r2_score(rows["observed"], rows["prediction"]))
    assert 0.7 < actual["Coverage"] <= 1


def test_the_baseline_drawn_during_training_is_the_one_reported_after(data, run):
    assert compute_baseline_errors(data, PLAN)["mae"] == pytest.approx(scores(run)["Metal-only MAE"])


def test_scores_by_metal_average_to_the_whole(run):
    table = compute_scores_by_metal(run)
    assert np.average(table["MAE"], weights=table["molecules"]) == pytest.approx(scores(run)["MAE"])


def test_the_worst_prediction_is_first_and_indexed_by_its_row(run):
    worst = rank_worst_predictions(run)
    assert worst["error"].abs().is_monotonic_decreasing
    assert run.data.molecules[worst.index[0]].name == worst["name"].iloc[0]


def test_paired_difference_is_the_difference_of_the_scores(data, run):
    weak = train(
        data, replace(PLAN, seed=5, parameters={"recipe": "classic", "n_iter": 1}), is_test=run.is_test
    )
    difference, margin = compute_paired_difference(weak, run)
    assert difference == pytest.approx(scores(weak)["MAE"] - scores(run)["MAE"]) and margin > 0
    assert np.isnan(scores(weak)["Coverage"])


def test_contrast_accounts_for_the_whole_difference(data, run):
    contributions = run.model.contributions(data.molecules)
    selected = (run.predictions["metal"] == "Ni").to_numpy()
    summed = contributions.total - contributions.baseline
    assert compute_contrast(contributions, selected)["difference"].sum() == pytest.approx(
        summed[selected].mean() - summed[~selected].mean()
    )


@pytest.mark.parametrize("cuts", [[2.0], [1.5, 2.5]])
def test_class_scores_agree_with_scikit_learn(data, cuts):
    labelled = assign_columns(data, band=np.digitize(data.table["gap"], cuts))
    run = train(labelled, replace(PLAN, target="band", unit="", classes=True))
    rows = get_evaluation_rows(run)
    actual = scores(run)
    assert list(get_probabilities(rows)) == [str(label) for label in range(len(cuts) + 1)]
    assert actual["Accuracy"] == pytest.approx(metrics.accuracy_score(rows["observed"], rows["prediction"]))
    balanced_accuracy = metrics.balanced_accuracy_score(rows["observed"], rows["prediction"])
    assert actual["Balanced accuracy"] == pytest.approx(balanced_accuracy)
    assert actual["Log loss"] == pytest.approx(metrics.log_loss(rows["observed"], get_probabilities(rows)))


def test_a_row_with_no_target_is_reported(data):
    run = train(assign_columns(data, gap=data.table["gap"].mask(data.table.index == 7)), PLAN)
    assert len(run.data) == len(data) - 1 and data.molecules[7].name in str(run.data.problems[-1])


def test_bad_weights_and_a_target_among_the_inputs_are_rejected(data):
    with pytest.raises(InputError, match="Weights must be"):
        train(assign_columns(data, w=-1.0), replace(PLAN, weight_column="w"))
    with pytest.raises(InputError, match="cannot also be an input"):
        train(data, replace(PLAN, parameters={"columns": ["gap"]}))


def test_a_model_file_makes_a_run_with_no_data(run, tmp_path):
    save_model(run, tmp_path / "gap.pathboost")
    opened = Run.from_model(load_model(tmp_path / "gap.pathboost"), "gap")
    assert (opened.axis_title, opened.data, scores(opened)) == ("gap / eV", None, {})
