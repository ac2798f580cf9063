"""Charges, spins and lattices in XYZ comments and SD fields."""

import numpy as np
import pytest

from pathboost import InputError, read_dataset
from tests.molecules.samples import INPUTS, format_xyz, list_warnings, make_tetrahalide

CASES = INPUTS.parent / "cases"


@pytest.mark.parametrize(
    ("name", "charge", "multiplicity"),
    [("comment_commas.xyz", -1, 6), ("comment_entropy.xyz", None, None), ("element_counts.sdf", 0, None)],
)
def test_case_file(name, charge, multiplicity):
    (molecule,) = read_dataset(CASES / name)
    assert (molecule.charge, molecule.multiplicity) == (charge, multiplicity)


@pytest.mark.parametrize(
    ("comment", "charge", "multiplicity"),
    [
        ("charge=-1=", -1, None),
        ("charge:-1,mult:6,", -1, 6),
        ("gap=1,5,charge = -1;multiplicity=6", -1, 6),
        ("S=5/2", None, 6),
        ("charge=0 S=1.3", 0, None),
        ("charge=0 dH=-3 S=2", 0, None),
    ],
)
def test_comment_notations(read_content, comment, charge, multiplicity):
    (molecule,) = read_content("a.xyz", format_xyz(make_tetrahalide(), comment))
    assert (molecule.charge, molecule.multiplicity) == (charge, multiplicity)


def test_ambiguous_spin_is_reported(read_content):
    data = read_content("a.xyz", format_xyz(make_tetrahalide(), "charge=0 spin=2"))
    assert data.molecules[0].multiplicity is None
    assert "spin=2 is not used as the multiplicity" in list_warnings(data)[0]


def test_periodic_network_is_rejected(read_content):
    with pytest.raises(InputError, match="is periodic"):
        read_dataset(CASES / "periodic.extxyz")
    with pytest.raises(InputError, match="is periodic"):
        read_content("a.xyz", "2\n\nAg 0 0 0\nCl 2.4 0 0\nTv 4.8 0 0\n")


def test_lattice_without_periodicity_is_ignored(read_content):
    text = (CASES / "periodic.extxyz").read_text().replace("T T T", "F F F")
    assert read_content("a.extxyz", text).molecules[0].formula == "C3FeN3"


def test_molecule_wrapped_in_a_periodic_box_is_unwrapped(read_content):
    atoms = [(symbol, np.mod(position, 12)) for symbol, position in make_tetrahalide()]
    (molecule,) = read_content("a.extxyz", format_xyz(atoms, 'Lattice="12 0 0 0 12 0 0 0 12"'))
    assert molecule.donors == ["Cl"] * 4
