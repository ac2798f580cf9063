from dataclasses import replace

import numpy as np
import pytest

from pathboost import InputError, PathBoostRegressor
from pathboost.paths.counting import count_paths
from pathboost.paths.terms import PATH_KINDS


@pytest.fixture(scope="module", params=["enriched", "classic"])
def model(request, example):
    return PathBoostRegressor(request.param).fit(example.molecules[::2], example.table["gap"][::2])


def test_terms_and_atoms_sum_to_the_prediction(model, example):
    molecules = example.molecules[1::150]
    molecules += [replace(molecule, coordinates=None) for molecule in molecules[:3]]
    contributions = model.contributions(molecules)
    predictions = model.predict(molecules)
    assert contributions.total == pytest.approx(predictions, abs=1e-12)
    for row, molecule in enumerate(molecules):
        explanation = model.explain(molecule)
        terms = explanation.terms
        assert explanation.baseline + terms["contribution"].sum() == pytest.approx(
            predictions[row], abs=1e-12
        )
        assert explanation.atoms.shape == (len(molecule.to_networkx()),)
        assert explanation.atoms.sum() == pytest.approx(
            terms["contribution"][terms["occurrences"].map(bool)].sum()
        )
        assert terms["path"].is_unique
        columns = [contributions.paths.index(path) for path in terms["path"]]
        assert contributions.matrix.toarray()[row, columns] == pytest.approx(terms["contribution"].to_numpy())


def test_occurrences_match_the_elements_of_their_path(model, example):
    molecule = example.molecules[7]
    graph = molecule.to_networkx()
    terms = model.explain(molecule).terms
    paths = terms[terms["kind"].isin(PATH_KINDS)]
    assert len(paths)
    for path, count, occurrences in zip(paths["path"], paths["value"], paths["occurrences"], strict=True):
        assert len(occurrences) == count == model.term_values([molecule], [path]).iloc[0, 0]
        assert sorted(occurrences) == sorted(model.locate(path, molecule))
        for atoms in occurrences:
            assert all(map(graph.has_edge, atoms, atoms[1:], strict=False))
            element_atom_pairs = zip(model.term(path).elements, atoms, strict=True)
            assert all(element in ("M", molecule.elements[atom]) for element, atom in element_atom_pairs)


def test_effects_support_and_spread_are_those_of_the_training_contributions(model, example):
    molecules = [molecule for molecule in example.molecules[::2] if molecule.metals == ["Pt"]]
    table = model.importance("contribution", metal="pt")
    table = table[[model.term(path).is_count for path in table["path"]]].head(5)
    contributions = model.contributions(molecules)
    values = model.term_values(molecules, table["path"])
    for path, spread, support in zip(table["path"], table["raw"], table["support"], strict=True):
        column = contributions.matrix.toarray()[:, contributions.paths.index(path)]
        assert (spread, support) == pytest.approx((column.std(), (values[path] > 0).sum()))
        effect = model.effect(path, "Pt")
        expected = values.assign(c=column).groupby(path)["c"].mean()
        assert effect["value"].tolist() == expected.index.tolist()
        assert effect["effect"].to_numpy() == pytest.approx(expected.to_numpy())


def test_importance_adds_up_over_metals_and_along_the_tree(model):
    absolute = model.importance().set_index("path")
    assert absolute["importance"].iloc[0] == 100
    assert absolute["importance"].is_monotonic_decreasing
    assert absolute["stability"].between(0, 1).all()
    by_metal = sum(model.importance(metal=metal)["raw"].sum() for metal in model.metals_)
    assert by_metal == pytest.approx(absolute["raw"].sum(), rel=0.01)
    relative = model.importance("relative").set_index("path")["raw"]
    assert (relative <= absolute["raw"][relative.index] + 1e-12).all()
    tree = model.importance("subtree").set_index("path")
    children = tree.groupby("parent")["raw"].sum().reindex(tree.index, fill_value=0)
    assert tree["raw"].to_numpy() == pytest.approx((tree["own"] + children).to_numpy())
    assert not set(model.metals_) & set(model.importance(bare_metals=False)["path"])
    with pytest.raises(InputError, match="'U' was not in the training data"):
        model.importance(metal="U")


@pytest.mark.parametrize("recipe", ["classic", "enriched"])
def test_identical_terms_are_one_group(recipe):
    smiles = [
        f"{halide}[Au]<-{ligand}"
        for halide in ("F", "Cl", "Br", "I", "C", "O")
        for ligand in ("N#CC", "P(C)(C)C", "S")
    ]
    model = PathBoostRegressor(recipe, n_iter=6).fit(smiles * 20, [5 * ("N" in each) for each in smiles * 20])
    best = model.importance(bare_metals=False).iloc[0]
    assert best["path"] == "Au-N"
    assert {"Au-N-C", "Au-N-C-C"} <= set(best["same_as"])


def test_a_true_cause_is_stable_and_noise_is_not(example):
    counts, names = count_paths(example.molecules)
    y = counts.toarray()[:, names.index("Ni-N")] + np.random.default_rng(0).normal(0, 0.5, len(example))
    table = PathBoostRegressor().fit(example.molecules, y).importance()
    assert table["path"][0] == "Ni-N"
    assert table["stability"][0] > 0.95
    assert table["stability"][1:].mean() < 0.8


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("Cl[U](Cl)Cl", "unseen metal U"),
        ("C[Te](C)->[Au]Cl", "unseen element Te"),
        ("CCO", "no metal"),
        ("Cl[Au]<-N1N=NN=N1", "short paths are unseen"),
        ("[Pt+6](<-N)<-N", "unseen charge +6"),
    ],
)
def test_flags_give_their_reason(model, smiles, reason):
    assert reason in "; ".join(model.explain(smiles).flags)


def test_an_unseen_donor_is_flagged_and_training_molecules_are_not(model, example):
    assert not any(model.applicability(example.molecules[::2]))
    small = PathBoostRegressor(model.recipe, n_iter=3).fit(["Cl[Au]<-NCS", "Cl[Au]<-N"], [1, 2])
    assert "unseen donor S on Au" in small.applicability(["Cl[Au]SC"])[0]
    with pytest.raises(InputError, match="n_iter=None"):
        small.predict_interval(["Cl[Au]SC"])
