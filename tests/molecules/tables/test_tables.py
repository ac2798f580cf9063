"""Table parsing, column detection, target selection and CSV export."""

import io

import numpy as np
import pandas as pd
import pytest

from pathboost import InputError, read_dataset
from pathboost.molecules.diagnostics import ProblemKind
from pathboost.molecules.io.export import to_csv
from tests.molecules.samples import list_errors, list_formulas, list_warnings

CLEAN = "name,smiles,gap\nMüller 25 °C,CCO,1.5\nb,Cl[Au]P(C)(C)C,-0.25\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read_column(read_content, cells, separator=";"):
    rows = "".join(f'{"C" * size}{separator}"{cell}"\n' for size, cell in enumerate(cells, 1))
    return read_content("a.csv", f"smiles{separator}y\n{rows}")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",,\r\n,,,\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("-", "−").replace("1.5", "15E-1"),
        CLEAN.replace("1.5", "1.5 eV").replace("0.25", "0.25 eV"),
        "Results, final\nExported:,2024\n\n" + CLEAN,
        "Our data, by hand, 2024\nSecond title, too\n" + SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        "# " + CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_csv_reads_as_the_clean_file(read_content, content):
    data = read_content("a.csv", content)
    assert data.table.equals(read_content("clean.csv", CLEAN).table)
    assert data.table["name"][0] == "Müller 25 °C"
    assert data.table["gap"].tolist() == [1.5, -0.25]
    assert all(problem.kind is ProblemKind.ENCODING for problem in data.problems)


@pytest.mark.parametrize(("name", "encoding"), [("η5-Cp −1", "utf-8"), ("2 Å", "cp1252"), ("5 µM", "cp1252")])
def test_encoding_is_detected_from_few_non_ascii_characters(read_content, name, encoding):
    assert read_content("a.csv", f"name,smiles\n{name},C\n".encode(encoding)).molecules[0].name == name


def test_truncated_utf16_is_rejected(read_content):
    with pytest.raises(InputError, match="not valid text"):
        read_content("a.csv", CLEAN.encode("utf-16")[:-1])


def test_workbook_and_parquet_read_as_the_csv(read_content, tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        pd.DataFrame({"Notes": ["by us"]}).to_excel(workbook, sheet_name="About", index=False)
        frame.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert read_dataset(tmp_path / name).table.equals(read_content("a.csv", CLEAN).table)


def test_oversized_sheet_is_rejected(tmp_path):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "smiles"
    workbook.active["XFD1048576"] = "x"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="stray value"):
        read_dataset(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2,345"], [1.234, 2.345]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1 234,5", "1,5e-3"], [1234.5, 0.0015]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.5", "n/a", "-", "#DIV/0!", "n.d.", ""], [1.5, *[np.nan] * 5]),
    ],
)
def test_number_formats(read_content, cells, numbers):
    assert np.array_equal(read_column(read_content, cells).table["y"], numbers, equal_nan=True)


def test_ambiguous_numbers_stay_text(read_content):
    data = read_column(read_content, ["1,234", "2,345"], ",")
    assert "thousands" in list_warnings(data)[0]
    with pytest.raises(InputError, match="no numbers"):
        data.with_target("y")


def test_text_that_looks_like_a_number_or_a_blank_is_preserved(read_content):
    data = read_content("a.csv", "id,smiles,cation\n007,C,Na\n1e5,CC,K\n")
    assert data.table[["id", "cation"]].to_numpy().tolist() == [["007", "Na"], ["1e5", "K"]]


def test_row_with_too_many_cells_is_reported(read_content):
    data = read_content("a.csv", "smiles,gap\nC,1.5\nCC,2,5\nCCC,3\n")
    assert list_formulas(data) == ["CH4", "C3H8"]
    assert "data row 2 (file line 3): the row has 3 cells" in list_errors(data)[0]


def test_unclosed_quotation_mark_raises(read_content):
    with pytest.raises(InputError, match="line 2 opens a quotation mark"):
        read_content("a.csv", 'smiles,note,gap\nC,"open,1\nCC,b,2\nCCC,c,3\n')


@pytest.mark.parametrize(
    "text", ["CCO,1.5\nCCN,2\n", "CCO\nCCN\n", "smiles\nCCO |$;;a$|\nCCN\n", "CCO 1\nCCN 2\n"]
)
def test_table_without_a_header_or_with_one_column(read_content, text):
    assert list_formulas(read_content("a.txt", text)) == ["C2H6O", "C2H7N"]


def test_roles_are_guessed_and_can_be_changed(read_content):
    text = "Code,solvent SMILES,Structure,Total charge,Spin multiplicity,ox\n"
    text += "a,O,Cl[Au]Cl,1-,triplet,3\nb,O,CC[O-],,,1\n"
    data = read_content("a.csv", text)
    assert (data.roles.smiles, data.roles.id) == (("Structure",), "Code")
    assert [(m.charge, m.multiplicity) for m in data] == [(-1, 3), (-1, None)]
    data = read_content("a.csv", text, smiles="solvent smiles", id="", charge="ox", multiplicity="")
    assert [(m.name, m.formula, m.charge, m.multiplicity) for m in data][1] == ("row 2", "H2O", 1, None)
    with pytest.raises(InputError, match=r"no column 'nope'.*'Code'"):
        read_content("a.csv", text, charge="nope")


def test_one_column_per_ligand(read_content):
    data = read_content("a.csv", "L1,L2,L3,gap\nc1ccncc1,[Cl-],,1\nN,O,CP(C)C,2\n")
    assert data.roles.smiles == ("L1", "L2", "L3")
    assert list_formulas(data) == ["C5H5ClN", "C3H14NOP"]


def test_duplicates_are_kept_and_conflicts_named(read_content):
    data = read_content("a.csv", "name,smiles,gap\na,CCO,1\nb,OCC,2\n")
    assert len(data) == 2
    assert "of 'a', with conflicting values (gap 2 against 1)" in list_warnings(data)[0]


def test_rows_without_a_usable_target_are_reported(read_content):
    data = read_column(read_content, ["1,5", "failed", "", "inf", "2"])
    assert (data.rank_target_columns(), data.is_class_target("y")) == (["y"], False)
    selected = data.with_target("y")
    assert selected.table["y"].tolist() == [molecule.values["y"] for molecule in selected] == [1.5, 2]
    assert selected.tabulate_problems()["row"].tolist() == [
        f"data row {row} (file line {row + 1})" for row in (2, 3, 4)
    ]
    assert "'failed', which is not a number" in list_errors(selected)[0]
    assert (len(data), data.problems) == (5, [])


def test_class_targets(read_content):
    data = read_column(read_content, ["1", "", "0", "1"])
    assert data.is_class_target("y")
    assert data.with_target("y", classes=True).table["y"].map(str).tolist() == ["1", "0", "1"]
    assert read_column(read_content, ["high", "low"]).is_class_target("y")


def test_csv_export_neutralises_formulas_and_leaves_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", "-CH3", " @x", "-1.5", "ok"], "b": [-1.0, 2, 3, 4, np.nan]})
    assert to_csv(frame).decode().splitlines() == [
        "'=a,b",
        "'=1+1,-1.0",
        "'-CH3,2.0",
        "' @x,3.0",
        "-1.5,4.0",
        "ok,",
    ]
    assert frame["=a"][0] == "=1+1"
