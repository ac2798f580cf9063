"""Compare the kernels of the enriched recipe with dense reference implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pathboost.boosting.base import GEOMETRY, Options, Task
from pathboost.boosting.enriched import ridge, working_set
from pathboost.boosting.enriched.columns import MIN_ROWS
from pathboost.boosting.enriched.coordinate_descent import find_best_columns, sum_columns
from pathboost.boosting.enriched.learner import DesignMatrix
from pathboost.boosting.enriched.linear import LinearCandidates
from pathboost.boosting.enriched.simd import LANE_COUNT, create_lane_array
from pathboost.boosting.enriched.variances import ColumnGroups, fit_kernel_weights
from pathboost.boosting.feature_sets import build_feature_sets
from pathboost.boosting.folds import Folds
from pathboost.boosting.losses import SquaredError
from pathboost.boosting.scopes import GLOBAL_SCOPE
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.pairs import multiply_columns


@pytest.fixture(scope="module")
def task(example):
    y = example.table["gap"].to_numpy()[::25]
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    graphs = Graphs(example.molecules[::25], Inputs(max_path_length=3))
    return Task(
        graphs,
        ((y - y.mean()) / y.std())[None],
        weights,
        Folds.from_labels(np.arange(len(y)) % 9),
        SquaredError(),
    )


@pytest.fixture(scope="module")
def design(task):
    return DesignMatrix(task, build_feature_sets(task, Options(0.5), MIN_ROWS)[GEOMETRY], MIN_ROWS)


@pytest.fixture(scope="module")
def dense(design):
    """Compute every column from its definition, with shape (rows, columns)."""
    columns = design.columns
    stored = design.features.values.tocoo()
    values = np.full(stored.shape, np.nan)
    values[stored.coords] = stored.data
    distances = np.nan_to_num(columns.side * (values[:, columns.term] - columns.threshold))
    ramps = np.clip(distances / np.where(columns.span, columns.span, 1), 0, 1)
    return np.where(columns.span, ramps, distances > 0) * design.membership[columns.scope].T


def test_sum_columns_matches_a_matrix_product(design, dense):
    row_values = np.random.default_rng(0).normal(size=(len(dense), LANE_COUNT)).astype(np.float32)
    sums = create_lane_array(dense.shape[1])
    for power in (1, 2):
        sum_columns(design.columns, row_values, power == 2, sums)
        np.testing.assert_allclose(sums, dense.T**power @ row_values, atol=1e-3)


def test_rounds_match_the_dense_reference_in_every_fit(task, design, dense):
    target = task.targets[0]
    columns = design.columns
    no_lines = LinearCandidates._make(field[:0] for field in design.linear_candidates)
    solver = working_set.WorkingSet(
        columns,
        no_lines,
        design.membership,
        target,
        None,
        task.fit_weights,
        design.penalty_factors,
        task.loss,
        Options(0.5),
    )
    penalties = solver.groups[0].state.penalties
    rounds = []
    for _ in range(8):
        solver.add_columns(100)
        solver.update_coefficients()
        rounds.append([selected.copy() for selected in solver.selected])
    for fit, weights in enumerate(task.fit_weights):
        in_centring_scope = design.membership[columns.centring_scope].T
        centred = dense - in_centring_scope * (weights @ dense) / np.maximum(
            weights @ in_centring_scope, 1e-12
        )
        variances = weights @ centred**2
        intercepts = np.zeros(len(design.membership))
        coefficients = np.zeros(len(variances))
        intercepts[GLOBAL_SCOPE] = np.quantile(target, 0.5, weights=weights, method="inverted_cdf")
        previous = np.zeros(0, int)
        for selected in [previous, *(each[fit] for each in rounds)]:
            residuals = target - intercepts @ design.membership - centred @ coefficients
            second_largest = np.sort(np.abs(residuals[weights > 0]))[-2]
            size = np.average(np.minimum(np.abs(residuals), second_largest), weights=weights)

            def clip_residuals(count, residuals=residuals, size=size):
                return np.clip(residuals, *np.array([-1, 1]) * (1 + 30 / (count + 4)) * size)

            gains = (weights * clip_residuals(len(previous)) @ centred) ** 2 / (variances + penalties)
            gains *= np.where(np.isin(columns.term, columns.term[previous]), working_set.TERM_REUSE_FACTOR, 1)
            gains[previous] = 0
            added = selected[len(previous) :]
            assert gains[added] == pytest.approx(np.sort(gains)[::-1][: len(added)], rel=1e-3)
            residuals = clip_residuals(len(selected))
            previous = selected
            for scope, members in enumerate(design.membership):
                ridge_penalty = working_set.INTERCEPT_RIDGE * (scope != GLOBAL_SCOPE)
                change = (weights * members @ residuals - ridge_penalty * intercepts[scope]) / (
                    weights @ members + ridge_penalty
                )
                intercepts[scope] += change
                residuals = residuals - change * members
                for column in np.sort(selected[columns.centring_scope[selected] == scope]):
                    ridge_penalty = penalties[column] / (
                        1 + task.loss.ridge_decay * coefficients[column] ** 2
                    )
                    slope = weights * residuals @ centred[:, column] - ridge_penalty * coefficients[column]
                    change = 0.5 * slope / (variances[column] + ridge_penalty)
                    coefficients[column] += change
                    residuals = residuals - change * centred[:, column]
        assert solver.scores[:, fit] == pytest.approx(
            intercepts @ design.membership + centred @ coefficients, abs=1e-4
        )


@given(st.integers(0, 99), st.integers(1, 200), st.integers(1, 12))
def test_find_best_columns_matches_a_stable_sort(seed, size, count):
    gains = np.random.default_rng(seed).integers(0, 15, (size, LANE_COUNT)).astype(np.float32)
    counts = np.array([2 * count, count, 1])
    for lane, best in enumerate(find_best_columns(gains, counts, 0.5)):
        expected = np.argsort(-gains[:, lane], kind="stable")[: counts[lane]]
        assert best.tolist() == expected[gains[expected, lane] > 0].tolist()


def test_a_split_column_matrix_matches_matrix_products(design, dense, monkeypatch):
    monkeypatch.setattr(ridge, "_MIN_ENTRIES_TO_SPLIT", 0)
    matrix = ridge.ColumnMatrix(design.columns, len(dense), n_jobs=2)
    row_values = np.random.default_rng(1).normal(size=(len(dense), LANE_COUNT))
    np.testing.assert_allclose(matrix.multiply_transposed(row_values), dense.T @ row_values, atol=1e-3)
    coefficients = np.random.default_rng(0).normal(size=(dense.shape[1], LANE_COUNT)).astype(np.float32)
    np.testing.assert_allclose(matrix.multiply(coefficients), dense @ coefficients, atol=1e-2)


def test_group_kernels_match_matrix_products(design, dense):
    groups = ColumnGroups.from_columns(design.columns, dense.var(axis=0), design.features)
    sample = np.random.default_rng(0).permutation(len(dense))[:20]
    weights = np.random.default_rng(1).random(groups.group_count)
    half = np.tensordot(weights, groups.compute_kernels(design.columns, sample, len(dense), extra_count=0), 1)
    expected = (dense[sample] * groups.compute_variances(weights)) @ dense[sample].T
    np.testing.assert_allclose(half + half.T, expected, rtol=1e-3)


def test_marginal_likelihood_gives_the_weight_to_the_kernel_that_made_the_targets():
    random = np.random.default_rng(0)
    features = random.normal(size=(3, 150, 20))
    targets = features[1] @ random.normal(size=20) + random.normal(size=150)
    half_kernels = (features @ features.mT / 2).astype(np.float32)
    weights = fit_kernel_weights(half_kernels, np.ones(3), targets, np.ones(150), np.ones((1, 150)))
    assert 0.5 < weights[1] < 2
    assert weights[[0, 2]].max() < 0.05


def test_the_dual_solver_matches_ridge_regression_with_fixed_effects(monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-4)
    random = np.random.default_rng(0)
    features = random.normal(size=(40, 60)).astype(np.float32)
    targets = random.normal(size=(40, LANE_COUNT)).astype(np.float32)
    weights = create_lane_array(40)
    weights[:, :2] = random.integers(0, 3, (40, 2))
    fixed_effects = [np.ones((1, 40)), np.vstack((np.ones(40), np.arange(40)))]

    def apply_kernel(duals):
        return features @ (features.T @ duals)

    solver = ridge.DualSolver(
        targets, weights, fixed_effects, ridge.sketch_kernel(apply_kernel, 40), (features**2).sum(axis=1)
    )
    duals = solver.solve(apply_kernel, max_iterations=100)
    for lane, effects in enumerate(fixed_effects):
        matrix = np.hstack((features, effects.T))
        penalty = np.diag(np.arange(matrix.shape[1]) < 60)
        weighted = matrix.T * weights[:, lane]
        expected = np.linalg.solve(weighted @ matrix + penalty, weighted @ targets[:, lane])[:60]
        assert features.T @ duals[:, lane] == pytest.approx(expected, abs=1e-3)


def test_multiply_columns_matches_elementwise_products():
    matrix = sparse.random_array((30, 8), density=0.5, format="csc", dtype=np.float32, rng=0)
    pairs = np.random.default_rng(0).integers(0, 8, (25, 2))
    assert np.array_equal(multiply_columns(matrix, pairs).toarray(), matrix.toarray()[:, pairs].prod(axis=2))
