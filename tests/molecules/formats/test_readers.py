"""SMILES files, molfiles, MOL2, GML, GraphML and TU."""

import re

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

from pathboost import InputError, read_dataset
from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.notation.normalization import build_rdkit_mol
from tests.molecules.samples import (
    INPUTS,
    have_same_graph,
    list_errors,
    list_formulas,
    list_warnings,
    read_sample,
)

TICL4 = (INPUTS / "sdf_latin1.sdf").read_text("latin-1").partition("> <")[0]


def format_mol2(types, bonds):
    """Return a MOL2 file with 2D coordinates."""
    atoms = [f"{i} A{i} {1.5 * i} {i % 2} 0 {kind}" for i, kind in enumerate(types.split(), 1)]
    rows = [f"{i} {bond}" for i, bond in enumerate(bonds.split(","), 1)]
    header = ["@<TRIPOS>MOLECULE", "*****", f"{len(atoms)} {len(rows)}", "SMALL", "NO_CHARGES", ""]
    return "\n".join([*header, "@<TRIPOS>ATOM", *atoms, "@<TRIPOS>BOND", *rows, ""])


def test_smiles_file_with_header_names_and_extensions(read_content):
    data = read_content(
        "a.smi", "SMILES name gap\nCCO ethyl alcohol 1.5\n\n# remark\nCl[Au]NC |C:2.1| gold 2\nC( bad 3\n"
    )
    assert [(molecule.name, molecule.formula) for molecule in data] == [
        ("ethyl alcohol", "C2H6O"),
        ("gold", "CH5AuClN"),
    ]
    assert data.table["gap"].tolist() == [1.5, 2]
    assert "line 6" in list_errors(data)[0]


def test_smiles_file_with_values_and_no_header(read_content):
    data = read_content("a.smi", "CCO ethanol 1.5\nCC ethane 2\n")
    assert [molecule.name for molecule in data] == ["ethanol", "ethane"]
    assert data.table[data.rank_target_columns()[0]].tolist() == [1.5, 2]


def test_sd_fields_and_a_bad_record(read_content):
    first = TICL4 + ">  <gap>  (1)\n>10\n\n> <charge>\n-1\n\n> <note>\ntwo\nlines\n\n$$$$\n"
    data = read_content(
        "a.sdf", first + TICL4.replace("  1  5  1", "  1  9  1") + "$$$$\n\n" + TICL4 + "$$$$\n"
    )
    assert data.molecules[0].values == {"gap": 10, "charge": -1, "note": "two\nlines"}
    assert data.get_censoring("gap")[0] == 1
    assert [molecule.charge for molecule in data] == [-1, 0]
    assert "record 2" in list_errors(data)[0]


def test_molfiles_concatenated_or_without_title_line(read_content):
    assert list_formulas(read_content("a.sdf", TICL4 * 3)) == ["Cl4Ti"] * 3
    assert read_content("b.mol", TICL4.partition("\n")[2]).molecules[0].name == "b"


def test_2d_coordinates_labelled_3d_are_discarded(read_content):
    text = (INPUTS / "nhc_gold_plain.mol").read_text().replace("2D", "3D")
    assert read_content("a.mol", text).molecules[0].coordinates is None


def test_geometry_with_wrong_bond_orders_and_no_metal_bonds(read_content):
    """Typical converter output: explicit hydrogens, only single bonds, and no bonds to the metal."""
    expected = read_sample("ptbpy.xyz")
    mol = Chem.RWMol(Chem.MolFromXYZBlock((INPUTS / "ptbpy.xyz").read_text()))
    for a, b in expected.bonds.tolist():
        if a:
            mol.AddBond(a, b, Chem.BondType.SINGLE)
    mol.UpdatePropertyCache(strict=False)
    mol.GetConformer().Set3D(True)
    assert have_same_graph(expected, *read_content("a.mol", Chem.MolToMolBlock(mol)))


