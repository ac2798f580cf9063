import numpy as np
import pytest

from pathboost import PathBoostRegressor
from pathboost.boosting.anchored.trace import trace_steps
from pathboost.boosting.folds import Folds
from pathboost.molecules.io.convert import as_molecules
from pathboost.paths.counting import count_paths
from tests.boosting.anchored.reference_classic import ReferenceClassic

TWO_METALS = ["Cl[Pt](Cl)(<-N)[Au]<-P(C)(C)C", "Cl[Au]<-NCCN->[Au]Cl", "Br[Ni]S(C)->[Pd](Cl)Cl"]


@pytest.fixture(scope="module")
def sample(example):
    molecules = example.molecules[::16] + as_molecules(TWO_METALS)
    return molecules, np.append(example.table["gap"][::16], [1.0, 3.0, 2.0])


@pytest.mark.parametrize("weighted", [False, True])
def test_steps_predictions_and_importance_match_the_reference(example, sample, weighted):
    molecules, y = sample
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else np.ones(len(y))
    reference = ReferenceClassic(molecules, y, weights, steps=70)
    model = PathBoostRegressor("classic", n_iter=70).fit(molecules, y, weights)
    assert model.steps_["path"].tolist() == reference.steps
    unseen = example.molecules[1::30] + as_molecules([*TWO_METALS, "Cl[U]Cl", "CCO", "Cl[U][Au]Cl"])
    assert model.predict(unseen) == pytest.approx(reference.predict(unseen), abs=1e-9)
    for kind, expected in (("absolute", reference.absolute), ("relative", reference.relative)):
        assert model.importance(kind).set_index("path")["raw"].to_dict() == pytest.approx(
            dict(expected), abs=1e-7
        )


def test_cv_curve_matches_the_reference_on_each_fold(sample, monkeypatch):
    molecules, y = sample
    folds = 1 + np.arange(len(y)) % 3
    monkeypatch.setattr(
        "pathboost.estimators.fitting.make_grouped_folds", lambda *_, **__: Folds.from_labels(folds)
    )
    history = PathBoostRegressor("classic").fit(molecules, y).history_.set_index(["rows", "step"])
    residuals = []
    for fold in (1, 2, 3):
        train_rows = np.flatnonzero(folds != fold)
        validation_rows = np.flatnonzero(folds == fold)
        reference = ReferenceClassic(
            [molecules[row] for row in train_rows], y[train_rows], np.ones(len(train_rows)), steps=30
        )
        residuals += list(reference.predict([molecules[row] for row in validation_rows]) - y[validation_rows])
    assert history.loc[("cv", 30), "rmse"] == pytest.approx(np.sqrt(np.mean(np.square(residuals))))


def test_separate_models_stop_independently_and_divide_n_iter(example):
    molecules = example.molecules
    y = example.table["gap"].to_numpy()
    model = PathBoostRegressor("classic", separate=True, patience=20).fit(molecules, y)
    assert list(model.m_stop_) == model.metals_
    assert len(set(model.m_stop_.values())) > 3
    nickel_rows = np.flatnonzero(model.metal_of(molecules) == "Ni")
    nickel_molecules = [molecules[row] for row in nickel_rows]
    nickel_model = PathBoostRegressor("classic", n_iter=model.m_stop_["Ni"]).fit(
        nickel_molecules, y[nickel_rows]
    )
    assert model.predict(nickel_molecules) == pytest.approx(nickel_model.predict(nickel_molecules))
    assert PathBoostRegressor("classic", separate=True, n_iter=100).fit(molecules, y).n_iter_ == 100


def test_elbow_matches_fits_with_smaller_patience(example):
    def fit_with_patience(patience):
        return PathBoostRegressor("classic", patience=patience).fit(example.molecules, example.table["gap"])

    elbow = fit_with_patience(40).elbow().set_index("patience")
    assert elbow["error"].is_monotonic_decreasing
    assert [elbow.loc[patience, "m_stop"] for patience in (1, 5, 40)] == [
        fit_with_patience(p).n_iter_ for p in (1, 5, 40)
    ]


def test_forced_steps_are_kept_with_minimal_patience(example):
    y = np.random.default_rng(0).normal(size=len(example))
    model = PathBoostRegressor("classic", patience=1).fit(example.molecules, y)
    assert set(model.metals_) <= set(model.steps_["path"])


def test_a_path_with_a_constant_count_is_expanded():
    smiles = ["Cl[Au]<-NC", "Cl[Au]<-NO"] * 5
    model = PathBoostRegressor("classic", n_iter=60).fit(smiles, [0, 1] * 5)
    assert model.predict(smiles[:2]) == pytest.approx([0, 1], abs=1e-4)


@pytest.mark.parametrize("recipe", ["classic", "enriched"])
def test_planted_paths_rank_highest(example, recipe):
    planted = {"Ni-N-C": 0.9, "Pt-Cl": 1.2, "Pd-P": 1.3}
    counts, names = count_paths(example.molecules)
    y = counts[:, [names.index(path) for path in planted]] @ np.array(list(planted.values()))
    y += np.random.default_rng(0).normal(0, 0.2**0.5, len(y))
    model = PathBoostRegressor(recipe).fit(example.molecules, y)
    for path in planted:
        assert model.importance("contribution", metal=path[:2], bare_metals=False)["path"][0] == path
    assert set(planted) <= set(model.importance(bare_metals=False)["path"][:4])


def test_trace_matches_the_estimator(sample):
    molecules, y = sample
    steps = trace_steps(molecules, y, 25)
    model = PathBoostRegressor("classic", n_iter=25).fit(molecules, y)
    assert [step.path for step in steps] == model.steps_["path"].tolist()
    assert steps[-1].predictions == pytest.approx(model.predict(molecules))
    assert steps[-1].gains[steps[-1].path] == pytest.approx(steps[-1].gains.max())
