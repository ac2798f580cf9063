"""Binding of ligands to a metal, charge columns, format overrides and the reading record."""

import json

import pytest
from typer.testing import CliRunner

from pathboost import InputError, read_dataset
from pathboost.cli import commands
from pathboost.molecules.archive import save_dataset
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.diagnostics import ProblemKind
from pathboost.molecules.reading import read_rows, stream_dataset
from tests.molecules.samples import list_errors, list_formulas

PPY = "[c-]1ccccc1-c1ccccn1"
BPY = "c1ccc(-c2ccccn2)nc1"
EMITTERS = f"L1,L2,L3,Charge,wavelength\n{PPY},{PPY},{BPY},1,590\n{PPY},{PPY},{PPY},0,510\n"
WATER_XYZ = "3\n\nO 0 0 0\nH 0.96 0 0\nH -0.24 0.93 0\n"


def list_identities(data):
    return list(
        zip(compute_graph_hashes(data.molecules).tolist(), (each.charge for each in data), strict=True)
    )


def test_ligands_without_a_metal_are_reported(read_content):
    assert read_content("a.csv", EMITTERS).needs_metal
    assert not read_content("a.csv", EMITTERS, metal="").needs_metal
    data = read_content("a.csv", EMITTERS, metal="Ir")
    assert not data.problems
    assert ["".join(molecule.donors) for molecule in data] == ["CCNNNN", "CCCNNN"]
    with pytest.raises(InputError, match="neither a metal"):
        read_content("a.csv", EMITTERS, metal="Xx")


def test_ligand_column_that_starts_blank_is_used(read_content):
    data = read_content("a.csv", "L1,L2,y\n" + "CP(C)C,,1\n" * 201 + "CP(C)C,[Cl-],2\n", metal="Au")
    assert data.molecules[-1].donors == ["Cl", "P"]


def test_mostly_invalid_ligand_column_gives_errors_and_no_partial_complexes(read_content):
    data = read_content("a.csv", "L1,L2\nCP(C)C,chloride\nCP(C)C,bromide\nCP(C)C,[I-]\n", metal="Au")
    assert (list_formulas(data), len(list_errors(data))) == (["C3H9AuIP"], 2)


def test_reading_record_repeats_the_read(read_content, write_file):
    data = read_content("a.csv", EMITTERS, metal="Ir")
    reading = json.loads(json.dumps(data.reading))
    expected = list_identities(data)
    (chunk,) = stream_dataset(write_file("b.csv", EMITTERS), reading=reading)
    assert list_identities(chunk) == expected
    assert list_identities(read_rows([{"L1": BPY, "L2": PPY, "L3": PPY}], reading=reading)) == expected[:1]
    typed = read_rows([{"smiles": f"{PPY}.{PPY}.{BPY}"}, {"smiles": "Cl[Au]P(C)(C)C"}], reading=reading)
    assert list_identities(typed)[0] == expected[0]
    assert typed.molecules[1].metals == ["Au"]


def test_donor_overrides_are_remembered_without_the_smiles(read_content):
    text = "ligands,y\n[S-]C#N.CP(C)C,1\n"
    for index, symbol in ((0, "S"), (2, "N")):
        data = read_content("a.csv", text, metal="Au", donors={"[S-]C#N": [index]})
        assert data.molecules[0].donors == sorted(["P", symbol])
        assert "#" not in json.dumps(data.reading)
        typed = read_rows([{"ligands": "CP(C)C.N#C[S-]"}], reading=data.reading)
        assert typed.molecules[0].donors == data.molecules[0].donors
    with pytest.raises(InputError, match="no donor atom 7"):
        read_content("a.csv", text, metal="Au", donors={"[S-]C#N": [7]})


def test_metal_column_with_oxidation_states_blanks_and_errors(read_content):
    data = read_content(
        "a.csv", "metal ion,smiles\nCu(II),NCCN\nNi2+,NCCN.[Ni+2]\n,NCCN\nXx,NCCN\nPt,Cl[Au]Cl\n"
    )
    assert list_formulas(data) == ["C2H8CuN2", "C2H8N2Ni", "C2H8N2", "AuCl2"]
    assert [molecule.charge for molecule in data][:2] == [2, 2]
    assert "'Xx' in column 'metal ion' is not a metal" in list_errors(data)[0]


def test_metal_column_that_describes_complexes_has_no_role(read_content):
    assert read_content("a.csv", "metal,smiles\nAu,Cl[Au]P(C)(C)C\n").roles.metal is None


