"""The attribution of the training molecules, summarised by path and by ligand.

A fit only records the molecules. The summary is computed when it is first read, or before the model is saved or
pickled, and the molecules are then released.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, compress
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from pathboost.boosting.base import Scores, Task
from pathboost.boosting.losses import compute_residuals
from pathboost.explain.attribution import Attribution
from pathboost.explain.element_paths import ElementPaths, Elements
from pathboost.explain.ligand_effects import (
    LIGAND_COLUMNS,
    MAX_LIGANDS,
    list_ligand_values,
    select_commonest_ligands,
    summarise_ligand_values,
)
from pathboost.explain.ligand_index import LigandIndex
from pathboost.explain.path_statistics import NoiseLevels, PathStatistics
from pathboost.explain.redundancy import compute_unique_fractions
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import map_in_threads
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary

PARTS = ("paths", "metal", "whole molecule")
MAX_SAMPLE_SIZE = 6500  # a larger training set is attributed on a sample, which bounds the cost
_COUNTING_BATCH_SIZE = 4000
_MAX_TERM_SAMPLE = 1500  # molecules for the correlations between terms
_MAX_RELATIVE_ERROR = (
    3.75  # in mean absolute errors (3 normal deviations): training limits an outlier's effect
)
_PRIOR_WEIGHT = 10  # in molecules: how strongly a metal's error variance is shrunk towards the pooled one


class BatchSummary(NamedTuple):
    """What a `TrainingSummary` needs from the attribution of one batch."""

    metals: np.ndarray
    elements: list[Elements]
    path_counts: sparse.csr_array
    path_contributions: sparse.csr_array
    parts: np.ndarray  # (molecules, PARTS)
    ligand_values: pd.DataFrame


def summarise_batch(vocabulary: Vocabulary, graphs: Graphs, scores: Scores) -> BatchSummary:
    """Attribute the `scores` of `graphs`, and keep the sums."""
    attribution = Attribution(vocabulary, graphs, scores.contributions)
    atoms, paths = attribution.totals
    parts = (
        graphs.sum_per_molecule(atoms * ~graphs.is_metal),
        graphs.sum_per_molecule(atoms * graphs.is_metal) + scores.baseline,
        attribution.sum_atomless_terms(),
    )
    return BatchSummary(
        metals=graphs.metals,
        elements=attribution.element_paths.elements,
        path_counts=attribution.element_paths.counts.tocsr(),
        path_contributions=paths,
        parts=np.column_stack(parts),
        ligand_values=list_ligand_values(graphs.molecules, atoms),
    )


def _count_batch(graphs: Graphs) -> BatchSummary:
    """Return the paths and ligands of molecules that are not attributed, with NaN for what is unknown."""
    paths = ElementPaths(graphs)
    return BatchSummary(
        metals=graphs.metals,
        elements=paths.elements,
        path_counts=paths.counts.tocsr(),
        path_contributions=sparse.csr_array(paths.counts.shape),
        parts=np.full((len(graphs), len(PARTS)), np.nan),
        ligand_values=list_ligand_values(graphs.molecules, np.full(len(graphs.is_metal), np.nan)),
    )


def align_path_columns(
    elements: Sequence[list[Elements]], matrices: Iterable[sparse.csr_array]
) -> tuple[list[Elements], sparse.csr_array]:
    """Stack `matrices`, whose columns are the paths in each item of `elements`, over the sorted union of paths."""
    union = sorted(set().union(*elements), key=lambda path: (len(path), path))
    column_by_path = {path: column for column, path in enumerate(union)}
    aligned = [sparse.csr_array((0, len(union)), dtype=np.float32)]
    for paths, matrix in zip(elements, matrices, strict=True):
        columns = np.array([column_by_path[path] for path in paths], np.int32)[matrix.indices]
        shape = (matrix.shape[0], len(union))
        aligned.append(sparse.csr_array((matrix.data, columns, matrix.indptr.astype(np.int32)), shape))
    return union, sparse.vstack(aligned, format="csr")


@dataclass(frozen=True)
class TrainingSummary:
    """The statistics behind path importance and ligand effects. It holds no molecule, and ligands only as hashes."""

    paths: PathStatistics
    ligands: pd.DataFrame  # see `summarise_ligand_values`
    noise: NoiseLevels
    part_variances: np.ndarray  # (1 + metals of `paths.curves`, PARTS): first over all metals
    term_unique_fractions: np.ndarray  # per term of the model: see `compute_unique_fractions`

    @classmethod
    def from_batches(
        cls, batches: Sequence[BatchSummary], noise: NoiseLevels, term_unique_fractions: np.ndarray
    ) -> Self:
        metals = np.concatenate([batch.metals for batch in batches])
        elements = [batch.elements for batch in batches]
        union, counts = align_path_columns(elements, (batch.path_counts for batch in batches))
        _, contributions = align_path_columns(elements, (batch.path_contributions for batch in batches))
        parts = np.vstack([batch.parts for batch in batches])
        is_attributed = np.isfinite(parts[:, 0])
        paths = PathStatistics.from_contributions(union, counts, contributions, metals, is_attributed)
        return cls(
            paths=paths,
            ligands=summarise_ligand_values(pd.concat([batch.ligand_values for batch in batches])),
            noise=noise,
            part_variances=_compute_part_variances(parts, metals),
            term_unique_fractions=term_unique_fractions,
        )

    def compute_shares(self, metal: str | None) -> pd.Series:
        """Return the variance of each of PARTS as a share of their sum; all 0 if no part varies."""
        metals = self.paths.curves.metals
        variances = self.part_variances[1 + metals.index(metal) if metal in metals else 0]
        return pd.Series(variances / (variances.sum() or 1), PARTS, name="share")

    def to_record(self) -> dict[str, Any]:
        return {
            "paths": self.paths.to_record(),
            "ligands": {name: self.ligands[name].to_numpy(dtype) for name, dtype in LIGAND_COLUMNS.items()},
            "noise_variances": self.noise.variances,
            "pooled_noise_variance": self.noise.pooled_variance,
            "part_variances": self.part_variances,
            "term_unique_fractions": self.term_unique_fractions,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            paths=PathStatistics.from_record(record["paths"]),
            ligands=pd.DataFrame({name: record["ligands"][name] for name in LIGAND_COLUMNS}),
            noise=NoiseLevels(record["noise_variances"], record["pooled_noise_variance"]),
            part_variances=record["part_variances"],
            term_unique_fractions=record["term_unique_fractions"],
        )


class LazySummary:
    """A `TrainingSummary`, or the function that computes it on first use."""

    def __init__(self, source: TrainingSummary | Callable[[], TrainingSummary]) -> None:
        self._source = source
        self._lock = Lock()

    def get_summary(self) -> TrainingSummary:
        with self._lock:
            if not isinstance(self._source, TrainingSummary):
                self._source = self._source()
            return self._source

    def __reduce__(self) -> tuple[type[LazySummary], tuple[TrainingSummary]]:
        return LazySummary, (self.get_summary(),)


def defer_summary(
    vocabulary: Vocabulary,
    compute_scores: Callable[[Graphs], Scores],
    task: Task,
    row_mask: np.ndarray,
    squared_errors: np.ndarray,
    n_jobs: int | None,
) -> LazySummary:
    """Return the summary of the rows of `task` in `row_mask`. See `compute_squared_errors` for `squared_errors`."""
    molecules = [task.graphs.molecules[row] for row in np.flatnonzero(row_mask).tolist()]
    inputs = task.graphs.inputs
    metals = task.graphs.metals[row_mask]

    step = min(len(molecules), MAX_SAMPLE_SIZE) // _MAX_TERM_SAMPLE + 1

    def attribute_batch(batch: Sequence[Molecule]) -> tuple[BatchSummary, sparse.csr_array]:
        graphs = Graphs(batch, inputs)
        scores = compute_scores(graphs)
        return summarise_batch(vocabulary, graphs, scores), scores.contributions.tocsr()[::step]

    def compute_summary() -> TrainingSummary:
        is_sampled = _select_sample(molecules, metals)
        sample = batched(compress(molecules, is_sampled), Attribution.BATCH_SIZE, strict=False)
        results = map_in_threads(attribute_batch, sample, n_jobs)
        batches = [batch for batch, _ in results]
        fractions = compute_unique_fractions(
            sparse.vstack([contributions for _, contributions in results], format="csr"),
            np.concatenate([batch.metals[::step] for batch in batches]),
        )
        others = batched(compress(molecules, ~is_sampled), _COUNTING_BATCH_SIZE, strict=False)
        batches += map_in_threads(lambda batch: _count_batch(Graphs(batch, inputs)), others, n_jobs)
        noise = _estimate_noise(squared_errors[row_mask], metals, compute_graph_hashes(molecules))
        return TrainingSummary.from_batches(batches, noise, fractions.astype(np.float32))

    return LazySummary(compute_summary)


def compute_squared_errors(
    task: Task, output: int, out_of_fold_scores: np.ndarray, scale: float
) -> np.ndarray:
    """Return an estimate of each row's error variance in the model's scale; NaN for a row that no fold held out.

    For log-odds it is the inverse of the mean information p(1 − p). Without validation, the mean of the target
    stands in for every prediction.
    """
    targets = task.targets[output]
    is_validated = np.isfinite(out_of_fold_scores).any()
    if not task.loss.is_classification:
        predictions = out_of_fold_scores if is_validated else np.full(len(targets), targets.mean())
        errors = abs(compute_residuals(targets, predictions, task.censoring)) * scale
        return np.minimum(errors, _MAX_RELATIVE_ERROR * np.nanmean(errors)) ** 2
    probabilities = special.expit(out_of_fold_scores) if is_validated else targets.mean()
    information = np.nanmean(probabilities * (1 - probabilities))
    return np.full(len(targets), 1 / max(information, 1 / len(targets)))


def _select_sample(molecules: Sequence[Molecule], metals: np.ndarray) -> np.ndarray:
    """Return a mask of the molecules to attribute.

    They are about MAX_SAMPLE_SIZE, with as many of each metal as possible, and one more complex for each common
    ligand and metal that those lack.
    """
    if len(molecules) <= MAX_SAMPLE_SIZE:
        return np.ones(len(molecules), bool)
    _, codes, sizes = np.unique(metals, return_inverse=True, return_counts=True)
    quota = 1 + bisect(range(1, MAX_SAMPLE_SIZE), MAX_SAMPLE_SIZE, key=lambda n: np.minimum(sizes, n).sum())
    draws = pd.Series(np.random.default_rng(0).random(len(molecules)))
    is_sampled = draws.groupby(codes).rank().to_numpy() <= quota
    index = LigandIndex(molecules)
    ligands = index.ligands.merge(select_commonest_ligands(index, None, MAX_LIGANDS))
    ligands = ligands.assign(is_sampled=is_sampled[ligands["row"]]).sort_values(["is_sampled", "row"])
    is_sampled[ligands.drop_duplicates(["key", "metal"], keep="last")["row"]] = True
    return is_sampled


def _compute_part_variances(parts: np.ndarray, metals: np.ndarray) -> np.ndarray:
    """Return the variance of each column of `parts`, ignoring NaN: over all rows, and then for each metal."""
    grouped = pd.DataFrame(parts).groupby(metals)
    variances = grouped.var(ddof=0).to_numpy()
    means = grouped.mean().to_numpy()
    between = (means - np.average(means, axis=0, weights=grouped.size())) ** 2
    return np.vstack((np.average(variances + between, axis=0, weights=grouped.size()), variances))


def _estimate_noise(squared_errors: np.ndarray, metals: np.ndarray, graph_hashes: np.ndarray) -> NoiseLevels:
    """Average `squared_errors` by metal. Copies of one graph share their errors, so they count as one molecule."""
    copy_count = len(graph_hashes) / len(np.unique(graph_hashes))
    errors = pd.Series(squared_errors * copy_count)
    pooled = errors.mean()
    grouped = errors.groupby(metals)
    variances = (grouped.sum() + _PRIOR_WEIGHT * pooled) / (grouped.count() + _PRIOR_WEIGHT)
    return NoiseLevels(variances.to_dict(), float(pooled))
