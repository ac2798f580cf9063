"""A cache of the explanations that the pages, the report and the command line request from a run's model."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd

from pathboost.design.replacements import LigandPool
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.ligands import Library
from pathboost.molecules.molecule import Molecule
from pathboost.study.comparison import tabulate_changes
from pathboost.study.levels import BASELINE, Level, Scope, tabulate_scope
from pathboost.study.ligand_ranking import LigandRanking
from pathboost.study.run import Run
from pathboost.study.scale import EffectScale, ScaleKind
from pathboost.study.similarity import SimilarityIndex
from pathboost.study.verdict import Verdict, describe_verdict
from pathboost.study.whatif import Swap, score_swaps, single_swaps

_FIRST_BATCH_SIZE = 100  # molecules; enough for most paths, and each further batch is four times as large
_MAX_MOLECULES_BEHIND_PATH = 60
_MAX_POOL_MOLECULES = 10_000  # an evenly spaced sample of this size contains every frequent ligand
_SCALE_KIND_BY_TRANSFORM = {"none": ScaleKind.AMOUNT, "log": ScaleKind.FACTOR, "logit": ScaleKind.LOG_ODDS}


class Explainer:
    """Cached explanations of `run.model`, for `target_class` (by default the model's `default_class_`).

    `data` supplies the molecules for a run that has none. Callers share the cached results and must not modify them.
    Molecules are cached by identity.
    """

    def __init__(self, run: Run, target_class: object = None, *, data: Dataset | None = None) -> None:
        self.run = run
        self.data = data if run.data is None else run.data
        self.model = run.model
        self.target_class = run.model.default_class_ if target_class is None else target_class
        # The caches belong to the instance, so that they are freed with it.
        cache = lru_cache(maxsize=128)
        self.explain = cache(partial(self.model.explain, target_class=self.target_class))
        self.get_importance = cache(partial(self.model.importance, target_class=self.target_class))
        self.get_effect = cache(partial(self.model.effect, target_class=self.target_class))
        self.locate = cache(self.model.locate)
        self.predict = cache(lambda molecule: self.model.predict_table([molecule]).iloc[0])
        self.get_prediction_table = lru_cache(maxsize=4)(self._build_prediction_table)
        self.get_table = cache(lambda molecule, scope: tabulate_scope(self.explain(molecule), scope))
        self.get_path_ranking = cache(self._build_path_ranking)
        self.get_path_importance = cache(self._build_path_importance)
        self.get_path_effect = cache(self._build_path_effect)
        self.get_path_terms = cache(self._build_path_terms)
        self.get_effect_shares = cache(self._build_effect_shares)
        self.get_difference = cache(self._build_difference)
        self.get_ranking = cache(self._build_ranking)
        self.get_importance_by_metal = cache(self._build_importance_by_metal)
        self.find_molecules_with_term = cache(self._find_molecules_with_term)
        self.find_similar_molecules = cache(self._find_similar_molecules)
        self.list_swaps = cache(self._list_swaps)
        self.score_swaps = cache(self._score_swaps)

    @property
    def outcome_label(self) -> str:
        """The class that is explained, such as "active = 1"."""
        return f"{self.run.target} = {self.target_class}"

    @property
    def contribution_label(self) -> str:
        """The title for unformatted contributions: the target and its unit, or its logarithm or log-odds."""
        return self.scale.raw_title

    @property
    def scale(self) -> EffectScale:
        """The scale of the contributions, which formats them."""
        if self.run.is_classifier:
            return EffectScale(self.outcome_label, kind=ScaleKind.LOG_ODDS)
        return EffectScale(
            self.run.target, self.run.unit, _SCALE_KIND_BY_TRANSFORM[self.model.target_transform_]
        )

    @cached_property
    def verdict(self) -> Verdict:
        return describe_verdict(self.run)

    @property
    def has_paths(self) -> bool:
        """Whether paths can be ranked: the model stores their statistics, or there are molecules to compute them."""
        return self.model.has_path_statistics_ or self.data is not None

    @cached_property
    def ligands(self) -> LigandRanking:
        """The ligands of `data`, which must not be None."""
        return LigandRanking(self)

    @cached_property
    def ligand_pool(self) -> LigandPool | None:
        """The ligands of `data` as replacements, or None without data."""
        if self.data is None:
            return None
        return LigandPool(self.data.molecules[:: len(self.data) // _MAX_POOL_MOLECULES + 1])

    @cached_property
    def metals(self) -> np.ndarray:
        """The principal metal of each molecule of `data`."""
        if self.run.data is not None:
            return self.run.predictions["metal"].to_numpy(str)
        return np.array([], str) if self.data is None else self.model.metal_of(self.data.molecules)

    @property
    def molecule_nouns(self) -> tuple[str, str]:
        """The singular and plural for a row of the data."""
        return ("complex", "complexes") if self.metal_counts else ("molecule", "molecules")

    @property
    def importance_kinds(self) -> list[str]:
        """The model's kinds of importance that rank terms; "subtree" ranks prefixes instead."""
        return [kind for kind in self.model.importance_kinds_ if kind != "subtree"]

    @cached_property
    def training_rows(self) -> np.ndarray:
        """The indices of the training molecules in `run.data`."""
        return np.flatnonzero(~self.run.is_test)

    @cached_property
    def metal_counts(self) -> dict[str, int]:
        """The number of training molecules of each of the model's metals, descending; 0 without data."""
        metals = self.run.predictions.get("metal", pd.Series()).iloc[self.training_rows]
        counts = metals.value_counts().reindex(list(filter(None, self.model.metals_)), fill_value=0)
        counts = counts if self.run.data is None else counts[counts > 0]  # without those of counter-ions
        return counts.sort_values(ascending=False, kind="stable").to_dict()

    def has_term(self, path: str) -> bool:
        """Return whether `path` names a term of the model, or a prefix of one."""
        tables = (self.get_importance(kind, None, True) for kind in ("absolute", "subtree"))
        return bool(path) and any((table["path"] == path).any() for table in tables)

    def count_support(self, path: str, metal: str | None) -> int:
        """Count the training molecules of `metal` (None for all) that have the term `path`."""
        if path in (ranking := self.get_ranking(metal, True)).index:
            return int(ranking["support"][path])
        # A metal's ranking omits the terms that have no importance for that metal.
        effect = self.get_effect(path, metal)
        present = effect[effect["value"] != 0] if self.model.term(path).is_count else effect
        return int(present["molecules"].sum())

    def build_contribution_table(
        self, molecules: Sequence[Molecule], *, level: Level = Level.TERMS
    ) -> pd.DataFrame:
        """Build one row per molecule and term, path or group, baseline first. They sum to its prediction."""
        names = np.array([molecule.name for molecule in molecules], object)
        title = f"contribution ({self.contribution_label})"
        if level is Level.GROUPS:
            groups = self.model.group_contributions(molecules, self.target_class)
            groups.insert(0, "name", names[groups.pop("row").to_numpy(int)])
            return groups.rename(columns={"contribution": title})
        contributions = self.model.contributions(molecules, self.target_class, level=level.noun)
        matrix = contributions.matrix.tocoo()
        rows = np.append(np.arange(len(molecules)), matrix.row)
        table = {
            "name": names[rows],
            "path": [BASELINE] * len(molecules) + [contributions.paths[column] for column in matrix.col],
            title: np.append(contributions.baseline, matrix.data),
        }
        return pd.DataFrame(table).iloc[np.argsort(rows, kind="stable")]

    def _build_prediction_table(self, molecules: tuple[Molecule, ...]) -> pd.DataFrame:
        """Extend the model's `predict_table` with each molecule's formula, largest terms and SMILES."""
        table = self.model.predict_table(molecules).dropna(axis=1, how="all")
        table.insert(1, "formula", [molecule.formula for molecule in molecules])
        table[f"largest terms ({self.scale.axis_title})"] = self._format_largest_terms(molecules)
        if all(molecule.is_chemical for molecule in molecules):
            table["smiles"] = [
                smiles if isinstance(smiles := molecule.values.get("smiles"), str) else to_smiles(molecule)
                for molecule in molecules
            ]
        return table

    def _format_largest_terms(self, molecules: Sequence[Molecule]) -> list[str]:
        """Format each molecule's three largest contributions as "path = value (contribution); ..."."""
        contributions = self.model.contributions(molecules, self.target_class)
        matrix = contributions.matrix
        # For each molecule, indices into the CSR arrays `matrix.data` and `matrix.indices`.
        largest = [
            start + np.argsort(-abs(matrix.data[start:stop]))[:3] for start, stop in pairwise(matrix.indptr)
        ]
        columns = np.unique(matrix.indices[np.concatenate(largest)])
        paths = [contributions.paths[column] for column in columns]
        values = self.model.term_values(molecules, paths).to_numpy() if paths else np.empty((0, 0))

        def format_term(row: int, entry: int) -> str:
            index = np.searchsorted(columns, matrix.indices[entry])
            value = "n/a" if np.isnan(values[row, index]) else f"{values[row, index]:.4g}"
            return f"{paths[index]} = {value} ({self.scale.format_change(matrix.data[entry])})"

        return [
            "; ".join(format_term(row, entry) for entry in entries) for row, entries in enumerate(largest)
        ]

    def _build_difference(self, first: Molecule, second: Molecule, scope: Scope) -> pd.DataFrame:
        """Return `tabulate_changes`. At the term level, it includes the values of terms that contribute 0."""
        changes = tabulate_changes(self.explain(first), self.explain(second), scope)
        is_incomplete = changes[["before", "after"]].isna().any(axis=1) & (changes.index != BASELINE)
        if scope.level is Level.TERMS and is_incomplete.any():
            values = self.model.term_values([first, second], changes.index[is_incomplete].tolist())
            changes.loc[is_incomplete, ["before", "after"]] = values.to_numpy().T
        return changes

    def _build_path_importance(self, kind: str, metal: str | None) -> pd.DataFrame:
        table = self.model.importance(
            kind, metal, False, self.target_class, level="path", molecules=self._reference_molecules
        )
        return table.assign(is_significant=table["is_significant"] & (not self.verdict.is_failed))

    def _build_path_ranking(self, metal: str | None) -> pd.DataFrame:
        """Build the table of paths and their effects, indexed by path, with a column per `importance_kinds`."""
        return self._join_importance_kinds(lambda kind: self.get_path_importance(kind, metal))

    def _build_path_effect(self, path: str, metal: str | None) -> pd.DataFrame:
        return self.model.effect(
            path, metal, self.target_class, level="path", molecules=self._reference_molecules
        )

    def _build_path_terms(self, path: str, metal: str | None) -> pd.DataFrame:
        """Return `compute_path_terms` for some molecules of `data` that have `path`; no rows if there are none."""
        rows = self.find_molecules_with_term(path, metal, _MAX_MOLECULES_BEHIND_PATH, Level.PATHS).index
        if self.data is None or rows.empty:
            return pd.DataFrame(columns=["path", "kind", "share", "contribution"])
        return self.model.compute_path_terms(
            path, [self.data.molecules[row] for row in rows], self.target_class
        )

    def _build_effect_shares(self, metal: str | None) -> pd.Series:
        return self.model.compute_effect_shares(metal, self.target_class, molecules=self._reference_molecules)

    def _find_molecules_with_term(
        self, path: str, metal: str | None, count: int, level: Level = Level.TERMS
    ) -> pd.Series:
        """Return the value of the term or path in up to `count` molecules that have it, by row of `data`.

        The molecules, only those of `metal` if it is given, are searched in a fixed random order.
        """
        found = pd.Series(dtype=float)
        if self.data is None:
            return found
        is_path = level is Level.PATHS
        if is_path and (first_label := path.partition("-")[0]) in self.metal_counts:
            metal = metal or first_label
        rows = np.random.default_rng(0).permutation(len(self.data))
        rows = rows[self.metals[rows] == metal] if metal else rows
        batch_size = _FIRST_BATCH_SIZE
        while len(found) < count and len(rows):
            batch, rows = np.split(rows, [batch_size])
            table = self.model.term_values(
                [self.data.molecules[row] for row in batch], [path], level=level.noun
            )
            values = table.iloc[:, 0].set_axis(batch).dropna()
            found = pd.concat(
                [found, values[values != 0] if is_path or self.model.term(path).is_count else values]
            )
            batch_size *= 4
        return found.head(count)

    def _build_ranking(self, metal: str | None, bare_metals: bool) -> pd.DataFrame:
        """Build the absolute importance table, indexed by path, with a column per `importance_kinds`."""
        return self._join_importance_kinds(lambda kind: self.get_importance(kind, metal, bare_metals))

    def _join_importance_kinds(self, get_table: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
        table = get_table("absolute").set_index("path")
        for index, kind in enumerate(self.importance_kinds):
            importance = get_table(kind).set_index("path")["importance"]
            table.insert(index, kind, importance.reindex(table.index, fill_value=0))
        return table.drop(columns=["importance", "raw"])

    def _build_importance_by_metal(
        self, kind: str, bare_metals: bool, level: Level = Level.TERMS
    ) -> pd.DataFrame:
        """Build a table of importance with a row per path or term, and a column per metal."""
        get_table = (
            self.get_path_importance
            if level is Level.PATHS
            else partial(self.get_importance, bare_metals=bare_metals)
        )
        columns = {
            metal: get_table(kind, metal).set_index("path")["importance"] for metal in self.metal_counts
        }
        return pd.DataFrame(columns).fillna(0)

    def _find_similar_molecules(self, molecule: Molecule, count: int) -> pd.Series:
        """Return the similarity of the `count` nearest other training molecules, by row of `run.data`."""
        nearest = self._similarity_index.find_nearest(molecule, count)
        return nearest.set_axis(self.training_rows[nearest.index])

    def _list_swaps(self, molecule: Molecule) -> list[Swap]:
        return single_swaps(molecule, self.model.metals_, self._ligand_library)

    def _score_swaps(self, molecule: Molecule) -> pd.DataFrame:
        return score_swaps(self.model, molecule, self.list_swaps(molecule), self.target_class)

    @cached_property
    def _reference_molecules(self) -> list[Molecule] | None:
        """The molecules from which a model without path statistics computes them."""
        return None if self.data is None else self.run.training_molecules or self.data.molecules

    @cached_property
    def _similarity_index(self) -> SimilarityIndex:
        return SimilarityIndex(self.run.training_molecules)

    @cached_property
    def _ligand_library(self) -> Library:
        return Library(self.run.training_molecules)
