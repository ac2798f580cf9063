"""The division of a prediction among groups, paths and atoms."""

from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

from pathboost import InputError, PathBoostClassifier, PathBoostRegressor
from pathboost.explain.attribution import NO_PATH, Attribution
from pathboost.explain.element_paths import ElementPaths
from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents
from pathboost.molecules.io.convert import as_molecule
from pathboost.paths.families import FAMILIES
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.vocabulary import Vocabulary
from tests.shuffling import shuffle_atoms

UNUSUAL_SMILES = [
    "Br[Pd]1(Br)<-[Cl][Pt](Br)(Br)<-[Cl]1",
    "Cl[Au]<-NCCCCCCCCCCF",
    "CC(=O)Oc1ccccc1",
    "[H][H]",
    "[Pt]",
]


@pytest.fixture(scope="module")
def sample(example):
    return example.subset(slice(None, None, 5))


@pytest.fixture(scope="module")
def default_model(sample):
    return PathBoostRegressor(target_transform="none").fit(sample.molecules, sample.table["gap"])


@pytest.fixture(scope="module", params=["enriched", "classic", "attributes", "trees"])
def model(request, sample, default_model):
    if request.param == "enriched":
        return default_model
    return PathBoostRegressor(request.param, n_iter=25).fit(sample.molecules, sample.table["gap"])


def assert_levels_add_up(explanation):
    total = explanation.prediction - explanation.baseline
    for table in (explanation.groups, explanation.paths, explanation.terms, explanation.shares):
        assert table["contribution"].sum() == pytest.approx(total, abs=1e-9)
    groups = explanation.groups
    assert groups["group"].is_unique
    assert sorted(sum(groups["atoms"], ())) == list(range(len(explanation.atoms)))
    assert explanation.paths["path"].iloc[-1] == NO_PATH
    by_group = explanation.shares.groupby("group")["contribution"].sum().reindex(groups.index, fill_value=0)
    assert by_group.tolist() == pytest.approx(groups["contribution"].tolist(), abs=1e-9)
    by_term = explanation.shares.groupby("term")["contribution"].sum()
    assert by_term.tolist() == pytest.approx(explanation.terms["contribution"].tolist(), abs=1e-9)


def test_every_level_adds_up_and_batches_agree_with_single_molecules(model, example):
    molecules = [example.molecules[7], *map(as_molecule, UNUSUAL_SMILES)]
    by_path = model.contributions(molecules, level="path")
    by_group = model.group_contributions(molecules)
    assert by_path.total == pytest.approx(model.contributions(molecules).total, abs=1e-9)
    for row, molecule in enumerate(molecules):
        explanation = model.explain(molecule)
        assert_levels_add_up(explanation)
        columns = [by_path.paths.index(path) for path in explanation.paths["path"]]
        assert by_path.matrix.toarray()[row, columns] == pytest.approx(
            explanation.paths["contribution"], abs=1e-9
        )
        expected = [explanation.baseline, *explanation.groups["contribution"]]
        assert by_group["contribution"][by_group["row"] == row].tolist() == pytest.approx(expected, abs=1e-9)


def test_a_ligand_opens_into_paths_and_a_path_into_terms(default_model, example):
    molecule = example.molecules[7]
    explanation = default_model.explain(molecule)
    ligand = explanation.groups.iloc[1]
    paths = explanation.select_paths(1)
    assert ligand["contribution"] == pytest.approx(explanation.atoms[list(ligand["atoms"])].sum())
    assert paths["contribution"].sum() == pytest.approx(ligand["contribution"])
    path, contribution, occurrences = paths.iloc[0]
    assert explanation.select_terms(1, path)["contribution"].sum() == pytest.approx(contribution)
    assert {"-".join(molecule.elements[atom] for atom in atoms) for atoms in occurrences} == {path}
    assert all(atoms[-1] in ligand["atoms"] for atoms in occurrences)
    located = default_model.locate(path, molecule, level="path")
    assert len(located) == default_model.term_values([molecule], [path], level="path").iloc[0, 0]
    behind = default_model.compute_path_terms(path, [molecule]).set_index("path")["contribution"]
    expected = explanation.select_terms(path=path).set_index("path")["contribution"]
    assert behind.reindex(expected.index, fill_value=0).tolist() == pytest.approx(expected.tolist(), abs=1e-9)


def test_atom_order_changes_nothing(default_model, example):
    for molecule in example.molecules[3::400]:
        first, second = (default_model.explain(each) for each in (molecule, shuffle_atoms(molecule, 0)))
        assert first.groups["group"].tolist() == second.groups["group"].tolist()
        assert np.sort(first.atoms) == pytest.approx(np.sort(second.atoms), abs=1e-6)
        first_paths, second_paths = (each.paths.set_index("path")["contribution"] for each in (first, second))
        assert first_paths.to_dict() == pytest.approx(second_paths.to_dict(), abs=1e-6)


def test_equivalent_atoms_have_equal_values(default_model):
    for smiles in ("Cl[Pt]1(Cl)<-n2ccccc2-c2ccccn->12", "CC1=CC(C)=O->[Ni]2(O1)OC(C)=CC(C)=O->2"):
        molecule = as_molecule(smiles)
        hashes = nx.weisfeiler_lehman_subgraph_hashes(
            molecule.to_networkx(), node_attr="element", iterations=8
        )
        values = default_model.explain(molecule).atoms
        value_by_class = {hashes[atom][-1]: value for atom, value in enumerate(values)}
        assert len(value_by_class) < 0.6 * molecule.n_atoms
        assert values == pytest.approx([value_by_class[hashes[atom][-1]] for atom in range(len(values))])


