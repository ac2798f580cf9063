"""Do atom contributions point at a cause that was planted in real molecules?

python -m benchmarks.attribution

Each target is a sum of path counts on the tmphoto molecules, plus noise of variance 0.2. An atom is positive if it
lies on a planted path, and its score is its contribution. The AUROC is over all atoms of the test molecules that
hold a planted path.
"""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import load_split
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostRegressor
from pathboost.molecules.molecule import Molecule

CAUSES = {
    "One path": {"Pt-N-C": 0.9},
    "Five metals": {"Pt-N-C": 0.9, "Ir-C-C-C": 0.6, "Au-P": 1.3, "Zn-O-C": 0.8, "Ni-S-C": 0.9},
    "Far from the metal": {"Ir-C-C-C-F": 1.0, "Pt-N-C-C-C-N": 0.8},
    "In the ligands": {"C-F": 0.5, "C-O-C": 0.6},
}


def find_occurrences(
    graph: nx.Graph, elements: list[str], path: tuple[int, ...] = ()
) -> Iterator[tuple[int, ...]]:
    """Yield the paths with these `elements` by depth-first search, independently of the code under test."""
    if len(path) == len(elements):
        yield path
        return
    for atom in graph[path[-1]] if path else graph:
        if atom not in path and graph.nodes[atom]["element"] == elements[len(path)]:
            yield from find_occurrences(graph, elements, (*path, atom))


def compute_planted_value(molecule: Molecule, cause: dict[str, float]) -> tuple[float, np.ndarray]:
    """The molecule's true value, and a mask of the atoms on planted paths."""
    graph = molecule.to_networkx()
    value = 0.0
    is_planted = np.zeros(molecule.n_atoms, bool)
    for name, coefficient in cause.items():
        for path in find_occurrences(graph, name.split("-")):
            value += coefficient
            is_planted[list(path)] = True
    return value, is_planted


def main() -> None:
    split = load_split("tmphoto")
    generator = np.random.default_rng(0)
    print_header("Planted cause", "Paths", "Enriched AUROC", "Classic AUROC")
    for title, cause in CAUSES.items():
        y = np.array([compute_planted_value(molecule, cause)[0] for molecule in split.train])
        y += generator.normal(0, np.sqrt(0.2), len(y))
        labelled_molecules = [
            (molecule, is_planted)
            for molecule in split.test
            if (is_planted := compute_planted_value(molecule, cause)[1]).any()
        ]
        auroc_values = []
        for recipe in ("enriched", "classic"):
            model = PathBoostRegressor(recipe).fit(split.train, y)
            scores = np.concatenate([model.explain(molecule).atoms for molecule, _ in labelled_molecules])
            auroc_values.append(
                f"{roc_auc_score(np.concatenate([is_planted for _, is_planted in labelled_molecules]), scores):.3f}"
            )
        print_row(title, ", ".join(cause), *auroc_values)


if __name__ == "__main__":
    main()
