"""The methods of a fitted estimator that sum term contributions by path, by group and by ligand."""

from collections.abc import Callable, Sequence
from itertools import batched
from operator import is_
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.boosting.base import Scores
from pathboost.estimators.inputs import MoleculeInputs
from pathboost.estimators.scoring_mixin import ScoringMixin
from pathboost.exceptions import InputError
from pathboost.explain.attribution import NO_PATH, Attribution
from pathboost.explain.contributions import Contributions, build_group_table
from pathboost.explain.fitted_model import FittedModel
from pathboost.explain.importance import has_path_terms_only
from pathboost.explain.ligand_effects import (
    MAX_LIGANDS,
    build_interaction_table,
    build_ligand_table,
    list_ligand_values,
    select_commonest_ligands,
    summarise_ligand_values,
)
from pathboost.explain.ligand_index import LigandIndex
from pathboost.explain.path_statistics import NoiseLevels
from pathboost.explain.training_summary import (
    TrainingSummary,
    align_path_columns,
    summarise_batch,
)
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import map_in_threads
from pathboost.paths.graphs import Graphs

_MAX_SUMMARY_MOLECULES = 3000  # for a model that has no stored summary
_MAX_PATH_MOLECULES = 200
_MAX_COMPLEXES_PER_LIGAND = 30  # for a ligand that the stored summary lacks
_MAX_COMPLEXES_PER_PAIR = 20

# For each estimator with no stored summary: the last molecules that it was given, and their summary by output.
_SUMMARY_CACHE: WeakKeyDictionary[object, tuple[list[object], dict[int, TrainingSummary]]] = (
    WeakKeyDictionary()
)
# For each index: the state of the last estimator that attributed its molecules, and their ligand values by output.
_LIGAND_VALUE_CACHE: WeakKeyDictionary[LigandIndex, tuple[object, dict[int, pd.DataFrame]]] = (
    WeakKeyDictionary()
)


