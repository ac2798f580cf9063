"""Keeping the target out of the model's inputs."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number
from pathboost.paths.graphs import Inputs


def exclude_target(inputs: Inputs, molecules: Sequence[Molecule], y: np.ndarray) -> Inputs:
    """Return `inputs` without a charge or multiplicity that equals `y`. Raise InputError if a column does."""
    for column in (*inputs.numeric_columns, *inputs.category_columns, *inputs.smiles_columns):
        if _equals_target([molecule.values.get(column) for molecule in molecules], y):
            raise InputError(
                f"The input column {column!r} equals the target. Remove it from columns: "
                "a target cannot be its own input."
            )
    for name, changed_inputs in (
        ("charge", replace(inputs, charge=False)),
        ("multiplicity", replace(inputs, multiplicity=False)),
    ):
        if getattr(inputs, name) and _equals_target([getattr(molecule, name) for molecule in molecules], y):
            warnings.warn(f"The target equals the {name}, so the {name} is not an input.", stacklevel=4)
            return exclude_target(changed_inputs, molecules, y)
    return inputs


def _equals_target(cells: Sequence[object], y: np.ndarray) -> bool:
    """Return whether the filled `cells` vary, and each equals its item of `y` as text or as a number."""
    distinct_texts = set()
    for cell, target in zip(cells, y, strict=True):
        text = cell_to_text(cell)
        target_text = cell_to_text(target)
        if text and text.casefold() != target_text.casefold():
            number = parse_number(text)
            target_number = parse_number(target_text)
            if number is None and target_number is not None:
                continue  # such as the bound ">100", whose number is in `y`
            if number is None or target_number is None or not np.isclose(number, target_number, 1e-6, 0):
                return False
        if text:
            distinct_texts.add(text)
    return len(distinct_texts) > 1
