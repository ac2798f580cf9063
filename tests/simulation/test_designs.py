import networkx as nx
import numpy as np
import pytest

from pathboost import InputError
from pathboost.simulation.designs import build_scenario, plant


def count_path_with_networkx(molecule, path):
    graph = molecule.to_networkx()
    element = nx.get_node_attributes(graph, "element")
    first, *rest = path.split("-")
    walks = [[atom] for atom in graph if element[atom] == first]
    for symbol in rest:
        walks = [
            [*w, atom] for w in walks for atom in graph[w[-1]] if element[atom] == symbol and atom not in w
        ]
    return len(walks)


@pytest.mark.parametrize(("number", "size", "paths"), [(1, 384, 3), (2, 311, 4), (3, 253, 48)])
def test_scenarios_have_the_papers_sizes_and_a_linear_signal(example, number, size, paths):
    design = build_scenario(number, example.molecules)
    assert (len(set(design.molecules)), len(design.truth)) == (size, paths)
    for molecule, signal in list(zip(design.molecules, design.signal, strict=True))[::12]:
        counts = [count_path_with_networkx(molecule, path) for path in design.truth.index]
        assert signal == pytest.approx(design.truth["coefficient"] @ counts)


def test_scenario_2_has_48_complexes_of_pure_noise(example):
    assert np.count_nonzero(build_scenario(2, example.molecules).signal == 0) == 48


def test_scenario_3_nests_its_paths_and_halves_their_support(example):
    design = build_scenario(3, example.molecules)
    support = design.truth["molecules"]
    lengths = design.truth.index.str.count("-") + 1
    shares = [support[path] / support[path.rpartition("-")[0]] for path in support.index[lengths > 1]]
    assert 1 / 3 < np.median(shares) < 2 / 3
    assert (lengths == 1).sum() == 12 and lengths.max() >= 4
    assert (design.truth["coefficient"] * lengths).between(2, 3).all()
    assert design.noise == (0.2, 0.5, 0.8, 1.1, 1.4, 1.7)


def test_path_spelling_is_normalized(example):
    design = plant(example.molecules, {"pt–n–c": -1.0, "(Pd, CL)": None}, [0.5, 0.1], size=100)
    assert design.truth.index.tolist() == ["Pt-N-C", "Pd-Cl"]
    assert {metal for molecule in design.molecules for metal in molecule.metals} == {"Pd", "Pt"}
    assert (len(design.molecules), design.noise) == (100, (0.1, 0.5))


@pytest.mark.parametrize(
    ("paths", "options", "cause"),
    [
        ({}, {}, "at least one path"),
        ({"Ni-Xe": 1}, {}, "'Ni-Xe'"),
        ({"N-C": 1}, {"size": 50}, "starts at a metal"),
        ({"Ni-N": 1, "ni-n": 2}, {}, "only once"),
        ({"Ni-N": np.nan}, {}, "finite"),
        ({"Ni-N": 1}, {"noise": [-1]}, "negative"),
        ({"Ni-N": 1}, {"size": 5}, "at least 30"),
    ],
)
def test_invalid_design_raises_input_error(example, paths, options, cause):
    with pytest.raises(InputError, match=cause):
        plant(example.molecules, paths, **options)


def test_a_nickel_scenario_needs_nickel(example):
    with pytest.raises(InputError, match="nickel complexes, and there are 0"):
        build_scenario(1, example.subset(example.table["metal"] == "Pt").molecules)
