"""XYZ files, and the bonds perceived in them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem

from pathboost import InputError
from pathboost.molecules.bonds.contacts import COVALENT_RADII
from pathboost.molecules.bonds.perception import perceive_bonds
from pathboost.molecules.formats.atom_lines import parse_plain_atoms
from tests.molecules.samples import (
    AXES,
    format_xyz,
    list_atoms,
    list_errors,
    list_formulas,
    list_warnings,
    make_tetrahalide,
    read_sample,
)

TICL4 = format_xyz(make_tetrahalide())


def make_square_planar_chloride(metal, length):
    return [(metal, (0, 0, 0)), *(("Cl", length * axis) for axis in AXES[:4])]


def make_water(height):
    offset = np.sign(height) * 0.59
    return [("O", (0, 0, height)), ("H", (0.76, 0, height + offset)), ("H", (-0.76, 0, height + offset))]


@pytest.mark.parametrize(
    "smiles", ["CC(=O)Nc1ccc(I)cc1", "C1C2C3C2C13", "OC(=O)CS(=O)(=O)OP(F)F", "C[Si](C)(Br)SSC"]
)
def test_organic_bonds_are_those_of_the_plain_distance_rule(smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(mol, randomSeed=3)
    AllChem.MMFFOptimizeMolecule(mol)
    numbers = np.array([atom.GetAtomicNum() for atom in mol.GetAtoms()], np.uint8)
    is_within_cutoff = (
        Chem.Get3DDistanceMatrix(mol) < COVALENT_RADII[numbers][:, None] + COVALENT_RADII[numbers] + 0.4
    )
    actual = perceive_bonds(numbers, mol.GetConformer().GetPositions())
    assert sorted(actual.tolist()) == np.argwhere(np.triu(is_within_cutoff, 1)).tolist()


@pytest.mark.parametrize(
    ("atoms", "donors"),
    [
        pytest.param(
            [
                ("Zn", (0, 0, 0)),
                ("O", (1.75, 1.09, 0)),
                ("O", (1.75, -1.09, 0)),
                ("C", (2.38, 0, 0)),
                ("H", (3.48, 0, 0)),
            ],
            "OO",
            id="no bond across a chelating formate",
        ),
        pytest.param(
            [*make_square_planar_chloride("Ir", 2.35), ("H", (0, 0, 1.55)), ("H", (0, 0, -1.6))],
            "ClClClClHH",
            id="hydrides",
        ),
        pytest.param(
            [*make_square_planar_chloride("Ru", 2.35), ("H", (0.42, 0, 1.7)), ("H", (-0.42, 0, 1.7))],
            "ClClClClHH",
            id="H2",
        ),
        pytest.param(
            [*make_square_planar_chloride("Cu", 2.28), *make_water(2.45), *make_water(-2.45)],
            "ClClClClOO",
            id="Jahn-Teller axis",
        ),
        pytest.param(
            [*make_square_planar_chloride("Mn", 2.55), *make_water(2.3), *make_water(-2.3)],
            "ClClClClOO",
            id="high spin",
        ),
        pytest.param(
            [*make_square_planar_chloride("Pt", 2.32), *make_water(2.2), *make_water(-2.2)],
            "ClClClClOO",
            id="platinum(IV)",
        ),
        pytest.param(
            [*make_square_planar_chloride("Pt", 2.32), *make_water(3.3)],
            "ClClClCl",
            id="water above a square plane",
        ),
        pytest.param(
            [*make_square_planar_chloride("Cu", 2.28), *make_water(2.8)],
            "ClClClClO",
            id="a missed bond connects fragments",
        ),
    ],
)
def test_donors(read_content, atoms, donors):
    assert "".join(read_content("a.xyz", format_xyz(atoms)).molecules[0].donors) == donors


def test_slipped_ring_stays_haptic(read_content):
    (metal, position), *rest = list_atoms(read_sample("ferrocene_atomic_numbers.xyz"))
    slipped = read_content(
        "a.xyz", format_xyz([(metal, position + np.array([0.65, 0, 0])), *rest])
    ).molecules[0]
    assert slipped.donors == ["C"] * 10


def test_metal_metal_bond_but_none_across_oxo_bridges(read_content):
    bonded = [("Hg", (0, 0, 1.27)), ("Hg", (0, 0, -1.27)), ("Cl", (0, 0, 3.7)), ("Cl", (0, 0, -3.7))]
    bridged = [("Mn", (0, 0, 1.35)), ("Mn", (0, 0, -1.35)), ("O", (1.2, 0, 0)), ("O", (-1.2, 0, 0))]
    assert [
        molecule.donors for molecule in read_content("a.xyz", format_xyz(bonded) + format_xyz(bridged))
    ] == [["Cl", "Hg"], ["O", "O"]]


def test_solvent_is_removed_and_reported(read_content):
    data = read_content("a.xyz", format_xyz(make_tetrahalide() + make_water(7) + make_water(-7)))
    assert list_formulas(data) == ["Cl4Ti"]
    assert "2 × H2O" in list_warnings(data)[0]


@pytest.mark.parametrize(
    "text",
    [
        TICL4.replace("1.27017", "1.27017D+00"),
        TICL4.replace("1.27017", "12.7017*^-1"),
        TICL4.replace(".", ","),
        TICL4.replace(" ", ", "),
        TICL4.replace("-", "−"),
        TICL4.replace(" ", "\t").replace("\n", "\r\n").upper(),
        TICL4.replace("Cl", "Cl12").replace("Ti", "22"),
        TICL4.replace("5\n\n", "5\n"),
        TICL4.replace("5\n\n", "5\n17\n"),
        TICL4.removeprefix("5\n\n"),
        TICL4.replace("5\n\n", "6\n\nX 0 0 0.5\n"),
        "\n\n" + TICL4 + "100.1 200.2 300.3\nCC\tCC\n",
        TICL4.encode("utf-16"),
    ],
)
def test_xyz_syntax_variants(read_content, text):
    (molecule,) = read_content("a.xyz", text)
    assert molecule.donors == ["Cl"] * 4
    assert np.abs(molecule.coordinates[1:]) == pytest.approx(1.27017)


def test_extended_xyz_columns_in_any_order(read_content):
    comment = 'Lattice="9 0 0 0 9 0 0 0 9" Properties=q:R:1:pos:R:3:species:S:1 note="a b"'
    data = read_content("a.extxyz", f"2\n{comment}\n.4 0 0 0 Au\n-.4 0 0 2.3 Cl\n")
    assert list_formulas(data) == ["AuCl"]
    assert data.molecules[0].values == {"note": "a b"}


@pytest.mark.parametrize(
    ("comment", "charge", "multiplicity", "values"),
    [
        ("-1 3", -1, 3, {}),
        ("q = 1 | S = 1 | MND = 4", 1, 3, {"q": 1, "S": 1, "MND": 4}),
        ("charge=-2 mult=4 gap=1.5e-1", -2, 4, {"charge": -2, "mult": 4, "gap": 0.15}),
        ("charge = 2, uhf = 1", 2, 2, {"charge": 2, "uhf": 1}),
        (" energy: -12.5 gnorm: 0.01", None, None, {"energy": -12.5, "gnorm": 0.01}),
        ("just a remark", None, None, {}),
    ],
)
def test_comment(read_content, comment, charge, multiplicity, values):
    (molecule,) = read_content("a.xyz", format_xyz(make_tetrahalide(), comment))
    assert (molecule.charge, molecule.multiplicity, molecule.values) == (charge, multiplicity, values)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (TICL4.replace("5\n", "7\n", 1), "announces 7 atoms, but 5 follow"),
        (TICL4.replace("5\n", "4\n", 1), "announces 4 atoms, but 5 follow"),
        (TICL4.replace("Ti", "Zz"), "unknown element 'Zz'"),
        (TICL4.replace("0.00000", "nan", 1), "three coordinates"),
        (TICL4.replace("0.00000", "1e999", 1), "not a finite number"),
        (TICL4.replace("0.00000", "x", 1), "three coordinates"),
        (format_xyz([*make_tetrahalide(), ("Ti", (0, 0, 0.1))]), "atoms 1 and 6 lie on top"),
        (format_xyz(make_tetrahalide(length=2.2 / 0.529)), "bohr"),
        (
            format_xyz(
                [
                    (symbol, position / 0.529)
                    for symbol, position in list_atoms(read_sample("ferrocene_atomic_numbers.xyz"))
                ]
            ),
            "bohr",
        ),
        ("20000\n\n", "limit is 10,000"),
    ],
)
def test_invalid_frame_does_not_affect_other_frames(read_content, bad, cause):
    data = read_content("a.xyz", TICL4 + bad + TICL4)
    assert [origin.position for origin in data.origins] == [0, 2]
    (error,) = list_errors(data)
    assert error.startswith("a.xyz, frame 2 (line 8)")
    assert cause in error


def test_empty_file(read_content):
    with pytest.raises(InputError, match=r"a\.xyz.*no structure"):
        read_content("a.xyz", "")


def test_geometry_without_its_hydrogens_is_flagged(read_content):
    heavy = [atom for atom in list_atoms(read_sample("ptbpy.xyz")) if atom[0] != "H"]
    assert "no hydrogen atoms" in list_warnings(read_content("a.xyz", format_xyz(heavy)))[0]


def test_isomers_are_not_duplicates(read_content):
    trans = [("Pt", (0, 0, 0)), *zip(["Cl", "Cl", "Br", "Br"], 2.4 * AXES[:4], strict=True)]
    cis = [("Pt", (0, 0, 0)), *zip(["Cl", "Br", "Cl", "Br"], 2.4 * AXES[:4], strict=True)]
    (warning,) = list_warnings(
        read_content(
            "a.xyz", format_xyz(cis, "cis") + format_xyz(trans, "trans") + format_xyz(cis[::-1], "again")
        )
    )
    assert "again: a duplicate of 'cis'" in warning


@given(st.lists(st.floats(-99, 99), min_size=3, max_size=3), st.integers(0, 13))
def test_compiled_parser_agrees_with_float(position, decimals):
    words = [f"{value:.{decimals}f}" for value in position]
    numbers = np.empty(1, np.uint8)
    coordinates = np.empty((1, 3))
    assert parse_plain_atoms(f" Pt {' '.join(words)} 0.4\n".encode(), numbers, coordinates)
    assert (numbers[0], coordinates[0].tolist()) == (78, list(map(float, words)))
