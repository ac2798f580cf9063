"""The tables in tests/cases, as they are and as they are saved in other usual ways."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from pathboost import InputError, read_dataset
from pathboost.molecules.diagnostics import ProblemKind
from tests.molecules.samples import list_errors, list_formulas, list_warnings

CASES = Path(__file__).parents[2] / "cases"
READABLE_TABLES = sorted({path.name for path in CASES.glob("*.csv")} - {"reaction.csv", "shift_jis.csv"})


def read_case(name, **options):
    return read_dataset(CASES / name, **options)


def list_causes(data, kind):
    return [problem.cause for problem in data.problems if problem.kind is kind]


def test_scaffold_column_is_not_the_molecule():
    data = read_case("scaffold_column.csv")
    assert (data.roles.smiles, data.molecules[0].formula) == (("SMILES_Ligands",), "C16H15ClN3O")
    assert data.needs_metal
    assert data.suggest_input_columns() == []


@pytest.mark.parametrize(
    ("name", "used", "unused", "inputs"),
    [
        (
            "ligand_and_substrate.csv",
            "ligand_smiles",
            ["substrate_smiles", "product_smiles"],
            ["substrate_smiles"],
        ),
        ("reactant_product.csv", "reactant_smiles", ["product_smiles"], []),
        ("solvent_case.csv", "solute_smiles", ["solvent_smiles"], ["solvent_smiles"]),
    ],
)
def test_used_and_unused_smiles_columns_are_named(name, used, unused, inputs):
    data = read_case(name)
    assert (data.roles.smiles, list(data.roles.other_smiles), data.roles.id) == ((used,), unused, None)
    (cause,) = list_causes(data, ProblemKind.UNUSED_SMILES)
    assert all(title in cause for title in (used, *unused))
    assert data.suggest_input_columns() == inputs
    assert not data.needs_metal
    assert not any(problem.is_duplicate for problem in data.problems)


def test_only_smiles_column_is_the_molecule():
    assert read_case("only_substrate.csv").molecules[0].formula == "C3H9AuClP"


def test_solvents_that_differ_in_case_are_distinct():
    assert {"C1CCCCC1", "c1ccccc1"} <= set(read_case("solvent_case.csv").table["solvent_smiles"])


def test_metal_column_is_detected():
    data = read_case("metal_column.csv")
    assert data.roles.metal == "Metal"
    assert [molecule.metals for molecule in data] == [[metal] for metal in data.table["Metal"]]
    assert all(molecule.donors == ["N", "N"] for molecule in data)
    assert not data.problems


def test_isomers_are_not_duplicates():
    assert read_case("cis_trans.csv").count_duplicates("y") == (0, 0)


@pytest.mark.parametrize(
    ("name", "target", "bound"),
    [("censored_majority.csv", "IC50", 50), ("censored_relation.csv", "Standard Value", 100)],
)
def test_bounds_are_numbers_with_censoring(name, target, bound):
    data = read_case(name)
    assert (data.rank_target_columns(), data.is_class_target(target)) == ([target], False)
    data = data.with_target(target)
    assert len(data) == 40
    assert data.get_censoring(target).any()
    assert data.get_censoring(target).tolist() == (data.table[target] == bound).astype(int).tolist()


def test_number_spellings():
    data = read_case("number_spellings.csv")
    assert data.table.iloc[0, 1:].tolist() == [1.25, 1.25, 1.25, 0.00125]
    assert data.get_unit("unit") == "µM"


def test_stray_unit_is_converted_to_that_of_the_title():
    data = read_case("mixed_kj.csv")
    assert data.table["dG (kcal/mol)"].tolist() == pytest.approx([13.1, 12.9, 54 / 4.184])
    assert "'54.0 kJ/mol'" in list_warnings(data)[0]


@pytest.mark.parametrize(
    ("name", "target", "cell", "values"),
    [
        ("mixed_mev.csv", "gap", "'3050 meV'", [3.1, 2.9]),
        ("mixed_percent.xlsx", "yield", "'92%'", [0.85, 0.4, 0.1]),
    ],
)
def test_stray_unit_among_bare_numbers_is_named(name, target, cell, values):
    data = read_case(name)
    (warning,) = list_warnings(data)
    assert "data row 3" in warning
    assert cell in warning
    assert data.with_target(target).table[target].tolist() == values


def test_class_labels_ignore_letter_case():
    assert set(read_case("class_case.csv").table["activity"]) == {"active", "inactive"}


def test_numeric_column_with_a_blank_outranks_a_complete_category():
    assert read_case("one_missing_target.csv").rank_target_columns()[0] == "logS"


def test_one_letter_title_overrides_the_structure_only_on_request():
    data = read_case("q_column.csv")
    assert [molecule.charge for molecule in data] == [0, 0]
    assert len(list_causes(data, ProblemKind.CHARGE_CONFLICT)) == 2
    assert [molecule.charge for molecule in read_case("q_column.csv", reading=data.reading)] == [0, 0]
    data = read_case("q_column.csv", charge="Q")
    assert [molecule.charge for molecule in data] == [1, -1]
    assert [molecule.charge for molecule in read_case("q_column.csv", reading=data.reading)] == [1, -1]


def test_inchi_column():
    assert list_formulas(read_case("inchi.csv")) == ["C2H6O", "C6H6", "CH4O"]


def test_reaction_smiles_is_rejected_by_name():
    with pytest.raises(InputError, match="reaction SMILES"):
        read_case("reaction.csv")


def test_typographic_characters():
    data = read_case("typographic.csv")
    assert not list_errors(data)
    assert (data.molecules[1].formula, data.molecules[3].formula) == ("C4H12ClN", "C5H12AuO2P")
    assert data.table["E"].tolist() == [-0.52, -0.31, -0.4, 0.12, 0.2, 0.3]


def test_legacy_encoding_is_named_and_can_be_overridden():
    (cause,) = list_causes(read_case("shift_jis.csv"), ProblemKind.ENCODING)
    assert "read as macroman" in cause or "read as windows-1252" in cause
    assert "set the encoding" in cause
    data = read_case("shift_jis.csv", encoding="cp932")
    assert data.table["電位"][0] == -0.15
    assert not data.problems
    assert read_case("shift_jis.csv", reading=data.reading).table.equals(data.table)
    assert read_case("typographic.csv", reading=data.reading).table["E"][0] == -0.52


def test_unstated_charge():
    data = read_case("unstated_charge.csv")
    assert [molecule.charge for molecule in data][:3] == [2, 0, 2]
    flagged = [problem.name for problem in data.problems if problem.kind is ProblemKind.OXIDATION_STATE]
    assert flagged == ["plain", "PtCl8", "PtCl"]


def test_note_that_changes_a_molecule_is_stored_on_it():
    molecule = read_case("dotted_ammines.smi").molecules[0]
    assert molecule.formula == "Cl2H6N2Pt"
    assert molecule.notes


def test_irlum_ligand_that_holds_sodium_displaces_no_other(shared_data, write_file):
    lines = (shared_data / "irlum/IrLumDB.csv").read_text(encoding="utf-8").splitlines()
    path = write_file("row.csv", f"{lines[0]}\n{lines[4]}\n")
    assert list_formulas(read_dataset(path)) == ["C94H60N6Na3O12P2S4"]
    assert "".join(read_dataset(path, metal="Ir").molecules[0].donors) == "CCNNPP"


def test_pt_nmr_is_joined_by_directory_without_its_charge_column(shared_data):
    data = read_dataset(shared_data / "pt_nmr")
    assert (len(data), data.roles.id, data.roles.charge) == (122, "Complex ID", None)
    assert list_formulas(data)[:2] == ["Cl4Pt", "BrCl3Pt"]
    assert all(molecule.coordinates is not None for molecule in data)


def summarize_dataset(data):
    molecules = [(molecule.name, molecule.formula, molecule.donors, molecule.charge) for molecule in data]
    return molecules, data.roles, data.format_table().to_csv()


@pytest.mark.parametrize("name", READABLE_TABLES)
def test_case_saved_in_other_ways_reads_the_same(name, write_file, tmp_path):
    rows = list(csv.reader((CASES / name).read_text(encoding="utf-8").splitlines()))
    paths = [tmp_path / "table.xlsx"]
    pd.DataFrame(rows).to_excel(paths[0], header=False, index=False, startrow=1)
    for file_name, delimiter, encoding in (("table.csv", ";", "utf-8-sig"), ("table.txt", "\t", "utf-16")):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([["Results of 2024"], [], *rows])
        paths.append(write_file(file_name, text.getvalue().encode(encoding)))
    expected = summarize_dataset(read_case(name))
    for path in paths:
        assert summarize_dataset(read_dataset(path)) == expected
