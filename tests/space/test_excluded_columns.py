import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from pathboost import QuasarCluster
from pathboost.cli import commands
from pathboost.space.clustering import cluster_dataset
from pathboost.space.excluded_columns import find_excluded_columns

ROW_COUNT = 120


@pytest.fixture
def columns():
    """Orbital energies that share a large offset, three independent energies, and unrelated descriptors."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 9, (ROW_COUNT, 6)), columns=["a", "b", "c", "PC1", "PC2", "volume"])
    homo = rng.normal(-6, 4, ROW_COUNT)
    return table.assign(HOMO=homo, LUMO=homo + rng.uniform(1, 5, ROW_COUNT))


def make_dataset(example, table):
    return replace(example.subset(slice(ROW_COUNT)), table=table)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("LUMO - HOMO", ["HOMO", "LUMO"]),
        ("1240 / (LUMO - HOMO)", ["HOMO", "LUMO"]),
        ("10 ** a", ["a"]),
        ("a / b", ["a", "b"]),
        ("a - b - c", ["a", "b", "c"]),
        ("a > 5", ["a"]),
        ("a + 2 * sin(1000 * b)", []),
        ("sin(1000 * b) > 0", []),
    ],
)
def test_columns_that_determine_the_target_are_found(example, columns, formula, expected):
    table = columns.assign(y=columns.eval(formula))
    table.loc[:20, "HOMO"] = np.nan
    excluded = find_excluded_columns(make_dataset(example, table), "y", is_classification=">" in formula)
    assert (excluded.revealing, excluded.generated) == (expected, [])
    assert bool(excluded.describe_leak(["a", "LUMO"])) == bool(expected)
    assert not excluded.describe_leak(["volume"])


def test_many_unrelated_columns_reveal_nothing_about_few_rows(example):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 150))).add_prefix("x")
    assert find_excluded_columns(replace(example.subset(slice(9)), table=table), "x0").revealing == []


@pytest.mark.parametrize(
    "names", [("PCA", "cluster", "cluster_weight"), ("axis", "code", "w"), ("PC", "", "w")]
)
def test_outputs_of_a_clustering_are_found_under_any_name(example, columns, names):
    data = make_dataset(example, columns.assign(name="x"))
    table = cluster_dataset(data, columns, QuasarCluster()).build_table(*names)
    expected = [title for title in table.select_dtypes("number") if title not in columns]
    assert find_excluded_columns(replace(data, table=table), None).generated == expected


def test_command_leaves_out_revealing_columns_and_warns_if_they_are_chosen(columns, tmp_path):
    path = tmp_path / "in.csv"
    columns.assign(smiles="CCO", gap=columns["LUMO"] - columns["HOMO"]).to_csv(path, index=False)
    default, chosen = (
        CliRunner().invoke(commands, ["cluster", str(path), "--target", "gap", "--json", *options])
        for options in (["--descriptors", "table"], ["--field", "homo"])
    )
    assert "as gap follows from them: HOMO" in default.stderr and "of 6 descriptors" in default.stderr
    assert json.loads(chosen.stdout)["notes"][0].startswith("Warning: These clusters depend on HOMO")
