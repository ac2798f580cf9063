"""Geometries from another method are told apart from those like the training geometries."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pathboost import Molecule
from pathboost.paths.geometry_domain import GeometryDomain
from pathboost.paths.graphs import Graphs, Inputs

LINEAR_HALIDE = Molecule(
    numbers=np.array([79, 17, 17], np.uint8),
    bonds=np.array([[0, 1], [0, 2]], np.int32),
    coordinates=np.array([[0, 0, 0], [2.3, 0, 0], [-2.3, 0, 0]]),
)


def compute_acceptance(training, molecules):
    record = GeometryDomain.from_graphs(Graphs(training, Inputs())).to_record()
    domain = GeometryDomain.from_record(json.loads(json.dumps(record)))
    return domain.compute_acceptance_mask(Graphs(molecules, Inputs()))


def select_carbon_rich(molecules):
    return [molecule for molecule in molecules if (molecule.numbers == 6).sum() > 8]


def shorten_hydrogen_bonds(molecule):
    """Return the molecule with its bonds to hydrogen 13% shorter, as in an X-ray structure."""
    coordinates = molecule.coordinates.copy()
    for atom in np.flatnonzero(molecule.numbers == 1):
        coordinates[atom] += 0.13 * (coordinates[molecule.neighbours(atom)[0]] - coordinates[atom])
    return replace(molecule, coordinates=coordinates)


def test_another_method_is_rejected_and_the_same_method_accepted(example):
    training = example.molecules[::4]
    held_out = select_carbon_rich(example.molecules[1::10])
    assert compute_acceptance(training, held_out).mean() > 0.95
    assert compute_acceptance(training, list(map(shorten_hydrogen_bonds, held_out))).mean() < 0.15


def test_a_geometry_without_ch_bonds_is_accepted_only_if_training_had_such_geometries(example):
    molecules = [LINEAR_HALIDE, replace(LINEAR_HALIDE, coordinates=None)]
    assert compute_acceptance(select_carbon_rich(example.molecules[::5]), molecules).tolist() == [
        False,
        False,
    ]
    assert compute_acceptance([LINEAR_HALIDE] * 3, molecules).tolist() == [True, False]


@pytest.mark.parametrize("factor", [0.97, 1.03])
@pytest.mark.parametrize("has_hydrogen_positions", [True, False])
def test_scaled_coordinates_are_rejected(example, factor, has_hydrogen_positions):
    molecules = select_carbon_rich(example.molecules[::3])
    if not has_hydrogen_positions:
        molecules = [
            replace(each, coordinates=np.where(each.numbers[:, None] == 1, np.nan, each.coordinates))
            for each in molecules
        ]
    training, held_out = molecules[::2], molecules[1::2]
    scaled = [replace(molecule, coordinates=factor * molecule.coordinates) for molecule in held_out]
    assert compute_acceptance(training, held_out).mean() > 0.9
    assert compute_acceptance(training, scaled).mean() < 0.1


def test_a_model_without_a_record_accepts_every_geometry(example):
    graphs = Graphs([LINEAR_HALIDE, shorten_hydrogen_bonds(example.molecules[0])], Inputs())
    assert GeometryDomain.from_record(None).compute_acceptance_mask(graphs).all()
