"""Train/test splits that keep identical molecules, and groups, on the same side."""

from collections.abc import Sequence

import numpy as np

from pathboost.boosting.folds import merge_groups
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import require_column
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.study.grouping import compute_groups, to_labels
from pathboost.study.plan import Plan

MIN_ROWS_FOR_TEST_SET = 200


def get_principal_metals(molecules: Sequence[Molecule]) -> np.ndarray:
    """Return the symbol of the metal by which a model groups each molecule, or "" if it has none."""
    return Graphs(molecules, Inputs()).metals


def get_reactant_columns(data: Dataset, plan: Plan) -> list[str]:
    """Return the input columns that hold further molecules of a row, such as a substrate."""
    return [
        title for title in data.suggest_input_columns() if title in (plan.parameters.get("columns") or ())
    ]


def compute_row_hashes(molecules: Sequence[Molecule], reactant_columns: Sequence[str] = ()) -> np.ndarray:
    """Hash the graphs of each row's molecule and of its cells in `reactant_columns`. Equal rows are duplicates."""
    return Graphs(molecules, Inputs(smiles_columns=tuple(reactant_columns))).compute_row_hashes()


def compute_validation_units(data: Dataset, plan: Plan) -> np.ndarray:
    """Label the sets of rows that a split must not divide: those connected by a group or by being duplicates."""
    hashes = compute_row_hashes(data.molecules, get_reactant_columns(data, plan))
    if (groups := compute_groups(data, plan)) is None:
        return hashes
    return merge_groups(np.unique(hashes, return_inverse=True)[1], groups)


def needs_nested_validation(data: Dataset, plan: Plan) -> bool:
    """Return whether `data` is too small to set test rows aside, and `plan` validates its models."""
    return len(data) < MIN_ROWS_FOR_TEST_SET and plan.parameters.get("n_iter") is None


def choose_test_rows(data: Dataset, plan: Plan) -> tuple[np.ndarray, list[str]]:
    """Split the rows of `data` as `plan.split` specifies.

    Returns
    -------
    is_test : ndarray of bool, shape (n_rows,)
    moved_names : list of str
        The molecules that were moved to the test set because they duplicate a test molecule.
    """
    if plan.split in ("none", "nested") or (plan.split == "auto" and needs_nested_validation(data, plan)):
        return np.zeros(len(data), bool), []
    hashes = compute_row_hashes(data.molecules, get_reactant_columns(data, plan))
    if plan.split == "column":
        if plan.split_column is None:
            raise InputError("Choose the column that marks the test rows.")
        column = data.table[require_column(plan.split_column, list(data.table))]
        is_selected = to_labels(column).isin(plan.test_values).to_numpy()
    elif plan.split == "metals":
        is_selected = np.array([not set(plan.test_values).isdisjoint(molecule.metals) for molecule in data])
    else:
        is_selected = _sample_test_groups(compute_validation_units(data, plan), get_strata(data, plan), plan)
    is_test = np.isin(hashes, hashes[is_selected])
    if not is_test.any():
        raise InputError("This split leaves no molecule to test on. Choose other test rows, or no test set.")
    if is_test.all():
        raise InputError(
            "This split leaves no molecule to train on: each is a test molecule, or has the same elements "
            "and bonds as one. Choose fewer test rows."
        )
    return is_test, [data.molecules[row].name for row in np.flatnonzero(is_test & ~is_selected)]


def get_strata(data: Dataset, plan: Plan) -> np.ndarray:
    """Return the label by which each row is stratified: its metal, its class, or a constant."""
    if plan.split == "per-metal":
        return get_principal_metals(data.molecules)
    return to_labels(data.table[plan.target]).to_numpy(str) if plan.classes else np.zeros(len(data))


def _sample_test_groups(units: np.ndarray, strata: np.ndarray, plan: Plan) -> np.ndarray:
    """Sample whole groups of equal `units`, about `plan.test_share` of each stratum, as a row mask."""
    if not 0 < plan.test_share < 1:
        raise InputError(f"The test share must lie between 0 and 1, not {plan.test_share}.")
    rng = np.random.default_rng(plan.seed)
    group_units, first_rows, sizes = np.unique(units, return_index=True, return_counts=True)
    is_sampled = np.zeros(len(group_units), bool)
    for stratum in np.unique(strata[first_rows]):
        groups = rng.permutation(np.flatnonzero(strata[first_rows] == stratum))
        remaining_rows = plan.test_share * sizes[groups].sum()
        # The last group is never sampled, so that every stratum also occurs in training.
        for group in groups[:-1]:
            if sizes[group] / 2 <= remaining_rows:
                is_sampled[group] = True
                remaining_rows -= sizes[group]
    return np.isin(units, group_units[is_sampled])
