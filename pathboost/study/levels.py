"""One molecule's explanation as a table at a level (groups, paths or terms), narrowed to a group, path or atom."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from pathboost.explain.attribution import NO_PATH
from pathboost.explain.contributions import Explanation
from pathboost.explain.groups import GroupKind
from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents
from pathboost.molecules.molecule import Molecule
from pathboost.paths.terms import TermKind

BASELINE = "baseline"  # the name under which tables list the baseline
_COLUMNS = ["name", "kind", "value", "contribution", "occurrences"]


class Level(StrEnum):
    """What the rows of an explanation are. Every level sums to the prediction."""

    GROUPS = "Groups"
    PATHS = "Paths"
    TERMS = "Terms"

    @property
    def noun(self) -> str:
        """The word for one row: "group", "path" or "term"."""
        return self.value.lower().removesuffix("s")


@dataclass(frozen=True)
class Scope:
    """A level, and the part of the molecule that is explained: an index label of a table of groups, and a path.

    With `merges_copies`, identical groups are one row, whose label identifies them in any molecule.
    """

    level: Level = Level.GROUPS
    group: str | None = None
    path: str | None = None
    merges_copies: bool = False

    @property
    def is_whole_molecule(self) -> bool:
        return self.group is None and self.path is None


def get_group_keys(explanation: Explanation, merges_copies: bool) -> pd.Series:
    """Return the value of `Scope.group` that selects each row of `explanation.groups`."""
    groups = explanation.groups
    if not merges_copies:
        return groups["group"]
    return groups["smiles"].where(
        (groups["smiles"] != "") & (groups["kind"] != GroupKind.COLUMN), groups["name"]
    )


def tabulate_scope(explanation: Explanation, scope: Scope) -> pd.DataFrame:
    """Tabulate the contributions in `scope`, largest first. The index holds the labels that a `Scope` takes.

    The columns are `name`, `kind`, `value` (the number of copies or occurrences, or a term's value),
    `contribution` and `occurrences` (tuples of atom indices). The part with no atoms or no path is last.
    """
    keys = get_group_keys(explanation, scope.merges_copies)
    if scope.level is Level.GROUPS:
        groups = explanation.groups
        table = groups.assign(
            name=groups["name" if scope.merges_copies else "group"],
            value=1.0,
            occurrences=[[atoms] if atoms else [] for atoms in groups["atoms"]],
        )
        return _sum_by_index(table.set_axis(keys)[_COLUMNS], "sum")
    indices = [None] if scope.group is None else np.flatnonzero(keys == scope.group).tolist()
    if not indices:
        return pd.DataFrame(columns=_COLUMNS).astype({"value": float, "contribution": float})
    if scope.level is Level.TERMS:
        terms = pd.concat([explanation.select_terms(group=index, path=scope.path) for index in indices])
        table = _sum_by_index(_index_by_path(terms), "first")
        if scope.group is None:
            return table
        return _keep_occurrences_on(table, set().union(*explanation.groups["atoms"].iloc[indices]))
    paths = pd.concat(
        [explanation.paths if index is None else explanation.select_paths(index) for index in indices]
    )
    counts = paths["occurrences"].map(len).where(paths["path"] != NO_PATH).astype(float)
    return _sum_by_index(_index_by_path(paths.assign(kind=TermKind.METAL_PATH.value, value=counts)), "sum")


def tabulate_atom(explanation: Explanation, molecule: Molecule, atom: int) -> pd.DataFrame:
    """Tabulate each term's share of `atom` and its hydrogens, which sum to its colour. See `tabulate_scope`."""
    members = np.flatnonzero(find_hydrogen_parents(molecule) == atom).tolist() or [atom]
    terms = pd.concat([explanation.select_terms(atom=member) for member in members])
    return _keep_occurrences_on(_sum_by_index(_index_by_path(terms), "first"), set(members))


def _keep_occurrences_on(table: pd.DataFrame, members: set[int]) -> pd.DataFrame:
    """Drop the occurrences that include none of the atoms `members`."""
    occurrences = [
        [atoms for atoms in each if not members.isdisjoint(atoms)] for each in table["occurrences"]
    ]
    return table.assign(occurrences=pd.Series(occurrences, table.index, object))


def _index_by_path(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(name=table["path"]).set_index("path")[_COLUMNS]


def _sum_by_index(table: pd.DataFrame, value_aggregation: str) -> pd.DataFrame:
    """Merge the rows with equal index labels, and sort by the magnitude of the contribution."""
    if not table.index.is_unique:
        occurrences: dict[str, list[tuple[int, ...]]] = {}
        for key, each in table["occurrences"].items():
            occurrences[key] = list(dict.fromkeys([*occurrences.get(key, ()), *each]))
        aggregations = {"name": "first", "kind": "first", "value": value_aggregation, "contribution": "sum"}
        table = table.groupby(level=0, sort=False).agg(aggregations)
        table["occurrences"] = pd.Series(occurrences, dtype=object)
    is_remainder = table.index.isin([NO_PATH, GroupKind.WHOLE_MOLECULE])
    return table.iloc[np.lexsort((-table["contribution"].abs(), is_remainder))].rename_axis(None)
