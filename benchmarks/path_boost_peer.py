"""`classic` and `attributes` beside the path-boost package, with equal settings and steps, on one core.

    python -m benchmarks.path_boost_peer [--sets vaska tmphoto] [--recipes classic attributes]

Each side is timed from its own kind of graph, already in memory, and both see the same attributes. Our kernels
are compiled before the clock starts. The peer takes its steps per metal, and we take as many over all metals.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
from path_boost import PathBoost
from sklearn.base import clone

from benchmarks.datasets import load_split
from benchmarks.measuring import measure_cpu_times
from pathboost import PathBoostRegressor
from pathboost.estimators.inputs import resolve_inputs
from pathboost.molecules.molecule import Molecule
from pathboost.paths.attributes import Attributes
from pathboost.paths.graphs import Graphs

MAX_PATH_LENGTH = 6
LABEL = "atomic number"  # the peer's labels must be numbers
# Steps per metal, learning rate, and the depth of the base learner: the paper's settings, and the peer's own.
SETTINGS = {"classic": (200, 0.3, 1), "attributes": (100, 0.1, 3)}


def build_peer_graphs(molecules: list[Molecule], with_attributes: bool) -> list[nx.Graph]:
    parameters = PathBoostRegressor(max_path_length=MAX_PATH_LENGTH).get_params()
    graphs = Graphs(molecules, resolve_inputs(molecules, parameters, True))
    attributes = (
        Attributes.from_graphs(graphs, with_lengths=True) if with_attributes else Attributes([], [], False)
    )
    nodes, edges = (iter(table.tolist()) for table in attributes.read_values(graphs))
    converted = []
    for molecule in molecules:
        converted.append(graph := nx.Graph())
        for atom, number in enumerate(molecule.numbers.tolist()):
            graph.add_node(atom, **dict(zip(attributes.nodes, next(nodes), strict=True)) | {LABEL: number})
        for ends in molecule.bonds.tolist():
            graph.add_edge(*ends, **dict(zip(attributes.edges, next(edges), strict=True)))
    return converted


def time_median(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the median CPU seconds of three runs."""
    result, seconds = measure_cpu_times(lambda: function(*arguments), runs=3)
    return result, float(np.median(seconds))


def compare_recipe(name: str, recipe: str) -> str:
    split = load_split(name)
    (steps, rate, depth) = SETTINGS[recipe]
    metals = sorted({int(number) for mol in split.train for number in mol.numbers[mol.metal_atoms]})
    shared_parameters = {"learning_rate": rate, "max_path_length": MAX_PATH_LENGTH}
    model = PathBoostRegressor(recipe, n_iter=steps * len(metals), n_jobs=1, **shared_parameters)
    model.fit(split.train[:200], split.y_train[:200]).predict(split.test[:10])
    _, fit_seconds = time_median(model.fit, split.train, split.y_train)
    predicted, predict_seconds = time_median(model.predict, split.test)

    train, test = (build_peer_graphs(part, recipe == "attributes") for part in (split.train, split.test))
    peer = PathBoost(
        n_iter=steps, kwargs_for_base_learner={"max_depth": depth, "random_state": 0}, **shared_parameters
    )
    anchors = [(metal,) for metal in metals]
    fitted, peer_fit_seconds = time_median(lambda: clone(peer).fit(train, split.y_train, LABEL, anchors))
    peer_predicted, peer_predict_seconds = time_median(fitted.predict, test)
    error, peer_error = (np.abs(each - split.y_test).mean() for each in (predicted, peer_predicted))
    return (
        f"| {name} | {recipe} | {model.n_iter:,} | {error:.3f} | {peer_error:.3f} | {split.unit} "
        f"| {fit_seconds:.3f} | {peer_fit_seconds:.1f} | {peer_fit_seconds / fit_seconds:.0f} "
        f"| {peer_predict_seconds / predict_seconds:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["vaska", "tmphoto"])
    parser.add_argument("--recipes", nargs="+", default=list(SETTINGS), choices=SETTINGS)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="path_boost")
    print(
        "| Set | Recipe | Steps | Test MAE | path-boost's | Unit | Fit, CPU s | path-boost's "
        "| Its fit time over ours | Its predict time over ours |\n" + "| --- " * 10 + "|"
    )
    for name in arguments.sets:
        for recipe in arguments.recipes:
            print(compare_recipe(name, recipe), flush=True)


if __name__ == "__main__":
    main()