def test_metal_is_bound_to_ligands_in_structure_files(read_content):
    assert list_formulas(read_content("a.smi", "NCCN en\n", metal="Cu")) == ["C2H8CuN2"]
    assert read_content("a.xyz", WATER_XYZ, metal="Cu").molecules[0].donors == ["O"]


def test_charge_from_oxidation_state_and_counterion_columns(read_content):
    rows = ["2.0E+00,,", ",2[Cl-],", ",,", "2,,1", "3,[Cl-].[Cl-],"]
    text = "ligands,Oxidation state,Counter-ion,charge\n" + "".join(f"NCCN.NCCN.NCCN,{row}\n" for row in rows)
    data = read_content("a.csv", text, metal="Co")
    assert [molecule.charge for molecule in data] == [2, 2, None, 1, 3]
    conflicts = [problem.position for problem in data.problems if problem.kind is ProblemKind.CHARGE_CONFLICT]
    assert conflicts == [3, 4]
    assert read_content("a.csv", "smiles,ox state\nCl[Pt](Cl)(Cl)Cl,II\n").molecules[0].charge == -2


def test_rejected_charge_column_stays_rejected(read_content):
    data = read_content("a.csv", "smiles,Charge\nC,-2000\nCC,1000\nCCC,1\n")
    assert read_rows([{"smiles": "CCC", "Charge": "1"}], reading=data.reading).molecules[0].charge == 0


def test_format_overrides(read_content):
    text = "name:smiles:y:z\nname:Molecule:gap\na:CCO:1,234\n"
    data = read_content("a.csv", text, delimiter=":", header_row=2, decimal=",")
    assert (data.table["gap"].tolist(), data.origins[0].row) == ([1.234], "data row 1 (file line 3)")
    assert read_content("a.csv", text, reading=data.reading).table.equals(data.table)
    assert len(read_content("b.csv", "Molecule,gap\nCCO,1\nCCN,2\n", reading=data.reading)) == 2
    assert read_content("a.csv", 'smiles,y\nCCO,"1,234"\n', decimal=".").table["y"][0] == 1234
    assert list(read_content("a.csv", "CCO,a\nCCN,b\n", header_row=0).table) == ["column 1", "column 2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "nope"}, "not a known encoding"),
        ({"encoding": "ascii"}, "not valid text"),
        ({"delimiter": ";;"}, "one character"),
        ({"decimal": ";"}, "decimal mark"),
        ({"header_row": -1}, "line number"),
        ({"header_row": 9}, "that row is empty"),
    ],
)
def test_invalid_overrides_are_rejected(read_content, options, message):
    with pytest.raises(InputError, match=message):
        read_content("a.csv", "smiles,name\nC,Å\n", **options)


def test_ids_are_joined_to_an_outer_directory(write_file, tmp_path):
    write_file("runs/2/1/opt.xyz", WATER_XYZ)
    write_file("runs/1/1/opt.xyz", "2\n\nH 0 0 0\nF 0.92 0 0\n")
    data = read_dataset(write_file("a.csv", "id,y\n1,5\n2,6\n"), tmp_path / "runs")
    assert list_formulas(data) == ["FH", "H2O"]
    assert [molecule.name for molecule in read_dataset(tmp_path / "runs")] == ["1/1", "2/1"]


def test_duplicates_conflict_only_in_the_columns_that_differ(read_content):
    data = read_content("a.csv", "smiles,num,y\nCCO,1,5\nOCC,2,5\nC(O)C,3,6\nC(C)O,4,\n")
    assert data.with_target("y").count_duplicates("y") == (2, 1)


def test_isomers_and_notes_are_stored(read_content, tmp_path):
    data = read_content("a.csv", "smiles\nCl[Pt@SP2](Cl)([NH3])[NH3].O\nCCO\n")
    save_dataset(data, tmp_path / "data.npz")
    isomer, ethanol = read_dataset(tmp_path / "data.npz")
    assert isomer.trans_pairs.tolist() == data.molecules[0].trans_pairs.tolist()
    assert isomer.notes == data.molecules[0].notes != ()
    assert (ethanol.trans_pairs, ethanol.notes) == (None, ())


def test_inspect_prints_column_roles_and_how_to_give_the_metal(write_file):
    path = str(write_file("a.csv", EMITTERS))
    output = CliRunner().invoke(commands, ["inspect", path]).stdout
    assert all(text in output for text in ("ligand: L1, L2, L3", "charge: Charge", "--metal Ir"))
    arguments = ["inspect", path, "--json", "--metal", "Ir", "--donors", f"{BPY}=10", "--header-row", "1"]
    result = json.loads(CliRunner().invoke(commands, arguments).stdout)
    assert (result["needs_metal"], "".join(result["molecules"][0]["donors"])) == (False, "CCNNN")
