"""Drawings coloured by an explanation: by a table from `study.levels`, or by the terms of an input column."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from pathboost.explain.groups import GroupKind, find_groups
from pathboost.explain.ligand_index import LigandIndex
from pathboost.molecules.molecule import Molecule
from pathboost.paths.terms import PATH_KINDS
from pathboost.plots.drawing import Colouring, compute_colour_limit, draw_molecule
from pathboost.study.explainer import Explainer
from pathboost.study.levels import Level, Scope

MAX_RIBBON_ROWS = 4  # more would overlap
_INPUT_DRAWING_SIZE = (300, 240)


def select_drawn_rows(table: pd.DataFrame, level: Level, selected: Collection[str] = ()) -> pd.DataFrame:
    """Return the rows of `table` to draw: those with an index label in `selected`, or else the largest ones."""
    if (is_selected := table.index.isin(selected)).any():
        return table[is_selected]
    with_atoms = table[table["occurrences"].map(len) > 0]
    return with_atoms if level is Level.GROUPS else with_atoms.head(MAX_RIBBON_ROWS)


def colour_rows(rows: pd.DataFrame, level: Level) -> Colouring:
    """Tint groups, and draw paths and other terms as ribbons. Identical groups share their row's contribution."""
    records = rows[["kind", "contribution", "occurrences"]].to_numpy()
    if level is Level.GROUPS:
        return Colouring(
            groups=[(atoms, value / len(copies)) for _, value, copies in records for atoms in copies]
        )
    return Colouring(
        paths=[
            (atoms if kind in PATH_KINDS else frozenset(atoms), value)
            for kind, value, occurrences in records
            for atoms in occurrences
        ]
    )


def colour_molecule(explainer: Explainer, molecule: Molecule, level: Level) -> Colouring:
    """Colour the groups, the largest paths or, at the term level, every atom."""
    if level is Level.TERMS:
        return Colouring(atom_values=explainer.explain(molecule).atoms)
    return colour_rows(select_drawn_rows(explainer.get_table(molecule, Scope(level)), level), level)


def highlight_occurrences(
    explainer: Explainer, molecules: list[Molecule], path: str, level: Level
) -> list[Colouring]:
    """Colour the occurrences of one path or term by its contribution. One batch is faster than explaining each."""
    contributions = explainer.model.contributions(molecules, explainer.target_class, level=level.noun)
    values = contributions.matrix @ np.array([name == path for name in contributions.paths], float)
    is_chain = level is Level.PATHS or explainer.model.term(path).is_path
    return [
        Colouring(
            paths=[
                (atoms if is_chain else frozenset(atoms), value)
                for atoms in explainer.locate(path, molecule, level=level.noun)
            ]
        )
        for molecule, value in zip(molecules, values.tolist(), strict=True)
    ]


def highlight_ligand(explainer: Explainer, molecules: list[Molecule], smiles: str) -> list[Colouring]:
    """Tint each copy of the ligand `smiles` by the mean contribution of its copies in that molecule."""
    table = explainer.model.group_contributions(molecules, explainer.target_class)
    means = table[table["smiles"] == smiles].groupby("row")["contribution"].mean()
    return [
        Colouring(groups=[(group.atoms, means[row]) for group in groups if group.smiles == smiles])
        for row, groups in enumerate(find_groups(LigandIndex(molecules)))
    ]


def draw_input_molecules(explainer: Explainer, molecule: Molecule, dark: bool = False) -> dict[str, str]:
    """Return an SVG of the molecule in each SMILES input column, by a title that states its contribution."""
    explanation = explainer.explain(molecule)
    columns = explanation.groups[explanation.groups["kind"] == GroupKind.COLUMN]
    totals = dict(zip(columns["name"], columns["contribution"], strict=True))
    scale = explainer.scale
    limit = compute_colour_limit(
        (cell, Colouring(atom_values=values)) for cell, values in explanation.inputs.values()
    )
    return {
        f"{column}: {scale.format_amount(totals[column])}": draw_molecule(
            cell,
            atom_values=values if values.any() else None,
            limit=limit,
            size=_INPUT_DRAWING_SIZE,
            dark=dark,
            legend=scale.axis_title,
            format_value=scale.format_change,
        )
        for column, (cell, values) in explanation.inputs.items()
    }
