"""A model that is fitted on a `Dataset` uses its bounds, and reads new input as its table was read."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from pathboost import InputError, PathBoostRegressor, load_model
from pathboost.estimators.dataset_context import find_censoring
from pathboost.molecules.reading import read_rows

ROWS = [
    {"L1": first, "L2": second, "gap": index}
    for index, (first, second) in enumerate(
        product(["CP(C)C", "CCP(CC)CC", "c1ccncc1"], ["[Cl-]", "[Br-]", "[I-]"])
    )
]


def test_typed_ligands_and_table_rows_get_the_answer_of_the_training_table(tmp_path):
    data = read_rows(ROWS, metal="Au")
    PathBoostRegressor("classic", n_iter=20).fit(data, data.table["gap"]).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    expected = model.predict(data)
    assert np.ptp(expected) > 3
    assert model.reading_ == data.reading
    for X in ([f"{row['L1']}.{row['L2']}" for row in ROWS], ROWS, pd.DataFrame(ROWS)):
        assert model.predict(X) == pytest.approx(expected)
    assert model.predict(["Cl[Au]<-P(C)(C)C", ROWS[1], "[I-].CP(C)C"]) == pytest.approx(expected[:3])
    assert model.explain("CP(C)C.[Cl-]").prediction == pytest.approx(expected[0])
    with pytest.raises(InputError, match="position 1: invalid SMILES"):
        model.predict(["CCO", "C((.[Cl-]"])


def test_the_bounds_of_a_column_follow_the_target_through_a_monotonic_function():
    cells = [">100", "7.5", "<0.1", "20"]
    data = read_rows([{"smiles": "C" * (index + 1), "IC50": cell} for index, cell in enumerate(cells)])
    assert find_censoring(data, data.table["IC50"]).tolist() == [1, 0, -1, 0]
    assert find_censoring(data, -np.log10(data.table["IC50"].to_numpy())).tolist() == [-1, 0, 1, 0]
    assert find_censoring(data, [1, 2, 3, 4]) is None
    model = PathBoostRegressor(n_iter=1).fit(data, data.table["IC50"])
    explicit = PathBoostRegressor(n_iter=1).fit(data.molecules, data.table["IC50"], censoring=[1, 0, -1, 0])
    assert model.history_.equals(explicit.history_)
