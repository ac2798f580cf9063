"""The inputs of a prediction that a SMILES cannot state."""

from collections.abc import Sequence

import pandas as pd

from pathboost.estimators.base import BasePathBoost
from pathboost.molecules.molecule import Molecule


def list_input_columns(models: Sequence[BasePathBoost]) -> list[str]:
    """Return the titles of the table columns that any of `models` reads."""
    inputs = [model.inputs_ for model in models]
    titles = ((*each.numeric_columns, *each.category_columns, *each.smiles_columns) for each in inputs)
    return list(dict.fromkeys(title for group in titles for title in group))


def tabulate_inputs(molecules: Sequence[Molecule], models: Sequence[BasePathBoost]) -> pd.DataFrame:
    """Return the `charge`, any known `multiplicity`, and the cells that `models` read, of each molecule."""
    table = pd.DataFrame({"charge": pd.array([molecule.charge for molecule in molecules], "Int64")})
    if any(molecule.multiplicity for molecule in molecules):
        table["multiplicity"] = pd.array([molecule.multiplicity for molecule in molecules], "Int64")
    for title in list_input_columns(models):
        table[title] = [molecule.values.get(title) for molecule in molecules]
    return table
