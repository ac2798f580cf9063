"""Groups of rows that validation holds out together: by source, by any column, by ligand or by scaffold."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError
from pathboost.explain.ligand_index import LigandIndex
from pathboost.molecules.batch import compute_graph_hashes, pack_molecules
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import IS_METAL, NUMBER_OF
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import normalize_title, require_column
from pathboost.study.plan import Plan

MIN_SOURCE_COUNT = 20
MAX_SOURCE_SHARE = 0.2
# Titles of a column of sources, most specific first.
_SOURCE_TITLES = (
    re.compile(r"\bdois?\b"),
    re.compile(r"\b(reference|ref|paper|publication|article|citation|literature|lit|pmid|patent)s?\b"),
    re.compile(r"\bsources?\b"),
)
# Titles in which those words name an experimental condition instead.
_OTHER_TITLES = re.compile(r"\b(electrode|compound|standard|value|light|metal|code|smiles)\b")
_DOI_PREFIX = r"^(?:https?://)?(?:dx\.)?doi(?:\.org/|:\s*)"
_BLANK_LABELS = ("", "-", "?", "na", "n/a", "none", "unknown")


def to_labels(column: pd.Series) -> pd.Series:
    """Convert a column to text as it would be typed: "1" instead of "1.0", and "" for a missing value."""
    return column.convert_dtypes().astype("string").fillna("").astype(str)


def find_source_column(data: Dataset, target: str = "") -> str | None:
    """Return the column of sources to group by, if there is one with enough sources of moderate size."""
    for pattern in _SOURCE_TITLES:
        for title, column in data.table.items():
            words = normalize_title(str(title))
            if title == target or not pattern.search(words) or _OTHER_TITLES.search(words):
                continue
            labels = _normalize_labels(column)
            sizes = labels[labels != ""].value_counts()
            if len(sizes) >= MIN_SOURCE_COUNT and sizes.max() <= MAX_SOURCE_SHARE * len(data):
                return str(title)
    return None


def resolve_grouping(data: Dataset, plan: Plan) -> Plan:
    """Replace `group_by="auto"` with the column of sources, or with "none"."""
    if plan.group_by == "column":
        if plan.group_column is None:
            raise InputError("Choose the column whose values are held out together.")
        return replace(plan, group_column=require_column(plan.group_column, list(data.table)))
    if plan.group_by != "auto":
        return plan
    column = find_source_column(data, plan.target)
    return replace(plan, group_by="column" if column else "none", group_column=column)


def compute_groups(data: Dataset, plan: Plan) -> np.ndarray | None:
    """Return an integer group per row as `plan.group_by` specifies, or None if rows are not grouped."""
    plan = resolve_grouping(data, plan)
    if plan.group_by == "none":
        return None
    if plan.group_by == "column":
        labels = _normalize_labels(data.table[plan.group_column])
        # Each blank gets a code of its own.
        keys = np.where(labels == "", -1 - np.arange(len(data)), pd.factorize(labels)[0])
    elif plan.group_by == "ligand":
        if not any(molecule.metals for molecule in data):
            raise InputError("These molecules have no metal, so no ligands. Group them by scaffold instead.")
        keys = list_ligand_keys(data.molecules).groupby(level=0).first().to_numpy()
    else:
        keys = compute_scaffold_hashes(data.molecules)
    groups = np.unique(keys, return_inverse=True)[1]
    if not groups.any():
        raise InputError(f"All molecules have the same {plan.group_noun}, so none can be held out.")
    return groups


def describe_grouping(data: Dataset, plan: Plan) -> str:
    """Return a sentence on what is held out together, or "" if rows are not grouped."""
    plan = resolve_grouping(data, plan)
    if (groups := compute_groups(data, plan)) is None:
        return ""
    noun = quote_value(plan.group_column) if plan.group_by == "column" else plan.group_noun
    return (
        f"Molecules with the same {noun} are held out together ({groups.max() + 1:,} groups), so the scores, "
        f"the stop and the intervals are those for a new {noun}."
    )


def list_ligand_keys(molecules: Sequence[Molecule]) -> pd.Series:
    """Return the keys of all ligands, indexed by row, each row's largest first. A row with none has the key 0."""
    index = LigandIndex(molecules)
    sizes = np.bincount(index.atom_fragments[index.atom_fragments >= 0], minlength=len(index.fragments))
    ligands = index.ligands.assign(size=sizes[index.ligands.index])
    keys = ligands.sort_values(["size", "key"], ascending=False).set_index("row")["key"]
    bare_rows = np.setdiff1d(np.arange(len(molecules)), keys.index)
    return pd.concat([keys, pd.Series(0, bare_rows)]).sort_index(kind="stable")


def compute_scaffold_hashes(molecules: Sequence[Molecule]) -> np.ndarray:
    """Hash each Bemis–Murcko scaffold: the rings, chelate rings included, and the linkers between them.

    All metals count as one element. Molecules with no ring share the hash 0.
    """
    batch = pack_molecules(molecules)
    atom_count = len(batch.numbers)
    bond_starts = np.repeat(np.arange(atom_count), np.diff(batch.neighbour_offsets))
    bond_ends = batch.neighbours
    while True:
        is_kept = np.bincount(bond_starts, minlength=atom_count) > 1
        is_inner_bond = is_kept[bond_starts] & is_kept[bond_ends]
        if is_inner_bond.all():
            break
        bond_starts = bond_starts[is_inner_bond]
        bond_ends = bond_ends[is_inner_bond]
    scaffolds = {}
    for row, molecule in enumerate(molecules):
        mask = is_kept[batch.atom_offsets[row] : batch.atom_offsets[row + 1]]
        if mask.any():
            numbers = np.where(IS_METAL[molecule.numbers], NUMBER_OF["Fe"], molecule.numbers)
            bonds = (np.cumsum(mask) - 1)[molecule.bonds[mask[molecule.bonds].all(axis=1)]]
            labels = molecule.labels and tuple(np.array(molecule.labels)[mask].tolist())
            scaffolds[row] = Molecule(numbers[mask].astype(np.uint8), bonds.astype(np.int32), labels=labels)
    hashes = np.zeros(len(molecules), np.uint64)
    if scaffolds:
        hashes[list(scaffolds)] = compute_graph_hashes(list(scaffolds.values()))
    return hashes


def _normalize_labels(column: pd.Series) -> pd.Series:
    """Return labels that ignore letter case, outer spaces and a DOI's URL prefix; "" for a blank."""
    labels = to_labels(column).str.strip().str.casefold().str.replace(_DOI_PREFIX, "", regex=True)
    return labels.mask(labels.isin(_BLANK_LABELS), "")
