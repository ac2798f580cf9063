"""CIF reading: symmetry, cell boundaries, disorder, counter-ions and polymers."""

import numpy as np
import pytest

from pathboost import InputError, read_dataset
from pathboost.molecules.formats.formula import parse_moieties
from tests.molecules.samples import have_same_graph, list_atoms, list_formulas, list_warnings, read_sample

INVERSION = "loop_\n_symmetry_equiv_pos_as_xyz\n'x, y, z'\n'-x, -y, -z'"


def format_cif(sites, symmetry=INVERSION, size=20, extra=(), name="test"):
    """Return a CIF with a cubic cell. Each site is a label, a position in ångström, and the `extra` columns."""
    cell = [f"_cell_length_{axis} {size}.000(2)" for axis in "abc"]
    cell += [f"_cell_angle_{angle} 90" for angle in ("alpha", "beta", "gamma")]
    tags = [f"_atom_site_{tag}" for tag in ("label", "fract_x", "fract_y", "fract_z", *extra)]
    rows = [
        " ".join([label, *(f"{x / size:.5f}(3)" for x in position), *map(str, extra_values)])
        for label, position, *extra_values in sites
    ]
    return "\n".join([f"data_{name}", *cell, symmetry, "loop_", *tags, *rows, ""])


HALF_PTCL4 = [("Pt1", (0, 0, 0)), ("Cl1", (2.3, 0, 0)), ("Cl2", (0, 2.3, 0))]


@pytest.mark.parametrize(
    "symmetry", [INVERSION, "_symmetry_space_group_name_H-M 'P -1'", "_space_group_IT_number 2"]
)
def test_molecule_on_an_inversion_centre_is_completed(read_content, symmetry):
    assert list_formulas(read_content("a.cif", format_cif(HALF_PTCL4, symmetry))) == ["Cl4Pt"]


def test_molecule_across_cell_boundary_is_unwrapped(read_content):
    expected = read_sample("ptbpy.xyz")
    sites = [
        (f"{symbol}{i}", (position + np.array([0, 9, 5])) % 20)
        for i, (symbol, position) in enumerate(list_atoms(expected))
    ]
    (molecule,) = read_content("a.cif", format_cif(sites))
    assert have_same_graph(molecule, expected)
    assert np.linalg.norm(molecule.coordinates[0] - molecule.coordinates[1]) == pytest.approx(2.3, abs=0.01)


def test_k2ptcl4_from_its_space_group(read_content):
    text = format_cif(
        [("Pt1", (0, 0, 0)), ("Cl1", (1.63, 1.63, 0)), ("K1", (0, 3.5, 3.5))],
        "_space_group_name_H-M_alt 'P 4/m m m'",
        7,
    )
    data = read_content("a.cif", text.replace("_cell_length_c 7.000", "_cell_length_c 4.144"))
    assert list_formulas(data) == ["Cl4Pt"]
    assert "set aside as counter-ion or solvent: K" in list_warnings(data)[0]


def test_independent_copies_are_one_molecule(read_content):
    data = read_content(
        "a.cif",
        format_cif(HALF_PTCL4 + [(label + "B", np.add(position, 10)) for label, position in HALF_PTCL4]),
    )
    assert list_formulas(data) == ["Cl4Pt"]
    assert "independent copies" in list_warnings(data)[0]


@pytest.mark.parametrize("columns", [("occupancy", "disorder_group"), ("occupancy",)])
def test_major_part_of_a_disorder_is_kept(read_content, columns):
    sites = [
        (*HALF_PTCL4[0], 1, "."),
        (*HALF_PTCL4[1], 1, "."),
        ("Br2", (0.3, 2.45, 0), 0.3, 1),
        (*HALF_PTCL4[2], 0.7, 2),
    ]
    data = read_content("a.cif", format_cif([site[: 2 + len(columns)] for site in sites], extra=columns))
    assert list_formulas(data) == ["Cl4Pt"]
    assert "disordered" in list_warnings(data)[0]


def test_several_blocks(read_content):
    global_block = "data_global\n_publ_section_title\n;\ndata_not_a_block\n;\n"
    data = read_content(
        "a.cif", global_block + format_cif(HALF_PTCL4, name="one") + format_cif(HALF_PTCL4[:2], name="two")
    )
    assert [(molecule.name, molecule.formula) for molecule in data] == [("one", "Cl4Pt"), ("two", "Cl2Pt")]


def test_missing_hydrogens_are_reported(read_content):
    data = read_content("a.cif", format_cif(HALF_PTCL4, "_chemical_formula_sum 'Cl4 H4 O2 Pt'\n" + INVERSION))
    assert "no hydrogen" in list_warnings(data)[0]


def test_polymer_is_rejected(read_content):
    with pytest.raises(InputError, match="polymer"):
        read_content("a.cif", format_cif([("Ag1", (0, 0, 0)), ("Cl1", (2.5, 0, 0))], size=5))