def test_atoms_pass_their_share_to_the_shortest_paths(example):
    for molecule in [*example.molecules[::200], as_molecule(UNUSUAL_SMILES[1])]:
        paths = ElementPaths(Graphs([molecule], Inputs()))
        graph = molecule.to_networkx()
        metal = int(molecule.metal_atoms[0])
        for atom, parent in enumerate(find_hydrogen_parents(molecule).tolist()):
            shortest = list(nx.all_shortest_paths(graph, metal, parent)) if atom != metal else []
            names = Counter("-".join(molecule.elements[each] for each in path[:6]) for path in shortest)
            row = paths.atom_fractions[[atom]].tocoo()
            actual = {paths.names[column]: value for column, value in zip(row.col, row.data, strict=True)}
            assert actual == pytest.approx({name: count / len(shortest) for name, count in names.items()})


def test_counts_lie_on_their_atoms_and_environments_on_their_centre():

    molecule = as_molecule("Cl[Au]<-NCC(F)(F)O")
    graphs = Graphs([molecule], Inputs())
    vocabulary, values = Vocabulary.discover(
        graphs, [FAMILIES[key] for key in ("anchored", "molecule", "environment")]
    )

    def compute_atom_values(name):
        contributions = values.astype(bool).multiply(np.array(vocabulary.names) == name).astype(float).tocsc()
        return Attribution(vocabulary, graphs, contributions).totals.atoms[:8].tolist()

    assert compute_atom_values("N and O count") == [0, 0, 0.5, 0, 0, 0, 0, 0.5]
    assert compute_atom_values("Au-N-C") == [0, 0, 0.5, 0.5, 0, 0, 0, 0]
    assert compute_atom_values("charge") == [0] * 8
    environment = next(name for name in vocabulary.names if "F×2" in name)
    assert compute_atom_values(environment)[4] == pytest.approx(0.9)


def test_groups_are_named_as_chemists_name_them(default_model):
    groups = default_model.explain("Cl[Pd](Cl)(<-P(c1ccccc1)(c1ccccc1)c1ccccc1)<-n1cc(F)cc(Br)c1").groups
    assert set(groups["group"]) == {"Pd", "Cl⁻", "Cl⁻ #2", "PPh₃", "C₅H₃BrFN (κN)", "whole molecule"}
    assert Chem.CanonSmiles("Fc1cncc(Br)c1") in set(groups["smiles"])
    groups = default_model.explain("Oc1ccc2ccccc2c1-c1ccccc1C(F)(F)F").groups
    assert dict(zip(groups["group"], groups["kind"], strict=True)) == {
        "C₁₀H₆ ring system": "ring system",
        "C₆H₄ ring system": "ring system",
        "OH": "substituent",
        "CF₃": "substituent",
        "whole molecule": "whole molecule",
    }


@pytest.mark.parametrize("recipe", ["enriched", "classic"])
def test_plain_graphs_have_groups_and_paths(recipe):
    graphs = [nx.lollipop_graph(3, size) for size in range(1, 13)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: "ab"[node % 2] for node in graph}, "colour")
    model = PathBoostRegressor(recipe, n_iter=20, label="colour").fit(graphs, np.arange(12))
    explanation = model.explain(graphs[8])
    assert_levels_add_up(explanation)
    assert {"3-node ring system", "9-node branch"} <= set(explanation.groups["group"])
    assert model.importance(level="path")["importance"][0] == 100
    assert model.compute_ligand_effects(graphs).empty


def test_a_smiles_column_is_a_group_of_its_own():
    solvents = ["CCO", "CCCCO", "ClCCl", "ClC(Cl)Cl", "CCCl", "CCCCCC"]
    molecules = [
        replace(as_molecule(f"{halide}[Au]<-N"), values={"solvent": solvent})
        for halide in ("F", "Cl", "Br", "I")
        for solvent in solvents
    ]
    y = [molecule.values["solvent"].count("Cl") for molecule in molecules]
    explanation = PathBoostRegressor(columns=["solvent"], n_iter=30).fit(molecules, y).explain(molecules[3])
    assert_levels_add_up(explanation)
    assert explanation.groups.set_index("group")["contribution"].abs().idxmax() == "solvent"
    assert explanation.inputs["solvent"][0].formula == "CHCl3"


def test_the_other_class_has_opposite_effects(sample):
    model = PathBoostClassifier(n_iter=40).fit(sample.molecules, sample.table["gap"] > 2)
    assert_levels_add_up(model.explain(sample.molecules[0], target_class=False))
    for compute_table, key in (
        (lambda label: model.importance(level="path", target_class=label), "path"),
        (lambda label: model.compute_ligand_effects(sample.molecules, target_class=label), "key"),
    ):
        first, second = (compute_table(label).set_index(key).sort_index() for label in (False, True))
        assert first["effect"].abs().max() > 0
        assert first["effect_low"].tolist() == pytest.approx((-second["effect_high"]).tolist())
    with pytest.raises(InputError, match="level must be"):
        model.importance(level="ligand")
