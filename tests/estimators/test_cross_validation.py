"""The forms that `cv` and `random_state` accept."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold, TimeSeriesSplit

from pathboost import InputError, PathBoostClassifier, PathBoostRegressor, load_model
from pathboost.molecules.io.convert import as_molecules
from tests.estimators.labelled_graphs import RECIPES, count_hub_neighbours, make_random_graphs

GRAPHS = make_random_graphs(90)
X = as_molecules(GRAPHS)
Y = count_hub_neighbours(GRAPHS) + np.random.default_rng(0).normal(0, 0.2, 90)
GROUPS = np.arange(90) // 10
PARAMETERS = {"anchors": ["hub"], "max_path_length": 2, "patience": 5}


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(
    "cv",
    [2, 10, GroupKFold(3), ShuffleSplit(3, test_size=0.5, random_state=0), TimeSeriesSplit(2)],
    ids=lambda cv: str(cv).partition("(")[0],
)
def test_any_fold_count_or_splitter_fits_and_saves(recipe, cv, tmp_path):
    model = PathBoostRegressor(recipe, cv=cv, **PARAMETERS)
    model.fit(X, Y, groups=GROUPS if isinstance(cv, GroupKFold) else None)
    assert model.score(X, Y) > 0.5
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.cv == (cv if isinstance(cv, int) else None)
    assert np.isfinite(loaded.predict_interval(X)).all()
    assert np.array_equal(loaded.predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize("recipe", ["classic", "enriched"])
def test_splits_index_the_rows_as_given(recipe):
    """The fold trains only on zeros and is tested only on sevens, although `fit` drops and reorders rows."""
    weights = np.where(np.arange(90) < 10, 0.0, 1.0)
    splits = iter([(np.arange(60), np.arange(60, 90))])
    y = np.where(np.arange(90) < 60, 0.0, 7.0)
    history = PathBoostRegressor(recipe, cv=splits, **PARAMETERS).fit(X, y, weights).history_
    assert history.query("rows == 'cv'")["mae"].iloc[-1] == pytest.approx(7, abs=0.01)


def test_a_splitter_equals_its_list_of_splits():
    labels = np.array(["none", "one", "more"])[np.minimum(count_hub_neighbours(GRAPHS), 2).astype(int)]
    splitter = StratifiedKFold(3)
    from_splitter = PathBoostClassifier(cv=splitter, **PARAMETERS).fit(X, labels)
    from_list = PathBoostClassifier(cv=list(splitter.split(X, labels)), **PARAMETERS).fit(X, labels)
    assert from_splitter.history_.equals(from_list.history_)


def test_a_model_with_a_random_state_instance_saves_and_refits(tmp_path):
    model = PathBoostRegressor(random_state=np.random.RandomState(0), cv=KFold(3), **PARAMETERS).fit(X, Y)
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.random_state is None
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert loaded.fit(X, Y).score(X, Y) > 0.5


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (1, "at least 2"),
        ("five", "at least 2"),
        (2.5, "at least 2"),
        ([], "cv cannot split"),
        ([([0, 1], [90])], "cv cannot split"),
        (KFold(100), "cv cannot split"),
        (GroupKFold(3), "groups"),
        ([([0], [1, 2])], "non-zero weight"),
    ],
)
def test_invalid_cv_raises_input_error(cv, message):
    with pytest.raises(InputError, match=message):
        PathBoostRegressor(cv=cv, **PARAMETERS).fit(X, Y, sample_weight=np.arange(90))