@pytest.mark.parametrize(
    ("name", "formula", "charge", "excluded"),
    [
        ("ROKQAM", "C44H40CuN6O2", 0, None),
        ("GARRAT", "CuH2N3O10", -1, "Na"),
        ("1100709", "C20H16N4Pt", 2, "C2AuN2"),
        ("7106028", "C33H43FIrN2", 1, "C32H12BF24"),
        ("4319975", "C38H61Cl2N6NiP2S2", 0, "C6H6"),
        ("2010787", "C6H18HgSi2", 0, None),
        ("2205573", "C24H54Cl6Fe7N6O12", 0, "C2H3N"),
        ("2010123", "C16H24Cl2Rh2", 0, None),
    ],
)
def test_published_crystal_structure(shared_data, name, formula, charge, excluded):
    data = read_dataset(shared_data / "cif" / f"{name}.cif")
    assert [(molecule.formula, molecule.charge) for molecule in data] == [(formula, charge)]
    warnings = list_warnings(data)
    assert not any("contradicts" in warning for warning in warnings)
    if excluded:
        assert any("counter-ion" in warning and excluded in warning for warning in warnings)


def format_formulas(total, moieties="?"):
    return f"_chemical_formula_sum '{total}'\n_chemical_formula_moiety '{moieties}'\n{INVERSION}"


@pytest.mark.parametrize(
    ("cation", "total", "moieties", "expected"),
    [
        ("K1", "Cl4 K2 Pt", "Cl4 Pt 2-, 2(K 1+)", -2),
        ("K1", "Cl4 K2 Pt", "Cl4 Pt, 2K +", -2),
        ("K1", "Cl4 K2 Pt", "Cl4 K2 Pt", -2),
        ("K1", "?", "?", -2),
        ("Tl1", "Cl4 Pt Tl2", "0.5(Cl4 Pt 2-), Tl +", -2),
        ("Tl1", "Cl4 Pt Tl2", "?", None),
        (None, "Cl4 Pt", "?", 0),
        (None, "Cl4 K2 Pt", "?", None),
        (None, "?", "?", None),
    ],
)
def test_charge_from_moieties_or_counter_ions(read_content, cation, total, moieties, expected):
    sites = HALF_PTCL4 + ([(cation, (6, 6, 6))] if cation else [])
    (molecule,) = read_content("a.cif", format_cif(sites, format_formulas(total, moieties)))
    assert (molecule.formula, molecule.charge) == ("Cl4Pt", expected)


@pytest.mark.parametrize(
    ("total", "moieties"), [("Cl2 Pt", "?"), ("Cl4 Pd", "?"), ("Cl6 K2 Pt", "Cl6 Pt, 2K")]
)
def test_contradicting_formula_is_an_error(read_content, total, moieties):
    with pytest.raises(InputError, match="Cl4Pt, which contradicts the file's formula"):
        read_content("a.cif", format_cif(HALF_PTCL4, format_formulas(total, moieties)))


def test_moiety_formula_decides_a_long_bond(read_content):
    sites = [*HALF_PTCL4, ("Cl3", (0, 0, 2.95)), ("K1", (6, 6, 6))]
    data = read_content("a.cif", format_cif(sites, format_formulas("Cl6 K2 Pt", "Cl6 Pt 2-, 2(K +)")))
    assert list_formulas(data) == ["Cl6Pt"]


@pytest.mark.parametrize(
    ("text", "multiplier", "charge"),
    [
        ("2(F6 P 1-)", 2, -1),
        ("2 F6 P -1", 2, -1),
        ("(P F6 -)2", 2, -1),
        ("1/2(PF6)^2+^", 0.5, 2),
        ("F6 P-", 1, -1),
        ("0.25F6 P1 [+ solvent]", 0.25, None),
    ],
)
def test_moiety_notations(text, multiplier, charge):
    (moiety,) = parse_moieties(text)
    assert (moiety.composition[[9, 15]].tolist(), *moiety[1:]) == ([6, 1], multiplier, charge)


def test_listed_symmetry_copies_and_dummy_sites_are_skipped(read_content):
    sites = [(*site, "d") for site in [*HALF_PTCL4, ("Cl1A", (-2.3, 0, 0))]] + [("M1", (1, 1, 0), "dum")]
    assert list_formulas(read_content("a.cif", format_cif(sites, extra=["calc_flag"]))) == ["Cl4Pt"]


def test_independent_disorders_in_one_assembly(read_content):
    sites = [
        ("Pt1", (0, 0, 0), 1, "."),
        ("Cl1", (2.3, 0, 0), 0.6, 1),
        ("Br1", (2.45, 0.3, 0), 0.4, 2),
        ("I1", (0.3, 2.6, 0), 0.5, 3),
        ("Br2", (0, 2.45, 0), 0.5, 4),
    ]
    data = read_content("a.cif", format_cif(sites, extra=["occupancy", "disorder_group"]))
    assert list_formulas(data) == ["Cl2I2Pt"]


def test_group_disordered_about_a_special_position_is_kept_once(read_content):
    sites = [
        ("Pt1", (0, 0, 0), 1, "."),
        ("Cl1", (2.3, 0.2, 0), 0.5, -1),
        ("Br1", (-2.45, 0.2, 0), 0.5, -1),
        ("I1", (0, 0, 2.6), 0.5, -1),
    ]
    data = read_content("a.cif", format_cif(sites, extra=["occupancy", "disorder_group"]))
    assert list_formulas(data) == ["BrClIPt"]
