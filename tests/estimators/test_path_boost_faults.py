"""One test for each known fault of path-boost 2.1.0, on the recipe that replaces it."""

import json
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pathboost import InputError, PathBoostClassifier, PathBoostRegressor, load_model
from pathboost.molecules.io.convert import as_molecules
from tests.estimators.labelled_graphs import count_hub_neighbours, make_random_graphs

GRAPHS = make_random_graphs(260)
X = as_molecules(GRAPHS[:160])
X_TEST = as_molecules(GRAPHS[160:])
Y, Y_TEST = np.split(100 + count_hub_neighbours(GRAPHS) + np.random.default_rng(0).normal(0, 0.3, 260), [160])
OPTIONS = {"recipe": "attributes", "anchors": ["hub"], "max_path_length": 3}


def make_regressor(**options):
    return PathBoostRegressor(**OPTIONS | options)


@pytest.fixture(scope="module")
def model():
    return make_regressor().fit(X, Y)


def test_an_unseen_metal_or_no_anchor_gets_the_mean_and_a_flag_and_not_zero():
    model = PathBoostRegressor("attributes").fit(
        ["Cl[Pt]Cl", "Br[Pt]Br", "Cl[Pd]Cl"] * 2, [101, 102, 106] * 2
    )
    table = model.predict_table(["Cl[Ni]Cl", "CCO"])
    assert table["prediction"].tolist() == pytest.approx([103, 103])
    assert "unseen metal Ni" in table["flags"][0]
    assert "no metal" in table["flags"][1]


def test_training_graphs_without_an_anchor_are_counted_and_reported():
    unanchored = make_random_graphs(40, seed=2, hub="other")
    with pytest.warns(UserWarning, match="40 training molecules have no anchor"):
        model = make_regressor(n_iter=5).fit(X + unanchored, np.append(Y, np.zeros(40)))
    assert model.predict(unanchored[:1])[0] == pytest.approx(Y.sum() / 200)


def test_a_series_is_matched_by_position_whatever_its_index(model):
    index = np.random.default_rng(0).permutation(len(X))
    reindexed = make_regressor().fit(pd.Series(X, index[::-1]), pd.Series(Y, index))
    assert np.array_equal(reindexed.predict(X_TEST), model.predict(X_TEST))


@pytest.mark.parametrize("row_count", [159, 161])
def test_different_lengths_are_rejected(row_count):
    with pytest.raises(InputError, match=f"160 molecules, but y has {row_count}"):
        make_regressor().fit(X, np.resize(Y, row_count))


def test_a_directed_graph_keeps_the_ligands_that_point_at_the_anchor(model):
    inward = []
    for graph in GRAPHS[160:]:
        inward.append(directed := nx.DiGraph())
        directed.add_nodes_from(graph.nodes(data=True))
        directed.add_edges_from((max(a, b), min(a, b), data) for a, b, data in graph.edges(data=True))
    assert np.array_equal(model.predict(inward), model.predict(X_TEST))


def test_intervals_have_width_and_cover(model):
    lower, upper = model.predict_interval(X_TEST, 0.9).T
    assert (upper - lower > 0.5).all()
    assert 0.8 <= np.mean((lower <= Y_TEST) & (upper >= Y_TEST)) <= 0.99


def test_patience_does_not_depend_on_the_unit():
    stops = [
        make_regressor(stop_on="eval_set", patience=5)
        .fit(X, unit * Y, eval_set=(X_TEST, unit * Y_TEST))
        .n_iter_
        for unit in (1e-6, 1, 1e6)
    ]
    assert stops[0] == stops[1] == stops[2] > 5


def test_classes_may_be_text_and_have_probabilities():
    labels = np.where(count_hub_neighbours(GRAPHS) > 1, "active", "inactive")
    model = PathBoostClassifier(**OPTIONS).fit(X, labels[:160])
    assert model.score(X_TEST, labels[160:]) > 0.9
    assert model.predict_proba(X_TEST)[labels[160:] == "active", 0].mean() > 0.9


def test_a_weight_counts_as_that_many_copies():
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    copies = np.repeat(np.arange(len(X)), weights)
    repeated = make_regressor(n_iter=20).fit([X[row] for row in copies], Y[copies])
    assert make_regressor(n_iter=20).fit(X, Y, weights).predict(X_TEST) == pytest.approx(
        repeated.predict(X_TEST)
    )


def test_a_model_file_is_data_and_not_pickle(model, tmp_path):
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert json.loads(archive.read("model.json"))["version"] >= 1
        for name in set(archive.namelist()) - {"model.json"}:
            assert np.load(archive.open(name), allow_pickle=False).dtype.kind in "biufU"
    assert np.array_equal(load_model(tmp_path / "model").predict(X_TEST), model.predict(X_TEST))
