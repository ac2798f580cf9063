import numpy as np
import pytest

from pathboost.molecules.chemistry.editing import strip_to_connectivity
from pathboost.molecules.io.convert import as_molecule
from pathboost.paths.terms import PATH_KINDS
from pathboost.study.descriptions import describe_metal_centre, describe_term
from pathboost.study.explainer import Explainer
from pathboost.study.levels import Level
from pathboost.study.plan import Plan
from pathboost.study.run import train
from pathboost.study.search import filter_terms
from pathboost.study.whatif import toward


@pytest.fixture(scope="module")
def explainer(example):
    return Explainer(train(example.subset(slice(0, None, 4)), Plan("gap", "eV", parameters={"n_iter": 150})))


@pytest.fixture(scope="module")
def molecules(explainer):
    return explainer.run.data.molecules


def test_a_swap_is_measured_against_the_complex_without_its_geometry(explainer, molecules):
    molecule = molecules[3]
    scored = explainer.score_swaps(molecule)
    swaps = explainer.list_swaps(molecule)
    before, after = explainer.model.predict([strip_to_connectivity(molecule), swaps[-1].build_molecule()])
    assert scored["change"].iloc[-1] == pytest.approx(after - before)
    assert scored["swap"].is_unique and (toward(scored, 2)["score"] - 2).abs().is_monotonic_increasing


def test_equal_ligands_are_one_choice_and_isomers_are_two(explainer):
    molecule = as_molecule("Cl[Pt](Cl)(<-n1ccccc1I)<-n1cccc(I)c1")
    parts = {swap.removed for swap in explainer.list_swaps(molecule)}
    assert parts == {"Pt", "Cl⁻", "2-I-pyridine", "3-I-pyridine"}
    assert {swap.removed for swap in explainer.list_swaps(molecule) if swap.copy_count == 2} == {"Cl⁻"}
    assert explainer.list_swaps(as_molecule("CCO")) == []


@pytest.mark.parametrize("level", Level)
def test_the_table_of_contributions_sums_to_each_prediction(explainer, molecules, level):
    table = explainer.build_contribution_table(molecules[:5], level=level)
    totals = table.groupby("name", sort=False)["contribution (gap / eV)"].sum()
    assert totals.to_numpy() == pytest.approx(explainer.model.predict(molecules[:5]))


def test_molecules_found_for_a_term_have_the_term_and_the_metal(explainer, molecules):
    path = filter_terms(explainer.get_ranking("Ni", True), kinds=["ligand path"]).index[0]
    rows = explainer.find_molecules_with_term(path, "Ni", 5).index
    assert len(rows) and all(molecules[row].metals == ["Ni"] for row in rows)
    assert all(explainer.model.locate(path, molecules[row]) for row in rows)


def test_filters_combine_and_the_search_ignores_case_and_dashes(explainer):
    ranking = explainer.get_path_ranking(None)
    found = filter_terms(ranking, " n–c ", elements=["N"], lengths=[3])
    assert len(found) and all("N-C" in "-".join(each) and len(each) == 3 for each in found["elements"])
    assert filter_terms(ranking.iloc[:0], "C", ["N"]).empty


def test_paths_can_be_kept_alone_and_metal_paths_include_shared_ones(explainer):
    ranking = explainer.get_ranking(None, True)
    assert set(filter_terms(ranking, paths_only=True)["kind"]) == set(PATH_KINDS)
    assert set(filter_terms(ranking, kinds=["metal path"])["kind"]) == {"metal path", "shared path"}


def test_the_support_of_a_term_is_split_among_the_metals(explainer):
    for path in explainer.get_ranking(None, True).index[::25]:
        shares = [explainer.count_support(path, metal) for metal in explainer.metal_counts]
        assert sum(shares) == explainer.count_support(path, None)


def test_predictions_give_the_value_of_each_large_term(explainer, molecules):
    largest = explainer.explain(molecules[0]).terms.iloc[0]
    reasons = explainer.get_prediction_table(tuple(molecules)).filter(like="largest terms").iloc[0, 0]
    assert reasons.startswith(f"{largest['path']} = {largest['value']:.4g} (")


def test_the_centre_is_described_as_a_chemist_would():
    cisplatin = as_molecule("[NH3]->[Pt](<-[NH3])(Cl)Cl")
    assert (
        describe_metal_centre(cisplatin) == "Pt: formal oxidation state +2, d count 8, coordination number 4."
    )


def test_the_sentence_states_the_effect_of_a_planted_path(example):
    data = example.subset(slice(0, None, 3))
    data.table["planted"] = [-0.5 * (each.metals == ["Ni"] and "Cl" in each.donors) for each in data]
    plan = Plan("planted", "eV", split="none", parameters={"recipe": "classic", "n_iter": 100})
    assert "lowers the predicted planted by 0.5 eV" in describe_term(
        Explainer(train(data, plan)), "Ni-Cl", "Ni"
    )


def test_similar_molecules_are_other_training_rows(explainer, molecules):
    row = explainer.training_rows[0]
    nearest = explainer.find_similar_molecules(molecules[row], 4)
    assert (
        len(nearest) == 4
        and row not in nearest.index
        and np.isin(nearest.index, explainer.training_rows).all()
    )
