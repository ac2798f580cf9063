"""Path importance, ligand effects and matched pairs, on planted targets and on noise."""

import pickle
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pathboost import InputError, PathBoostRegressor, load_model
from pathboost.explain import training_summary
from pathboost.explain.ligand_index import LigandIndex
from pathboost.explain.matched_pairs import find_matched_pairs, summarise_matched_pairs
from pathboost.explain.redundancy import compute_unique_fractions
from pathboost.molecules.archive import load_dataset
from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.ligand_names import COMMON_LIGAND_SMILES
from pathboost.molecules.ligands import build_common_ligands, name_ligand
from pathboost.paths.counting import count_paths

STORED_MODELS = Path(__file__).parents[1] / "fixtures" / "models-v1"
PLANTED_PATHS = {"Ni-N": 1.0, "Pt-Cl": -1.5, "Pd-P-C": 0.6}
PLANTED_LIGANDS = {"PMe₃": 1.5, "Cl⁻": -1.0, "bpy": -2.0}


@pytest.fixture(scope="module")
def molecules(example):
    return [replace(molecule, coordinates=None) for molecule in example.molecules[::2]]


@pytest.fixture(scope="module")
def noise(molecules):
    return np.random.default_rng(0).normal(0, 0.3, len(molecules))


@pytest.fixture(scope="module")
def path_target(molecules, noise):
    counts, names = count_paths(molecules)
    return noise + counts @ np.array([PLANTED_PATHS.get(name, 0) for name in names])


@pytest.fixture(scope="module", params=["enriched", "classic"])
def path_model(request, molecules, path_target):
    return PathBoostRegressor(request.param).fit(molecules, path_target)


def test_planted_paths_lead_with_their_signs_and_sizes(path_model):
    table = path_model.importance(level="path", bare_metals=False).set_index("path")
    assert table["effect"].head(3).to_dict() == pytest.approx(PLANTED_PATHS, rel=0.3)  # rare ones shrink
    # The classic recipe must select a prefix before its extension, so the prefix keeps part of the effect.
    assert set(table.index[table["is_significant"]]) - {"Pd-P"} == set(PLANTED_PATHS)
    assert (table["effect_low"] < table["effect"]).all()
    assert path_model.importance(level="path", metal="Pt", bare_metals=False)["path"][0] == "Pt-Cl"
    curve = path_model.effect("Pt-Cl", level="path").set_index("value")
    assert curve["effect"][2] - curve["effect"][0] == pytest.approx(-3, rel=0.2)
    assert curve["molecules"][curve.index > 0].sum() == table["support"]["Pt-Cl"]
    relative = path_model.importance("relative", level="path").set_index("path")["raw"]
    assert (relative[table.index] <= table["raw"] + 1e-9).all()
    assert path_model.compute_effect_shares("Pt").idxmax() == "paths"


def test_classic_has_the_same_figures_at_both_levels(molecules, path_target):
    model = PathBoostRegressor("classic", n_iter=40).fit(molecules, path_target)
    for kind in model.importance_kinds_:
        columns = ["path", "importance", "raw", "support"]
        paths = model.importance(kind, level="path")
        pd.testing.assert_frame_equal(paths[columns], model.importance(kind)[columns])
        assert not paths["is_significant"].any()  # with a fixed n_iter, nothing was validated


def test_statistics_survive_saving_and_pickling(path_model, molecules, tmp_path):
    path_model.save(tmp_path / "model.pathboost")
    for copy in (load_model(tmp_path / "model.pathboost"), pickle.loads(pickle.dumps(path_model))):
        pd.testing.assert_frame_equal(copy.importance(level="path"), path_model.importance(level="path"))
        pd.testing.assert_frame_equal(
            copy.compute_ligand_effects(molecules), path_model.compute_ligand_effects(molecules)
        )


def test_a_sample_gives_exact_support_and_similar_effects(molecules, path_target, monkeypatch):
    tables = []
    for size in (len(molecules), 300):
        monkeypatch.setattr(training_summary, "MAX_SAMPLE_SIZE", size)
        model = PathBoostRegressor(n_iter=40).fit(molecules, path_target)
        tables.append(model.importance(level="path").set_index("path").loc[list(PLANTED_PATHS)])
    assert tables[1]["support"].tolist() == tables[0]["support"].tolist()
    assert tables[1]["effect"].tolist() == pytest.approx(tables[0]["effect"].tolist(), rel=0.05)


def test_shuffled_targets_give_nothing_significant(molecules, path_target):
    for seed in range(3):
        y = np.random.default_rng(seed).permutation(path_target)[::4]
        model = PathBoostRegressor().fit(molecules[::4], y)
        assert not model.importance(level="path")["is_significant"].any()
        assert not model.compute_ligand_effects(molecules[::4])["is_significant"].any()


def test_planted_ligands_have_their_signs_and_sizes(molecules, noise):
    index = LigandIndex(molecules)
    sizes = [PLANTED_LIGANDS.get(index.get_name(key), 0) for key in index.ligands["key"]]
    y = noise + np.bincount(index.ligands["row"], sizes, len(molecules))
    table = PathBoostRegressor().fit(molecules, y).compute_ligand_effects(molecules).set_index("name")
    planted = table.loc[list(PLANTED_LIGANDS)]
    assert planted["effect"].to_dict() == pytest.approx(PLANTED_LIGANDS, rel=0.25)
    assert planted["is_significant"].all()
    assert planted["ligand"].tolist() == ["CP(C)C", "[Cl-]", "c1ccc(-c2ccccn2)nc1"]
    assert planted["support"].tolist() == [len(index.find_rows(key)) for key in planted["key"]]
    assert table.drop(planted.index)["effect"].abs().median() < 0.1