@pytest.mark.parametrize(
    ("types", "bonds", "smiles"),
    [
        ("Au Cl P.3 C.3 C.3 C.3", "1 2 1,1 3 1,3 4 1,3 5 1,3 6 1", "Cl[Au]P(C)(C)C"),
        ("Au Cl N.4", "1 2 1,1 3 1", "Cl[Au][NH3]"),
        ("Au O.co2 C.2 O.co2 C.3", "1 2 1,2 3 ar,3 4 ar,3 5 1", "[Au]OC(=O)C"),
        ("C.3 N.pl3 O.2 O.2", "1 2 1,2 3 2,2 4 1", "C[N+](=O)[O-]"),
        (
            "Au N.ar C.ar C.ar C.ar C.ar C.ar",
            "1 2 1,2 3 ar,3 4 ar,4 5 ar,5 6 ar,6 7 ar,7 2 ar",
            "[Au]n1ccccc1",
        ),
        ("N.pl3 C.ar C.ar C.ar C.ar", "1 2 ar,2 3 ar,3 4 ar,4 5 ar,5 1 ar", "[nH]1cccc1"),
        ("C.3 O.3 LP", "1 2 1,2 3 1", "CO"),
        ("Pt Du C.2 C.2", "1 2 1,2 3 du,2 4 du,3 4 2", "[Pt]1C=C1"),
    ],
)
def test_mol2_with_implicit_hydrogens(read_content, types, bonds, smiles):
    (molecule,) = read_content("a.mol2", format_mol2(types, bonds))
    assert molecule.formula == as_molecule(smiles).formula
    assert have_same_graph(molecule, as_molecule(smiles))
    assert molecule.coordinates is None


def test_truncated_mol2_is_rejected(read_content):
    with pytest.raises(InputError, match="announces '25' bonds"):
        read_content("a.mol2", (INPUTS / "ptbpy.mol2").read_text()[:-60])


def test_gml_in_the_style_of_tmqmg(read_content):
    text = """Creator "x" # a "comment
    graph [ directed 1 multigraph 1 meta_data [ id "ABC" n 3 ] feature_charge -1 target_gap 2.5
      node [ id 7 label "0" feature_atomic_number 79 node_position 0 node_position 0.0 node_position 0 ]
      node [ id 8 label "1" feature_atomic_number 7 feature_hydrogen_count 3 kind "a &amp; [b]"
             node_position 1.2 node_position 1.2 node_position 12.E-1 ]
      edge [ source 8 target 7 key 0 wiberg 0.5 ] edge [ source 7 target 8 key 0 wiberg 0.6 ]
    ]"""
    (molecule,) = read_content("a.gml", text)
    assert (molecule.name, molecule.formula, molecule.charge) == ("ABC", "AuH3N", -1)
    assert molecule.values["target_gap"] == 2.5
    assert molecule.coordinates[1].tolist() == [1.2] * 3
    assert molecule.node_attributes["kind"].tolist() == ["", "a & [b]", "", "", ""]
    assert np.array_equal(molecule.edge_attributes["wiberg"], [0.5, *[np.nan] * 3], equal_nan=True)


@pytest.mark.parametrize(("suffix", "writer"), [(".gml", nx.write_gml), (".graphml", nx.write_graphml)])
def test_graph_files_written_by_networkx(tmp_path, suffix, writer):
    graph = nx.path_graph(4)
    graph.graph["gap"] = 1.5
    nx.set_node_attributes(graph, dict(enumerate(["Au", "N", "C", "C"])), "element")
    writer(graph, tmp_path / f"bare{suffix}")
    nx.set_edge_attributes(graph, {(0, 1): 1, (1, 2): 3, (2, 3): 1}, "order")
    writer(graph, tmp_path / f"orders{suffix}")
    data = read_dataset(tmp_path)
    assert list_formulas(data) == ["C2AuN", "C2H3AuN"]
    assert data.table["gap"].tolist() == [1.5, 1.5]
    assert "no hydrogens" in list_warnings(data)[0]


