import numpy as np
import pandas as pd

from pathboost import Dataset
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.io.duplicates import find_duplicates
from pathboost.study.data_warnings import collect_warnings, detect_target_leakage, get_tabular_inputs
from pathboost.study.plan import Plan

RNG = np.random.default_rng(0)
HOMO, LUMO, NOISE = RNG.normal(size=(3, 400))


def join_warnings(smiles, observed):
    data = Dataset(as_molecules(smiles), pd.DataFrame({"y": observed}))
    data.problems += find_duplicates(data)
    plan = Plan("y", classes=isinstance(observed[0], str))
    return " ".join(warning.message for warning in collect_warnings(data, plan))


def test_a_clean_data_set_gets_no_warning():
    smiles = ["C" * a + "O" + "C" * b + "N" for a in range(1, 11) for b in range(1, 11)]
    assert join_warnings(smiles, NOISE[:100]) == ""


def test_duplicates_outliers_and_rare_metals_are_named():
    smiles = ["C" * length for length in range(1, 20)] + ["CC", "Cl[Pt]Cl"]
    text = join_warnings(smiles, [*NOISE[:19], 500.0, 0.0])
    assert "repeat an earlier molecule: 1" in text
    assert "(500)" in text and "Pt (1)" in text and "only 21 molecules" in text


def test_rare_classes_are_named():
    assert "odd (1)" in join_warnings(["C" * length for length in range(1, 13)], ["usual"] * 11 + ["odd"])


def test_an_input_that_leaks_the_target_is_detected():
    (warning,) = detect_target_leakage(pd.DataFrame({"in Hartree": HOMO / 27.2, "other": NOISE}), HOMO)
    assert "'in Hartree' alone" in warning


def test_inputs_that_leak_the_target_together_are_detected():
    (warning,) = detect_target_leakage(pd.DataFrame({"HOMO": HOMO, "LUMO": LUMO}), LUMO - HOMO)
    assert "Together, 'HOMO', 'LUMO'" in warning


def test_an_input_that_fixes_the_sign_or_the_class_is_found():
    inputs = pd.DataFrame({"spin": np.where(HOMO > 0, 1, 5)})
    assert "sign" in detect_target_leakage(inputs, HOMO)[0]
    assert "gives the target away" in detect_target_leakage(inputs, np.where(HOMO > 0, "low", "high"))[0]


def test_ids_noise_and_empty_columns_are_not_leakage():
    inputs = pd.DataFrame({"id": [f"m{row}" for row in range(400)], "noise": NOISE, "empty": np.nan})
    assert detect_target_leakage(inputs, HOMO) == []


def test_only_inputs_in_use_are_checked(example):
    plan = Plan("y", parameters={"columns": ["gap"], "use_charge": False})
    assert list(get_tabular_inputs(example, plan)) == ["gap", "multiplicity"]
    assert list(get_tabular_inputs(example, Plan("y", parameters={"recipe": "classic"}))) == []
