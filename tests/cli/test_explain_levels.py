from pathlib import Path

import pandas as pd
import pytest

RELEASE_MODEL = Path(__file__).parents[1] / "fixtures" / "models-v1" / "enriched.pathboost"


@pytest.mark.parametrize(("level", "key"), [("path", "paths"), ("ligand", "groups")])
def test_every_level_sums_to_the_prediction(run_cli, level, key):
    command = f"explain gap.pathboost Cl[Pt]I --level {level}"
    (explained,) = run_cli(command, "--json", "-o", "rows.csv").json["molecules"]
    total = explained["baseline"] + sum(row["contribution"] for row in explained[key])
    assert total == pytest.approx(explained["prediction"])
    assert pd.read_csv("rows.csv")["contribution (gap / eV)"].sum() == pytest.approx(total)
    assert {"path": "Pt-I", "ligand": "I⁻"}[level] in run_cli(command, "--drawings", "out").stdout
    assert 'class="value-label"' in next(Path("out").iterdir()).read_text(encoding="utf-8")


def test_paths_are_ranked_below_their_findings(run_cli):
    assert run_cli("explain gap.pathboost --level path --metal pt").stdout.startswith("Each Pt–I path lowers")
    run_cli("explain gap.pathboost --level path -o paths.csv")
    assert {"effect", "effect_low", "effect_high", "is_significant"} <= set(pd.read_csv("paths.csv"))


def test_ligands_are_ranked_over_the_given_complexes(run_cli):
    assert "--rank" in run_cli("explain gap.pathboost --level ligand").stderr
    ligands = run_cli("explain gap.pathboost data.csv --level ligand --rank --json").json["ligands"]
    assert min(ligands, key=lambda ligand: ligand["effect"])["name"] == "I⁻"
    assert "I⁻" in run_cli("explain gap.pathboost data.csv --level ligand --rank").stdout


def test_a_release_model_ranks_paths_only_over_given_molecules(run_cli):
    assert "--rank" in run_cli("explain --level path", RELEASE_MODEL).stderr
    paths = run_cli("explain --level path --rank --json", RELEASE_MODEL, "data.csv").json["importance"]
    assert paths and not any(path["is_significant"] for path in paths)


def test_a_failed_model_is_explained_with_a_warning(run_cli, table):
    table.assign(gap=table["gap"].sample(frac=1, random_state=0).to_numpy()).to_csv(
        "shuffled.csv", index=False
    )
    run_cli("fit shuffled.csv -t gap")
    outcome = run_cli("explain model.pathboost --level path")
    assert "does not beat" in outcome.stderr and outcome.stdout.startswith("No path can be said to matter")
