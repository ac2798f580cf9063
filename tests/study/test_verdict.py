from dataclasses import replace

import numpy as np
import pytest

from pathboost import InputError, read_dataset
from pathboost.study import diagnostics
from pathboost.study.metrics import get_evaluation_rows, scores
from pathboost.study.plan import Plan
from pathboost.study.run import Evaluation, train
from pathboost.study.verdict import (
    VerdictKind,
    compare_familiar_and_new,
    compute_score_intervals,
    describe_verdict,
)

FAST = {"recipe": "classic", "patience": 20, "cv": 3, "target_transform": "none"}


@pytest.fixture(scope="module")
def run(example):
    return train(example.subset(slice(600)), Plan("gap", split="auto", parameters=FAST))


def test_a_large_set_is_tested_and_beats_the_baseline(run):
    assert run.evaluation is Evaluation.TEST and describe_verdict(run).kind is VerdictKind.BETTER
    for name, (low, high) in compute_score_intervals(run).items():
        assert low < scores(run)[name] < high
    errors = (get_evaluation_rows(run)["prediction"] - get_evaluation_rows(run)["observed"]).abs()
    assert np.ptp(compute_score_intervals(run)["MAE"]) == pytest.approx(4 * errors.sem(), rel=0.5)


def test_familiar_and_new_chemistry_divide_the_test_rows(example):
    run = train(example.subset(slice(300)), Plan("gap", group_by="ligand", parameters=FAST))
    table = compare_familiar_and_new(run).set_index("chemistry")
    assert table["molecules"].sum() == run.is_test.sum()
    assert table.loc["A new ligand", "molecules"] > 0


def test_noise_on_a_small_set_fails_by_nested_cross_validation(example):
    data = example.subset(slice(60))
    data = replace(data, table=data.table.assign(gap=np.random.default_rng(0).normal(size=60)))
    run = train(data, Plan("gap", split="auto", parameters=FAST))
    assert run.evaluation is Evaluation.NESTED and not run.is_test.any()
    assert len(get_evaluation_rows(run)) == 60 and describe_verdict(run).is_failed
    assert scores(run)["R²"] < 0.05 < scores(run, run.predictions)["R²"]


def test_nested_cross_validation_scores_classes(example):
    data = example.subset(slice(80))
    plan = Plan(
        "geometry", classes=True, split="nested", parameters={"recipe": "classic", "patience": 5, "cv": 2}
    )
    run = train(data, plan)
    assert run.evaluation is Evaluation.NESTED and 0.5 < scores(run)["Accuracy"] <= 1
    assert compute_score_intervals(run).keys() == scores(run).keys()


def test_a_fixed_step_count_is_not_validated(example):
    run = train(example.subset(slice(150)), Plan("gap", split="none", parameters={"n_iter": 20}))
    assert describe_verdict(run).kind is VerdictKind.NOT_VALIDATED and not compute_score_intervals(run)
    with pytest.raises(InputError, match="cross-validated"):
        diagnostics.compute_learning_curve(run)


def test_the_target_is_never_its_own_input(example):
    run = train(example.subset(slice(100)), Plan("charge", split="none", parameters={"n_iter": 5}))
    assert not run.model.use_charge
    with pytest.raises(InputError, match="cannot also be an input"):
        train(example, Plan("gap", parameters={"columns": ["GAP"]}))


def test_a_satisfied_bound_is_no_error(tmp_path):
    rows = [f"{'C' * size}O,{size if size < 20 else '>20'}" for size in range(1, 41)]
    (tmp_path / "bounds.csv").write_text("\n".join(["smiles,value", *rows]))
    run = train(read_dataset(tmp_path / "bounds.csv"), Plan("value", split="none", parameters={"n_iter": 30}))
    rows = run.predictions.assign(prediction=np.arange(1.0, 41))
    assert rows["censoring"].sum() == 21 and scores(run, rows)["MAE"] == 0


def test_shuffled_targets_do_worse(run):
    check = diagnostics.run_shuffled_target_check(run, repeat_count=3)
    assert check.error < min(check.shuffled_errors) and check.p_value == 0.25
    assert not diagnostics.run_shuffled_target_check(run, callback=lambda *_: True).shuffled_errors


def test_the_error_falls_with_more_molecules(run):
    curve = diagnostics.compute_learning_curve(run)
    assert curve["molecules"].is_monotonic_increasing and curve["error"].iloc[-1] < curve["error"].iloc[0]
    assert diagnostics.describe_learning_curve(curve).startswith("More data would help")


def test_new_ligands_are_harder_than_random_molecules(run):
    errors = diagnostics.compare_groupings(run).set_index("held_out")["MAE"]
    assert errors["A new largest ligand"] > errors["Random molecules"]
