import numpy as np
import pytest
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from pathboost.boosting.base import CONNECTIVITY, CV, Options, Task
from pathboost.boosting.folds import Folds, make_grouped_folds
from pathboost.boosting.losses import SquaredError
from pathboost.boosting.recipes import RECIPES
from pathboost.exceptions import InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.paths.graphs import Graphs, Inputs


def test_duplicates_and_groups_stay_in_one_fold(example):
    keys = compute_graph_hashes(example.molecules)
    groups = np.arange(len(keys)) // 2
    folds = make_grouped_folds(keys, groups, np.zeros(len(keys), int), 5, seed=0)
    assert len(set(keys)) < len(keys)
    assert (folds.validation.sum(axis=0) == 1).all()
    for units in (keys, groups):
        assert len(set(zip(units, folds.validation.argmax(axis=0), strict=True))) == len(set(units))
    assert folds.validation.sum(axis=1).min() > len(keys) / 7


@pytest.mark.parametrize(
    ("splits", "message"),
    [([], "at least 1 split"), ([([0], [4])], "invalid row indices"), ([([0, 1], [1])], "none of them in")],
)
def test_invalid_splits_are_rejected(splits, message):
    with pytest.raises(InputError, match=message):
        Folds.from_splits(splits, row_count=4)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(
    "splitter",
    [
        KFold(10),
        RepeatedKFold(n_splits=3, n_repeats=6, random_state=0),
        ShuffleSplit(4, train_size=0.5, test_size=0.3, random_state=0),
        TimeSeriesSplit(3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_cv_error_pools_the_folds_of_any_splitter(example, recipe, splitter):
    graphs = Graphs(example.molecules[::20], Inputs(max_path_length=3))
    y = example.table["gap"].to_numpy()[::20]
    splits = list(splitter.split(y))

    def train_on_splits(splits):
        task = Task(graphs, y[None], np.ones(len(y)), Folds.from_splits(splits, len(y)), SquaredError())
        (learner,) = RECIPES[recipe].create_learners(task, Options(0.3, n_iter=15, use_coordinates=False))
        (stage,) = learner.stages
        while curve := learner.advance(stage):
            last_curve = curve
        result = learner.build_results({stage: last_curve.steps[-1]})[CONNECTIVITY]
        return last_curve.errors[-1, CV, 1], result.out_of_fold_scores

    mean_absolute_error, out_of_fold_scores = train_on_splits(splits)
    expected_scores = np.full(len(y), np.nan)
    residuals = []
    for train_rows, validation_rows in splits:
        expected_scores[validation_rows] = train_on_splits([(train_rows, validation_rows)])[1][
            validation_rows
        ]
        residuals += list(expected_scores[validation_rows] - y[validation_rows])
    assert mean_absolute_error == pytest.approx(np.abs(residuals).mean())
    assert out_of_fold_scores == pytest.approx(expected_scores, nan_ok=True)
