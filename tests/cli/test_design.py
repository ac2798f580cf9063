"""`pathboost design`."""

from pathlib import Path

import numpy as np
import pytest

from pathboost import load_model, read_dataset

SEARCH = "design gap.pathboost --parent m0 --data data.csv --goal 2.6..3 --mix-copies"


def test_the_short_list_reads_back_to_the_same_predictions(run_cli):
    result = run_cli(f"{SEARCH} --top 5 -o best.csv")
    assert result.exit_code == 0, result.stderr
    assert "Candidates: 45" in result.stderr
    assert "Left out: 30 already in the data" in result.stderr
    table = read_dataset("best.csv", smiles="smiles").table
    assert table["nearest measured"].str.contains("% similar").all()
    assert table["change from the parent"].str.contains("Me⁻ → ").all()
    predicted = run_cli("predict gap.pathboost best.csv").table["prediction"].astype(float)
    np.testing.assert_allclose(predicted, table["gap prediction"])


def test_the_sd_file_has_the_structures_and_their_smiles(run_cli):
    assert run_cli(f"{SEARCH} --top 3 --diverse -o best.sdf").exit_code == 0
    data = read_dataset("best.sdf")
    model = load_model("gap.pathboost")
    assert len(data) == 3
    np.testing.assert_allclose(model.predict(data.molecules), data.table["gap prediction"])
    np.testing.assert_allclose(model.predict(data.table["smiles"]), data.table["gap prediction"])


def test_a_list_takes_smiles_and_files_and_names_what_does_not_fit(run_cli):
    Path("ligands.csv").write_text("smiles\n[Br-]\nC[S-]\nNCCN\n")
    result = run_cli("design gap.pathboost --parent C[Pd]Cl --count --replace", "[Cl-] [I-] ligands.csv")
    assert result.stdout.strip() == "3"
    assert "'NCCN' cannot replace Cl⁻" in result.stderr


def test_a_scan_needs_no_goal(run_cli):
    result = run_cli("design gap.pathboost --parent CC[Pd]Cl --scan --group F --group OC --json")
    assert [row["group"] for row in result.json["results"]] == ["F", "OC", "F", "OC"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--parent C[Pd]Cl", "one --goal per model"),
        ("--parent C[Pd]Cl --goal high", "is not like 440..470"),
        ("--parent nothing --goal 3..", "--parent is not a file"),
        ("--parent data.csv --goal 3..", "must be one molecule"),
        ("--parent C[Pd]Cl --goal 3.. --set solvent=THF", "no column 'solvent'"),
        ("--parent C[Pd]Cl --goal 3.. --lock [Cl-] --lock [CH3-]", "Every ligand is locked"),
        ("--parent m0 --data data.csv --goal 3.. -o data.csv", "one of the inputs"),
    ],
)
def test_invalid_input_is_refused_with_its_cause(run_cli, arguments, message):
    result = run_cli(f"design gap.pathboost {arguments}")
    assert result.exit_code == 1
    assert message in result.stderr
