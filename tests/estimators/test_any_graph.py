"""Any labelled graph, label and anchors, in every recipe."""

import networkx as nx
import numpy as np
import pytest

from pathboost import InputError, PathBoostRegressor, load_model
from tests.estimators.labelled_graphs import RECIPES, count_hub_neighbours, make_random_graphs

TRAIN = make_random_graphs(150)
TEST = make_random_graphs(40, seed=1)


@pytest.fixture(params=RECIPES)
def model(request):
    return PathBoostRegressor(request.param, n_iter=120, learning_rate=0.3, max_path_length=3)


@pytest.mark.parametrize("anchors", [None, ["hub"], ["hub", "red"]])
def test_a_planted_path_is_learned_with_any_anchors(model, anchors):
    model.set_params(anchors=anchors).fit(TRAIN, count_hub_neighbours(TRAIN))
    assert model.score(TEST, count_hub_neighbours(TEST)) > 0.6
    assert anchors is None or model.metals_ == anchors
    top = model.importance(bare_metals=False)["elements"].head(3)
    assert any({"hub", "red"} <= set(elements) for elements in top)


def test_any_node_attribute_can_be_the_label(model):
    graphs = [graph.copy() for graph in TRAIN + TEST]
    for graph in graphs:
        graph.nodes[0]["side"] = 7
    y = count_hub_neighbours(graphs, 1, "side")
    model.set_params(label="side", anchors=[7]).fit(graphs[:150], y[:150])
    assert model.score(graphs[150:], y[150:]) > 0.8
    assert model.metals_ == ["7"]
    with pytest.raises(InputError, match=r"no node attribute 'shade'\. It has: kind"):
        model.set_params(label="shade").fit(graphs, y)


def test_node_ids_and_their_order_change_nothing(model):
    model.fit(TRAIN, count_hub_neighbours(TRAIN))
    renamed = []
    for graph in TEST:
        renamed.append(other := nx.Graph())
        other.add_nodes_from((f"n{node}", data) for node, data in reversed(list(graph.nodes(data=True))))
        other.add_edges_from((f"n{b}", f"n{a}", data) for a, b, data in graph.edges(data=True))
    assert model.predict(renamed) == pytest.approx(model.predict(TEST), abs=1e-9)


def test_explanations_sum_and_survive_a_model_file(model, tmp_path):
    model.set_params(anchors=["hub", "red"]).fit(TRAIN, count_hub_neighbours(TRAIN)).save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    graph = TEST[0]
    assert np.array_equal(loaded.predict(TEST), model.predict(TEST))
    assert loaded.importance().equals(model.importance())
    explanation = loaded.explain(graph)
    terms = explanation.terms
    assert terms.equals(model.explain(graph).terms)
    assert explanation.baseline + terms["contribution"].sum() == pytest.approx(model.predict([graph])[0])
    assert explanation.atoms.shape == (len(graph),)
    assert explanation.atoms.sum() == pytest.approx(
        terms["contribution"][terms["occurrences"].map(bool)].sum()
    )


def test_lone_nodes_and_unseen_labels_are_predicted_and_flagged(model):
    isolated = nx.Graph()
    isolated.add_node(0, kind="hub")
    table = model.fit(TRAIN, count_hub_neighbours(TRAIN)).predict_table(
        [isolated, *make_random_graphs(1, hub="violet")]
    )
    assert table["prediction"].between(-1, 4).all()
    assert "violet" in table["flags"][1]
