"""Decompositions of predictions: for many molecules by term or path, and for one by term, path, group and atom."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.explain.attribution import NO_PATH, Attribution
from pathboost.explain.fitted_model import FittedModel
from pathboost.explain.groups import Group, GroupKind, find_groups, list_atomless_groups, number_duplicates
from pathboost.explain.ligand_index import LigandIndex
from pathboost.molecules.molecule import Molecule
from pathboost.paths.families.smiles_columns import find_column_occurrences, get_column_molecule
from pathboost.paths.graphs import Graphs


@dataclass(frozen=True)
class Contributions:
    """Every term's or path's contribution to the predictions of some molecules. For a class, all values are log-odds.

    Attributes
    ----------
    baseline : ndarray of shape (n_molecules,)
        The part of each prediction that belongs to no term.
    matrix : sparse array of shape (n_molecules, n_terms)
        The contributions.
    paths : list of str
        The name of each column's term or path.
    """

    baseline: np.ndarray
    matrix: sparse.csr_array
    paths: list[str]

    @property
    def total(self) -> np.ndarray:
        """The predictions: `baseline` plus the row sums of `matrix`."""
        return self.baseline + self.matrix.sum(axis=1)


@dataclass(frozen=True)
class Explanation:
    """Why one molecule has its prediction. For a class, all values are log-odds.

    `baseline` plus the `contribution` column of `groups`, of `paths` or of `terms` is the `prediction`.

    Attributes
    ----------
    prediction : float
        In the model's scale.
    baseline : float
        The prediction for a molecule of the same metal with none of the model's paths, and with
        typical quantities.
    terms : DataFrame
        `path`, `kind`, `value`, `contribution` and `occurrences` (the atoms of each), largest effect first.
    atoms : ndarray
        One contribution per node of ``molecule.to_networkx()``. They sum to the terms that have occurrences.
    flags : tuple of str
        Reasons not to trust the prediction.
    model : {"connectivity", "geometry"}
        The model that made the prediction.
    """

    prediction: float
    baseline: float
    terms: pd.DataFrame
    atoms: np.ndarray
    flags: tuple[str, ...]
    model: str
    _attribution: Attribution = field(repr=False)
    _term_indices: np.ndarray = field(repr=False)  # of each row of `terms`, in the model's vocabulary

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The contributions of each metal and ligand or, with no metal, of each ring system and substituent.

        The columns are `group` (a unique name), `kind`, `contribution`, `atoms`, `name` and a ligand's `smiles`.
        The last row holds the terms that have no atoms.
        """
        return build_group_table(self._attribution).drop(columns="row")

    @cached_property
    def paths(self) -> pd.DataFrame:
        """`path`, `contribution` and `occurrences`, largest first. The last row holds what lies on no path."""
        return self._sum_by_path(self.shares)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The parts that all other tables sum: `term`, `group`, `path`, `atom` and `contribution`.

        `term` and `group` are row numbers of `terms` and `groups`. `atom` is -1 for a term that has no atoms.
        """
        attribution = self._attribution
        shares = attribution.list_shares()
        atom_groups = np.full(len(self.atoms) + 1, len(self.groups) - 1)
        for group, atoms in enumerate(self.groups["atoms"]):
            atom_groups[list(atoms)] = group
        groups = atom_groups[shares["atom"]]
        for group, column in self.groups["name"][self.groups["kind"] == GroupKind.COLUMN].items():
            groups[(attribution.term_columns == column)[shares["member"]]] = group
        table = {
            "term": pd.Index(self._term_indices).get_indexer(shares["term"]),
            "group": groups,
            "path": np.array([*attribution.element_paths.names, NO_PATH], object)[shares["path"]],
            "atom": shares["atom"].to_numpy(),
            "contribution": shares["contribution"].to_numpy(),
        }
        return pd.DataFrame(table)

    @cached_property
    def inputs(self) -> dict[str, tuple[Molecule, np.ndarray]]:
        """The molecule in each SMILES column that the model reads, and the contribution of each of its atoms."""
        attribution = self._attribution
        molecule = attribution.graphs.molecules[0]
        contributions = np.bincount(attribution.transfers.members, attribution.transfers.values)
        members = np.flatnonzero(contributions)
        inputs = {}
        for column in attribution.graphs.inputs.smiles_columns:
            if cell := get_column_molecule(molecule, column):
                indices = members[attribution.term_columns[members] == column]
                terms = [attribution.vocabulary.terms[index] for index in indices]
                values = np.zeros(cell.n_atoms)
                for index, occurrences in zip(indices, find_column_occurrences(terms, molecule), strict=True):
                    for atoms in occurrences:
                        values[list(atoms)] += contributions[index] / len(occurrences) / len(atoms)
                inputs[column] = (cell, values)
        return inputs

    def select_paths(self, group: int) -> pd.DataFrame:
        """Divide one group's contribution among its paths.

        Parameters
        ----------
        group : int
            A row number of `groups`.

        Returns
        -------
        DataFrame
            Like `paths`, with the occurrences that pass through the group.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.explain("Br[Pt]Br").select_paths(1)["occurrences"].tolist()
        [[(1, 0)]]
        """
        table = self._sum_by_path(self.shares[self.shares["group"] == group])
        members = set(self.groups["atoms"][group])
        occurrences = [
            [atoms for atoms in each if not members.isdisjoint(atoms)] for each in table["occurrences"]
        ]
        table["occurrences"] = pd.Series(occurrences, dtype=object)
        return table[(table["path"] != NO_PATH) | (table["contribution"] != 0)]

    def select_terms(
        self, group: int | None = None, path: str | None = None, atom: int | None = None
    ) -> pd.DataFrame:
        """Divide the contribution of a group, a path or an atom among the terms.

        Parameters
        ----------
        group : int, optional
            A row number of `groups`.
        path : str, optional
            A name in `paths`.
        atom : int, optional
            An atom index.

        Returns
        -------
        DataFrame
            Like `terms`, with the part of each `contribution` that meets all the given conditions.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.explain("Br[Pt]Br").select_terms(atom=0)["contribution"].round(2).tolist()
        [-1.0]
        """
        shares = self.shares
        for column, value in {"group": group, "path": path, "atom": atom}.items():
            if value is not None:
                shares = shares[shares[column] == value]
        sums = shares.groupby("term")["contribution"].sum().sort_values(key=_rank_by_size, kind="stable")
        return self.terms.iloc[sums.index].assign(contribution=sums).reset_index(drop=True)

    def _sum_by_path(self, shares: pd.DataFrame) -> pd.DataFrame:
        sums = shares.groupby("path")["contribution"].sum()
        names = [
            *sums.drop(NO_PATH, errors="ignore").sort_values(key=_rank_by_size, kind="stable").index,
            NO_PATH,
        ]
        occurrences = self._attribution.element_paths.occurrences
        table = {
            "path": pd.Series(names, dtype=str),
            "contribution": sums.reindex(names, fill_value=0.0).to_numpy(),
            "occurrences": pd.Series([occurrences.get(name, []) for name in names], dtype=object),
        }
        return pd.DataFrame(table)


def explain_molecule(fitted: FittedModel, graphs: Graphs, flags: list[str], model_name: str) -> Explanation:
    """Explain the one molecule in `graphs`."""
    vocabulary = fitted.model.vocabulary
    scores = fitted.compute_scores(graphs)
    contributions = scores.contributions.toarray()[0]
    values = scores.values.toarray()[0].astype(float)
    values[(np.diff(scores.values.indptr) == 0) & ~vocabulary.is_count] = np.nan  # absent quantities
    order = np.argsort(-np.abs(contributions), kind="stable")[: np.count_nonzero(contributions)]
    occurrences_by_term = vocabulary.find_occurrences(graphs)
    attribution = Attribution(vocabulary, graphs, scores.contributions)
    terms = {
        "path": pd.Series([vocabulary.names[term] for term in order], dtype=str),
        "kind": pd.Series([vocabulary.terms[term].kind for term in order], dtype=str),
        "value": values[order],
        "contribution": contributions[order],
        "occurrences": pd.Series(
            [occurrences_by_term.get(term, []) for term in order.tolist()], dtype=object
        ),
    }
    return Explanation(
        prediction=float(scores.total[0]),
        baseline=float(scores.baseline[0]),
        terms=pd.DataFrame(terms),
        atoms=attribution.totals.atoms,
        flags=tuple(flags),
        model=model_name,
        _attribution=attribution,
        _term_indices=order,
    )


def build_group_table(attribution: Attribution) -> pd.DataFrame:
    """Return `Explanation.groups` for every molecule of `attribution`, with the molecule's index as `row`."""
    graphs = attribution.graphs
    rows, _, members, values = attribution.transfers
    atomless_groups = list_atomless_groups(graphs.inputs.smiles_columns)
    atomless_values = [
        np.bincount(rows, values * (attribution.term_columns == group.name)[members], len(graphs))
        for group in atomless_groups[:-1]
    ]
    atomless_values.append(attribution.sum_atomless_terms() - sum(atomless_values))
    records = []
    for row, partition in enumerate(find_groups(LigandIndex(graphs.molecules))):
        atom_values = attribution.totals.atoms[graphs.batch.atom_offsets[row] :]
        pairs: list[tuple[Group, float]] = [
            (group, atom_values[list(group.atoms)].sum()) for group in partition
        ]
        pairs.sort(key=lambda pair: (pair[0].kind != GroupKind.METAL_CENTRE, _rank_by_size(pair[1]), pair[0]))
        pairs += [(group, sums[row]) for group, sums in zip(atomless_groups, atomless_values, strict=True)]
        unique_names = number_duplicates([group.name for group, _ in pairs])
        for unique_name, (group, value) in zip(unique_names, pairs, strict=True):
            records.append((row, unique_name, group.kind.value, value, group.atoms, group.name, group.smiles))
    return pd.DataFrame(records, columns=["row", "group", "kind", "contribution", "atoms", "name", "smiles"])


def _rank_by_size(values: pd.Series | float) -> pd.Series | float:
    """Return a key that sorts the largest magnitude first, and ignores rounding error so that ties are stable."""
    return -abs(np.float32(values))
