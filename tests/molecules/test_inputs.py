"""Every file in tests/inputs reads as expected.json says, and every public data set loads."""

import json

import networkx as nx
import pytest

from pathboost import InputError, read_dataset
from tests.molecules.samples import INPUTS, list_errors, list_formulas, list_warnings, read_sample

EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
READABLE = [name for name, case in EXPECTED.items() if "molecules" in case]


@pytest.mark.parametrize("name", READABLE)
def test_file_reads_as_expected(name):
    data = read_dataset(INPUTS / name)
    actual = [{"formula": m.formula, "metals": m.metals, "donors": m.donors} for m in data]
    assert actual == EXPECTED[name]["molecules"]
    assert not list_errors(data)
    for column, values in EXPECTED[name].get("targets", {}).items():
        assert data.table[column].tolist() == values


@pytest.mark.parametrize(
    "group", sorted({case["same_as"] for case in EXPECTED.values() if "same_as" in case})
)
def test_notations_of_one_complex_give_one_graph(group):
    first, *others = [
        read_sample(name).to_networkx() for name in READABLE if EXPECTED[name].get("same_as") == group
    ]
    assert others
    for other in others:
        assert nx.is_isomorphic(first, other, node_match=lambda a, b: a["element"] == b["element"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("refuse_bohr.xyz", "no bonds found.*bohr"), ("refuse_no_elements.gml", "no element or atomic number")],
)
def test_unusable_file_is_rejected(name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_dataset(INPUTS / name)


def test_invalid_row_is_reported_and_the_rest_are_read():
    data = read_dataset(INPUTS / "refuse_bad_row.csv")
    assert list_formulas(data) == ["Cl4Ti", "C2H6AuClS"]
    assert data.table["gap"].tolist() == [4.5, 3.75]
    (error,) = list_errors(data)
    assert "refuse_bad_row.csv, data row 2 (file line 3), open_ring" in error
    assert "unclosed ring" in error


def test_unbonded_metal_and_counter_ion_are_named():
    assert (
        "Fe has no bonds to any ligand"
        in list_warnings(read_dataset(INPUTS / "refuse_unbonded_metal.smi"))[0]
    )
    salt = read_dataset(INPUTS / "salt_large_anion.smi")
    assert "C24H20B" in list_warnings(salt)[0]
    assert salt.molecules[0].charge == 1


def test_only_real_geometries_have_coordinates():
    for name in ("ptbpy.xyz", "ptbpy.mol2", "sdf_latin1.sdf"):
        assert read_sample(name).coordinates is not None
    for name in ("ptbpy_v2000_aromatic.mol", "hcoco4_explicit_h.mol", "ptbpy_dative.smi"):
        assert read_sample(name).coordinates is None


@pytest.mark.parametrize(
    ("path", "size", "error_count", "target"),
    [
        ("tm_gsspin", 2260, 0, "splitting"),
        ("moleculenet/BBBP.csv", 2039, 11, "p_np"),
        ("moleculenet/ESOL_delaney-processed.csv", 1128, 0, "measured log solubility in mols per litre"),
        ("tu/MUTAG.zip", 188, 0, "label"),
        ("tu/BZR.zip", 405, 0, "label"),
        ("tu/PTC_FM.zip", 349, 0, "label"),
    ],
)
def test_public_data_set_loads(shared_data, path, size, error_count, target):
    data = read_dataset(shared_data / path)
    assert (len(data), len(list_errors(data)), data.rank_target_columns()[0]) == (size, error_count, target)


def test_files_from_drawing_programs(shared_data):
    actual = {m.name: (m.formula, len(m.donors)) for m in read_dataset(shared_data / "formats")}
    assert actual.pop("ABAFUF") == ("C18H24Cl2N2Pd", 4)
    assert actual.pop("ferrocene_1") == ("C12H14Fe", 10)
    assert actual.pop("ruthenium complex") == ("C12H12Cl4Ru2", 9)
    assert actual.pop("CPLX_0001") == ("C10H12MgN2O8", 6)
    assert actual.pop("fe_carbonyl_6") == ("C6FeO6", 6)
    assert actual.pop("ligand") == ("C5H7O2", 0)  # acac_ref.mol2
    assert list(actual.values()) == [("C7H8ClIrN4O", 5)]


def test_coordination_numbers_agree_with_tmqm(shared_data):
    data = read_dataset(shared_data / "tmqm/tmQM_X.xyz.gz", shared_data / "tmqm/tmQM_y.csv", n_jobs=1)
    assert (len(data), list_errors(data)) == (12_682, [])
    assert (data.table["MND"] == [len(molecule.donors) for molecule in data]).mean() > 0.95
