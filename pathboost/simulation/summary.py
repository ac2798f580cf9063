"""Summary tables of a simulation's replications, which may be only those finished so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pathboost.simulation.designs import Design
from pathboost.simulation.replications import Replication, get_curve_length

MEASURES = [
    "m_stop",
    "paths",
    "precision",
    "recall",
    "test_mse",
    "significant_precision",
    "significant_recall",
]


@dataclass(frozen=True)
class Results:
    """Summary tables of a simulation.

    A path is selected if a boosting step adds a term that lies mainly on it, and significant as in
    `importance(level="path")`. Precision is the fraction of such paths that are true, and recall the fraction of
    the true paths that are among them.

    Parameters
    ----------
    design : Design
        The design that was simulated.
    replications : sequence of Replication
        The fits from `replicate`.

    Attributes
    ----------
    fits : DataFrame
        One row per fit: `recipe`, `noise`, `replication`, and the measures `m_stop`, `paths` (the number
        selected), `precision`, `recall`, `test_mse`, `significant_precision` and `significant_recall`.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.simulation.designs import plant
    >>> from pathboost.simulation.replications import replicate
    >>> design = plant(load_example().molecules, {"Pt-Cl": 2.0}, size=60)
    >>> results = Results(design, list(replicate(design, replications=2, n_jobs=1)))
    >>> results.overview()[["recipe", "replications", "recall"]].values.tolist()
    [['classic', 2, 1.0]]
    >>> results.paths().loc[0, "path"]
    'Pt-Cl'
    >>> results.curves().columns.tolist()
    ['recipe', 'measure', 'step', 'mean', 'min', 'max']
    """

    design: Design
    replications: Sequence[Replication]

    @cached_property
    def fits(self) -> pd.DataFrame:
        """One row per fit: `recipe, noise, replication`, and the MEASURES at its m_stop."""
        rows = []
        for fit in self.replications:
            selected = fit.paths.index[fit.paths["updates"] > 0]
            significant = fit.paths.index[fit.paths["is_significant"]]
            measures = (
                fit.m_stop,
                len(selected),
                *self._compute_precision_recall([selected])[:, -1],
                fit.test_mse,
                *self._compute_precision_recall([significant])[:, -1],
            )
            rows.append((fit.recipe, fit.noise, fit.number + 1, *measures))
        return pd.DataFrame(rows, columns=["recipe", "noise", "replication", *MEASURES])

    def overview(self) -> pd.DataFrame:
        """Summarise the fits by recipe and noise level.

        Returns
        -------
        DataFrame
            `recipe`, `noise`, `replications`, and the mean of each measure in `fits`, followed by its standard
            deviation in a column with the suffix `_sd`.
        """
        groups = self.fits.groupby(["recipe", "noise"])[MEASURES]
        table = groups.mean().join(groups.std().add_suffix("_sd"))
        table = table[[measure + suffix for measure in MEASURES for suffix in ("", "_sd")]]
        return pd.concat([groups.size().rename("replications"), table], axis=1).reset_index()

    def curves(self) -> pd.DataFrame:
        """Summarise precision and recall by boosting step, at the lowest noise level.

        Returns
        -------
        DataFrame
            `recipe`, `measure` and `step`, and the `mean`, `min` and `max` over the replications.
        """
        steps = np.arange(1, get_curve_length(self.design) + 1)
        tables = []
        for recipe, fits in self._group_lowest_noise_fits().items():
            # A run ends early if no step reduces the loss; clipping repeats its last score.
            scores = np.array(
                [self._compute_precision_recall(fit.order).take(steps, axis=1, mode="clip") for fit in fits]
            )
            for measure, values in zip(("precision", "recall"), scores.swapaxes(0, 1), strict=True):
                statistics = {
                    "mean": values.mean(axis=0),
                    "min": values.min(axis=0),
                    "max": values.max(axis=0),
                }
                tables.append(
                    pd.DataFrame({"recipe": recipe, "measure": measure, "step": steps} | statistics)
                )
        return pd.concat(tables, ignore_index=True)

    def paths(self) -> pd.DataFrame:
        """Summarise each true path, and each other selected or significant path, per recipe at the lowest noise level.

        Returns
        -------
        DataFrame
            `path`, `recipe`, `true`, `coefficient`, `selected` and `significant` (fractions of the replications),
            and the means of `updates` and `importance`, each with its standard deviation (suffix `_sd`).
        """
        truth = self.design.truth
        tables = []
        for recipe, fits in self._group_lowest_noise_fits().items():
            per_fit = pd.concat([fit.paths.astype(float) for fit in fits], keys=range(len(fits)))
            is_listed = (per_fit["updates"] > 0) | (per_fit["is_significant"] > 0)
            names = truth.index.union(per_fit.index[is_listed].unique(1))
            table = pd.DataFrame({"recipe": recipe, "true": names.isin(truth.index)}, names)
            table["coefficient"] = truth["coefficient"]
            columns = pd.MultiIndex.from_product([per_fit.columns, range(len(fits))])
            per_fit = per_fit.unstack(0, fill_value=0).reindex(index=names, columns=columns, fill_value=0)
            table["selected"] = (per_fit["updates"] > 0).mean(axis=1)
            table["significant"] = per_fit["is_significant"].mean(axis=1)
            for measure in ("updates", "importance"):
                table[measure] = per_fit[measure].mean(axis=1)
                table[f"{measure}_sd"] = per_fit[measure].std(axis=1)
            tables.append(
                table.sort_values(["true", "importance"], ascending=False).reset_index(names="path")
            )
        return pd.concat(tables, ignore_index=True)

    def _group_lowest_noise_fits(self) -> dict[str, list[Replication]]:
        """Return the fits at the lowest noise level, by recipe."""
        by_recipe: dict[str, list[Replication]] = {}
        for fit in self.replications:
            if fit.noise == self.design.noise[0]:
                by_recipe.setdefault(fit.recipe, []).append(fit)
        return by_recipe

    def _compute_precision_recall(self, order: Iterable[Iterable[str]]) -> np.ndarray:
        """Return precision and recall before and after each step's paths in `order`: shape (2, steps + 1)."""
        true_paths = set(self.design.truth.index)
        # A bare metal counts as recovered, since every recipe fits each metal's mean without a step.
        bare_metals = {path for path in true_paths if "-" not in path}
        selected: set[str] = set()
        scores = [(0.0, len(bare_metals) / len(true_paths))]
        for paths in order:
            selected.update(paths)
            hits = selected & true_paths
            scores.append((len(hits) / max(len(selected), 1), len(hits | bare_metals) / len(true_paths)))
        return np.array(scores).T
