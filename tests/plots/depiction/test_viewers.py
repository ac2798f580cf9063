import re
from dataclasses import replace

import numpy as np

from pathboost.plots.depiction.viewers import render_geometry_page, render_network_page


def test_viewers_load_no_remote_resources(example):
    for page in (render_network_page(example.molecules[0]), render_geometry_page(example.molecules[0])):
        assert not re.search(r"<(script|link)[^>]*(src|href)=\"http", page)


def test_3d_view_omits_atoms_without_coordinates(example):
    molecule = example.molecules[0]
    coordinates = np.where((molecule.numbers == 1)[:, None], np.nan, molecule.coordinates)
    atoms = render_geometry_page(replace(molecule, coordinates=coordinates)).partition("const atoms")[2]
    assert "NaN" not in atoms and atoms.count('"elem"') == (molecule.numbers > 1).sum()
