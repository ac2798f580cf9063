import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pathboost import PathBoostRegressor, load_model, read_dataset
from pathboost.molecules.reading import stream_dataset
from pathboost.study.screening import screen_molecules

MIXED = "id,smiles\nbad,C1CC\n=1+1,Cl[Pt]Cl\nblank,\ngold,C[Au]\nworse,((\nlast,I[Pd]I\n"


@pytest.mark.parametrize("chunk_size", [1, 4, 1000])
def test_each_input_row_gives_one_output_row_in_order(run_cli, chunk_size):
    Path("new.csv").write_text(MIXED)
    outcome = run_cli("predict gap.pathboost new.csv --chunk-size", chunk_size)
    rows = outcome.table
    assert outcome.exit_code == 0 and "Predicted 3 of 6 rows" in outcome.stderr
    assert rows["name"].tolist() == ["bad", "'=1+1", "blank", "gold", "worse", "last"]
    assert (rows["error"] == "").tolist() == (rows["prediction"] != "").tolist() == [False, True] * 3
    assert "unclosed ring" in rows["error"][0] and "Au" in rows["flags"][3]
    expected = load_model("gap.pathboost").predict(["Cl[Pt]Cl", "C[Au]", "I[Pd]I"])
    np.testing.assert_allclose(rows["prediction"][1::2].astype(float), expected)


def test_joined_structures_come_in_the_order_of_the_table(run_cli):
    Path("new.smi").write_text("Cl[Pt]Cl a\nI[Pd]I b\nC[Pd]C stray\nF[Pt]F c\n")
    Path("new.csv").write_text("id,batch\nc,3\nabsent,4\na,1\nb,2\n")
    rows = run_cli("predict gap.pathboost new.smi new.csv --chunk-size 2 --keep Batch").table
    assert rows["name"].tolist() == ["c", "absent", "a", "b", "stray"]
    assert rows["batch"].tolist() == ["3", "", "1", "2", ""]


def test_json_holds_the_rows_or_names_the_file(run_cli):
    Path("new.csv").write_text(MIXED)
    streamed = run_cli("predict gap.pathboost new.csv --json --chunk-size 2").json
    assert [row["prediction"] is None for row in streamed["predictions"]] == [True, False] * 3
    outcome = run_cli("predict gap.pathboost new.csv --json --strict -o out.csv")
    assert outcome.exit_code == 3 and outcome.json["unreadable"] == streamed["unreadable"] == 3
    assert len(pd.read_csv(outcome.json["output"])) == 6


def test_classes_keep_their_spelling_beside_unreadable_rows(run_cli):
    Path("new.csv").write_text(MIXED)
    run_cli("fit data.csv -t wide")
    rows = run_cli("predict model.pathboost new.csv").table
    assert set(rows["prediction"]) == {"", "0", "1"} and {"p(0)", "p(1)"} < set(rows)


def test_a_failure_leaves_an_earlier_output_as_it_was(run_cli):
    Path("new.csv").write_text("smiles\nC1CC\n")
    Path("out.csv").write_text("earlier")
    outcome = run_cli("predict gap.pathboost new.csv -o out.csv")
    assert outcome.exit_code == 1 and "unclosed ring" in outcome.stderr
    assert Path("out.csv").read_text() == "earlier" and not list(Path().glob(".saving*"))


def test_a_charge_column_named_in_training_is_remembered(run_cli, table):
    table.assign(z=table.index % 2).to_csv("data.csv", index=False)
    run_cli("fit data.csv -t gap --charge z --n-iter 30")
    rows = pd.read_csv(io.StringIO(run_cli("predict model.pathboost data.csv").stdout))
    expected = load_model("model.pathboost").predict(read_dataset("data.csv", charge="z"))
    np.testing.assert_allclose(rows["prediction"], expected)


def test_screening_consumes_chunks_lazily(run_cli):
    chunks = stream_dataset("data.csv", chunk_size=10)
    assert len(next(screen_molecules(load_model("gap.pathboost"), chunks))) == 10
    assert next(chunks).molecules[0].name == "m10"


def test_a_model_saved_from_python_binds_new_ligands_to_its_metal(run_cli):
    rows = "".join(f"{'C' * length}P.[Cl-],{length}\n" for length in range(1, 9))
    Path("ligands.csv").write_text("smiles,y\n" + rows)
    data = read_dataset("ligands.csv", metal="Au(I)")
    model = PathBoostRegressor("classic", n_iter=10).fit(data, data.table["y"])
    model.save("gold.pathboost")
    expected = model.predict(data)
    predicted = run_cli("predict gold.pathboost ligands.csv").table["prediction"].astype(float)
    np.testing.assert_allclose(predicted, expected)
    assert "Au" in run_cli("explain gold.pathboost CCP.[Cl-] --level path").stdout
