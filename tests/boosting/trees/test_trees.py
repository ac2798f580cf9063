import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from pathboost import InputError, PathBoostRegressor, load_model
from pathboost.boosting.trees.learner import parse_trees
from pathboost.boosting.trees.model import MAX_DEPTH, Forest, ForestModel

CISPLATIN = "Cl[Pt](Cl)(<-N)<-N"


@pytest.fixture(scope="module")
def training_data(example):
    return example.molecules[::6], example.table["gap"].to_numpy()[::6]


@pytest.fixture(scope="module")
def eval_data(example):
    return example.molecules[1::30], example.table["gap"].to_numpy()[1::30]


@pytest.fixture(scope="module")
def model(training_data, eval_data):
    return PathBoostRegressor("trees", learning_rate=0.5, patience=5, n_jobs=2).fit(
        *training_data, eval_set=eval_data
    )


@pytest.mark.parametrize("columns", [3, 30])
def test_predictions_and_shap_values_match_lightgbm(columns):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(400, columns)) * (rng.random((400, columns)) < 0.6)).astype(np.float32)
    y = table[:, 0] * table[:, 1] + np.sin(3 * table[:, 2]) + rng.normal(size=400)
    parameters = {
        "max_depth": MAX_DEPTH,
        "num_leaves": 60,
        "min_data_in_leaf": 2,
        "verbosity": -1,
        "num_threads": 1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(table[:300], y[:300]), 8)
    forest = Forest.from_trees(parse_trees(booster.model_to_string()))
    values = sparse.csc_array(table)
    forest.check_structure(columns)
    assert forest.predict_per_tree(values).sum(axis=0) == pytest.approx(booster.predict(table), abs=1e-12)
    scores = ForestModel(None, np.zeros(columns, np.float32), 0.0, forest).score_values(values)
    actual = np.column_stack((scores.contributions.toarray(), scores.baseline))
    assert actual == pytest.approx(booster.predict(table, pred_contrib=True), abs=1e-10)


def test_interactions_are_learned():
    molecules = [f"{a}[Pt]{b}" for a in ("F", "Cl") for b in ("Br", "I")] * 10
    y = np.array([0, 1, 1, 0] * 10) + np.tile([0, 0, 0.1, 0.1], 10)
    assert PathBoostRegressor("trees", n_iter=200).fit(molecules, y).score(molecules, y) > 0.95


def test_curves_match_predictions_and_contributions_sum_to_predictions(model, training_data, eval_data):
    predictions = model.predict(eval_data[0])
    stage = model.explain(eval_data[0][0]).model
    step = model.m_stop_[stage]
    errors = model.history_.set_index(["stage", "step", "rows"])["mae"].sort_index()[stage, step]
    assert errors["test"] == pytest.approx(np.abs(predictions - eval_data[1]).mean())
    assert errors["train"] == pytest.approx(np.abs(model.predict(training_data[0]) - training_data[1]).mean())
    assert model.n_iter_ == step
    assert model.score(*eval_data) > 0.6
    assert model.contributions(eval_data[0]).total == pytest.approx(predictions, abs=1e-12)


def test_training_is_silent_and_independent_of_n_jobs_and_eval_set(model, training_data, eval_data, capfd):
    assert np.array_equal(
        clone(model).set_params(n_jobs=1).fit(*training_data).predict(eval_data[0]),
        model.predict(eval_data[0]),
    )
    clone(model).fit(training_data[0][:12], training_data[1][:12])
    assert capfd.readouterr() == ("", "")


def test_a_smiles_gets_the_model_without_geometry(model, training_data, eval_data):
    without_coordinates = [replace(molecule, coordinates=None) for molecule in eval_data[0]]
    connectivity_model = clone(model).set_params(use_coordinates=False).fit(*training_data)
    assert set(model.predict_table(without_coordinates)["model"]) == {"connectivity"}
    # Training coordinates also give isomer terms, so the two models are close but not identical.
    errors = [
        np.abs(each.predict(without_coordinates) - eval_data[1]).mean()
        for each in (model, connectivity_model)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.15)


def test_importance_lists_every_split_term_and_rejects_relative(model):
    assert len(model.importance()) == model.n_terms_
    with pytest.raises(InputError, match="not 'relative'"):
        model.importance("relative")


def test_callback_and_max_terms_stop_training(training_data):
    model = PathBoostRegressor("trees", use_coordinates=False)
    model.fit(*training_data, callback=lambda progress: len(progress.history) > 0)
    assert model.stopped_
    assert model.score(*training_data) > 0.1
    assert 0 < model.set_params(max_terms=100).fit(*training_data).n_terms_ <= 100


def test_degenerate_data(training_data, tmp_path):
    for molecules, y in (
        (training_data[0][:2], [1, 2]),
        ([CISPLATIN] * 20, [1, 2] * 10),
        (training_data[0][:20], [1.5] * 20),
    ):
        PathBoostRegressor("trees").fit(molecules, y).save(tmp_path / "model")
        model = load_model(tmp_path / "model")
        assert model.predict([CISPLATIN])[0] == model.explain(CISPLATIN).prediction == pytest.approx(1.5)
        assert model.importance().empty


def test_model_file_round_trip(model, eval_data, tmp_path):
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    molecules = [*eval_data[0], CISPLATIN]
    assert loaded.predict_table(molecules).equals(model.predict_table(molecules))
    assert loaded.explain(molecules[0]).terms.equals(model.explain(molecules[0]).terms)


@pytest.mark.parametrize(
    ("field", "value"),
    [("term", 10**6), ("term", -1), ("left", 0), ("left", 10**6), ("right", -3), ("cover", 0)],
)
def test_trees_from_a_file_are_checked(model, field, value):
    record = model.state_.models["connectivity"][0].model.to_record()
    record["nodes"][field] = np.append(value, record["nodes"][field][1:])
    with pytest.raises(ValueError, match=r"does not have|malformed"):
        ForestModel.from_record(record)


def test_max_terms_below_the_size_of_one_tree_still_learns(example):
    molecules, y = example.molecules[::3], example.table["gap"].to_numpy()[::3]
    model = PathBoostRegressor("trees", max_terms=20, n_iter=60).fit(molecules, y)
    assert 10 < model.n_terms_ <= 20
    assert model.score(molecules, y) > 0.5


def test_a_missing_openmp_library_is_named(monkeypatch):
    class FailingFinder:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("Library not loaded: @rpath/libomp.dylib")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [FailingFinder(), *sys.meta_path])
    with pytest.raises(InputError, match="brew install libomp"):
        PathBoostRegressor("trees", n_iter=1).fit(["CC", "CO"], [1, 2])
