from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pathboost import Dataset, InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.io.convert import as_molecules
from pathboost.study.plan import Plan
from pathboost.study.splits import choose_test_rows, compute_row_hashes, get_principal_metals


def make_alcohols(lengths, **columns):
    return Dataset(as_molecules(["C" * length + "O" for length in lengths]), pd.DataFrame(columns))


@pytest.mark.parametrize("split", ["random", "per-metal"])
@pytest.mark.parametrize("seed", range(3))
def test_identical_molecules_stay_on_one_side(example, split, seed):
    data = example.subset(np.tile(np.arange(200), 2))
    is_test, _ = choose_test_rows(data, Plan("gap", split=split, seed=seed))
    keys = compute_graph_hashes(data.molecules)
    assert not set(keys[is_test]) & set(keys[~is_test])
    assert is_test.mean() == pytest.approx(0.2, abs=0.04)


def test_split_depends_on_the_seed_but_not_on_the_order_of_rows(example):
    is_test, _ = choose_test_rows(example, Plan("gap"))
    assert (choose_test_rows(example.subset(slice(None, None, -1)), Plan("gap"))[0][::-1] == is_test).all()
    assert (choose_test_rows(example, Plan("gap", seed=1))[0] != is_test).any()


def test_each_metal_gives_its_share(example):
    is_test, _ = choose_test_rows(example, Plan("gap", split="per-metal", test_share=0.3))
    counts = pd.Series(is_test).groupby(get_principal_metals(example.molecules)).agg(["sum", "size"])
    assert ((counts["sum"] - 0.3 * counts["size"]).abs() <= 1.5).all()


def test_whole_metals_are_held_out(example):
    is_test, _ = choose_test_rows(example, Plan("gap", split="metals", test_values=["Pt"]))
    assert is_test.tolist() == ["Pt" in molecule.metals for molecule in example]


def test_every_class_is_trained_on():
    data = make_alcohols(range(1, 22), y=["common"] * 20 + ["rare"])
    is_test, _ = choose_test_rows(data, Plan("y", classes=True, test_share=0.5))
    assert is_test.sum() == 10 and not is_test[-1]


def test_a_column_split_moves_and_names_duplicates_of_test_molecules():
    data = make_alcohols([1, 2, 3, 1, 4], y=range(5), fold=[0.0, 1.0, 2.0, 2.0, np.nan])
    is_test, moved = choose_test_rows(
        data, Plan("y", split="column", split_column="fold", test_values=["0", "1"])
    )
    assert is_test.tolist() == [True, True, False, True, False] and moved == [data.molecules[1].name]


def test_two_spellings_of_a_reactant_are_duplicates():
    substrates = ["Brc1ccccc1", "c1ccc(Br)cc1", "Clc1ccccc1", "", "Brc1ccccc1"]
    molecules = [
        replace(molecule, values={"substrate": text})
        for molecule, text in zip(as_molecules(["CP"] * 4 + ["CCP"]), substrates, strict=True)
    ]
    hashes = compute_row_hashes(molecules, ["substrate"])
    assert pd.factorize(hashes)[0].tolist() == [0, 0, 1, 2, 3]
    assert [compute_row_hashes([molecule], ["substrate"])[0] for molecule in molecules] == hashes.tolist()


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [("set", ["c"], "to test on"), ("set", ["a", "b"], "to train on"), ("sett", ["a"], "no column 'sett'")],
)
def test_an_unusable_split_is_rejected(column, values, cause):
    data = make_alcohols([1, 2], y=[1, 2], set=["a", "b"])
    with pytest.raises(InputError, match=cause):
        choose_test_rows(data, Plan("y", split="column", split_column=column, test_values=values))
