"""A finished design search, with what the page and the command say about each candidate."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathboost.design.candidate_space import CandidateSpace
from pathboost.design.ranking import Ranking
from pathboost.design.shortlist import select_diverse_rows
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.study.descriptions import format_interval, format_target_value
from pathboost.study.explainer import Explainer
from pathboost.study.run import Run
from pathboost.study.similarity import SimilarityIndex

INDEPENDENCE_NOTE = (
    "The probabilities of the goals are multiplied: the models' errors are taken as independent."
)
REMAINDER = "the rest"  # the locked ligands, the metal and the whole-molecule terms


class Neighbour(NamedTuple):
    """The measured molecule that is most similar to a candidate."""

    molecule: Molecule
    similarity: float  # Tanimoto, from 0 to 1
    observations: list[str]  # one per goal, with its unit; "not measured" if there is none


def list_measured_molecules(datasets: Sequence[Dataset]) -> list[Molecule]:
    """Concatenate the molecules of `datasets`."""
    return [molecule for data in datasets for molecule in data.molecules]


class DesignStudy:
    """The `ranking` of a search, whose goals have the models of `runs`, in order.

    `space` holds the parent, and is None for candidates from a file. `datasets` are the measured molecules.
    """

    def __init__(
        self, ranking: Ranking, runs: Sequence[Run], space: CandidateSpace | None, datasets: Sequence[Dataset]
    ) -> None:
        self.ranking = ranking
        self.space = space
        self.datasets = [data for data in datasets if len(data)]
        self.explainers = {
            name: Explainer(run, goal.target_class)
            for run, (name, goal) in zip(runs, ranking.goals.items(), strict=True)
        }
        # The caches belong to the instance, so that they are freed with it.
        cache = lru_cache(maxsize=256)
        self.find_neighbour = cache(self._find_neighbour)
        self.list_reasons = cache(self._list_reasons)
        self.select_rows = cache(self._select_rows)

    def describe_goals(self) -> str:
        """Return the goals in one phrase: "gap at least 3 eV, and dipole at most 2 D"."""
        return ", and ".join(
            f"{name} {goal.describe()} {self.explainers[name].run.unit}".strip()
            for name, goal in self.ranking.goals.items()
        )

    def list_predictions(self, row: int) -> list[str]:
        """Return one line per goal with the prediction for `row`, and its interval or probability."""
        lines = []
        for name, explainer in self.explainers.items():
            cells = self.ranking.table.iloc[row].rename(lambda title: title.removeprefix(f"{name} "))  # noqa: B023
            if explainer.run.is_classifier:
                probability = self.ranking.table.at[row, f"{name} probability"]
                lines.append(f"{explainer.outcome_label}: {probability:.0%}")
            else:
                interval = format_interval(cells[["lower", "upper"]])
                value = format_target_value(explainer.run, cells["prediction"])
                lines.append(f"{name}: {value}" + (f" ({interval})" if interval else ""))
        return lines

    def describe_neighbour(self, row: int) -> str:
        """Return the name, similarity and observations of the nearest measured molecule; "" without data."""
        if (neighbour := self.find_neighbour(row)) is None:
            return ""
        observations = ", ".join(neighbour.observations)
        return f"{neighbour.molecule.name} ({neighbour.similarity:.0%} similar): {observations}"

    def build_short_list(self, rows: Sequence[int]) -> pd.DataFrame:
        """Return `rows` of the ranking, with their `rank`, reasons and nearest measured molecule."""
        table = self.ranking.table.iloc[list(rows)].assign(rank=np.array(rows, int) + 1)
        if self.space is not None:
            table["change from the parent"] = ["; ".join(self.list_reasons(row)) for row in rows]
        if self.datasets:
            table["nearest measured"] = list(map(self.describe_neighbour, rows))
        return table

    def _select_rows(self, count: int, is_diverse: bool) -> list[int]:
        """Return the first `count` rows, or a diverse selection of that many."""
        molecules = self.ranking.molecules
        return select_diverse_rows(molecules, count) if is_diverse else list(range(len(molecules))[:count])

    def _list_reasons(self, row: int) -> list[str]:
        """Split the difference from the parent into a line per replaced ligand, and one for the remainder.

        Each line has one amount per goal, in its model's scale. They add up to the whole difference.
        """
        if self.space is None:
            return []
        candidate = self.ranking.molecules[row]
        changes = self.space.list_changes(candidate)
        copy_counts = Counter(change.label for change in changes)
        amounts = defaultdict(list)
        for explainer in self.explainers.values():
            before = explainer.explain(self.space.parent)
            after = explainer.explain(candidate)
            differences = dict.fromkeys(copy_counts, 0.0)
            for label, parent_atoms, candidate_atoms in changes:
                differences[label] += after.atoms[candidate_atoms].sum() - before.atoms[parent_atoms].sum()
            differences[REMAINDER] = after.prediction - before.prediction - sum(differences.values())
            for label, difference in differences.items():
                amounts[label].append(explainer.scale.format_amount(round(difference, 12)))
        return [
            f"{label}{f' (×{copy_counts[label]})' * (copy_counts[label] > 1)}: {', '.join(texts)}"
            for label, texts in amounts.items()
        ]

    def _find_neighbour(self, row: int) -> Neighbour | None:
        if not self.datasets:
            return None
        similarities = [index.compute_similarity(self.ranking.molecules[row]) for index in self._indices]
        best = int(np.argmax([each.max() for each in similarities]))
        data = self.datasets[best]
        data_row = int(similarities[best].argmax())
        observations = [
            _format_observation(data, data_row, explainer.run) for explainer in self.explainers.values()
        ]
        return Neighbour(data.molecules[data_row], similarities[best][data_row], observations)

    @cached_property
    def _indices(self) -> list[SimilarityIndex]:
        return [SimilarityIndex(data.molecules) for data in self.datasets]


def _format_observation(data: Dataset, row: int, run: Run) -> str:
    """Format the value of the target of `run` in `row` of `data`, with its unit and any sign of a bound."""
    if run.target not in data.table or pd.isna(cell := data.table[run.target].iloc[row]):
        return "not measured"
    if run.is_classifier or isinstance(cell, str):
        return cell_to_text(cell)
    return {-1: "< ", 0: "", 1: "> "}[int(data.get_censoring(run.target)[row])] + format_target_value(
        run, cell
    )
