import numpy as np
import pytest

from pathboost.molecules.io.convert import as_molecule
from pathboost.plots.charts.waterfall import plot_difference_waterfall, plot_explanation_waterfall
from pathboost.plots.drawing import fold_hydrogen_values
from pathboost.study.explainer import Explainer
from pathboost.study.levels import Level, Scope, tabulate_atom
from pathboost.study.plan import Plan
from pathboost.study.run import train


@pytest.fixture(scope="module")
def explainer(example):
    return Explainer(train(example.subset(slice(0, None, 6)), Plan("gap", "eV", parameters={"n_iter": 80})))


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize("top", [1, 1000])
def test_waterfalls_end_at_the_prediction(explainer, level, top):
    first, second = explainer.data.molecules[:2]
    start, end = explainer.model.predict([first, second])
    scope = Scope(level, merges_copies=True)
    table = explainer.get_table(second, scope)
    changes = explainer.get_difference(first, second, scope)
    for figure in (
        plot_explanation_waterfall(table, scope, explainer.explain(second).baseline, explainer.scale, top),
        plot_difference_waterfall(changes, scope, start, ("a", "a"), explainer.scale, top),
    ):
        bars = figure.data[0]
        assert bars.base[-1] + bars.x[-1] == pytest.approx(end)


@pytest.mark.parametrize("merges_copies", [False, True])
def test_a_group_is_the_sum_of_its_paths_and_a_path_of_its_terms(explainer, merges_copies):
    molecule = as_molecule("Cl[Pt](Cl)(<-n1ccccc1)<-n1ccccc1")
    groups = explainer.get_table(molecule, Scope(merges_copies=merges_copies))
    assert len(groups) == (4 if merges_copies else 6)
    for group, group_total in groups["contribution"].items():
        paths = explainer.get_table(molecule, Scope(Level.PATHS, group, None, merges_copies))
        assert paths["contribution"].sum() == pytest.approx(group_total)
        for path, path_total in paths["contribution"].items():
            terms = explainer.get_table(molecule, Scope(Level.TERMS, group, path, merges_copies))
            assert terms["contribution"].sum() == pytest.approx(path_total)


def test_a_comparison_counts_the_copies_of_each_ligand(explainer):
    pair = [as_molecule(smiles) for smiles in ("Cl[Pt](Cl)(<-N)<-N", "Cl[Pt](I)(<-N)<-N")]
    changes = explainer.get_difference(*pair, Scope(merges_copies=True)).set_index("name")
    assert changes.loc["Cl⁻", ["before", "after"]].tolist() == [2, 1]
    assert changes.loc["I⁻", ["before", "after"]].tolist() == [0, 1]
    assert changes["change"].sum() == pytest.approx(np.diff(explainer.model.predict(pair)).item())


def test_the_terms_through_an_atom_sum_to_its_colour(explainer):
    molecule = as_molecule("Cl[Pt](Cl)(<-NC)<-n1ccccc1")
    explanation = explainer.explain(molecule)
    atoms = np.flatnonzero(molecule.numbers > 1)
    totals = [tabulate_atom(explanation, molecule, atom)["contribution"].sum() for atom in atoms]
    assert totals == pytest.approx(fold_hydrogen_values(molecule, explanation.atoms)[atoms])
