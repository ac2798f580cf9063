from collections import defaultdict
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from pathboost import InputError, PathBoostClassifier, PathBoostRegressor, load_model
from pathboost.boosting.attributes.model import AttributesModel
from pathboost.molecules.io.convert import as_molecules
from tests.estimators.labelled_graphs import count_hub_neighbours, make_random_graphs

GRAPHS = make_random_graphs(400)
CISPLATIN = "Cl[Pt](Cl)(<-N)<-N"


def compute_reference_row(graph, anchors, length=3):
    """Return the count and mean attributes of every anchored path, by column name."""
    values_by_column = defaultdict(list)
    for start in (node for node, kind in graph.nodes(data="kind") if kind in anchors):
        for path in nx.all_simple_paths(graph, start, list(graph), cutoff=length - 1):
            name = "-".join(graph.nodes[node]["kind"] for node in path)
            ends = graph.nodes[path[-1]] | (graph.edges[path[-2:]] if len(path) > 1 else {})
            for attribute, value in (ends | {"count": 1}).items():
                values_by_column[f"{name}: {attribute}"] += [value] * (attribute != "kind")
    return {
        name: len(each) if name.endswith("count") else np.mean(each)
        for name, each in values_by_column.items()
        if each
    }


ROWS = [compute_reference_row(graph, ["hub"]) for graph in GRAPHS]
SIGNAL = count_hub_neighbours(GRAPHS) + [
    row.get("hub-red: mass", 0) + 2 * row.get("hub-blue: width", 0) for row in ROWS
]
X = as_molecules(GRAPHS[:300])
TEST_X = as_molecules(GRAPHS[300:])
Y, TEST_Y = np.split(SIGNAL + np.random.default_rng(0).normal(0, 0.2, 400), [300])


def make_regressor(**options):
    return PathBoostRegressor(
        "attributes", **{"n_iter": 30, "anchors": ["hub"], "max_path_length": 3} | options
    )


@pytest.mark.parametrize("fill_value", [None, -5.0])
def test_extended_matrix_matches_networkx(fill_value, monkeypatch):
    monkeypatch.setattr("pathboost.paths.extended_matrix._OCCURRENCES_PER_CHUNK", 100)
    model = make_regressor(anchors=["hub", "red"], replace_nan_with=fill_value).fit(X, Y)
    table = model.extended_matrix(TEST_X)
    rows = [compute_reference_row(graph, ["hub", "red"]) for graph in GRAPHS[300:]]
    assert {"hub: mass", "hub-red: count", "hub-red: width"} <= set(table)
    assert "hub: width" not in table
    for name, column in table.items():
        default = 0 if name.endswith("count") else fill_value or np.nan
        assert column.tolist() == pytest.approx(
            [row.get(name, default) for row in rows], abs=1e-6, nan_ok=True
        )


@pytest.mark.parametrize(("fill_value", "weighted"), [(None, False), (None, True), (0.0, False), (1.5, True)])
def test_steps_and_predictions_match_scikit_learn_trees(fill_value, weighted):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(X)) if weighted else np.ones(len(X))
    model = make_regressor(replace_nan_with=fill_value).fit(X, Y, weights)

    def build_table(names):
        missing = np.nan if fill_value is None else fill_value
        return np.array(
            [[row.get(name, 0 if "count" in name else missing) for name in names] for row in ROWS]
        )

    columns = sorted({name for row in ROWS[:300] for name in row})
    scores = np.full(len(ROWS), np.average(Y, weights=weights))
    selected = []
    for _ in range(30):
        residuals = Y - scores[:300]
        path = "hub"
        if counts := [name for name in columns if "count" in name and name.rpartition("-")[0] in selected]:
            stump = DecisionTreeRegressor(max_depth=1).fit(build_table(counts)[:300], residuals, weights)
            path = counts[stump.feature_importances_.argmax()].split(":")[0]
        step_table = build_table(
            [name for name in columns if f"{path}-".startswith(name.split(":")[0] + "-")]
        )
        tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(step_table[:300], residuals, weights)
        scores += 0.1 * tree.predict(step_table)
        selected.append(path)
    assert model.steps_["path"].tolist() == selected
    assert model.predict(X) == pytest.approx(scores[:300], abs=1e-8)
    # Columns that give the same split of a small node in training can differ on test graphs.
    assert np.median(np.abs(model.predict(TEST_X) - scores[300:])) < 1e-8


