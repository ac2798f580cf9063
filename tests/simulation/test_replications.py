import json

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from typer.testing import CliRunner

from pathboost import InputError
from pathboost.cli import commands
from pathboost.simulation.designs import build_scenario, plant
from pathboost.simulation.replications import Replication, replicate
from pathboost.simulation.summary import Results


@pytest.fixture(scope="module")
def design(example):
    return build_scenario(1, example.molecules)


def make_replication(number, order):
    paths = pd.Series(order).value_counts().to_frame("updates").assign(importance=10.0)
    paths["is_significant"] = paths["updates"] > 1
    return Replication("classic", 0.2, number, len(order), 0.3, paths, [(path,) for path in order])


def test_scores_match_known_values(design):
    results = Results(
        design,
        [make_replication(0, ["Ni", "Ni-O", "Ni-N", "Ni-N"]), make_replication(1, ["Ni", "Ni-N", "Ni-N-C"])],
    )
    np.testing.assert_allclose(results.fits[["paths", "precision", "recall"]], [[3, 2 / 3, 2 / 3], [3, 1, 1]])
    significant_scores = results.fits[["significant_precision", "significant_recall"]]
    np.testing.assert_allclose(significant_scores, [[1, 2 / 3], [0, 1 / 3]])
    curves = results.curves().set_index(["measure", "step"])[["min", "mean", "max"]]
    np.testing.assert_allclose(curves.loc["precision", 2], [0.5, 0.75, 1])
    np.testing.assert_allclose(curves.loc["recall", 100], [2 / 3, 5 / 6, 1])
    paths = results.paths().set_index("path")
    assert paths.loc["Ni-N", ["true", "selected", "updates"]].tolist() == [True, 1, 1.5]
    assert paths.loc["Ni-O", ["true", "selected", "updates", "importance"]].tolist() == [False, 0.5, 0.5, 5]


def test_both_recipes_recover_a_simple_truth(design):
    results = Results(design, list(replicate(design, ["classic", "enriched"], 2, n_jobs=1)))
    assert (results.fits["recall"] == 1).all()
    assert results.fits["test_mse"].between(0.1, 0.1 * design.signal.var()).all()
    for _, paths in results.paths().groupby("recipe"):
        assert set(paths.nlargest(2, "importance")["path"]) == {"Ni-N", "Ni-N-C"}


def test_term_for_any_metal_selects_the_planted_path_of_each(example):
    design = plant(example.molecules, {"Ni-N-C": 0.8, "Pt-N-C": 0.8}, size=300)
    results = Results(design, list(replicate(design, ["enriched"], 1, n_jobs=1)))
    assert results.replications[0].order[0] == ("Ni-N-C", "Pt-N-C")
    assert results.fits.loc[0, ["recall", "significant_recall", "significant_precision"]].tolist() == [
        1,
        1,
        1,
    ]
    assert not results.paths()["path"].str.startswith("M-").any()


def test_command_applies_patience():
    options = ["simulate", "--replications", "1", "--n-jobs", "1", "--json", "--patience"]
    short, long = (
        json.loads(CliRunner().invoke(commands, [*options, patience]).stdout)["overview"][0]["m_stop"]
        for patience in ("1", "60")
    )
    assert short < long


def test_error_grows_with_the_noise_and_does_not_depend_on_the_workers(example):
    design = plant(example.molecules, {"Pt-N": 1.0, "Pd-Cl": -1.0}, [0.1, 3], size=150)
    serial = Results(design, list(replicate(design, replications=3, n_jobs=1)))
    with parallel_config("threading"):
        pd.testing.assert_frame_equal(
            serial.fits, Results(design, list(replicate(design, replications=3))).fits
        )
    low_noise_mse, high_noise_mse = serial.overview()["test_mse"]
    assert low_noise_mse < 0.5 and high_noise_mse > 2
    assert serial.fits["test_mse"].is_unique


def test_unknown_recipe_raises_before_iteration(design):
    with pytest.raises(InputError, match="classic and enriched"):
        replicate(design, ["forest"])


def test_command_prints_and_writes_its_tables(tmp_path):
    options = [
        "--path",
        "Pt-N=2",
        "--noise",
        "0.1",
        "--replications",
        "2",
        "--n-jobs",
        "1",
        "-o",
        str(tmp_path),
    ]
    result = CliRunner().invoke(commands, ["simulate", *options])
    assert result.exit_code == 0 and "Pt-N" in result.stdout
    assert pd.read_csv(tmp_path / "simulation_paths.csv").loc[0, ["path", "importance"]].tolist() == [
        "Pt-N",
        100,
    ]
    assert pd.read_csv(tmp_path / "simulation_replications.csv")["noise"].tolist() == [0.1, 0.1]
