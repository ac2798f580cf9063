import subprocess
import sys
from pathlib import Path

import pytest

INVALID_COMMANDS = {
    "fit data.csv": "It could be 'gap'",
    "fit data.csv -t gapp": "There is no column 'gapp'",
    "fit data.csv -t gap --recipe forest": "enriched",
    "fit data.csv -t gap --learning-rate 7": "at most 1",
    "fit data.csv -t gap --column GAP": "cannot also be an input",
    "fit data.csv -t gap --test-share 20": "between 0 and 1",
    "fit data.csv -t gap --test-column wide": "--test-value",
    "fit data.csv -t gap --test-column split --test-share 0.2": "not both",
    "fit data.csv -t gap -o data.csv": "one of the inputs",
    "fit . -t gap -o data.csv": "one of the inputs",
    "fit data.csv -t gap -o nowhere/model.pathboost": "no directory",
    "predict data.csv data.csv": "not a PathBoost model",
    "predict gap.pathboost data.csv -o ./data.csv": "one of the inputs",
    "predict gap.pathboost data.csv -o gap.pathboost": "one of the inputs",
    "predict gap.pathboost data.csv -o out.xlsx": "out.csv",
    "predict gap.pathboost data.csv --coverage 90": "between 0 and 1",
    "predict gap.pathboost data.csv --keep colour -o out.csv": "There is no column 'colour'",
    "explain gap.pathboost missing.xyz": "There is no file 'missing.xyz'",
    "explain gap.pathboost data.csv --name nobody": "No molecule is called",
    "explain gap.pathboost --metal Au": "Pd, Pt",
    "explain gap.pathboost --class 1": "predicts a number",
    "report gap.pathboost data.csv --test-share 0.3": "already trained",
    "report gap.pathboost -o gap.pathboost": "one of the inputs",
    "cluster data.csv -o data.csv": "one of the inputs",
}


@pytest.mark.parametrize(("line", "cause"), INVALID_COMMANDS.items())
def test_invalid_input_reports_its_cause_and_changes_no_file(run_cli, line, cause):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    outcome = run_cli(line)
    assert (outcome.exit_code, outcome.stdout) == (1, "") and cause in outcome.stderr
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_usage_error_has_exit_code_2(run_cli):
    assert (
        run_cli("predict gap.pathboost missing.csv").exit_code
        == run_cli("fit data.csv --nonsense").exit_code
        == 2
    )


def test_a_cluster_needs_the_extra(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "dask[distributed]" in run_cli("inspect data.csv --scheduler unused").stderr


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "pathboost.cli", "fit", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "--target" in finished.stdout and "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "rdkit", "sklearn", "streamlit", "joblib"}
