from xml.etree import ElementTree

import numpy as np
import pytest

from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.layout import compute_layout
from pathboost.plots.depiction.viewers import render_network_page
from pathboost.plots.drawing import (
    draw_molecule,
    draw_thumbnail,
    find_highlighted_bonds,
    fold_hydrogen_values,
    map_to_colour,
)

MARKUP = '</script><img src=x onerror="alert(1)"> href & more'


def extract_labels(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def make_graph(names, edges):
    bonds = np.array(edges, np.int32).reshape(-1, 2)
    return Molecule(np.zeros(len(names), np.uint8), bonds, labels=tuple(names), name=MARKUP)


def test_hydrogens_are_implicit_except_hydrides():
    molecule = as_molecule("[H][Pt](Cl)(Cl)CC")
    values = np.ones(molecule.n_atoms)
    assert sorted(fold_hydrogen_values(molecule, values)[fold_hydrogen_values(molecule, values) > 0]) == [
        1,
        1,
        1,
        1,
        3,
        4,
    ]
    assert sorted(extract_labels(draw_thumbnail(molecule))) == ["Cl", "Cl", "H", "Pt"]


@pytest.mark.parametrize("dark", [False, True])
def test_highlight_colours_match_legend(dark):
    molecule = as_molecule("Cl[Au]<-P(C)(C)C")
    svg = draw_molecule(molecule, paths=[((1, 0), 2.0), ((1, 2), -1.0)], legend="gap / eV", dark=dark)
    assert {"lowers −2", "+2 raises", "gap / eV"} <= set(extract_labels(svg))
    assert f'stroke="{map_to_colour(2, 2, dark)}"' in svg and f'stroke="{map_to_colour(-1, 2, dark)}"' in svg


@pytest.mark.parametrize(
    "smiles", ["C", "[Pt]", "[H][H]", "[Na+].[Cl-]", "[Cu+2].CC(=O)[O-]", "C" * 400, "[Hg][Hg]"]
)
def test_edge_case_molecules_have_a_position_for_every_atom(smiles):
    molecule = as_molecule(smiles)
    svg = draw_molecule(molecule, atom_values=np.zeros(molecule.n_atoms))
    assert "nan" not in svg and svg.count("data-atom") == len(compute_layout(molecule).positions)


@pytest.mark.parametrize("edges", [[(0, 1), (1, 2)], []])
def test_graph_drawings_escape_user_text(edges):
    nodes = make_graph([MARKUP, "<b>", "a"], edges)
    svg = draw_molecule(nodes, atom_values=np.ones(3), legend=MARKUP)
    assert {MARKUP, "<b>"} <= set(extract_labels(svg)) and "nan" not in svg
    page = render_network_page(nodes)
    assert "<img src=x" not in page and "popup.innerHTML" not in page.rpartition("function drawGraph")[2]


def test_path_highlights_consecutive_bonds_and_region_all_bonds():
    triangle = as_molecule("C1CC1")
    path, region = find_highlighted_bonds(triangle, [((0, 1, 2), 1.0), (frozenset((0, 1, 2)), 1.0)])
    assert path == [{0, 1}, {1, 2}] and len(region) == 3
