"""Applying a fitted estimator's models to molecules, in parallel batches."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from pathboost.estimators.dataset_context import read_like_training_table
from pathboost.estimators.inputs import MoleculeInputs, to_labelled_molecules
from pathboost.estimators.state import BATCH_SIZE
from pathboost.estimators.training_region import Assessment
from pathboost.estimators.training_results import TrainingResultsMixin
from pathboost.exceptions import InputError
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import map_in_threads_or_cluster
from pathboost.paths.graphs import Graphs

# Called with the name of the model that predicts a batch ("connectivity" or "geometry") and the batch's graphs.
type BatchFunction[Result] = Callable[[str, Graphs], Result]
type ColumnFunction = Callable[[str, Graphs, Assessment], dict[str, np.ndarray]]


class ScoringMixin(TrainingResultsMixin):
    """Routes each molecule to the connectivity or the geometry model, and collects the results in order."""

    n_jobs: int | None

    def applicability(self, X: MoleculeInputs) -> list[tuple[str, ...]]:
        """List the reasons not to trust each molecule's prediction.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        list of tuple of str
            The flags of each molecule; none if it is within the domain of the training data.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.applicability(["Cl[Pt]Br", "Cl[Ni]Cl"])
        [(), ('unseen metal Ni',)]
        """
        return self._map_rows(X, lambda name, graphs: list(map(tuple, self._state.find_flags(name, graphs))))

    def metal_of(self, X: MoleculeInputs) -> np.ndarray:
        """Find each molecule's principal metal, or other anchor.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of str, of shape (n_molecules,)
            The symbol or label; "" for a molecule that has none.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.metal_of(["Cl[Ni]Cl", "CCO"]).tolist()
        ['Ni', '']
        """
        return np.array(self._map_rows(X, lambda _, graphs: graphs.metals), str)

    def _to_molecules(self, X: MoleculeInputs) -> list[Molecule]:
        return to_labelled_molecules(read_like_training_table(X, self._state.reading), self._state.label)

    def _map_batches[Result](
        self, molecules: list[Molecule], function: BatchFunction[Result]
    ) -> list[tuple[str, np.ndarray, Result]]:
        """Return, for each batch, its model's name, its indices in `molecules` and the result of `function`."""

        def map_chunk(chunk: tuple[int, list[Molecule]]) -> list[tuple[str, np.ndarray, Result]]:
            start, chunk_molecules = chunk
            return [
                (name, start + rows, function(name, graphs))
                for name, rows, graphs in self._state.iter_batches(chunk_molecules)
            ]

        # Each task builds its own graphs, so that their cached arrays are freed as soon as it ends.
        chunks = [
            (start, molecules[start : start + BATCH_SIZE]) for start in range(0, len(molecules), BATCH_SIZE)
        ]
        return list(chain.from_iterable(map_in_threads_or_cluster(map_chunk, chunks, self.n_jobs)))

    def _map_rows[Result](self, X: MoleculeInputs, function: BatchFunction[Iterable[Result]]) -> list[Result]:
        """Apply a `function` that yields one result per molecule, and return the results in the order of `X`."""
        result_by_row: dict[int, Result] = {}
        for _, rows, results in self._map_batches(self._to_molecules(X), function):
            result_by_row.update(zip(rows.tolist(), results, strict=True))
        return [result_by_row[row] for row in range(len(result_by_row))]

    def _map_tables(self, X: MoleculeInputs, function: BatchFunction[pd.DataFrame]) -> pd.DataFrame:
        """Apply a `function` that returns one table row per molecule, and join the rows in the order of `X`."""
        tables = [
            table.set_axis(rows) for _, rows, table in self._map_batches(self._to_molecules(X), function)
        ]
        if not tables:
            raise InputError("There are no molecules to predict.")
        return pd.concat(tables).sort_index().reset_index(drop=True)

    def _score_graphs(self, model_name: str, graphs: Graphs) -> np.ndarray:
        """Return one batch's predictions or log-odds, with shape (molecules, outputs)."""
        return np.column_stack([fitted.predict(graphs) for fitted in self._state.models[model_name]])

    def _predict_scores(self, X: MoleculeInputs) -> np.ndarray:
        """Return predictions or log-odds, with shape (molecules, outputs)."""
        return np.reshape(self._map_rows(X, self._score_graphs), (-1, len(self._state.primary_models)))

    def _build_prediction_table(
        self, X: MoleculeInputs, column_names: Sequence[str], compute_columns: ColumnFunction
    ) -> pd.DataFrame:
        """Return a row per molecule: `name`, the `column_names` from `compute_columns`, `model` and `flags`.

        `warnings` and `error` follow if any row has one.
        """

        def build_table(model_name: str, graphs: Graphs) -> pd.DataFrame:
            assessment = self._state.assess(model_name, graphs)
            flags = ["; ".join(reasons) for reasons in self._state.find_flags(model_name, graphs, assessment)]
            names = [molecule.name for molecule in graphs.molecules]
            columns = compute_columns(model_name, graphs, assessment)
            return pd.DataFrame({"name": names, **columns, "model": model_name, "flags": flags})

        def build_table_with_errors(model_name: str, graphs: Graphs) -> pd.DataFrame:
            """Bisect a batch that fails, until each molecule that exceeds a limit is alone."""
            molecules = graphs.molecules
            try:
                return build_table(model_name, graphs)
            except InputError as error:
                if len(molecules) == 1:
                    row = {
                        "name": molecules[0].name,
                        "model": "",
                        "flags": "not predicted",
                        "error": str(error),
                    }
                    return pd.DataFrame([row])
            halves = molecules[: len(molecules) // 2], molecules[len(molecules) // 2 :]
            return pd.concat(
                build_table_with_errors(model_name, Graphs(half, graphs.inputs)) for half in halves
            )

        molecules = self._to_molecules(X)
        table = self._map_tables(molecules, build_table_with_errors)
        if any(molecule.notes for molecule in molecules):
            table["warnings"] = ["; ".join(molecule.notes) for molecule in molecules]
        if "error" in table:
            table["error"] = table["error"].fillna("")
        return table.reindex(
            columns=["name", *column_names, "model", "flags", *table.filter(["warnings", "error"])]
        )
