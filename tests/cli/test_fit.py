import signal
from pathlib import Path

import numpy as np
import pytest

from pathboost import PathBoostRegressor, load_model, read_dataset
from pathboost.cli.console import ProgressReporter
from pathboost.study.data_warnings import collect_warnings
from pathboost.study.plan import Plan


def test_the_default_is_the_librarys_model_of_all_rows_with_its_cross_validated_error(run_cli, table):
    result = run_cli("fit data.csv --target GAP --json").json
    molecules = read_dataset("data.csv").molecules
    reference = PathBoostRegressor().fit(molecules, table["gap"])
    np.testing.assert_array_equal(
        load_model(result["model"]).predict(molecules), reference.predict(molecules)
    )
    assert (result["training_rows"], result["test_rows"], result["test"]) == (len(table), 0, None)
    (errors,) = result["cross_validation"]
    assert (
        errors["mae"] == reference.history_.query(f"rows == 'cv' and step == {errors['step']}")["mae"].item()
    )


def test_test_rows_and_their_duplicates_are_held_out_with_a_warning(run_cli, table):
    outcome = run_cli("fit data.csv -t gap --test-column split --json")
    moved = outcome.json["test_rows"] - (table["split"] == "Test").sum()
    assert moved > 0 and f"{moved} of your training rows have the same atoms" in outcome.stderr
    assert outcome.json["test"]["MAE"] < outcome.json["test"]["Metal-only MAE"]
    assert "On the test rows" in run_cli("fit data.csv -t gap --n-iter 2 --test-share 0.25").stdout


def test_two_whole_numbers_are_classes_unless_told_otherwise(run_cli):
    assert run_cli("fit data.csv -t wide --n-iter 2 --json").json["classes"] == ["0", "1"]
    assert run_cli("fit data.csv -t wide --numbers --n-iter 2 --json").json["classes"] is None


def test_no_error_is_claimed_without_validation(run_cli):
    assert "The error is unknown" in run_cli("fit data.csv -t gap --n-iter 5 --recipe Classic").stdout


def test_a_row_that_is_left_out_is_named_and_strict_sets_the_exit_code(run_cli):
    with Path("data.csv").open("a") as file:
        file.write("late,Cl[Pt]Cl,n/a,0,train\n")
    outcome = run_cli("fit data.csv -t gap --n-iter 2 --strict")
    assert outcome.exit_code == 3 and "late" in outcome.stderr and "1 left out" in outcome.stdout
    assert run_cli("fit data.csv -t gap --n-iter 2").exit_code == 0
    assert {file.name for file in Path().glob("model*")} == {"model.pathboost", "model-2.pathboost"}


@pytest.mark.parametrize(("requested", "saved"), [("new", "new"), ("gap", "gap-stopped")])
def test_ctrl_c_keeps_the_model_so_far_and_any_earlier_one(
    run_cli, monkeypatch, model_bytes, requested, saved
):
    def send_interrupt(_, message, fraction=None):
        if message == "Finding terms":
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(ProgressReporter, "__call__", send_interrupt)
    monkeypatch.setattr("pathboost.boosting.training.StageTrainer.advance.__defaults__", (0,))
    outcome = run_cli(f"fit data.csv -t gap -o {requested}.pathboost")
    assert outcome.exit_code == 130 and f"Saved {saved}.pathboost" in outcome.stdout
    model = load_model(f"{saved}.pathboost")
    assert model.stopped_ and np.isfinite(model.predict(["Cl[Pt]Cl"])).all()
    assert Path("gap.pathboost").read_bytes() == model_bytes
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(("recipe", "has_leakage"), [("enriched", True), ("classic", False)])
def test_fit_prints_the_warnings_of_the_dashboard(run_cli, table, recipe, has_leakage):
    table.assign(charge=table["wide"]).to_csv("data.csv", index=False)
    stderr = run_cli("fit data.csv -t wide --n-iter 2 --recipe", recipe).stderr
    plan = Plan("wide", classes=True, parameters={"recipe": recipe})
    expected = collect_warnings(read_dataset("data.csv").with_target("wide", classes=True), plan)
    assert expected and all(warning.message in stderr for warning in expected)
    assert ("gives the target away" in stderr) == has_leakage


def test_fit_groups_by_source_and_prints_roles_verdict_and_baseline(run_cli, table):
    table.assign(DOI=[f"10.1/{row % 24}" for row in range(len(table))]).to_csv("data.csv", index=False)
    outcome = run_cli("fit data.csv -t gap --recipe classic --patience 10 --test-share 0.25")
    assert "groups for validation: 'DOI'" in outcome.stderr and "target: 'gap'" in outcome.stderr
    assert "beats the baseline" in outcome.stdout and "Metal-only MAE" in outcome.stdout
    result = run_cli("fit data.csv -t gap --recipe classic --patience 10 --group-by none --json").json
    assert result["group_by"] is None and result["test"] is None
    low, high = result["score_intervals"]["MAE"]
    assert low < result["nested_cross_validation"]["MAE"] < high


def test_fit_runs_the_requested_checks(run_cli):
    checks = "--shuffle-check --learning-curve --compare-groups"
    outcome = run_cli(f"fit data.csv -t gap --recipe classic --patience 5 --cv 2 --test-share 0.2 {checks}")
    assert "is real (p = 0.05)" in outcome.stdout and "Random molecules" in outcome.stdout
    assert "Error against the number of molecules" in outcome.stdout