@pytest.mark.parametrize("separate", [False, True])
def test_built_in_learners_match_their_scikit_learn_equivalents(separate):
    built_in = make_regressor(anchors=["hub", "red"], separate=separate).fit(X, Y)
    learners = {
        "selector": DecisionTreeRegressor(max_depth=1),
        "base_learner": DecisionTreeRegressor(max_depth=3),
    }
    custom = clone(built_in).set_params(**learners).fit(X, Y)
    assert custom.steps_.equals(built_in.steps_)
    assert custom.predict(X) == pytest.approx(built_in.predict(X), abs=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"base_learner": Ridge(), "replace_nan_with": 0},
        {"base_learner": make_pipeline(SimpleImputer(), Ridge())},
        {"base_learner": RandomForestRegressor(3, max_depth=3)},
        {"selector": Ridge()},
        {"selector": KNeighborsRegressor(30)},
    ],
    ids=str,
)
def test_any_regressor_can_be_selector_or_base_learner(options, tmp_path):
    model = make_regressor(n_iter=12, learning_rate=0.5, **options).fit(X, Y)
    assert model.score(TEST_X, TEST_Y) > 0.3
    assert np.array_equal(clone(model).fit(X, Y).predict(TEST_X), model.predict(TEST_X))
    assert model.explain(TEST_X[0]).prediction == pytest.approx(model.predict(TEST_X)[0])
    parameter_name, learner = next(iter(options.items()))
    with pytest.raises(InputError, match=f"{parameter_name}={type(learner).__name__} cannot be saved"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_custom_base_learner_supports_classification():
    options = make_regressor(base_learner=Ridge(), replace_nan_with=0, learning_rate=0.5).get_params(
        deep=False
    )
    del options["target_transform"]
    assert PathBoostClassifier(**options).fit(X, Y > 3.5).score(TEST_X, TEST_Y > 3.5) > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_learner": Ridge()}, "Ridge.*Set replace_nan_with"),
        ({"base_learner": Ridge}, "base_learner must be a scikit-learn regressor"),
        ({"selector": KNeighborsRegressor()}, "KNeighborsRegressor takes no weights"),
        ({"replace_nan_with": "zero"}, "replace_nan_with must be a number"),
    ],
)
def test_invalid_learners_are_named_in_the_error(options, message):
    with pytest.raises(InputError, match=message):
        make_regressor(**options).fit(X, Y, np.linspace(1, 2, len(X)))


def test_attributes_are_learned_when_all_graphs_are_isomorphic():
    graphs = [GRAPHS[0].copy() for _ in range(100)]
    y = np.random.default_rng(0).uniform(1, 2, 100)
    for graph, width in zip(graphs, y, strict=True):
        graph.edges[0, 1]["width"] = width
    assert make_regressor(n_iter=50).fit(graphs[:80], y[:80]).score(graphs[80:], y[80:]) > 0.95


def test_eval_set_stops_training_by_patience_or_target_error():
    model = make_regressor(n_iter=2000, stop_on="eval_set", patience=10).fit(X, Y, eval_set=(TEST_X, TEST_Y))
    curve = model.history_.query("rows == 'test'")["rmse"].to_numpy()
    assert 10 < model.n_iter_ < 1000
    assert curve[model.n_iter_] == pytest.approx(np.sqrt(np.mean((model.predict(TEST_X) - TEST_Y) ** 2)))
    assert curve[model.n_iter_] == pytest.approx(curve[: model.n_iter_ + 11].min())
    assert np.array_equal(
        make_regressor(n_iter=model.n_iter_).fit(X, Y).predict(TEST_X), model.predict(TEST_X)
    )
    model.set_params(target_error=1.0).fit(X, Y, eval_set=(TEST_X, TEST_Y))
    assert model.n_iter_ == np.argmax(curve <= 1.0)


