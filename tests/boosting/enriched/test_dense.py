"""The dense part and the pairs, through the estimator."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from pathboost import PathBoostRegressor, load_model
from pathboost.molecules.io.convert import as_molecules


@pytest.fixture(scope="module")
def sample(example):
    rows = example.subset(np.arange(0, len(example), 6))
    return rows.molecules, rows.table["gap"].to_numpy()


@pytest.fixture(scope="module")
def model(sample, example):
    return PathBoostRegressor().fit(*sample, eval_set=(example.molecules[1::30], example.table["gap"][1::30]))


def test_the_learning_curve_ends_at_the_returned_model(model, sample, example):
    (stage,) = set(model.predict_table(sample[0])["model"])
    last = model.history_.query("stage == @stage").groupby("rows").last()
    assert last["step"]["cv"] == model.m_stop_[stage]
    assert last["terms"]["cv"] == model.n_terms_
    assert last["mae"]["cv"] == pytest.approx(model.validation_.error)
    assert last["mae"]["train"] == pytest.approx(
        np.abs(model.predict(sample[0]) - sample[1]).mean(), rel=1e-3
    )
    errors = model.predict(example.molecules[1::30]) - example.table["gap"][1::30]
    assert last["mae"]["test"] == pytest.approx(errors.abs().mean())


def test_a_model_with_pairs_is_an_exact_sum_of_distinct_terms_and_survives_storage(model, sample, tmp_path):
    importance = model.importance()
    assert "pair" in set(importance["kind"])
    assert importance["path"].is_unique
    explanation = model.explain(sample[0][0])
    assert explanation.baseline + explanation.terms["contribution"].sum() == pytest.approx(
        explanation.prediction
    )
    model.save(tmp_path / "model.pathboost")
    for copy in (load_model(tmp_path / "model.pathboost"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict(sample[0]), model.predict(sample[0]))


def test_a_pair_is_the_product_of_its_factors_and_covers_its_members(model, sample):
    name = model.importance().query("kind == 'pair'")["path"].iloc[0]
    pair = model.term(name)
    values = model.term_values(sample[0], [name, *(member.name for member in pair.members)])
    expected = np.ones(len(values))
    for factor, (_, column) in zip(pair.factors, list(values.items())[1:], strict=True):
        distances = factor.side * (column - factor.threshold).fillna(0).to_numpy()
        expected *= np.clip(distances / factor.span, 0, 1) if factor.span else distances > 0
    assert values[name].fillna(0).to_numpy() == pytest.approx(expected, abs=1e-6)
    molecule = sample[0][expected.argmax()]
    atoms = {atom for member in pair.members for each in model.locate(member.name, molecule) for atom in each}
    assert {atom for each in model.locate(name, molecule) for atom in each} == atoms


def test_an_interaction_between_table_columns_is_learned_by_pairs():
    random = np.random.default_rng(0)
    solvents, bases = random.integers(0, 4, (2, 200))
    (molecule,) = as_molecules(["Cl[Pd]Cl"])
    molecules = [
        replace(molecule, values={"solvent": "abcd"[solvent], "base": "efgh"[base]})
        for solvent, base in zip(solvents, bases, strict=True)
    ]
    y = np.where(solvents == bases, 3.0, -1.0) + random.normal(0, 0.1, 200)  # neither has a main effect
    model = PathBoostRegressor(columns=["solvent", "base"]).fit(molecules, y)
    assert model.validation_.error < 0.2
    assert model.importance()["kind"].iloc[0] == "pair"


@pytest.mark.parametrize("max_terms", [20, 600])
def test_max_terms_bounds_dense_terms_and_pairs(sample, max_terms):
    assert max_terms / 10 < PathBoostRegressor(max_terms=max_terms).fit(*sample).n_terms_ <= max_terms


def test_cross_validation_does_not_find_signal_in_noise(sample):
    noise = np.random.default_rng(0).normal(size=100)
    validation = PathBoostRegressor().fit(sample[0][:100], noise).validation_
    assert validation.error > 0.93 * np.abs(noise - np.median(noise)).mean()
    assert not validation.is_better_than_baseline
