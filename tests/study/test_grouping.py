from dataclasses import replace

import numpy as np
import pytest

from pathboost import InputError
from pathboost.molecules.io.convert import as_molecules
from pathboost.study.grouping import (
    compute_groups,
    compute_scaffold_hashes,
    describe_grouping,
    find_source_column,
    list_ligand_keys,
)
from pathboost.study.plan import Plan
from pathboost.study.run import train
from pathboost.study.splits import choose_test_rows


def add_column(data, title, values):
    return replace(data, table=data.table.assign(**{title: values}))


@pytest.fixture(scope="module")
def papers(example):
    return add_column(example.subset(slice(250)), "DOI", [f"10.1/{row // 10}" for row in range(250)])


@pytest.mark.parametrize(
    ("title", "values", "is_found"),
    [
        ("DOI", np.arange(100) % 20, True),
        ("Ref.", np.arange(100) % 20, True),
        ("paper_id", np.arange(100) % 20, True),
        ("DOI", np.arange(100) % 19, False),
        ("DOI", np.maximum(np.arange(100), 20), False),
        ("DOI", [""] * 60 + list(map(str, range(40))), True),
        ("reference electrode", np.arange(100) % 20, False),
        ("refcode", np.arange(100), False),
    ],
)
def test_a_source_column_needs_enough_sources_of_moderate_size(example, title, values, is_found):
    assert find_source_column(add_column(example.subset(slice(100)), title, values)) == (
        title if is_found else None
    )


def test_spellings_of_a_doi_are_one_group_and_each_blank_is_its_own(example):
    values = ["10.1/A", " https://doi.org/10.1/a", "doi:10.1/a", "", None, "10.1/b"]
    data = add_column(example.subset(slice(6)), "DOI", values)
    groups = compute_groups(data, Plan("gap", group_by="column", group_column="doi"))
    assert len(set(groups[:3])) == 1 and len(set(groups)) == 4


def test_the_default_holds_out_whole_sources_in_the_split_and_the_folds(papers):
    run = train(papers, Plan("gap", parameters={"recipe": "classic", "patience": 5}))
    sources = papers.table["DOI"]
    assert set(sources[run.is_test]).isdisjoint(sources[~run.is_test])
    assert run.plan.group_column == "DOI" and run.model.validation_.is_grouped
    assert "'DOI' are held out together (25 groups)" in describe_grouping(papers, run.plan)
    is_test, _ = choose_test_rows(papers, Plan("gap", group_by="none"))
    assert not set(sources[is_test]).isdisjoint(sources[~is_test])


def test_scaffolds_ignore_substituents_and_the_metal():
    smiles = [
        "Cc1ccccc1",
        "OCc1ccccc1Cl",
        "Cc1ccncc1",
        "CCO",
        "CCCC",
        "Cl[Pt]1(Cl)<-NCCN->1",
        "Br[Pd]1(C)<-NCCN->1",
    ]
    hashes = compute_scaffold_hashes(as_molecules(smiles))
    assert np.unique(hashes, return_counts=True)[1].tolist().count(2) == 3
    assert hashes[0] == hashes[1] != hashes[2] and hashes[3] == hashes[4] and hashes[5] == hashes[6]


def test_ligands_are_listed_largest_first():
    keys = list_ligand_keys(as_molecules(["Cl[Au]<-P(C)(C)C", "CP(C)(C)->[Cu]Br", "CCO"]))
    first, second = keys[0].tolist(), keys[1].tolist()
    assert keys[2] == 0
    assert first[0] == second[0] and first[1] != second[1]


def test_a_single_group_is_refused(papers):
    with pytest.raises(InputError, match="same multiplicity"):
        compute_groups(papers, Plan("gap", group_by="column", group_column="multiplicity"))