def test_nesting_adds_each_prefix_times_its_correlation():
    model = make_regressor(n_iter=80).fit(X, Y)
    unnested, nested = (model.importance(nesting=each).set_index("path")["raw"] for each in (False, True))
    correlations = model.term_values(X, unnested.index).corr().fillna(0)
    for path in unnested.index:
        prefixes = [other for other in unnested.index if path.startswith(f"{other}-")]
        assert nested[path] == pytest.approx(
            unnested[path] + correlations[path][prefixes] @ unnested[prefixes]
        )
    assert not nested.equals(unnested)


def test_a_missing_attribute_is_imputed_with_the_mean():
    model = make_regressor(replace_nan_with=0, n_iter=60).fit(X, Y)
    without_attributes = [replace(graph, edge_attributes={}) for graph in TEST_X]
    assert abs(np.mean(model.predict(without_attributes) - model.predict(TEST_X))) < 0.15
    assert "lacks attributes" in model.predict_table(without_attributes)["flags"][0]


@pytest.mark.parametrize("separate", [False, True])
def test_bond_lengths_are_used_and_a_smiles_gets_the_model_without_them(example, separate):
    molecules = example.molecules[::8]
    y = [
        np.linalg.norm(
            molecule.coordinates[molecule.neighbours(metal)] - molecule.coordinates[metal], axis=1
        ).mean()
        for molecule in molecules
        for metal in molecule.metal_atoms[:1]
    ]
    molecules[::10] = [replace(molecule, coordinates=None) for molecule in molecules[::10]]
    model = PathBoostRegressor("attributes", n_iter=200, separate=separate).fit(molecules, y)
    connectivity_model = clone(model).set_params(use_coordinates=False).fit(molecules, y)
    assert model.score(molecules, y) > connectivity_model.score(molecules, y)
    table = model.predict_table([CISPLATIN, molecules[1]])
    assert table["model"].tolist() == ["connectivity", "geometry"]
    assert table["prediction"][0] == connectivity_model.predict([CISPLATIN])[0]
    lengths = model.extended_matrix([CISPLATIN, molecules[1]]).filter(like="bond length")
    assert lengths.iloc[0].isna().all()
    assert lengths.iloc[1].dropna().between(0.9, 3).all()


def test_results_are_independent_of_n_jobs_and_of_saving(example, tmp_path):
    molecules = example.molecules[::8]
    y = example.table["gap"][::8]
    model = PathBoostRegressor("attributes", n_jobs=2, patience=20).fit(molecules, y)
    test_molecules = [*example.molecules[1::40], CISPLATIN]
    assert (
        clone(model)
        .set_params(n_jobs=1)
        .fit(molecules, y)
        .predict_table(test_molecules)
        .equals(model.predict_table(test_molecules))
    )
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.predict_table(test_molecules).equals(model.predict_table(test_molecules))
    assert loaded.extended_matrix(test_molecules).equals(model.extended_matrix(test_molecules))
    assert loaded.importance(nesting=True).equals(model.importance(nesting=True))


def test_degenerate_data():
    assert make_regressor(n_iter=None).fit(X, np.full(len(X), 2.5)).predict(TEST_X) == pytest.approx(2.5)
    for options in ({}, {"max_path_length": 1}, {"n_iter": 1}, {"separate": True}):
        model = PathBoostRegressor("attributes", **options).fit(["[Fe]", "[Cu]"], [1, 2])
        assert 1 <= model.explain(CISPLATIN).prediction <= 2
        assert len(model.extended_matrix([CISPLATIN])) == 1


@pytest.mark.parametrize("field", ["selected", "anchors", "split_path", "split_column"])
@pytest.mark.parametrize("value", [-2, 10**6])
def test_indices_from_a_file_are_checked(field, value):
    record = make_regressor(n_iter=3).fit(X, Y).state_.models["connectivity"][0].model.to_record()
    (record | record["learners"])[field][0] = value
    with pytest.raises(ValueError, match="does not have"):
        AttributesModel.from_record(record)
