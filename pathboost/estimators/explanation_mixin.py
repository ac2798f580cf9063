"""The explanation methods of a fitted estimator, for any recipe."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.boosting.base import ExtendedMatrixModel
from pathboost.boosting.recipes import IMPORTANCE_KINDS
from pathboost.estimators.attribution_mixin import AttributionMixin
from pathboost.estimators.inputs import MoleculeInput, MoleculeInputs
from pathboost.exceptions import InputError
from pathboost.explain.contributions import Contributions, Explanation, explain_molecule
from pathboost.explain.element_paths import ElementPaths, count_element_paths
from pathboost.explain.importance import (
    build_importance_table,
    build_path_importance_table,
    has_path_terms_only,
    ranks_terms_by_final_model,
)
from pathboost.explain.path_statistics import PathStatistics
from pathboost.paths.graphs import Graphs
from pathboost.paths.terms import Term
from pathboost.paths.vocabulary import Vocabulary


class ExplanationMixin(AttributionMixin):
    """Global and per-molecule explanations. A classifier's are in log-odds of one class against the rest."""

    def importance(
        self,
        kind: str = "absolute",
        metal: str | None = None,
        bare_metals: bool = True,
        target_class: object = None,
        nesting: bool = False,
        *,
        level: str = "term",
        molecules: MoleculeInputs | None = None,
    ) -> pd.DataFrame:
        """Rank the model's terms, or the element paths that they lie on, most important first.

        Parameters
        ----------
        kind : {"absolute", "relative", "contribution", "subtree"}, default="absolute"
            How much a contribution to the final model varies within each metal; the part of that which the best
            other term or path cannot supply; the contribution's standard deviation; or the absolute importance
            of a path together with its extensions. The first is a sum of squares for a term, and the number of
            molecules times the squared mean absolute deviation for a path. For "classic", and for the terms of
            "attributes" and "trees", the first two are the reductions in training loss that were credited to it.
        metal : str, optional
            Use only the training molecules of this metal.
        bare_metals : bool, default=True
            Whether to list the paths that are a metal alone.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.
        nesting : bool, default=False
            For "classic" and "attributes": add to each path the importance of each of its prefixes, times the
            correlation of their counts in training.
        level : {"term", "path"}, default="term"
            With "path", every term that lies on atoms is credited to the element paths from the metal or, with
            no metal, to those within the molecule.
        molecules : sequence of Molecule, optional
            Stand-ins for the training molecules at the path level. Read only if `has_path_statistics_` is False.

        Returns
        -------
        DataFrame
            `path`, `importance` (the top is 100), `raw`, `length`, `elements`, `parent` and `support` (training
            molecules that have it). A term also has its `kind`, `stability`, `updates` and `same_as` (the terms
            that were identical to it in training). For "enriched", `stability` is the estimated probability that
            a fit to as many other molecules gives the term at least half as much importance; for other recipes,
            it is the fraction of folds that do. A path also has `effect` (the slope of its contribution on its
            count within a metal), `effect_low` and `effect_high` (95% for all paths at once), and
            `is_significant`, which is False unless cross-validation found the model better than the baseline.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.importance(bare_metals=False)[["path", "importance"]]
            path  importance
        0  Pt-Br       100.0
        """
        is_path_level = _is_path_level(level)
        if kind not in (IMPORTANCE_KINDS if is_path_level else self.importance_kinds_):
            kinds = ", ".join(self.importance_kinds_)
            raise InputError(f"The {self._state.recipe} recipe offers {kinds} importance, not {kind!r}.")
        if nesting and (kind == "subtree" or not self.recipe_.supports_nesting):
            raise InputError(
                'nesting is for the classic and attributes recipes, and for any kind but "subtree", '
                "which already sums nested paths."
            )
        output, sign = self._resolve_output(target_class)
        metal = self._resolve_metal(metal)
        build_term_table = partial(
            build_importance_table,
            self._state.primary_models[output],
            kind=kind,
            metal=metal,
            bare_metals=bare_metals,
            nesting=nesting,
            from_final_model=ranks_terms_by_final_model(self.recipe_),
        )
        if not is_path_level:
            return build_term_table()
        if nesting and not has_path_terms_only(self.recipe_):
            raise InputError('With level="path", nesting is for the classic recipe only.')
        table = build_path_importance_table(
            self._get_path_statistics(output, molecules).build_table(metal, self._get_noise(output), sign),
            kind=kind,
            bare_metals=bare_metals,
            term_table=build_term_table() if has_path_terms_only(self.recipe_) else None,
        )
        return table.assign(is_significant=table["is_significant"] & self._is_validated)

    def effect(
        self,
        path: str,
        metal: str | None = None,
        target_class: object = None,
        *,
        level: str = "term",
        molecules: MoleculeInputs | None = None,
    ) -> pd.DataFrame:
        """Tabulate a term's or a path's mean contribution at each value that it had in training.

        Parameters
        ----------
        path : str
            The name of a term, as in `importance`.
        metal : str, optional
            Use only the training molecules of this metal.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.
        level : {"term", "path"}, default="term"
            Whether `path` names a term of the model, or an element path such as "Pt-N-C".
        molecules : sequence of Molecule, optional
            As for `importance`.

        Returns
        -------
        DataFrame
            `value`, the mean contribution `effect`, and the number of training `molecules` with that value. A
            path also has a 95% band, `effect_low` and `effect_high`.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.effect("Pt-Br")[["value", "molecules"]]
           value  molecules
        0    0.0          1
        1    2.0          1
        """
        output, sign = self._resolve_output(target_class)
        if _is_path_level(level):
            return self._get_path_statistics(output, molecules).build_curve(
                path.replace("–", "-"), self._resolve_metal(metal), self._get_noise(output), sign
            )
        term = self.term(path)
        for outputs in reversed(self._state.models.values()):  # the geometry model first
            fitted = outputs[output]
            if term.name in fitted.term_index_by_name:
                curve = fitted.effect_curves.build_table(
                    fitted.term_index_by_name[term.name], term.is_count, self._resolve_metal(metal)
                )
                return curve.assign(effect=curve["effect"] * sign + 0.0)  # adding 0.0 turns -0.0 into 0.0
        return pd.DataFrame({"value": [], "effect": [], "molecules": np.zeros(0, int)})

    def term(self, path: str) -> Term:
        """Look up a term by name.

        Parameters
        ----------
        path : str
            The name of a term, as in `importance`.

        Returns
        -------
        Term
            It has a `name`, `kind`, `elements` and `description`.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.term("Pt-Br").elements
        ('Pt', 'Br')
        """
        for outputs in self._state.models.values():
            for fitted in outputs:
                if term := fitted.term_by_name.get(path) or fitted.term_by_name.get(path.replace("–", "-")):
                    return term
        raise InputError(f"The model has no term {path!r}. Its terms are listed by importance().")

    def explain(self, molecule: MoleculeInput, target_class: object = None) -> Explanation:
        """Decompose one molecule's prediction by ligand, by path, by term and by atom.

        Parameters
        ----------
        molecule : Molecule, SMILES, RDKit molecule or networkx graph
            One molecule.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.

        Returns
        -------
        Explanation
            The `prediction`, `baseline`, `groups`, `paths`, `terms`, `atoms`, `flags` and `model`.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> explanation = model.explain("Br[Pt]Br")
        >>> round(explanation.baseline + explanation.terms["contribution"].sum().item(), 2)
        1.0
        """
        model_name, _, graphs = next(self._state.iter_batches(self._to_molecules([molecule])))
        flags = self._state.find_flags(model_name, graphs)[0]
        return explain_molecule(self._select_models(target_class)[model_name], graphs, flags, model_name)

    def contributions(
        self, X: MoleculeInputs, target_class: object = None, *, level: str = "term"
    ) -> Contributions:
        """Compute every term's contribution to every molecule's prediction.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.
        level : {"term", "path"}, default="term"
            Whether each column is a term of the model, or an element path such as "Pt-N-C".

        Returns
        -------
        Contributions
            Each prediction is its `baseline` plus its row of the sparse `matrix`, whose columns are `paths`.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.contributions(["Cl[Pt]Cl", "Br[Pt]Br"]).total.round(2)
        array([3., 1.])
        """
        if _is_path_level(level):
            return self._compute_path_contributions(X, target_class)
        molecules = self._to_molecules(X)
        models = self._select_models(target_class)
        paths = dict.fromkeys(
            path for fitted in reversed(models.values()) for path in fitted.model.vocabulary.names
        )
        column_by_path = {path: column for column, path in enumerate(paths)}
        baseline = np.zeros(len(molecules))
        matrix = sparse.csr_array((len(molecules), len(paths)))
        batches = self._map_batches(molecules, lambda name, graphs: models[name].compute_scores(graphs))
        for name, rows, scores in batches:
            columns = np.array([column_by_path[path] for path in models[name].model.vocabulary.names], int)
            entries = scores.contributions.tocoo()
            matrix += sparse.csr_array(
                (entries.data, (rows[entries.row], columns[entries.col])), matrix.shape
            )
            baseline[rows] = scores.baseline
        return Contributions(baseline, matrix, list(paths))

    def term_values(self, X: MoleculeInputs, paths: Sequence[str], *, level: str = "term") -> pd.DataFrame:
        """Compute the count or value of some terms in each molecule.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        paths : sequence of str
            The names of the terms, as in `importance`.
        level : {"term", "path"}, default="term"
            Whether each name is a term of the model, or an element path such as "Pt-N-C".

        Returns
        -------
        DataFrame
            A row per molecule and a column per term. An absent count is 0, and an absent quantity is NaN.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.term_values(["Cl[Pt]Br", "Br[Pt]Br"], ["Pt-Br"])
           Pt-Br
        0    1.0
        1    2.0
        """
        if _is_path_level(level):
            return self._map_tables(X, lambda _, graphs: count_element_paths(graphs, paths))
        vocabulary = Vocabulary.from_terms([self.term(path) for path in paths])
        molecules = self._to_molecules(X)
        values = np.tile(np.where(vocabulary.is_count, 0, np.nan), (len(molecules), 1))
        for _, rows, entries in self._map_batches(
            molecules, lambda _, graphs: vocabulary.compute_values(graphs).tocoo()
        ):
            values[rows[entries.row], entries.col] = entries.data
        return pd.DataFrame(values, columns=list(paths))

    def extended_matrix(self, X: MoleculeInputs, target_class: object = None) -> pd.DataFrame:
        """Compute the features that the "attributes" recipe reads, for its selected paths and their prefixes.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        target_class : object, optional
            For a classifier, the class to explain; `default_class_` by default.

        Returns
        -------
        DataFrame
            A row per molecule. A column such as "Pt-N: bond length" is the mean, over the path's occurrences,
            of an attribute of its last node or edge. It is `replace_nan_with` where the path is absent, and NaN
            where the attribute is missing.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("attributes", n_iter=5).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.extended_matrix(["Cl[Pt]Br"])["Pt: atomic number"].tolist()
        [78.0]
        """
        model = self._select_models(target_class)[self._state.primary_model_name].model
        if not isinstance(model, ExtendedMatrixModel):
            raise InputError('Only the "attributes" recipe has an extended matrix. Use term_values instead.')
        return self._map_tables(X, lambda _, graphs: model.build_extended_matrix(graphs))

    def locate(self, path: str, molecule: MoleculeInput, *, level: str = "term") -> list[tuple[int, ...]]:
        """Find the occurrences of a term in a molecule.

        Parameters
        ----------
        path : str
            The name of a term, as in `importance`.
        molecule : Molecule, SMILES, RDKit molecule or networkx graph
            One molecule.
        level : {"term", "path"}, default="term"
            Whether `path` names a term of the model, or an element path such as "Pt-N-C".

        Returns
        -------
        list of tuple of int
            The atom indices of each occurrence.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.locate("Pt-Br", "Cl[Pt]Br")
        [(1, 2)]
        """
        graphs = Graphs(self._to_molecules([molecule]), self._state.inputs)
        if _is_path_level(level):
            return ElementPaths(graphs).occurrences.get(path.replace("–", "-"), [])
        return Vocabulary.from_terms([self.term(path)]).find_occurrences(graphs).get(0, [])

    def _get_path_statistics(self, output: int, molecules: MoleculeInputs | None) -> PathStatistics:
        if has_path_terms_only(self.recipe_):
            fitted = self._state.primary_models[output]
            elements = [term.elements for term in fitted.model.vocabulary.terms]
            return PathStatistics.from_term_curves(elements, fitted.effect_curves)
        return self._get_summary(output, molecules).paths


def _is_path_level(level: str) -> bool:
    if level not in ("term", "path"):
        raise InputError(f'level must be "term" or "path", not {level!r}.')
    return level == "path"
