"""Bounds, uncertainties, exponents and units in table cells."""

import numpy as np
import pytest

from pathboost import InputError
from pathboost.molecules.archive import load_dataset, save_dataset
from pathboost.molecules.reading import read_rows, stream_dataset
from pathboost.molecules.tables.number_parsing import parse_number
from pathboost.molecules.tables.units import find_title_unit
from tests.molecules.samples import list_warnings


def read_columns(columns):
    rows = zip(*columns.values(), strict=True)
    return read_rows(
        [{"smiles": "C" * size, **dict(zip(columns, row, strict=True))} for size, row in enumerate(rows, 1)]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.25±0.3", 1.25),
        ("1.25 +/- 0.3 μM", 1.25),
        ("1.25 eV ± 0.1", 1.25),
        ("1.25 (±0.3)", 1.25),
        ("−1.25(12)", -1.25),
        ("(1.25 ± 0.3) × 10⁻³ M", 0.00125),
        ("1.25(3)e-3", 0.00125),
        ("1.25x10-3", 0.00125),
        ("1.25·10³ M⁻¹ s⁻¹", 1250),
        ("1.25D-03", 0.00125),
        ("10⁻⁵", 1e-5),
        ("~5", 5),
        ("298K", 298),
        ("12 µg/mL", 12),
        *((text, None) for text in ("2h", "3D", "1a", "10-20", "2 × 103", "(5)", ">5", "1.2.3", "5 apples")),
    ],
)
def test_parse_number(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("IC50（µM）", "µM"),
        ("IC50 (nM) in HeLa", "nM"),
        ("E(ox) (V)", "V"),
        ("dG_kcal/mol", "kcal/mol"),
        ("yield, %", "%"),
        *((title, "") for title in ("Fe(V) fraction", "lambda_min", "logS (mol/L)", "tau(s*10^-6)")),
    ],
)
def test_find_title_unit(title, expected):
    assert find_title_unit(title) == expected


def test_bounds_survive_selection_storage_and_export(tmp_path):
    data = read_columns({"y": ["> 100", "", "≤0.01", "5", "≥1e3 "]}).with_target("y")
    save_dataset(data, tmp_path / "data.npz")
    loaded = load_dataset(tmp_path / "data.npz")
    assert loaded.table["y"].tolist() == [100, 0.01, 5, 1000]
    assert loaded.get_censoring("Y").tolist() == [1, -1, 0, 1]
    assert loaded.subset([2, 1]).format_table()["y"].tolist() == ["5", "<0.01"]
    assert (loaded.roles, loaded.reading, loaded.problems) == (data.roles, data.reading, data.problems)


def test_relation_and_unit_columns_apply_to_their_own_value_column():
    data = read_columns(
        {
            "MW": ["10", "20", "30"],
            "IC50": ["100", "2", "50"],
            "IC50 relation": [">", "", "<"],
            "year": ["2001", "2002", "2003"],
            "IC50 units": ["nM", "uM", "nM"],
        }
    )
    assert list(data.bounds) == ["IC50"]
    assert data.get_censoring("IC50").tolist() == [1, 0, -1]
    assert (data.table["IC50"].tolist(), data.get_unit("IC50")) == ([100, 2000, 50], "nM")


def test_relation_column_without_a_name_applies_to_the_target():
    data = read_columns({"IC50": ["100", "2"], "qualifier": [">", "="], "year": ["2001", "2002"]})
    assert list(data.bounds) == ["IC50"]


@pytest.mark.parametrize(
    ("title", "cells", "expected", "unit"),
    [
        ("gap", ["3.1 eV", "2.9 eV", "3050 meV"], [3.1, 2.9, 3.05], "eV"),
        ("gap / eV", ["3.1", "0.1 Ha", "96.485 kJ mol⁻¹"], [3.1, 2.72114, 1], "eV"),
        ("T_K", ["300", "25 °C"], [300, 298.15], "K"),
        ("IC50 [µM]", ["1", ">1 mM", "500 nM"], [1, 1000, 0.5], "µM"),
        ("time", ["1 h", "2 h", "30 min"], [1, 2, 0.5], "h"),
        ("yield", ["85", "40", "92%"], [85, 40, 92], ""),
        ("yield", ["85%", "40%", "0", "50"], [85, 40, 0, 50], "%"),
    ],
)
def test_mixed_units_are_converted(title, cells, expected, unit):
    data = read_columns({title: cells})
    assert data.table[title].tolist() == pytest.approx(expected, rel=1e-4)
    assert data.get_unit(title) == unit


@pytest.mark.parametrize(
    "cells", [["2 eV", "3 eV", "300 nm"], ["2 µM", "3 µM", "4 µg/mL"], ["2900 meV", "3050 meV", "3.1"]]
)
def test_cell_that_cannot_be_converted_is_named_and_unused(cells):
    data = read_columns({"y": cells})
    (warning,) = list_warnings(data)
    assert f"'{cells[2]}' in column 'y'" in warning
    assert len(data.with_target("y")) == 2
    assert parse_number(data.molecules[2].values["y"]) is None


def test_later_chunks_and_later_reads_keep_the_unit(write_file):
    path = write_file("a.csv", "smiles,T\nC,300 K\nCC,25 °C\n")
    chunks = list(stream_dataset(path, chunk_size=1))
    assert [chunk.table["T"][0] for chunk in chunks] == [300, 298.15]
    assert read_rows([{"smiles": "C", "T": "0 °C"}], reading=chunks[0].reading).table["T"][0] == 273.15


@pytest.mark.parametrize("template", ["{:.2f}", "{:.2f} sh", "{0:.2f}-{0:.1f}"])
def test_nearly_unique_numbers_are_never_classes(template):
    data = read_columns({"y": [*map(template.format, np.linspace(1, 9, 12)), *["inactive"] * 20]})
    assert not data.is_class_target("y")
    with pytest.raises(InputError, match="nearly unique numbers"):
        data.with_target("y", classes=True)


def test_bounds_alone_are_class_labels():
    data = read_columns({"y": ["<10", ">10", "<10"]})
    assert data.is_class_target("y")
    assert data.with_target("y", classes=True).table["y"].tolist() == ["<10", ">10", "<10"]


def test_letter_case_distinguishes_symbols_but_not_classes():
    data = read_columns({"part": ["Co", "CO", "Co"], "active": ["Y", "y", "n"]})
    assert data.table["part"].tolist() == ["Co", "CO", "Co"]
    assert data.with_target("active", classes=True).table["active"].tolist() == ["Y", "Y", "n"]
