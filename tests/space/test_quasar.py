import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pathboost import InputError, QuasarCluster


@pytest.fixture
def skewed():
    rng = np.random.default_rng(0)
    return rng.gamma(2, size=(3000, 5)) @ rng.normal(size=(5, 5)) * [1, 10, 1e3, 1e-3, 1] + 50


@pytest.fixture
def weights(skewed):
    return np.random.default_rng(1).integers(0, 4, len(skewed))


def test_components_have_zero_mean_and_identity_covariance(skewed, weights):
    skewed[::7, 2] = np.nan
    scores = QuasarCluster(maxcomp=0).fit_transform(skewed, sample_weight=weights)
    np.testing.assert_allclose(np.average(scores, axis=0, weights=weights), 0, atol=1e-8)
    np.testing.assert_allclose(np.cov(scores.T, aweights=weights, ddof=0), np.eye(5), atol=1e-8)


@pytest.mark.parametrize("standardize", [True, False])
def test_components_match_scikit_learn(skewed, standardize):
    model = QuasarCluster(maxcomp=2, standardize=standardize).fit(skewed)
    scaled = StandardScaler(with_std=standardize).fit_transform(skewed)
    reference = PCA(2, svd_solver="full").fit(scaled)
    expected = reference.transform(scaled)
    np.testing.assert_allclose(model.transform(skewed), expected / expected.std(axis=0), atol=1e-6)
    np.testing.assert_allclose(model.explained_variance_ratio_, reference.explained_variance_ratio_)
    np.testing.assert_allclose(model.loadings_, np.corrcoef(skewed.T, expected.T)[:5, 5:], atol=1e-8)


@pytest.mark.parametrize("swidth", [0.05, 0.25, 2.0])
def test_cuts_are_quantiles_of_the_mixture_of_normals(skewed, weights, swidth):
    skewed[0] = 1e5
    weights[0] = 1
    model = QuasarCluster(swidth=swidth, ncodes=5).fit(skewed, sample_weight=weights)

    def compute_cdf_excess(cut, scores, level):
        return np.average(norm.cdf(cut, scores, swidth), weights=weights) - level

    for scores, cuts in zip(model.transform(skewed).T, model.cuts_, strict=True):
        exact = [brentq(compute_cdf_excess, -20, 20, (scores, level)) for level in (0.2, 0.4, 0.6, 0.8)]
        np.testing.assert_allclose(cuts, exact, atol=1e-4)


@pytest.mark.parametrize("swidth", [0, 0.1])
def test_letters_are_equally_common(skewed, swidth):
    codes = pd.Series(QuasarCluster(swidth=swidth).fit_predict(skewed))
    for index in range(3):
        shares = codes.str[index].value_counts(normalize=True).sort_index()
        assert shares.index.tolist() == list("abcd")
        np.testing.assert_allclose(shares, 0.25, atol=0.01)


def test_a_weight_counts_as_repeated_rows(skewed, weights):
    weighted = QuasarCluster().fit(skewed, sample_weight=np.where(weights, weights, -3))
    repeated = QuasarCluster().fit(skewed.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.transform(skewed), repeated.transform(skewed), atol=1e-8)
    np.testing.assert_allclose(weighted.cuts_, repeated.cuts_, atol=1e-8)
    assert weighted.codes_.repeat(weights).tolist() == repeated.codes_.tolist()


@pytest.mark.parametrize(("maxcond", "kept"), [(50, 1), (101, 2), (9_999, 2), (10_001, 3), (np.inf, 4)])
def test_condition_limit(maxcond, kept):
    axes = np.vstack([np.eye(4), -np.eye(4)]) * [1, 0.1, 0.01, 0.001]
    assert QuasarCluster(maxcomp=0, maxcond=maxcond, standardize=False).fit(axes).n_components_ == kept


def test_weights_are_one_over_cluster_size(skewed):
    model = QuasarCluster(maxcomp=0, ncodes=3).fit(skewed)
    codes = model.codes_.tolist()
    assert model.weights_.tolist() == [1 / codes.count(code) for code in codes]
    assert model.predict(skewed[:50]).tolist() == codes[:50]


def test_codes_do_not_depend_on_row_order_or_units(skewed):
    pair = skewed[:, :2] * [1, -1]  # Two standardised descriptors always tie for the largest loading.
    assert (QuasarCluster().fit_predict(pair[::-1] * 7 + 3)[::-1] == QuasarCluster().fit_predict(pair)).all()


def test_a_cut_between_two_groups_lies_midway():
    model = QuasarCluster(ncodes=2).fit([[0.0]] * 7 + [[1.0]] * 7)
    assert model.cuts_[0, 0] == pytest.approx(0, abs=0.01)


def test_constant_collinear_and_missing_descriptors_are_reported(skewed):
    table = pd.DataFrame(skewed[:, :3], columns=["a", "b", "c"])
    table = table.assign(same=0.1, total=table.a + 2 * table.b, empty=np.nan)
    table.loc[[0, 5], "c"] = [np.inf, np.nan]
    model = QuasarCluster(maxcomp=0, maxcond=np.inf).fit(table)
    assert model.n_components_ == 3
    assert (model.constant_, model.collinear_) == (["same", "empty"], ["total"])
    assert model.missing_ == {"c": 2, "empty": len(table)}
    assert np.isfinite(model.transform(table)).all()


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({"ncodes": 27}, None, "ncodes"),
        ({"maxcomp": -1}, None, "maxcomp"),
        ({"maxcond": 1}, None, "maxcond"),
        ({"swidth": np.nan}, None, "swidth"),
        ({}, [1, 1], "3 rows"),
        ({}, [1, np.nan, 1], "position 1"),
        ({}, [0, -1, 0], "zero or negative"),
        ({}, [0, 1, 0], "No descriptor varies"),
    ],
)
def test_bad_input_names_its_cause(options, weights, cause):
    with pytest.raises(InputError, match=cause):
        QuasarCluster(**options).fit([[1], [2], [4]], sample_weight=weights)


def test_works_in_a_pipeline_with_pandas_output(skewed):
    model = clone(QuasarCluster(maxcomp=0)).set_output(transform="pandas")
    assert (
        make_pipeline(model, LinearRegression()).fit(skewed, skewed[:, 0]).score(skewed, skewed[:, 0]) > 0.99
    )
    assert model.transform(skewed).columns[0] == "PCA1"
    assert (model.predict(skewed) == model.codes_).all()