def test_a_planted_interaction_is_the_largest():
    ligands = ["F", "Cl", "Br", "I", "O", "S"]
    triples = list(combinations_with_replacement(ligands, 3)) * 3
    smiles = [f"{first}[Au]({second}){third}" for first, second, third in triples]
    y = [2.0 * ("F" in triple and "I" in triple) for triple in triples]
    top = PathBoostRegressor().fit(smiles, y).compute_ligand_interactions(smiles).iloc[0]
    assert {top["first"], top["second"]} == {"F⁻", "I⁻"}
    assert top["interaction"] > 0.8


def test_a_reused_index_gives_the_effects_of_a_new_one_also_after_refitting():
    smiles = [f"{first}[{metal}]Cl" for metal in ("Pd", "Pt") for first in ("F", "Br", "I")]
    molecules = [as_molecule(text) for text in [*smiles, "O[Pt]Br", "S[Pd]I", "O[Pd]F"]]
    index = LigandIndex(molecules)
    model = PathBoostRegressor("classic", n_iter=30)
    for y in ([1, 2, 3, 4, 5, 6], [9, 1, 5, 2, 8, 0]):
        model.fit(smiles, y)
        for metal in ("Pt", None, "Pd"):
            for compute_table in (model.compute_ligand_effects, model.compute_ligand_interactions):
                pd.testing.assert_frame_equal(compute_table(index, metal), compute_table(molecules, metal))


def test_matched_pairs_differ_in_one_ligand_alone():
    rows = [
        ("Cl[Pt](Cl)(<-N)<-N", "water", 1.0),
        ("Br[Pt](Br)(<-N)<-N", "water", 5.0),  # two copies
        ("Br[Pt](Cl)(<-N)<-N", "water", 4.0),  # one copy
        ("Br[Pt](Cl)(<-N)<-N", "acetone", 9.0),
        ("Br[Pd](Br)(<-N)<-N", "water", 9.0),
        ("Br[Pt](Cl)(<-P)<-P", "water", np.nan),
        ("N->[Pt](Cl)(<-N)<-N", "water", 9.0),  # another oxidation state
    ]
    molecules = [
        replace(as_molecule(smiles), charge=0, values={"solvent": solvent}) for smiles, solvent, _ in rows
    ]
    y = [value for _, _, value in rows]
    index = LigandIndex(molecules)
    chloride = next(key for key in index.ligands["key"] if index.get_name(key) == "Cl⁻")
    pairs = find_matched_pairs(index, y, chloride, columns=["solvent"])
    actual = pairs[["row", "other_row", "copies", "difference"]].to_numpy().tolist()
    assert sorted(actual) == [[0, 1, 2, -2], [0, 2, 1, -3], [2, 1, 1, -1]]
    summary = summarise_matched_pairs(index, y, columns=["solvent"]).loc[chloride]
    assert (summary["pairs"], summary["difference"]) == (3, -2)
    assert find_matched_pairs(index, y, chloride, metal="Pd").empty
    assert summarise_matched_pairs(index, y, metal="Pd").empty


def test_every_common_ligand_is_recognised():
    ligands = list(build_common_ligands().values())
    index = LigandIndex(ligands)
    assert list(map(index.get_name, index.ligands["key"])) == list(COMMON_LIGAND_SMILES)
    chelating_acetate = LigandIndex([as_molecule("CC1=O->[Zn]O1")])
    assert name_ligand(chelating_acetate.get_ligand(chelating_acetate.ligands["key"][0])) == "acetate (κO,O)"


def test_unique_fractions_match_the_correlation_matrix():
    generator = np.random.default_rng(0)
    values = (
        generator.normal(size=(60, 6)) @ generator.normal(size=(6, 6)) * (generator.random((60, 6)) < 0.7)
    )
    strata = np.arange(60) % 3
    centred = values - pd.DataFrame(values).groupby(strata).transform("mean").to_numpy()
    expected = 1 - (np.corrcoef(centred.T) ** 2 - np.eye(6)).max(axis=1)
    assert compute_unique_fractions(sparse.csr_array(values), strata) == pytest.approx(expected)


@pytest.mark.parametrize("recipe", ["classic", "enriched", "attributes", "trees", "classifier"])
def test_a_model_in_file_format_1_shows_what_can_be_computed(recipe):
    model = load_model(STORED_MODELS / f"{recipe}.pathboost")
    molecules = load_dataset(STORED_MODELS / "molecules.npz").molecules
    if model.has_path_statistics_:
        assert model.importance(level="path")["path"].tolist() == model.importance()["path"].tolist()
    else:
        with pytest.raises(InputError, match="Pass molecules="):
            model.importance(level="path")
    assert not model.importance(level="path", molecules=molecules)["is_significant"].any()
    assert model.compute_effect_shares(molecules=molecules).sum() == pytest.approx(1)
    assert np.isfinite(model.compute_ligand_effects(molecules)["effect"]).all()
    explanation = model.explain(molecules[0])
    assert explanation.baseline + explanation.groups["contribution"].sum() == pytest.approx(
        explanation.prediction
    )