def test_graph_that_is_not_a_molecule_keeps_its_order_and_attributes():
    graph = nx.DiGraph([("c", "a"), ("a", "c"), ("a", "a")])
    graph.add_node("b")
    nx.set_node_attributes(graph, {"c": 6, "a": 26, "b": 6}, "label")
    nx.set_node_attributes(graph, {"c": 0.5, "a": 1.5}, "weight")
    molecule = as_molecule(graph)
    assert (molecule.labels, molecule.metals, molecule.bonds.tolist()) == (("6", "26", "6"), [], [[0, 1]])
    assert np.array_equal(molecule.node_attributes["weight"], [0.5, 1.5, np.nan], equal_nan=True)


@pytest.fixture
def tu_files(write_file):
    parts = {
        "A": "1, 2\n2, 1\n4, 5\n3, 4\n4, 3\n5, 4\n",
        "graph_indicator": "1\n1\n2\n2\n2\n",
        "graph_labels": "-1\n1\n",
        "node_labels": "6\n7\n26\n6\n6\n",
        "node_attributes": "0, 1\n2, 3\n4, 5\n6, 7\n8, 9\n",
        "edge_labels": "0\n0\n2\n1\n1\n2\n",
    }
    return {part: write_file(f"set/DS_{part}.txt", text) for part, text in parts.items()}


def test_tu_dataset(tu_files):
    data = read_dataset(*tu_files.values())
    graph = data.molecules[1]
    assert data.table["label"].tolist() == [-1, 1]
    assert (graph.labels, graph.metals, graph.bonds.tolist()) == (("26", "6", "6"), [], [[0, 1], [1, 2]])
    assert graph.node_attributes["attribute_1"].tolist() == [5, 7, 9]
    assert graph.edge_attributes["label"].tolist() == ["1", "2"]


def test_tu_files_must_agree(tu_files):
    tu_files["node_labels"].write_text("6\n")
    with pytest.raises(InputError, match="1 lines for 5 nodes"):
        read_dataset(*tu_files.values())


@pytest.mark.parametrize("marker", ["*", "C"])
def test_line_drawn_into_a_ring_is_a_haptic_bond(read_content, marker):
    text = re.sub(" ENDPTS.*", "", (INPUTS / "ferrocene_haptic_v3000.mol").read_text()).replace("*", marker)
    assert have_same_graph(read_sample("ferrocene_atomic_numbers.xyz"), *read_content("a.mol", text))


def test_hydrogen_count_field_does_not_remove_hydrogens(read_content):
    text = (
        (INPUTS / "nhc_gold_plain.mol")
        .read_text()
        .replace("2.5203    0.0000 C   0  0  0  0", "2.5203    0.0000 C   0  0  0  4")
    )
    assert list_formulas(read_content("a.mol", text)) == ["C5H8AuClN2"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("M  END", "A    8\nMes\nM  END", "abbreviation 'Mes'"),
        ("M  END", "M  ALS   2  2 F Cl  Br  \nM  END", "placeholder"),
        ("  5  6  2", "  5  6  8", "no order"),
        ("  9  9  0", "  9  8  0", "do not match its counts line"),
    ],
)
def test_query_or_inconsistent_molfile_is_rejected(read_content, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_content("a.mol", (INPUTS / "nhc_gold_plain.mol").read_text().replace(old, new))


def test_repetitive_ascii_is_not_detected_as_utf16(read_content):
    assert list_formulas(read_content("a.smi", "O." * 3000 + "Cl[Pt]")) == ["ClPt"]


def test_dense_graph_is_rejected():
    mol = build_rdkit_mol(np.full(300, 6), dict.fromkeys(nx.random_regular_graph(7, 300, seed=1).edges, 1.5))
    with pytest.raises(InputError, match="bonds per atom"):
        as_molecule(mol)
