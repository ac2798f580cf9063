"""The sketches of the training molecules, which tell how far a new molecule is from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pathboost.explain.sketches import WORD_COUNT, Neighbours, compute_sketches, find_neighbours
from pathboost.paths.graphs import Graphs

MAX_REFERENCES = 10_000  # a larger training set is sampled, which bounds the search time per molecule
_NEIGHBOUR_COUNT = 10
_FLAGGED_FRACTION = 0.01  # of held-out training molecules that have no near neighbour
_THRESHOLD_MARGIN = 0.02
_CHANCE_SIMILARITY = 0.25  # of the nearest of many unrelated sketches


class HeldOutSearch(NamedTuple):
    """The training rows that became references, and their neighbours while they were held out."""

    rows: np.ndarray
    neighbours: Neighbours


@dataclass(frozen=True)
class ReferenceSet:
    """Sketches of training molecules, and the similarity below which a neighbour is not near."""

    sketches: np.ndarray  # uint64 (references, words)
    threshold: float

    @classmethod
    def fit(cls, graphs: Graphs, folds: np.ndarray) -> tuple[Self, HeldOutSearch]:
        """Sketch the training `graphs`. Rows with the same int64 label in `folds` are held out together."""
        rows = np.arange(len(graphs))
        if len(graphs) > MAX_REFERENCES:
            rows = np.random.default_rng(0).choice(rows, MAX_REFERENCES, replace=False)
            graphs = Graphs([graphs.molecules[row] for row in rows.tolist()], graphs.inputs)
        sketches = compute_sketches(graphs)
        order = np.argsort(sketches[:, 0], kind="stable")  # so that the file does not reveal the row order
        rows = rows[order]
        sketches = sketches[order]
        neighbours = find_neighbours(sketches, sketches, _NEIGHBOUR_COUNT, folds[rows])
        threshold = np.quantile(neighbours.similarities[:, 0], _FLAGGED_FRACTION, method="lower")
        return cls(sketches, float(threshold) - _THRESHOLD_MARGIN), HeldOutSearch(rows, neighbours)

    def find_neighbours(self, graphs: Graphs) -> Neighbours:
        """Return the references that are most similar to each molecule."""
        return find_neighbours(compute_sketches(graphs), self.sketches, _NEIGHBOUR_COUNT)

    def compute_novelty(self, neighbours: Neighbours) -> np.ndarray:
        """Return 0 for a molecule that has a near neighbour, rising to 1 for one that is unlike any reference."""
        span = max(self.threshold - _CHANCE_SIMILARITY, 0.1)
        return np.clip((self.threshold - neighbours.similarities[:, 0]) / span, 0, 1)

    def to_record(self) -> dict[str, Any]:
        return {"sketches": self.sketches, "threshold": self.threshold}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        # The search kernel skips bounds checks, so the shape is enforced here.
        return cls(record["sketches"].astype(np.uint64).reshape(-1, WORD_COUNT), record["threshold"])
