import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss

from pathboost import InputError, PathBoostClassifier, load_model
from pathboost.molecules.io.convert import as_molecules
from tests.estimators.labelled_graphs import RECIPES, count_hub_neighbours, make_random_graphs

GRAPHS = make_random_graphs(200)
TRAIN = as_molecules(GRAPHS[:150])
TEST = as_molecules(GRAPHS[150:])
RED_COUNTS, TEST_RED_COUNTS = np.split(np.minimum(count_hub_neighbours(GRAPHS), 2).astype(int), [150])


@pytest.fixture(params=RECIPES)
def model(request):
    return PathBoostClassifier(
        request.param, n_iter=40, learning_rate=0.3, max_path_length=3, anchors=["hub"]
    )


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [0.5, 2.5], ["active", "inactive"]])
def test_two_classes_of_any_type(model, labels):
    labels = np.array(labels)
    model.fit(TRAIN, labels[RED_COUNTS // 2])
    assert model.classes_.tolist() == labels.tolist()
    assert model.predict(TEST).dtype == labels.dtype
    assert np.mean(model.predict(TEST) == labels[TEST_RED_COUNTS // 2]) > 0.9
    assert model.predict_proba(TEST)[:, 1] == pytest.approx(expit(model.decision_function(TEST)))


def test_three_classes(model, tmp_path):
    names = np.array(["none", "one", "more"])
    model.fit(TRAIN, pd.Series(names[RED_COUNTS], dtype="category"))
    assert model.score(TEST, names[TEST_RED_COUNTS]) > 0.85
    probabilities = model.predict_proba(TEST)
    table = model.predict_table(TEST)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(table[["p(more)", "p(none)", "p(one)"]], probabilities)
    for column, name in enumerate(model.classes_):
        assert model.contributions(TEST, name).total == pytest.approx(
            model.decision_function(TEST)[:, column]
        )
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").predict_table(TEST).equals(table)


def test_contributions_are_log_odds_of_either_class(model):
    model.fit(TRAIN, np.where(RED_COUNTS > 1, "yes", "no"))
    probabilities = model.predict_proba(TEST)
    log_odds = np.log(probabilities[:, 1] / probabilities[:, 0])
    assert model.contributions(TEST).total == pytest.approx(log_odds)
    assert model.contributions(TEST, "no").total == pytest.approx(-log_odds)
    explanation = model.explain(TEST[0])
    assert explanation.baseline + explanation.terms["contribution"].sum() == pytest.approx(log_odds[0])
    with pytest.raises(InputError, match="one of no, yes"):
        model.explain(TEST[0], "maybe")


def test_class_weights_are_sample_weights_and_shift_probabilities(model):
    y = np.random.default_rng(0).random(len(TRAIN)) < 0.2
    plain = clone(model).set_params(n_iter=3).fit(TRAIN, y)
    weighted = clone(plain).set_params(class_weight={True: 4, False: 1}).fit(TRAIN, y)
    by_sample = clone(plain).fit(TRAIN, y, np.where(y, 4, 1))
    assert np.array_equal(weighted.predict_proba(TEST), by_sample.predict_proba(TEST))
    balanced = clone(plain).set_params(class_weight="balanced").fit(TRAIN, y)
    assert plain.predict_proba(TEST)[:, 1].mean() + 0.1 < balanced.predict_proba(TEST)[:, 1].mean()


def test_it_stops_on_the_log_loss_and_its_history_matches_predictions(model):
    y = (RED_COUNTS > 1) ^ (np.random.default_rng(0).random(len(TRAIN)) < 0.15)
    model.set_params(n_iter=None).fit(TRAIN, y, eval_set=(TEST, TEST_RED_COUNTS > 1))
    ((_, step),) = model.m_stop_.items()
    at_stop = model.history_.set_index(["step", "rows"])["log_loss"][step]
    assert model.stop_metric_ == "log_loss"
    assert at_stop["test"] == pytest.approx(
        log_loss(TEST_RED_COUNTS > 1, model.predict_proba(TEST)), rel=1e-4
    )
    assert model.score(TEST, TEST_RED_COUNTS > 1) > 0.8


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 150, {}, "at least 2 classes"),
        (np.linspace(0, 1, 150), {}, "looks continuous"),
        (["a", 1] * 75, {}, "mix text and numbers"),
        (["a", "b", None] * 50, {}, "y is missing"),
        (["a", "b"] * 75, {"class_weight": {"A": 2}}, "class_weight"),
        (["a", "b"] * 75, {"class_weight": {"a": -2}}, "class_weight"),
        (["a", "b"] * 75, {"class_weight": {"a": 0}}, "at least 2 classes"),
    ],
)
def test_invalid_classes_raise_input_error(y, options, message):
    with pytest.raises(InputError, match=message):
        PathBoostClassifier(**options).fit(TRAIN, y)


def test_an_eval_set_class_must_be_a_training_class():
    with pytest.raises(InputError, match="class 'B'"):
        PathBoostClassifier().fit(TRAIN, ["a", "b"] * 75, eval_set=(TEST[:2], ["a", "B"]))


def test_the_default_class_is_the_last(model):
    model.fit(TRAIN, RED_COUNTS)
    assert (model.class_labels_, model.default_class_) == ([0, 1, 2], 2)
    assert model.importance().equals(model.importance(target_class=2))


def test_balanced_weights_ignore_a_class_of_zero_weight():
    model = PathBoostClassifier("classic", n_iter=5, anchors=["hub"], class_weight="balanced")
    model.fit(TRAIN, RED_COUNTS, sample_weight=1.0 * (RED_COUNTS > 0))
    assert model.metal_baseline(TEST[:1])[0] == pytest.approx([0, 0.5, 0.5])
