"""The regressor's behaviour with the two additive recipes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from pathboost import InputError, PathBoostRegressor
from pathboost.molecules.io.convert import as_molecule
from tests.shuffling import shuffle_atoms

CISPLATIN = "Cl[Pt](Cl)(<-N)<-N"


@pytest.fixture(params=["enriched", "classic"])
def model(request):
    return PathBoostRegressor(request.param)


@pytest.fixture(scope="module")
def train_data(example):
    return example.molecules[::3], example.table["gap"].to_numpy()[::3]


@pytest.fixture(scope="module")
def test_data(example):
    return example.molecules[1::9], example.table["gap"].to_numpy()[1::9]


@pytest.fixture(scope="module")
def fit_default(train_data):
    """`fit_default(recipe)` returns the shared default model of `train_data`, which tests must not change."""
    return cache(lambda recipe: PathBoostRegressor(recipe).fit(*train_data))


@pytest.fixture
def fitted(model, fit_default):
    return fit_default(model.recipe)


def test_works_in_a_pipeline_and_a_grid_search(model, train_data):
    search = GridSearchCV(Pipeline([("boost", clone(model))]), {"boost__n_iter": [1, 150]}, cv=3).fit(
        *train_data
    )
    assert search.best_params_ == {"boost__n_iter": 150}
    assert search.best_estimator_["boost"].n_iter_ == 150


def test_eval_set_does_not_affect_the_model_and_its_history_matches_predictions(
    model, fitted, train_data, test_data
):
    model.fit(*train_data, eval_set=test_data)
    predictions = model.predict(test_data[0])
    assert np.array_equal(predictions, fitted.predict(test_data[0]))
    stage, step = list(model.m_stop_.items())[-1]
    at_stop = model.history_.set_index(["stage", "step", "rows"])["mae"].sort_index()[stage, step]
    assert at_stop["test"] == pytest.approx(np.abs(predictions - test_data[1]).mean())
    assert at_stop["train"] == pytest.approx(
        np.abs(model.predict(train_data[0]) - train_data[1]).mean(), rel=1e-4
    )


def test_the_unit_of_the_target_changes_nothing_else(model, fitted, train_data, test_data):
    scaled = model.fit(train_data[0], 1000 * train_data[1])
    assert scaled.m_stop_ == fitted.m_stop_
    assert scaled.predict(test_data[0]) == pytest.approx(1000 * fitted.predict(test_data[0]), rel=1e-9)
    assert scaled.predict_interval(test_data[0]) == pytest.approx(
        1000 * fitted.predict_interval(test_data[0]), rel=1e-9
    )
    pd.testing.assert_frame_equal(*(item.importance().drop(columns="raw") for item in (scaled, fitted)))


def test_n_jobs_and_atom_order_change_nothing(model, train_data, test_data):
    expected = clone(model).set_params(n_jobs=1).fit(*train_data).predict(test_data[0])
    assert np.array_equal(model.set_params(n_jobs=2).fit(*train_data).predict(test_data[0]), expected)
    assert model.predict([shuffle_atoms(molecule, 1) for molecule in test_data[0]]) == pytest.approx(
        expected, abs=1e-4
    )


def test_the_order_of_the_rows_changes_nothing(model, fitted, train_data, test_data):
    reversed_model = clone(model).fit(train_data[0][::-1], train_data[1][::-1])
    assert reversed_model.predict(test_data[0]) == pytest.approx(fitted.predict(test_data[0]), abs=1e-9)


@pytest.mark.parametrize("typo", [100, 10_000])
def test_one_outlier_does_not_degrade_the_default_model(fit_default, train_data, test_data, typo):
    corrupted = np.where(np.arange(len(train_data[1])) == 5, typo, train_data[1])
    clean, robust = (
        np.abs(model.predict(test_data[0]) - test_data[1]).mean()
        for model in (fit_default("enriched"), PathBoostRegressor().fit(train_data[0], corrupted))
    )
    assert robust < 1.15 * clean


def test_zero_weights_drop_rows_and_large_weights_dominate(model, fitted, train_data, test_data):
    molecules, y = train_data
    weights = np.append(np.ones(len(y)), np.zeros(len(test_data[1])))
    padded = clone(model).fit(molecules + test_data[0], np.append(y, 99 + test_data[1]), weights)
    assert np.array_equal(padded.predict(molecules), fitted.predict(molecules))
    model.set_params(n_iter=20).fit([CISPLATIN] * 20, [0, 1] * 10, [1, 9] * 10)
    assert model.predict([CISPLATIN])[0] >= 0.9 - 1e-6


def test_stopping_keeps_the_model_so_far(model, fitted, train_data):
    reports = []
    model.fit(*train_data, callback=lambda progress: reports.append(progress) or len(progress.history) > 0)
    assert model.stopped_
    assert model.m_stop_ == reports[-1].m_stop
    assert 0 < model.n_iter_ < fitted.n_iter_
    assert model.score(*train_data) > 0.1


def test_an_unseen_metal_gets_a_sensible_value_and_a_flag(model, example):
    metals = np.array([molecule.metals[0] for molecule in example.molecules])
    known, unseen = (example.subset(np.flatnonzero(rows)) for rows in (metals != "Pd", metals == "Pd"))
    table = model.fit(known.molecules, known.table["gap"]).predict_table(unseen.molecules)
    assert table["flags"].str.contains("unseen metal Pd").all()
    mean = known.table["gap"].mean()
    truth = unseen.table["gap"]
    if model.recipe == "classic":
        assert table["prediction"].to_numpy() == pytest.approx(mean)
    else:
        assert (table["prediction"] - truth).abs().mean() < 0.7 * (mean - truth).abs().mean()


def test_small_and_degenerate_data(model, train_data, test_data):
    molecules, y = train_data
    assert clone(model).fit(molecules, np.full(len(y), 2.5)).predict(test_data[0]) == pytest.approx(2.5)
    for row_count in (2, 5, 30):
        small = clone(model).fit(
            molecules[:: len(y) // row_count][:row_count], y[:: len(y) // row_count][:row_count]
        )
        assert np.all(np.abs(small.predict(test_data[0]) - y.mean()) < 1.5 * np.ptp(y))
        assert small.explain(molecules[0]).prediction == pytest.approx(small.predict(molecules[:1])[0])
        for kind in ("absolute", "relative", "contribution", "subtree"):
            assert small.importance(kind)["importance"].between(0, 100).all()
    with_singleton = clone(model).fit([*molecules, "Cl[U](Cl)Cl"], np.append(y, 4.0))
    assert y.mean() - 1 < with_singleton.predict(["Cl[U](Cl)Cl"])[0] < 4.01
    assert clone(model).fit(["[Fe]", "[Fe]", "[Cu]"], [1, 1, 2]).predict([]).shape == (0,)


def test_a_compact_model_respects_max_terms(model, fitted, train_data):
    model.set_params(max_terms=60).fit(*train_data)
    assert 40 < model.n_terms_ <= 60 < fitted.n_terms_
    assert model.score(*train_data) > 0.2
    curve = fitted.compact_curve()
    assert curve["terms"].iloc[-1] == fitted.n_terms_
    assert curve["error"].iloc[-1] < curve["error"].iloc[0]


def test_fitted_attributes_describe_the_model(model, fitted):
    assert not hasattr(model, "recipe_")
    assert fitted.recipe_.title.lower() == model.recipe
    assert "relative" in fitted.importance_kinds_
    assert fitted.has_geometry_model_ == (model.recipe == "enriched")
    assert (fitted.class_labels_, fitted.default_class_) == ([], None)


def test_the_metal_baseline_is_the_weighted_mean_of_each_metal():
    smiles = ["Cl[Pt]Cl", "Br[Pt]Br", "Cl[Pd]Cl", "Cl[Ni]Cl"]
    model = PathBoostRegressor("classic", n_iter=2).fit(smiles, [0, 4, 8, 99], sample_weight=[3, 1, 4, 0])
    assert model.metal_baseline(smiles) == pytest.approx([1, 1, 8, 4.5])


def test_only_named_columns_are_read(train_data):
    generator = np.random.default_rng(0)
    solvent = generator.choice(["water", "THF"], len(train_data[1]))
    temperature = generator.uniform(250, 350, len(train_data[1]))
    y = train_data[1] + 2 * (solvent == "water") + temperature / 25
    molecules = [
        replace(molecule, values={"solvent": name, "T": kelvin, "answer": value})
        for molecule, name, kelvin, value in zip(train_data[0], solvent, temperature, y, strict=True)
    ]
    without_values = [replace(molecule, values={}) for molecule in molecules]
    assert np.array_equal(
        *(PathBoostRegressor().fit(item[::4], y[::4]).predict(item) for item in (molecules, without_values))
    )
    model = PathBoostRegressor(columns=["solvent", "T"]).fit(molecules, y)
    generate_cases = [
        {"solvent": "thf", "T": 275},
        {"solvent": "Water ", "T": 275},
        {"solvent": "THF", "T": "325"},
    ]
    reference, in_water, heated = model.predict(
        [replace(without_values[0], values=values) for values in generate_cases]
    )
    assert (in_water - reference, heated - reference) == pytest.approx((2, 2), abs=0.5)
    assert model.applicability(without_values[:1]) == [("no number for T, taken as typical", "no solvent")]
    with pytest.raises(InputError, match=r"no column .pressure"):
        PathBoostRegressor(columns=["pressure"]).fit(molecules, y)


@pytest.mark.parametrize("field", ["charge", "multiplicity"])
def test_charge_and_multiplicity_are_inputs_unless_switched_off(field):
    molecules = [
        replace(as_molecule(smiles), **{field: value})
        for smiles in ("Cl[Fe]Cl", "Br[Fe]Br", "I[Fe]I", "F[Fe]F", "N[Fe]N", "O[Fe]O")
        for value in (1, 3)
    ]
    y = np.array([0, 1] * 6)
    assert PathBoostRegressor().fit(molecules, y).score(molecules, y) > 0.8
    without_input = PathBoostRegressor(**{f"use_{field}": False, "use_multiplicity": False}).fit(molecules, y)
    assert np.ptp(without_input.predict(molecules[:2])) == 0


def test_a_molecule_without_coordinates_gets_the_connectivity_model(fit_default, train_data, test_data):
    model = fit_default("enriched")
    without_coordinates = [replace(molecule, coordinates=None) for molecule in test_data[0]]
    table = model.predict_table([without_coordinates[0], test_data[0][0], CISPLATIN])
    assert table["model"].tolist() == ["connectivity", "geometry", "connectivity"]
    reference = PathBoostRegressor(use_coordinates=False).fit(*train_data)
    errors = [np.abs(each.predict(without_coordinates) - test_data[1]).mean() for each in (model, reference)]
    assert errors[0] < 1.15 * errors[1]


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"recipe": "magic"}, [1, 2], "recipe must be one of"),
        ({"n_iter": 0}, [1, 2], "n_iter must be a whole number"),
        ({"learning_rate": -1}, [1, 2], "learning_rate must be"),
        ({"max_path_length": 99}, [1, 2], "limited to 20"),
        ({"stop_on": "eval_set"}, [1, 2], "needs an eval_set"),
        ({"recipe": "classic", "columns": ["solvent"]}, [1, 2], "paths alone"),
        ({"recipe": "classic", "base_learner": "nonsense"}, [1, 2], "takes no base_learner.*nonsense"),
        ({"recipe": "trees", "selector": "nonsense"}, [1, 2], "takes no selector"),
        ({"anchors": ["Xx"]}, [1, 2], "anchors Xx"),
        ({}, [1, np.nan], "y is missing.*position 1"),
        ({}, [1, "high"], "not a finite number.*position 1: high"),
        ({}, [1, 2, 3], "2 molecules, but y has 3"),
    ],
)
def test_invalid_input_raises_input_error(parameters, y, message):
    with pytest.raises(InputError, match=message):
        PathBoostRegressor(**parameters).fit([CISPLATIN, "Cl[Au]<-N"], y)


@pytest.mark.parametrize(("recipe", "limit"), [("classic", 12.3), ("enriched", 6.35)])
def test_accuracy_on_tmphoto(tmphoto, recipe, limit):
    train, test = (
        tmphoto.subset(np.flatnonzero((tmphoto.table["fold"] < 2) == is_test)) for is_test in (False, True)
    )
    model = PathBoostRegressor(recipe).fit(train.molecules, train.table["gap"])
    table = model.predict_table(test.molecules)
    assert 1000 * (table["prediction"] - test.table["gap"]).abs().mean() < limit
    assert 0.87 <= test.table["gap"].between(table["lower"], table["upper"]).mean() <= 0.94