class AttributionMixin(ScoringMixin):
    """Explanations by path and by ligand. A classifier's are in log-odds of one class against the rest."""

    @property
    def has_path_statistics_(self) -> bool:
        """Whether path importance needs no `molecules`. Only a model in file format 1 can lack the statistics."""
        return has_path_terms_only(self.recipe_) or self._state.primary_models[0].summary is not None

    def compute_ligand_effects(
        self,
        X: MoleculeInputs | LigandIndex,
        metal: str | None = None,
        target_class: object = None,
        *,
        max_ligands: int = MAX_LIGANDS,
    ) -> pd.DataFrame:
        """Compare each ligand's contribution with that of a typical ligand in the same coordination sites.

        A ligand's contribution is its mean in the training complexes of each metal or, if they lack it, in `X`.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The complexes whose ligands are listed, usually the training data.
        metal : str, optional
            Use only the complexes of this metal.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.
        max_ligands : int, default=1000
            Consider only this many ligands: the commonest in `X`, over all metals.

        Returns
        -------
        DataFrame
            Highest effect first: `ligand` (the SMILES of the free ligand), `name`, `effect` (per copy), its 95%
            interval `effect_low` and `effect_high`, `support` (complexes in `X`), `is_significant` (allowing for
            the number of ligands), `sites` and `key` (a hash of the bound ligand).

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> smiles = ["Cl[Pt]Cl", "Br[Pt]Br", "I[Pt]I"]
        >>> model = PathBoostRegressor("classic", n_iter=50).fit(smiles, [5, 3, 1])
        >>> model.compute_ligand_effects(smiles)[["ligand", "name", "effect"]].round(2)
          ligand name  effect
        0  [Cl-]  Cl⁻     1.0
        1  [Br-]  Br⁻     0.0
        2   [I-]   I⁻    -1.0
        """
        index = self._index_ligands(X)
        output, sign = self._resolve_output(target_class)
        support = select_commonest_ligands(index, self._resolve_metal(metal), max_ligands)
        statistics, noise = self._get_ligand_statistics(index, support, output)
        table = build_ligand_table(index, support, statistics.assign(mean=statistics["mean"] * sign), noise)
        return table.assign(is_significant=table["is_significant"] & self._is_validated)

    def compute_ligand_interactions(
        self,
        X: MoleculeInputs | LigandIndex,
        metal: str | None = None,
        target_class: object = None,
        *,
        max_ligands: int = 12,
    ) -> pd.DataFrame:
        """Compute how much more two ligands contribute together than each does on average.

        The difference comes from the terms that involve both: pair terms, donor pairs and angles.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The complexes, usually the training data.
        metal : str, optional
            Use only the complexes of this metal.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.
        max_ligands : int, default=12
            Use this many of the commonest ligands in `X`.

        Returns
        -------
        DataFrame
            One row per pair of different ligands that share a complex, largest first: their names `first` and
            `second`, `first_key`, `second_key`, the mean `interaction` of up to 20 complexes, and `support`.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.compute_ligand_interactions(["Cl[Pt]Br"])["support"].tolist()
        [1]
        """
        index = self._index_ligands(X)
        output, sign = self._resolve_output(target_class)
        support = select_commonest_ligands(index, self._resolve_metal(metal), MAX_LIGANDS)
        support = support[
            support["key"].isin(support.groupby("key")["support"].sum().nlargest(max_ligands).index)
        ]
        statistics, _ = self._get_ligand_statistics(index, support, output)
        ligands = index.ligands.merge(support)[["row", "key"]].drop_duplicates()
        pairs = ligands.merge(ligands, on="row").query("key_x < key_y")
        rows = _sample_rows(pairs, ["key_x", "key_y"], _MAX_COMPLEXES_PER_PAIR)
        values = self._list_ligand_values(index, rows, output).merge(statistics[["key", "metal", "mean"]])
        return build_interaction_table(
            index, pairs, values.assign(excess=(values["value"] - values["mean"]) * sign)
        )

    def group_contributions(self, X: MoleculeInputs, target_class: object = None) -> pd.DataFrame:
        """Compute `Explanation.groups` for many molecules.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.

        Returns
        -------
        DataFrame
            `row` (the position in `X`), `group`, `kind`, `contribution` and `smiles`. Each molecule's first row
            is its baseline, and its rows sum to its prediction.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.group_contributions(["Cl[Pt]Br"])["group"].tolist()
        ['baseline', 'Pt', 'Br⁻', 'Cl⁻', 'whole molecule']
        """

        def build_table(fitted: FittedModel, graphs: Graphs, scores: Scores) -> pd.DataFrame:
            baselines = {
                "group": "baseline",
                "kind": "baseline",
                "contribution": scores.baseline,
                "smiles": "",
            }
            groups = build_group_table(Attribution(fitted.model.vocabulary, graphs, scores.contributions))
            return pd.concat([pd.DataFrame(baselines).reset_index(names="row"), groups], join="inner")

        results = self._map_scores(self._to_molecules(X), self._select_models(target_class), build_table)
        if not results:
            raise InputError("There are no molecules to explain.")
        tables = [table.assign(row=rows[table["row"]]) for rows, table in results]
        return pd.concat(tables).sort_values("row", kind="stable", ignore_index=True)

    def compute_path_terms(self, path: str, X: MoleculeInputs, target_class: object = None) -> pd.DataFrame:
        """List the terms whose contributions an element path collects.

        Parameters
        ----------
        path : str
            An element path, such as "Pt-N-C".
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            Molecules that have the path. An evenly spaced sample of at most 200 is used.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.

        Returns
        -------
        DataFrame
            Largest first: the term's name `path`, its `kind`, its `share` of the summed magnitudes, and its mean
            `contribution` to the path in the molecules that have the path.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.compute_path_terms("Pt-Br", ["Br[Pt]Br"])[["path", "share"]]
            path  share
        0  Pt-Br    1.0
        """
        path = path.replace("–", "-")
        tables = [pd.DataFrame({"path": [], "kind": [], "share": [], "contribution": []})]

        def sum_terms(fitted: FittedModel, graphs: Graphs, scores: Scores) -> int:
            attribution = Attribution(fitted.model.vocabulary, graphs, scores.contributions)
            if path not in attribution.element_paths.names:
                return 0
            index = attribution.element_paths.names.index(path)
            matrix = attribution.compute_path_terms(index)
            magnitudes = abs(matrix).sum(axis=0)
            used = np.flatnonzero(magnitudes)
            terms = [fitted.model.vocabulary.terms[term] for term in used]
            table = {"path": [term.name for term in terms], "kind": [term.kind for term in terms]}
            tables.append(
                pd.DataFrame(table).assign(share=magnitudes[used], contribution=matrix.sum(axis=0)[used])
            )
            return attribution.element_paths.counts[:, [index]].nnz

        molecules = _sample_evenly(self._to_molecules(X), _MAX_PATH_MOLECULES)
        counts = self._map_scores(molecules, self._select_models(target_class), sum_terms)
        table = pd.concat(tables).groupby(["path", "kind"], as_index=False).sum()
        table["share"] /= table["share"].sum()
        table["contribution"] /= sum(count for _, count in counts)
        return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)

    def compute_effect_shares(
        self,
        metal: str | None = None,
        target_class: object = None,
        *,
        molecules: MoleculeInputs | None = None,
    ) -> pd.Series:
        """Divide the variation of the training predictions among the paths, the metal and the whole molecule.

        Parameters
        ----------
        metal : str, optional
            Use only the training molecules of this metal.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.
        molecules : sequence of Molecule, optional
            As for `importance`.

        Returns
        -------
        Series
            Each part's share of the three variances. "metal" is the baseline of each metal with the terms that
            lie on the metal alone, and "whole molecule" is the terms that have no atoms.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.compute_effect_shares().to_dict()
        {'paths': 1.0, 'metal': 0.0, 'whole molecule': 0.0}
        """
        summary = self._get_summary(self._resolve_output(target_class)[0], molecules)
        return summary.compute_shares(self._resolve_metal(metal))

    @property
    def _is_validated(self) -> bool:
        """Whether cross-validation found the model better than the baseline. If not, nothing is significant."""
        return bool(self._state.validation and self._state.validation.is_better_than_baseline)

    def _compute_path_contributions(self, X: MoleculeInputs, target_class: object) -> Contributions:
        """Return `contributions` by element path, with a last column for what lies on no path."""
        results = self._map_scores(
            self._to_molecules(X),
            self._select_models(target_class),
            lambda fitted, graphs, scores: (
                scores.baseline,
                scores.contributions.sum(axis=1),
                (
                    attribution := Attribution(fitted.model.vocabulary, graphs, scores.contributions)
                ).totals.paths,
                attribution.element_paths.elements,
            ),
        )
        if not results:
            return Contributions(np.zeros(0), sparse.csr_array((0, 1)), [NO_PATH])
        order = np.argsort(np.concatenate([rows for rows, _ in results]))
        baselines, sums, matrices, elements = zip(*(result for _, result in results), strict=True)
        union, matrix = align_path_columns(elements, matrices)
        remainder = sparse.csr_array((np.concatenate(sums) - matrix.sum(axis=1))[:, None])
        matrix = sparse.hstack([matrix, remainder], format="csr")[order]
        matrix.eliminate_zeros()
        return Contributions(np.concatenate(baselines)[order], matrix, [*map("-".join, union), NO_PATH])

    def _get_summary(self, output: int, molecules: MoleculeInputs | None) -> TrainingSummary:
        """Return the stored summary of `output` or, if there is none, that of a sample of `molecules`."""
        if stored := self._state.primary_models[output].summary:
            return stored.get_summary()
        sample = _sample_evenly([] if molecules is None else list(molecules), _MAX_SUMMARY_MOLECULES)
        if not sample:
            raise InputError(
                "This model was saved without path statistics. Pass molecules=, such as its training molecules, "
                "or fit it again."
            )
        identity = [self._state, *sample]
        cached_identity, summaries = _SUMMARY_CACHE.get(self, ([], {}))
        if len(identity) != len(cached_identity) or not all(map(is_, identity, cached_identity, strict=True)):
            summaries = {}
            _SUMMARY_CACHE[self] = (identity, summaries)
        if output not in summaries:
            results = self._map_scores(
                self._to_molecules(sample),
                self._get_output_models(output),
                lambda fitted, graphs, scores: summarise_batch(fitted.model.vocabulary, graphs, scores),
            )
            batches = [batch for _, batch in results]
            summaries[output] = TrainingSummary.from_batches(batches, self._get_noise(output), np.zeros(0))
        return summaries[output]

    def _get_noise(self, output: int) -> NoiseLevels:
        """Return the stored error variances or else the best mean squared error of any cross-validation curve."""
        if stored := self._state.primary_models[output].summary:
            return stored.get_summary().noise
        history = self._state.history
        return NoiseLevels(
            {}, history["rmse"][history["rows"] == "cv"].min() ** 2 if "rmse" in history else np.nan
        )

    def _index_ligands(self, X: MoleculeInputs | LigandIndex) -> LigandIndex:
        if isinstance(X, LigandIndex):
            return X
        if not (molecules := self._to_molecules(X)):
            raise InputError("There are no molecules to find ligands in.")
        return LigandIndex(molecules)

    def _get_ligand_statistics(
        self, index: LigandIndex, support: pd.DataFrame, output: int
    ) -> tuple[pd.DataFrame, NoiseLevels]:
        """Return the stored ligand statistics, completed from `index` for the rows of `support` that they lack."""
        stored = self._state.primary_models[output].summary
        tables = [stored.get_summary().ligands] if stored else []
        missing = support[["key", "metal"]]
        if tables:
            missing = missing[missing.merge(tables[0], how="left")["complexes"].isna().to_numpy()]
        if len(missing) or not tables:
            rows = _sample_rows(index.ligands.merge(missing), ["key", "metal"], _MAX_COMPLEXES_PER_LIGAND)
            tables.append(
                summarise_ligand_values(self._list_ligand_values(index, rows, output).merge(missing))
            )
        return pd.concat(tables, ignore_index=True), self._get_noise(output)

    def _list_ligand_values(self, index: LigandIndex, rows: np.ndarray, output: int) -> pd.DataFrame:
        """Return `list_ligand_values` for the molecules `rows` of `index`. Each is attributed only once."""
        state, tables = _LIGAND_VALUE_CACHE.get(index, (None, {}))
        if state is not self._state:
            tables = {}
            _LIGAND_VALUE_CACHE[index] = (self._state, tables)
        table = tables.get(output)
        if table is None:
            table = self._compute_ligand_values(index, rows, output)
        elif len(new_rows := np.setdiff1d(rows, table["row"])):
            table = pd.concat([table, self._compute_ligand_values(index, new_rows, output)])
        tables[output] = table
        return table[table["row"].isin(rows)]

    def _compute_ligand_values(self, index: LigandIndex, rows: np.ndarray, output: int) -> pd.DataFrame:
        sampled_rows = rows if len(rows) else np.zeros(1, int)  # one molecule gives the columns their types
        results = self._map_scores(
            [index.molecules[row] for row in sampled_rows],
            self._get_output_models(output),
            lambda fitted, graphs, scores: list_ligand_values(
                graphs.molecules,
                Attribution(fitted.model.vocabulary, graphs, scores.contributions).totals.atoms,
            ),
        )
        table = pd.concat([each.assign(row=sampled_rows[indices[each["row"]]]) for indices, each in results])
        return table[table["row"].isin(rows)]

    def _map_scores[Result](
        self,
        molecules: Sequence[Molecule],
        models: dict[str, FittedModel],
        function: Callable[[FittedModel, Graphs, Scores], Result],
    ) -> list[tuple[np.ndarray, Result]]:
        """Score `molecules` in batches that suit an `Attribution`. Return each one's rows and `function` result."""

        def process_slice(item: tuple[int, Sequence[Molecule]]) -> list[tuple[np.ndarray, Result]]:
            start = item[0] * Attribution.BATCH_SIZE
            return [
                (start + rows, function(models[name], graphs, models[name].compute_scores(graphs)))
                for name, rows, graphs in self._state.iter_batches(item[1])
            ]

        batches = enumerate(batched(molecules, Attribution.BATCH_SIZE, strict=False))
        slices = map_in_threads(process_slice, batches, self.n_jobs)
        return [result for results in slices for result in results]

    def _get_output_models(self, output: int) -> dict[str, FittedModel]:
        return {name: outputs[output] for name, outputs in self._state.models.items()}

    def _resolve_output(self, target_class: object) -> tuple[int, float]:
        """Return the index of the output that explains `target_class`, and the sign to multiply it by."""
        return 0, 1.0

    def _select_models(self, target_class: object) -> dict[str, FittedModel]:
        """Return the connectivity model of `target_class` and any geometry model, by name."""
        models = self._state.models
        output, sign = self._resolve_output(target_class)
        return {
            name: outputs[output] if sign > 0 else outputs[output].negate()
            for name, outputs in models.items()
        }

    def _resolve_metal(self, metal: str | None) -> str | None:
        """Return `metal` as it was spelled in training, ignoring case. "" stands for molecules with no metal."""
        name_by_casefold = {name.casefold(): name for name in ("", *self.metals_)}
        if metal is None or metal in name_by_casefold.values():
            return metal
        if str(metal).casefold() not in name_by_casefold:
            raise InputError(f"{metal!r} was not in the training data, which had: {', '.join(self.metals_)}.")
        return name_by_casefold[str(metal).casefold()]


def _sample_evenly[Item](items: list[Item], max_count: int) -> list[Item]:
    return items[:: max(-(-len(items) // max_count), 1)]


def _sample_rows(table: pd.DataFrame, columns: list[str], max_count: int) -> np.ndarray:
    """Return the distinct values of `row` in an evenly spaced sample of each group of `table` by `columns`."""
    grouped = table.groupby(columns)["row"]
    steps = -(-grouped.transform("size") // max_count)
    return np.unique(table["row"][grouped.cumcount() % steps == 0])
