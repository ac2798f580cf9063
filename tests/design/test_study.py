"""What is said about, and exported for, the candidates of a finished search."""

from dataclasses import replace

import pandas as pd
import pytest

from pathboost import Goal, PathBoostRegressor, enumerate_complexes, rank_candidates, read_dataset
from pathboost.design.enumeration import build_candidate_space
from pathboost.design.export import to_sdf
from pathboost.design.parents import to_designable
from pathboost.design.ranking import search_candidates
from pathboost.design.shortlist import select_diverse_rows
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.io.convert import as_molecule, as_molecules
from pathboost.study.design import DesignStudy
from pathboost.study.run import Run


def test_the_reasons_add_up_to_the_difference_from_the_parent(gap_model, training_data):
    space = build_candidate_space("Cl[Pt@SP1](Cl)([NH3])[NH3]", {"[Cl-]": ["[I-]"], "N": ["N", "CP(C)C"]})
    ranking = search_candidates(space, Goal(gap_model, minimum=2, name="gap"), include_flagged=True)
    study = DesignStudy(ranking, [Run.from_model(gap_model, "gap")], space, [training_data])
    row = ranking.table["name"].str.len().idxmax()
    amounts = dict(reason.replace("−", "-").split(": ") for reason in study.list_reasons(row))
    assert list(amounts) == ["Cl⁻ → I⁻ (×2)", "NH₃ → PMe₃ (×2)", "the rest"]
    difference = ranking.table.at[row, "gap prediction"] - gap_model.predict([space.parent])[0]
    assert sum(map(float, amounts.values())) == pytest.approx(difference, abs=0.015)
    assert study.find_neighbour(row).molecule in training_data.molecules


def test_a_diverse_list_keeps_the_best_and_skips_its_near_copies():
    ranked = as_molecules(["CCCCO", "CCC(C)O", "CC(C)CO", "CC(C)(C)O", "Nc1ccc(N)c2ccccc12"])
    assert select_diverse_rows(ranked, 2) == [0, 4]


def test_candidates_take_the_input_columns_of_the_parent():
    rows = [(f"{halide}[Au]<-N", solvent) for halide in ("F", "Cl", "Br") for solvent in ("THF", "water")] * 3
    molecules = [replace(as_molecule(smiles), values={"solvent": solvent}) for smiles, solvent in rows]
    y = [10.0 * (solvent == "water") + index / 100 for index, (_, solvent) in enumerate(rows)]
    model = PathBoostRegressor(columns=["solvent"], cv=3, patience=10, n_jobs=1).fit(molecules, y)
    candidates = enumerate_complexes(molecules[1], {"[F-]": ["[Cl-]"]})
    (row,) = rank_candidates(candidates, Goal(model, minimum=5), include_flagged=True).to_dict("records")
    assert row["solvent"] == "water"
    assert row["goal 1 prediction"] == pytest.approx(model.predict([molecules[3]])[0])


def test_sd_records_keep_the_graph_and_the_charge_whatever_the_text(example, tmp_path):
    molecules = [to_designable(molecule) for molecule in example.molecules[::40]]
    table = pd.DataFrame({"note": ["$$$$\n\nM  END"] * len(molecules)})
    (tmp_path / "designs.sdf").write_bytes(to_sdf(molecules, table))
    read = read_dataset(tmp_path / "designs.sdf").molecules
    assert compute_graph_hashes(read).tolist() == compute_graph_hashes(molecules).tolist()
    assert [molecule.charge for molecule in read] == [molecule.charge for molecule in molecules]
