"""The substituent scan: each group of a list on each distinct C–H or N–H position of a molecule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase

from pathboost.design.parents import read_designables
from pathboost.design.positions import Position, find_positions, substitute_hydrogens
from pathboost.design.tables import tabulate_inputs
from pathboost.estimators.base import BasePathBoost
from pathboost.estimators.inputs import MoleculeInput
from pathboost.exceptions import InputError
from pathboost.molecules.bonds.fragments import select_atoms
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.normalization import from_rdkit

AZA = "aza-N"  # replaces an aromatic C–H by N
GROUP_SMILES = {
    "F": "F",
    "Cl": "Cl",
    "Me": "C",
    "OMe": "OC",
    "CF₃": "C(F)(F)F",
    "CN": "C#N",
    "NMe₂": "N(C)C",
    "Ph": "c1ccccc1",
}
DEFAULT_GROUPS = (*GROUP_SMILES, AZA)
MAX_SUBSTITUTIONS = 5000
_SUBSCRIPTS = str.maketrans("23", "₂₃")


class Scan(NamedTuple):
    """The result of a substituent scan."""

    table: pd.DataFrame  # as from `scan_substituents`
    molecules: list[Molecule]  # one per row
    parent: Molecule
    positions: list[Position]


def scan_substituents(
    model: BasePathBoost,
    molecule: MoleculeInput,
    groups: Sequence[str] = DEFAULT_GROUPS,
    *,
    all_copies: bool = False,
    target_class: object = None,
) -> pd.DataFrame:
    """Predict each group on each distinct C–H or N–H position, except an N–H of a donor atom.

    Parameters
    ----------
    model : PathBoostRegressor or PathBoostClassifier
        A fitted model. It takes any input columns from the table row of `molecule`.
    molecule : Molecule, SMILES or RDKit molecule
        The parent. An unknown charge counts as 0.
    groups : list of str, optional
        SMILES, which attach by their first atom, or the names of the default groups: "F", "Cl", "Me", "OMe",
        "CF3", "CN" (cyano), "NMe2", "Ph" and "aza-N", which replaces an aromatic C–H by N.
    all_copies : bool, default=False
        Change every copy of a ligand at the same position.
    target_class : optional
        For a classifier, the class whose probability `change` refers to; by default ``model.default_class_``.

    Returns
    -------
    DataFrame
        One row per position and group: `position` (numbered from 1), `atom` (its index in `molecule`), `ligand`,
        `group`, `smiles`, `prediction`, `change`, the rest of the model's `predict_table`, and its other inputs.
        `change` is relative to the parent predicted without coordinates.

    Examples
    --------
    >>> from pathboost import PathBoostRegressor, scan_substituents
    >>> model = PathBoostRegressor(n_iter=20).fit(["c1ccncc1", "Fc1ccncc1", "Cc1ccncc1"], [1, 2, 0])
    >>> scan_substituents(model, "c1ccncc1", ["F"])["smiles"].tolist()
    ['Fc1ccncc1', 'Fc1cccnc1', 'Fc1ccccn1']
    """
    return run_scan(model, molecule, groups, all_copies=all_copies, target_class=target_class).table


def run_scan(
    model: BasePathBoost,
    molecule: MoleculeInput,
    groups: Sequence[str] = DEFAULT_GROUPS,
    *,
    all_copies: bool = False,
    target_class: object = None,
) -> Scan:
    """Scan as `scan_substituents` does, and also return the molecules and positions."""
    parent = replace(read_designables([molecule], model)[0], notes=())
    positions = find_positions(parent, all_copies)
    rows, products = list_substitutions(parent, positions, [groups] if isinstance(groups, str) else groups)
    predictions = model.predict_table([parent, *products]).drop(columns=["name", "model"])
    score_column = "prediction"
    if model.class_labels_:
        score_column = f"p({model.default_class_ if target_class is None else target_class})"
        if score_column not in predictions:
            classes = ", ".join(map(str, model.class_labels_))
            raise InputError(f"target_class must be one of {classes}, not {target_class!r}.")
    predictions.insert(1, "change", predictions[score_column] - predictions[score_column].iloc[0])
    rows["smiles"] = pd.array([to_smiles(product) for product in products], "str")
    table = pd.concat([rows, predictions.iloc[1:].reset_index(drop=True)], axis=1)
    inputs = tabulate_inputs(products, [model]).drop(columns=table.columns, errors="ignore")
    return Scan(pd.concat([table, inputs], axis=1), products, parent, positions)


def list_substitutions(
    parent: Molecule, positions: Sequence[Position], groups: Sequence[str]
) -> tuple[pd.DataFrame, list[Molecule]]:
    """Return a table of `position`, `atom`, `ligand` and `group`, and the product of each row."""
    fragments = {group: parse_group(group) for group in groups}
    if not fragments:
        raise InputError("Give at least one group.")
    if len(positions) * len(fragments) > MAX_SUBSTITUTIONS:
        raise InputError(
            f"{len(positions):,} positions and {len(fragments):,} groups give more than the limit of "
            f"{MAX_SUBSTITUTIONS:,} molecules. Scan fewer groups."
        )
    rows = []
    products = []
    for number, position in enumerate(positions, 1):
        for group, fragment in fragments.items():
            if fragment is not None or position.is_aromatic_ch:
                product = substitute_hydrogens(parent, position.edited_atoms, fragment)
                rows.append((number, position.edited_atoms[0], position.ligand, group))
                products.append(replace(product, name=f"{group} at position {number}"))
    return pd.DataFrame(rows, columns=["position", "atom", "ligand", "group"]), products


def parse_group(text: str) -> Molecule | None:
    """Return the group `text`, a name or a SMILES, with its attachment atom first. None stands for aza-N."""
    text = text.strip()
    if text.casefold() in (AZA.casefold(), "aza"):
        return None
    smiles = GROUP_SMILES.get(text.translate(_SUBSCRIPTS), text).removeprefix("[*]").removeprefix("*")
    is_plausible = 0 < len(smiles) < 1000 and not set(smiles) & set(".* ") and smiles[0] not in "=#$("
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles("C" + smiles) if is_plausible else None  # the methyl stands for the parent
    if (
        mol is None
        or mol.GetAtomWithIdx(0).GetDegree() != 1
        or any(a.GetNumRadicalElectrons() for a in mol.GetAtoms())
    ):
        raise InputError(
            f"{quote_value(text)} is not a group. Give one of {', '.join(DEFAULT_GROUPS)}, or a SMILES whose "
            "first atom has a free valence, such as OC for methoxy."
        )
    capped = from_rdkit(mol, [])
    if IS_METAL[capped.numbers].any():
        raise InputError(f"The group {quote_value(text)} has a metal atom, which a substituent cannot have.")
    is_kept = np.ones(capped.n_atoms, bool)
    is_kept[[0, *(atom for atom in capped.neighbours(0) if atom != 1)]] = False
    return select_atoms(capped, is_kept)
