import numpy as np
import pytest
from scipy.special import expit

from pathboost import InputError, PathBoostRegressor, load_model
from pathboost.estimators.target_transform import TargetTransform
from pathboost.estimators.transform_selection import TrialScores, choose_transform
from tests.estimators.chain_molecules import add_noise, make_chains

X, EFFECTS = make_chains(150)
X_TEST, TEST_EFFECTS = make_chains(100, seed=1)
IC50 = 10 ** add_noise(0.7 * EFFECTS, 0.2)
YIELDS = np.clip(add_noise(105 * expit(1.5 * EFFECTS - 3), 2), 0, 110)


@pytest.fixture(scope="module")
def log_model():
    return PathBoostRegressor().fit(X, IC50)


def test_a_target_over_orders_of_magnitude_is_learned_as_a_logarithm(log_model):
    assert log_model.target_transform_ == "log"
    assert "logarithmic" in log_model.target_transform_summary_
    table = log_model.predict_table(X_TEST)
    assert (table["lower"] > 0).all()
    assert np.abs(np.log10(table["prediction"]) - 0.7 * TEST_EFFECTS).mean() < 0.25
    assert np.exp(log_model.explain(X_TEST[0]).prediction) == pytest.approx(table["prediction"][0])
    assert log_model.metal_baseline(X_TEST[:1])[0] == pytest.approx(np.exp(np.log(IC50).mean()))
    assert log_model.validation_.is_better_than_baseline


def test_a_mostly_censored_target_over_orders_of_magnitude_is_learned_as_a_logarithm():
    limit = np.quantile(IC50, 0.4)
    model = PathBoostRegressor().fit(X, np.minimum(IC50, limit), censoring=(limit < IC50).astype(int))
    assert model.target_transform_ == "log"


def test_a_transform_is_saved(log_model, tmp_path):
    log_model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.predict_table(X_TEST).equals(log_model.predict_table(X_TEST))
    assert loaded.validation_ == log_model.validation_
    assert loaded.target_transform_summary_ == log_model.target_transform_summary_


def test_a_yield_is_learned_as_a_logit_with_errors_in_its_own_unit():
    model = PathBoostRegressor().fit(X, YIELDS)
    assert model.target_transform_ == "logit"
    bounds = model.predict_interval(X_TEST)
    assert 0 <= bounds.min() < bounds.max() <= YIELDS.max()
    history = model.history_.query(f"rows == 'cv' and step == {model.m_stop_['connectivity']}")
    assert history["mae"].item() == pytest.approx(model.validation_.error, rel=1e-3)
    assert model.predict_range_probability(X_TEST, 0, 200) == pytest.approx(1)
    assert model.predict_range_probability(X_TEST, maximum=-1) == pytest.approx(0)


@pytest.mark.parametrize(("exponents", "expected"), [((0, 2), {"logit"}), ((-4, 2), {"log", "logit"})])
def test_the_logarithm_is_tried_for_percentages_only_if_most_are_tiny(exponents, expected):
    tried = set()

    def run_trial(candidates):
        tried.update(candidate.name for candidate in candidates[1:])
        return TrialScores(np.zeros(0), np.zeros((len(candidates), 0)), np.zeros(0), np.zeros(0))

    choose_transform("auto", np.logspace(*exponents, 100), None, run_trial)
    assert tried == expected


def test_an_additive_target_stays_additive_although_it_is_skewed_and_its_noise_grows():
    molecules = [*make_chains(130, lengths=(1, 6))[0], *make_chains(20, lengths=(6, 25))[0]]
    masses = np.array([molecule.numbers.sum() for molecule in molecules])
    model = PathBoostRegressor().fit(molecules, masses * add_noise(np.ones(150), 0.02))
    assert model.target_transform_ == "none"
    assert "not clearly better" in model.target_transform_summary_


@pytest.mark.parametrize("y", [IC50, YIELDS], ids=["IC50", "yield"])
def test_auto_means_none_without_validation_and_still_predicts_nothing_negative(y):
    model = PathBoostRegressor(n_iter=100).fit(X, y)
    assert (model.target_transform_, model.validation_) == ("none", None)
    assert model.predict(X_TEST).min() == 0


@pytest.mark.parametrize("name", ["none", "log", "logit"])
def test_a_transform_is_invertible_with_the_stated_slope(name):
    values = np.array([0.5, 20, 99, 105])
    transform = TargetTransform.fit(name, np.array([0, 0.5, 110]))
    scores = transform.apply(values)
    assert transform.invert(scores) == pytest.approx(values)
    slopes = (transform.invert(scores + 1e-6) - values) / 1e-6
    assert transform.compute_slopes(values) == pytest.approx(slopes, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "y", "message"),
    [("log", [-1, 2], "positive"), ("logit", [1, 500], "0 to 100"), ("sqrt", [1, 2], "must be one of")],
)
def test_an_undefined_transform_is_refused(name, y, message):
    with pytest.raises(InputError, match=message):
        PathBoostRegressor(target_transform=name).fit(X[:2], y)


def test_a_callback_stops_the_choice_of_the_transform_too():
    messages = []
    model = PathBoostRegressor().fit(
        X, IC50, callback=lambda progress: messages.append(progress.message) or True
    )
    assert model.stopped_
    assert len(messages) == 2
