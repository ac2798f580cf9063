"""What an estimator takes from a `Dataset` besides its molecules: how its table was read, and its bounds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pathboost.estimators.inputs import MoleculeInputs
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.reading import read_rows


def find_censoring(X: MoleculeInputs, y: ArrayLike) -> np.ndarray | None:
    """Return the bounds of the column of the data set `X` that `y` is, or is a monotonic function of."""
    if not isinstance(X, Dataset):
        return None
    values = pd.to_numeric(pd.Series(np.asarray(y).ravel()), errors="coerce")
    for title, censoring in X.bounds.items():
        column = X.table[title].reset_index(drop=True)
        if len(values) == len(column) and column.nunique() > 1:
            # A decreasing function, such as pIC50 of IC50, turns each bound around.
            for sign in (1, -1):
                if np.array_equal((sign * values).rank(), column.rank()):
                    return sign * censoring
    return None


def read_like_training_table(X: MoleculeInputs, reading: Mapping[str, Any]) -> MoleculeInputs:
    """Convert the table rows and the typed ligands in `X` to molecules, as the `reading` record prescribes."""
    if not reading:
        return X
    if isinstance(X, pd.DataFrame):
        items: list[Any] = X.to_dict("records") if X.shape[1] > 1 else X.to_numpy().ravel().tolist()
    elif isinstance(X, np.ndarray) and X.shape[1:] in ((), (1,)):
        items = X.ravel().tolist()
    elif isinstance(X, list | tuple | pd.Series | Iterator):
        items = list(X)
    else:
        return X
    rows = {index: item for index, item in enumerate(items) if isinstance(item, Mapping)}
    ligands = {index: {"smiles": item} for index, item in enumerate(items) if _is_ligand_text(item, reading)}
    for index, molecule in _read_all_rows(rows, reading).items():
        items[index] = molecule
    for index, molecule in _read_all_rows(ligands, reading).items():
        items[index] = replace(molecule, name="")
    return items


def _is_ligand_text(item: object, reading: Mapping[str, Any]) -> bool:
    """Return whether `item` may be ligands for the metal of `reading`. A whole complex is read unchanged."""
    has_one_column = len(reading.get("smiles", ())) == 1
    return isinstance(item, str) and bool(reading.get("metal")) and ("." in item or has_one_column)


def _read_all_rows(rows: Mapping[int, Mapping[str, Any]], reading: Mapping[str, Any]) -> dict[int, Molecule]:
    """Read `rows`, which are keyed by their position in `X`. Raise InputError unless each gives a molecule."""
    if not rows:
        return {}
    data = read_rows(list(rows.values()), reading=reading)
    if len(data) < len(rows):
        read_positions = {origin.position for origin in data.origins}
        missing = min(set(range(len(rows))) - read_positions)
        causes = [problem.cause for problem in data.problems if problem.position in (missing, None)]
        raise InputError(
            f"The molecule at position {list(rows)[missing]}: {'; '.join(causes) or 'it is blank'}"
        )
    return dict(zip(rows, data.molecules, strict=True))
