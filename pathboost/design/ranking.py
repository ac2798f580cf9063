"""Ranking any number of candidates by their probability of meeting goals, in constant memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import batched

import numpy as np
import pandas as pd

from pathboost.design.goals import Goal, assess_goal, name_goals
from pathboost.design.known import KnownMolecules
from pathboost.design.parents import read_designables
from pathboost.design.tables import tabulate_inputs
from pathboost.estimators.inputs import MoleculeInput, MoleculeInputs
from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import is_cluster_active

DEFAULT_LIMIT = 1000
_CHUNK_SIZE = 5000
_CLUSTER_CHUNK_SIZE = 40_000


@dataclass
class CandidateCounts:
    """How many candidates were examined, and how many of them were left out for each reason."""

    examined: int = 0
    known: int = 0  # already in the data
    flagged: int = 0
    frequent_flag: str = ""  # the most frequent flag in the first chunk that had any

    def describe(self) -> str:
        ranked_count = self.examined - self.known - self.flagged
        return (
            f"Ranked {ranked_count:,} of {self.examined:,} candidates. "
            f"Left out: {self.known:,} already in the data, and {self.flagged:,} with flags"
            + (f" (such as: {self.frequent_flag})." if self.frequent_flag else ".")
        )


@dataclass(frozen=True)
class Ranking:
    """The best candidates, followed by the rest of the Pareto front if there are two goals."""

    table: pd.DataFrame  # as from `rank_candidates`
    molecules: list[Molecule]  # one per row
    goals: dict[str, Goal]  # by the prefix of their columns
    counts: CandidateCounts
    is_stopped: bool


def rank_candidates(
    candidates: Iterable[MoleculeInput],
    goals: Goal | Sequence[Goal],
    *,
    data: MoleculeInputs | None = None,
    limit: int | None = DEFAULT_LIMIT,
    include_known: bool = False,
    include_flagged: bool = False,
) -> pd.DataFrame:
    """Rank candidates by the probability that they meet all goals.

    The probability of each goal comes from its model's calibrated errors. They are multiplied, so the models'
    errors are taken as independent. Each candidate is predicted as its SMILES is, without coordinates.

    Parameters
    ----------
    candidates : iterable of Molecule, SMILES or RDKit molecules
        Such as the output of `enumerate_complexes`. They are read in chunks, so memory does not grow.
    goals : Goal or list of Goal
        At most one per model.
    data : Dataset, optional
        The measured molecules, which are left out.
    limit : int or None, default=1000
        The number of best candidates to return. None returns all.
    include_known, include_flagged : bool, default=False
        Also rank the candidates that are in `data`, and those that a model flags.

    Returns
    -------
    DataFrame
        Best first: `smiles` and `probability`; per goal, its name followed by `prediction`, `lower`, `upper`,
        `probability` and `flags`; with two goals, `is_pareto_optimal`; then `name`, `candidate` (the index in
        `candidates`) and the models' other inputs. ``attrs`` has the numbers of candidates that were
        `examined`, and left out as `known` or `flagged`.

    Examples
    --------
    >>> from pathboost import Goal, PathBoostRegressor, load_example, rank_candidates
    >>> data = load_example().subset(slice(None, None, 20))
    >>> model = PathBoostRegressor("classic", patience=5).fit(data.molecules, data.table["gap"])
    >>> ranked = rank_candidates(data.molecules, Goal(model, minimum=3, name="gap"), limit=5)
    >>> len(ranked), ranked.columns[:4].tolist()
    (5, ['smiles', 'probability', 'gap prediction', 'gap lower'])
    """
    ranking = search_candidates(
        candidates,
        goals,
        data=data,
        limit=limit,
        include_known=include_known,
        include_flagged=include_flagged,
    )
    table = ranking.table.iloc[:limit]
    table.attrs = asdict(ranking.counts)
    return table


def search_candidates(
    candidates: Iterable[MoleculeInput],
    goals: Goal | Sequence[Goal],
    *,
    data: MoleculeInputs | None = None,
    limit: int | None = DEFAULT_LIMIT,
    include_known: bool = False,
    include_flagged: bool = False,
    callback: Callable[[CandidateCounts], object] | None = None,
) -> Ranking:
    """Rank as `rank_candidates` does. `callback` is called after each chunk, and stops the search by returning True."""
    named_goals = name_goals(goals)
    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}.")
    if isinstance(candidates, str | Molecule | pd.DataFrame):
        raise InputError('Expected a list of candidates, such as [molecule] or table["smiles"].')
    models = [goal.model for goal in named_goals.values()]
    known = None
    if data is not None and not include_known and (measured := as_molecules(data)):
        known = KnownMolecules(measured, [name for model in models for name in model.inputs_.smiles_columns])
    counts = CandidateCounts()
    best = pd.DataFrame()
    is_stopped = False
    for items in batched(
        candidates, _CLUSTER_CHUNK_SIZE if is_cluster_active() else _CHUNK_SIZE, strict=False
    ):
        molecules = read_designables(items, models[0])
        table = _assess_candidates(molecules, named_goals)
        table["candidate"] = counts.examined + np.arange(len(table))
        is_known = known.compute_mask(molecules) if known else np.zeros(len(table), bool)
        flags = table[[f"{name} flags" for name in named_goals]]
        has_flags = (flags != "").any(axis=1).to_numpy()
        is_flagged = ~is_known & (table["probability"].isna().to_numpy() if include_flagged else has_flags)
        counts.examined += len(table)
        counts.known += int(is_known.sum())
        counts.flagged += int(is_flagged.sum())
        counts.frequent_flag = counts.frequent_flag or _find_most_frequent_flag(flags[is_flagged])
        best = _select_best(pd.concat([best, table[~is_known & ~is_flagged]]), list(named_goals), limit)
        if is_stopped := bool(callback and callback(counts)):
            break
    if not counts.examined:
        raise InputError("There are no candidates to rank. An iterator of them can be read only once.")
    molecules = best.pop("molecule").tolist()
    best.insert(0, "smiles", pd.array([to_smiles(molecule) for molecule in molecules], "str"))
    best.insert(best.columns.get_loc("candidate"), "name", [molecule.name for molecule in molecules])
    inputs = tabulate_inputs(molecules, models)
    table = pd.concat([best, inputs.drop(columns=best.columns, errors="ignore")], axis=1)
    return Ranking(table, molecules, named_goals, counts, is_stopped)


def _assess_candidates(molecules: list[Molecule], goals: Mapping[str, Goal]) -> pd.DataFrame:
    """Return the joint `probability`, the columns of each goal, and the `molecule`."""
    tables = [assess_goal(goal, molecules).add_prefix(f"{name} ") for name, goal in goals.items()]
    table = pd.concat(tables, axis=1)
    table.insert(
        0, "probability", table[[f"{name} probability" for name in goals]].prod(axis=1, skipna=False)
    )
    if len(goals) == 2:
        table["is_pareto_optimal"] = False
    return table.assign(molecule=molecules)


def _find_most_frequent_flag(flags: pd.DataFrame) -> str:
    """Return the most frequent item in the cells of `flags`, which are lists joined by "; ", or "" for none."""
    counts = Counter(flag for cell in flags.to_numpy().ravel() if cell for flag in cell.split("; "))
    return max(counts, key=counts.__getitem__, default="")


def _select_best(table: pd.DataFrame, goal_names: list[str], limit: int | None) -> pd.DataFrame:
    """Sort `table`, and keep the first `limit` rows and, for two goals, the Pareto front."""
    table = table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    is_kept = np.arange(len(table)) < (limit or len(table))
    if len(goal_names) == 2:
        is_optimal = find_pareto_front(table[[f"{name} probability" for name in goal_names]].to_numpy(float))
        table["is_pareto_optimal"] = is_optimal
        is_kept |= is_optimal
    return table[is_kept].reset_index(drop=True)


def find_pareto_front(points: np.ndarray) -> np.ndarray:
    """Return the mask of the `points`, (n, 2), that no other equals or exceeds in both columns.

    Of equal points, the first is on the front.
    """
    order = np.lexsort((-points[:, 1], -points[:, 0]))
    heights = points[order, 1]
    is_optimal = np.zeros(len(points), bool)
    is_optimal[order] = heights > np.maximum.accumulate(np.append(-np.inf, heights))[:-1]
    return is_optimal
