import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors
from typer.testing import CliRunner

from pathboost import InputError, QuasarCluster
from pathboost.cli import commands
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.reading import read_rows
from pathboost.space.clustering import cluster_dataset
from pathboost.space.descriptors import (
    compute_path_descriptors,
    computed_descriptors,
    select_table_descriptors,
)
from pathboost.space.evenness import measure_evenness

CISPLATIN = "[NH3]->[Pt](<-[NH3])(Cl)Cl"
TABLE = """id,smiles,size,twice,same,w,yield
a,CCO,1,2,5,1,10
b,CCCO,2,4,5,1,20
c,c1ccccc1,4,8,5,2,35
d,CCN,8,16,5,1,5
e,CCCl,9,18,5,0,60
f,CC(=O)O,,,5,1,44
"""


def test_computed_descriptors_of_known_molecules():
    platin, pyridine = computed_descriptors(as_molecules([CISPLATIN, "c1ccncc1"])).to_dict("records")
    sphere = ["metal group", "metal period", "coordination number", "N donors", "halogen donors", "O donors"]
    assert [platin[name] for name in sphere] == [10, 6, 4, 2, 2, 0]
    assert (platin["heavy atoms"], platin["NH and OH hydrogens"]) == (5, 6)
    assert (pyridine["aromatic rings"], pyridine["coordination number"]) == (1, 0)
    assert pyridine["molecular weight"] == pytest.approx(79.04, abs=0.01)
    assert pyridine["polar surface area"] == pytest.approx(12.89)
    assert np.isnan(pyridine["metal group"])


def test_computed_descriptors_of_organic_molecules_match_rdkit():
    smiles = [
        *["C1CO1", "C1CN1", "O=C1C=CC(=O)C=C1", "O=c1cccc[nH]1", "c1ccc2[nH]ccc2c1", "c1ccoc1", "CC#N", "O"],
        *["C[N+](C)(C)C", "c1ccccc1[N+](=O)[O-]", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "O=C1C=CC(=O)N1", "NCC(=O)O"],
    ]
    references = {
        "polar surface area": rdMolDescriptors.CalcTPSA,
        "aromatic rings": rdMolDescriptors.CalcNumAromaticRings,
        "share of sp3 carbon": rdMolDescriptors.CalcFractionCSP3,
        "NH and OH hydrogens": rdMolDescriptors.CalcNumLipinskiHBD,
        "molecular weight": rdMolDescriptors.CalcExactMolWt,
    }
    expected = [[compute(Chem.MolFromSmiles(each)) for compute in references.values()] for each in smiles]
    np.testing.assert_allclose(
        computed_descriptors(as_molecules(smiles))[list(references)], expected, atol=0.01
    )
    assert computed_descriptors(as_molecules(["C"])).loc[0, "polar surface area"] == 0


def test_descriptors_of_graphs_that_are_not_molecules():
    graphs = [nx.star_graph(3), nx.cycle_graph(5)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: "odd" if node % 2 else "even" for node in graph}, "kind")
    table = computed_descriptors(as_molecules(graphs))
    assert table[["nodes", "edges", "end nodes", "nodes labelled even"]].values.tolist() == [
        [4, 3, 3, 2],
        [5, 5, 0, 3],
    ]


def test_path_descriptors_keep_the_highest_support():
    table = compute_path_descriptors(as_molecules([CISPLATIN, "Cl[Pt](Cl)(Cl)Cl"]), max_paths=2)
    assert table.to_dict("list") == {"Pt": [1, 1], "Pt-Cl": [2, 4]}
    with pytest.raises(InputError, match="no metal"):
        compute_path_descriptors(as_molecules(["CCO"]))


def test_only_selected_rows_are_clustered(example):
    rows = np.flatnonzero(example.table["metal"] == "Pt")
    descriptors = select_table_descriptors(example, ["gap"])
    clustering = cluster_dataset(example, descriptors, QuasarCluster(maxcomp=2), rows=rows)
    table = clustering.build_table("Z", "code", "")
    assert list(table) == [*example.table, "Z1", "Z2", "code"]
    assert table["code"].dropna().index.tolist() == rows.tolist()
    assert (
        table["code"].dropna().tolist()
        == QuasarCluster(maxcomp=2).fit_predict(descriptors.iloc[rows]).tolist()
    )
    assert set(clustering.select_diverse_rows(10)) <= set(rows)


