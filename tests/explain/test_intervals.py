"""Sketches, and the intervals and probabilities that follow each molecule."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pathboost import InputError, PathBoostRegressor, load_model
from pathboost.explain import reference_set
from pathboost.explain.sketches import compute_sketches, find_neighbours
from pathboost.molecules.io.convert import as_molecules
from pathboost.paths.graphs import Graphs, Inputs
from tests.estimators.chain_molecules import add_noise, make_chains


def make_noisy_chains(count, seed):
    """Return chains and a target whose noise is 6 times larger for the half of them that are silanes."""
    molecules, effects = make_chains(count, seed)
    is_noisy = np.arange(count) % 2 == 1
    for row in np.flatnonzero(is_noisy):
        numbers = molecules[row].numbers
        molecules[row] = replace(molecules[row], numbers=np.where(numbers == 6, 14, numbers).astype(np.uint8))
    return molecules, add_noise(effects, np.where(is_noisy, 1.8, 0.3), seed), is_noisy


@pytest.fixture(scope="module")
def model():
    return PathBoostRegressor().fit(*make_noisy_chains(400, seed=0)[:2])


def test_the_neighbour_search_equals_a_sort_of_all_distances():
    sketches = np.random.default_rng(0).integers(2**63, size=(60, 8), dtype=np.uint64)
    sketches[:, 2:] = 0
    folds = np.arange(60) % 3
    distances = np.bitwise_count(sketches[:, None] ^ sketches).sum(axis=2) + 1000 * (folds[:, None] == folds)
    neighbours = find_neighbours(sketches, sketches, 5, folds)
    assert np.array_equal(neighbours.indices, np.argsort(distances, axis=1, kind="stable")[:, :5])
    assert neighbours.similarities == pytest.approx(np.cos(np.pi * np.sort(distances)[:, :5] / 512))


def test_a_sketch_is_stable_and_follows_the_structure():
    smiles = ["CCCCCCOc1ccccc1", "c1ccccc1OCCCCCC", "CCCCCCCOc1ccccc1", "Cl[Pt](Cl)(<-N)<-N"]
    sketches = compute_sketches(Graphs(as_molecules(smiles), Inputs()))
    assert sketches[3, 0] == 6550240260125631240  # model files store sketches, so they must never change
    same, similar, unrelated = (
        find_neighbours(sketches[:1], sketches[[row]], 1).similarities.item() for row in (1, 2, 3)
    )
    assert same == 1 > similar > 0.8 > 0.3 > unrelated


def test_widths_follow_the_local_error_and_cover_both_kinds_of_molecule(model):
    molecules, y, is_noisy = make_noisy_chains(600, seed=1)
    lower, upper = model.predict_interval(molecules).T
    assert np.median((upper - lower)[is_noisy]) > 2 * np.median((upper - lower)[~is_noisy])
    for rows in (is_noisy, ~is_noisy):
        assert np.mean(((lower < y) & (y < upper))[rows]) > 0.83
    assert np.isinf(model.predict_interval(molecules[:3], 0.9999)).all()


def test_probabilities_agree_with_intervals_and_rank_improbable_molecules(model):
    molecules = make_chains(50, seed=2)[0]
    lower, upper = model.predict_interval(molecules[:1], 0.8)[0]
    assert model.predict_range_probability(molecules[:1], lower, upper) == pytest.approx(0.8, abs=0.01)
    table = model.predict_table(molecules, minimum=2)
    assert table["probability"].to_numpy() == pytest.approx(
        1 - model.predict_range_probability(molecules, maximum=2)
    )
    assert (model.predict_range_probability(molecules, maximum=-20) > 0).all()
    with pytest.raises(InputError, match="at most maximum"):
        model.predict_range_probability(molecules, 2, 1)


def test_a_model_in_format_1_gives_probabilities():
    stored = load_model(Path(__file__).parents[1] / "fixtures" / "models-v1" / "enriched.pathboost")
    cisplatin = ["Cl[Pt](Cl)(<-N)<-N"]
    assert stored.predict_range_probability(cisplatin, minimum=stored.predict(cisplatin)[0]) == pytest.approx(
        0.5
    )
    assert (stored.validation_, stored.target_transform_) == (None, "none")


def test_a_large_training_set_is_sampled_and_its_file_names_no_molecule(monkeypatch, tmp_path):
    monkeypatch.setattr(reference_set, "MAX_REFERENCES", 40)
    molecules, effects = make_chains(80)
    model = PathBoostRegressor().fit(
        [replace(each, name="secret") for each in molecules], add_noise(effects, 0.3)
    )
    assert model.state_.region.references.sketches.shape == (40, 8)
    assert np.isfinite(model.predict_interval(molecules)).all()
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert b"secret" not in archive.read("model.json")
