"""The verdict, censored targets, and the target as its own input."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pathboost import InputError, PathBoostClassifier, PathBoostRegressor
from pathboost.estimators.baseline import MetalBaseline
from pathboost.estimators.validation import compare_losses, estimate_mean
from tests.estimators.chain_molecules import add_noise, make_chains

X, EFFECTS = make_chains(150)
Y = add_noise(EFFECTS, 0.4)


def test_the_test_of_losses_is_a_paired_t_test_over_units():
    losses, baseline_losses = np.random.default_rng(0).random((2, 20))
    expected = stats.ttest_rel(losses, baseline_losses, alternative="less").pvalue
    units = np.repeat(np.arange(20), 3)
    assert compare_losses(losses[units], baseline_losses[units], np.ones(60), units) == pytest.approx(
        expected
    )
    assert estimate_mean(losses[units], np.ones(60), units) == pytest.approx(
        (losses.mean(), stats.sem(losses))
    )


@pytest.mark.parametrize(
    ("estimator", "y"), [(PathBoostRegressor, Y), (PathBoostClassifier, np.digitize(Y, [1, 3]))]
)
def test_a_real_target_beats_the_baseline_and_a_shuffled_one_does_not(estimator, y):
    validation = estimator().fit(X, y).validation_
    assert validation.is_better_than_baseline
    assert 0 < validation.standard_error < validation.error < validation.baseline_error
    shuffled = estimator().fit(X, np.random.default_rng(0).permutation(y)).validation_
    assert not shuffled.is_better_than_baseline
    assert "not reliably better" in shuffled.summary


def test_skewed_noise_does_not_beat_the_baseline():
    y = np.random.default_rng(0).lognormal(0, 1.5, len(X))
    assert not PathBoostRegressor(target_transform="none").fit(X, y).validation_.is_better_than_baseline


def test_a_model_with_nothing_to_learn_from_does_not_beat_the_baseline():
    assert (
        not PathBoostRegressor()
        .fit([X[0]] * 40, add_noise(make_chains(40)[1], 0.3))
        .validation_.is_better_than_baseline
    )


def test_an_effect_of_the_group_alone_fails_when_groups_are_held_out():
    groups = np.arange(120) // 10
    molecules = [
        replace(molecule, values={"paper": f"paper {group}"})
        for molecule, group in zip(X, groups, strict=False)
    ]
    y = add_noise(np.random.default_rng(1).normal(size=12)[groups], 0.1)
    model = PathBoostRegressor(columns=["paper"])
    assert model.fit(molecules, y).validation_.is_better_than_baseline
    validation = model.fit(molecules, y, groups=groups).validation_
    assert (validation.is_better_than_baseline, validation.is_grouped, validation.group_count) == (
        False,
        True,
        12,
    )


def test_a_satisfied_bound_does_not_move_the_baseline():
    targets = np.array([[1.0, 5, 7, 10]])
    baseline = MetalBaseline.fit(np.array(["Pt"] * 4), targets, censoring=np.array([1, 0, 0, -1]))
    assert baseline.means == pytest.approx(6)


def test_bounds_are_learned_validated_and_calibrated_as_bounds():
    limit = np.quantile(Y, 0.7)
    censoring = (limit < Y).astype(int)
    y = np.minimum(Y, limit)
    model = PathBoostRegressor().fit(X, y, eval_set=(X, y, censoring), censoring=censoring)
    naive = PathBoostRegressor().fit(X, y)
    test_molecules, effects = make_chains(300, seed=1)
    errors = [np.abs(each.predict(test_molecules) - effects).mean() for each in (model, naive)]
    assert errors[0] < 0.8 * errors[1]
    assert model.validation_.error < naive.validation_.error
    lower, upper = model.predict_interval(test_molecules).T
    observed = add_noise(effects, 0.4, seed=1)
    assert np.mean(np.where(observed > limit, upper > limit, (lower < observed) & (observed < upper))) > 0.85
    errors_by_rows = model.history_.groupby("rows")["mae"].last()
    assert errors_by_rows["test"] == pytest.approx(errors_by_rows["train"], rel=0.01)


@pytest.mark.parametrize(
    ("estimator", "censoring", "message"),
    [
        (PathBoostRegressor, [0, 2], "not -1, 0 or 1"),
        (PathBoostRegressor, [0], "has 1 values"),
        (PathBoostClassifier, [0, 1], "classifier"),
    ],
)
def test_invalid_censoring_is_refused(estimator, censoring, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(X[:2], [0, 1], censoring=censoring)


@pytest.mark.parametrize("estimator", [PathBoostRegressor, PathBoostClassifier])
@pytest.mark.parametrize("field", ["charge", "multiplicity"])
def test_a_target_that_equals_the_charge_or_multiplicity_is_no_input(estimator, field):
    y = np.random.default_rng(0).choice([1, 3], 40)
    molecules = [replace(molecule, **{field: int(value)}) for molecule, value in zip(X, y, strict=False)]
    with pytest.warns(UserWarning, match=f"the {field} is not an input"):
        model = estimator().fit(molecules, y)
    assert not model.validation_.is_better_than_baseline
    assert len(set(model.predict([replace(X[0], **{field: value}) for value in (1, 3)]))) == 1


@pytest.mark.parametrize(
    ("estimator", "cells", "y"),
    [
        (PathBoostRegressor, ["1.50", None, ">9", 2], [1.5, 7, 9, 2]),
        (PathBoostClassifier, list("abab"), list("abab")),
    ],
)
def test_a_column_that_equals_the_target_is_refused(estimator, cells, y):
    molecules = [replace(molecule, values={"copy": cell}) for molecule, cell in zip(X, cells, strict=False)]
    with pytest.raises(InputError, match="'copy' equals the target"):
        estimator(columns=["copy"]).fit(molecules, y)
