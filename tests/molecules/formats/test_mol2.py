"""Hydrogens and dummy atoms in MOL2 geometries."""

import numpy as np
import pytest

from tests.molecules.samples import AXES, list_formulas, read_sample


def format_single_bond_mol2(atom_types, coordinates, bonds):
    atom_lines = [
        f"{index} A{index} {x:.4f} {y:.4f} {z:.4f} {atom_type}"
        for index, (atom_type, (x, y, z)) in enumerate(zip(atom_types, coordinates, strict=True), 1)
    ]
    bond_lines = [f"{index} {a + 1} {b + 1} 1" for index, (a, b) in enumerate(bonds, 1)]
    header = ["@<TRIPOS>MOLECULE", "*****", f"{len(atom_lines)} {len(bond_lines)}", "SMALL", "NO_CHARGES"]
    return "\n".join([*header, "@<TRIPOS>ATOM", *atom_lines, "@<TRIPOS>BOND", *bond_lines, ""])


@pytest.mark.parametrize(
    ("terminal_type", "ligand_count", "expected"),
    [("O.3", 6, "C6FeO6"), ("N.3", 6, "C6FeN6"), ("N.3", 4, "C4FeN4")],
)
def test_linear_ligands_with_single_bonds_gain_no_hydrogens(
    read_content, terminal_type, ligand_count, expected
):
    axes = AXES[:ligand_count]
    atom_types = ["Fe", *["C.3"] * ligand_count, *[terminal_type] * ligand_count]
    carbons = range(1, ligand_count + 1)
    bonds = [*((0, carbon) for carbon in carbons), *((carbon, carbon + ligand_count) for carbon in carbons)]
    text = format_single_bond_mol2(atom_types, np.vstack([np.zeros(3), 1.9 * axes, 3.05 * axes]), bonds)
    assert list_formulas(read_content("a.mol2", text)) == [expected]


def test_heavy_atom_geometry_keeps_its_implicit_hydrogens(read_content):
    coordinates = [(0, 0, 0), (1.52, 0, 0), (2.0, 0.95, 0.95)]
    text = format_single_bond_mol2(["C.3", "C.3", "O.3"], coordinates, [(0, 1), (1, 2)])
    assert list_formulas(read_content("a.mol2", text)) == ["C2H6O"]


@pytest.mark.parametrize("dummy_type", ["X", "Du", "Xx", "*"])
def test_dummy_atom_is_skipped(read_content, dummy_type):
    expected = read_sample("ptbpy.xyz")
    bonds = [*expected.bonds.tolist(), (expected.elements.index("C"), expected.n_atoms)]
    text = format_single_bond_mol2(
        [*expected.elements, dummy_type], np.vstack([expected.coordinates, (9, 9, 9)]), bonds
    )
    assert list_formulas(read_content("a.mol2", text)) == [expected.formula]