def test_added_columns_never_repeat_an_existing_title(example):
    clustering = cluster_dataset(example, select_table_descriptors(example), QuasarCluster(maxcomp=1))
    table = clustering.build_table("Z", "Gap", "Z1")
    assert list(table) == [*example.table, "Z1", "Gap (2)", "Z1 (2)"]
    assert clustering.build_diverse_table(table, 4)["Gap (2)"].nunique() == 4
    assert "'Gap (2)'" in clustering.describe_renaming("Z", "Gap", "Z1")
    assert not clustering.describe_renaming("Z", "code", "weight")


def test_table_keeps_bounds():
    data = read_rows([{"smiles": "CCO", "IC50": ">100"}, {"smiles": "CCCN", "IC50": "7.5"}])
    clustering = cluster_dataset(data, computed_descriptors(data.molecules), QuasarCluster())
    assert clustering.build_table()["IC50"].tolist() == [">100", "7.5"]


@pytest.mark.parametrize(
    ("distribution", "shape", "expected"),
    [
        ("uniform", (400, 1), "is fairly even"),
        ("lognormal", (400, 1), "is biased"),
        ("normal", (200, 3), "is fairly even"),
        ("normal", (20, 3), "cannot tell"),
    ],
)
def test_evenness_verdict(example, distribution, shape, expected):
    values = getattr(np.random.default_rng(0), distribution)(size=shape)
    descriptors = pd.DataFrame(values).add_prefix("x")
    clustering = cluster_dataset(example.subset(slice(shape[0])), descriptors, QuasarCluster())
    assert expected in measure_evenness(clustering).headline


def test_isomers_stay_on_one_side_of_a_cluster_split(example):
    is_test = (
        cluster_dataset(example, select_table_descriptors(example), QuasarCluster())
        .split_by_cluster()
        .to_numpy()
    )
    keys = compute_graph_hashes(example.molecules)
    assert is_test.any() and not set(keys[is_test]) & set(keys[~is_test])


@pytest.fixture
def run_cluster(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    return lambda *options: CliRunner().invoke(commands, ["cluster", str(tmp_path / "in.csv"), *options])


def test_command_reports_excluded_descriptors(run_cluster):
    result = run_cluster("--descriptors", "table", "--weight-field", "W", "--ncodes", "2", "--prefix", "PC")
    table = pd.read_csv(io.BytesIO(result.stdout_bytes))
    assert list(table)[-3:] == ["PC1", "cluster", "cluster_weight"]
    assert table["cluster"].tolist()[:2] + table["cluster"].tolist()[3:5] == list("aabb")
    assert np.average(table["PC1"], weights=table["w"]) == pytest.approx(0, abs=1e-9)
    for note in ["weights: yield, w.", "do not vary: same.", "other descriptors: twice.", "size (1)"]:
        assert note in result.stderr


def test_command_writes_a_diverse_subset_of_selected_rows(run_cluster, tmp_path):
    output = tmp_path / "out.csv"
    result = run_cluster(
        "--field", "Size", "--where", "id=A,b,d", "--diverse", "2", "--split", "0.3", "-o", str(output)
    )
    assert result.exit_code == 0
    table = pd.read_csv(output)
    assert table["id"].tolist() == ["d", "a"]
    assert set(table["cluster_split"]) <= {"train", "test"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--field", "mass"], "mass"),
        (["--where", "id=z"], "No row has 'z'"),
        (["--where", "id"], "COLUMN=VALUE"),
        (["--weight-field", "size"], "no number for f"),
        (["--diverse", "7"], "1 to 6"),
    ],
)
def test_command_error_names_its_cause(run_cluster, options, cause):
    error = run_cluster(*options).exception
    assert isinstance(error, InputError) and cause in str(error)


def test_command_never_overwrites_its_input(run_cluster, tmp_path):
    assert isinstance(run_cluster("-o", str(tmp_path / "in.csv")).exception, InputError)
    assert (tmp_path / "in.csv").read_text() == TABLE


def test_training_weights_do_not_depend_on_test_rows(example):
    data = example.subset(slice(200))
    descriptors = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    is_test = np.arange(200) % 5 == 0
    moved = descriptors.add(100 * is_test, axis=0)
    first, second = (
        cluster_dataset(data, each, QuasarCluster()).compute_training_weights(is_test)
        for each in (descriptors, moved)
    )
    assert np.array_equal(first, second, equal_nan=True)
    assert np.array_equal(np.isnan(first), is_test)
