"""Scopes: subsets of molecules, such as those of one metal, that an effect or an intercept applies to.

A *partition* assigns molecules to disjoint classes, and each class is a scope.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from pathboost.paths.graphs import Graphs
from pathboost.paths.metal_centre import (
    compute_d_electron_counts,
    compute_oxidation_states,
    get_centre_values,
)
from pathboost.paths.terms import Descriptor

GLOBAL_SCOPE = 0  # contains every molecule
METAL = "metal"
ANCHOR = "anchor"  # not a partition: a molecule's membership is divided evenly among its known anchors


class Partition(NamedTuple):
    """A rule that assigns molecules to classes."""

    classify: Callable[[Graphs], np.ndarray]  # returns the class label of each molecule, or "" for none
    descriptor: Descriptor | None = None  # the term whose value determines the class


def _format_integers(numbers: np.ndarray) -> np.ndarray:
    """Round `numbers` and convert them to strings, with "" for NaN."""
    return np.where(np.isfinite(numbers), np.nan_to_num(numbers).round().astype(int).astype(str), "")


# Model files store these keys.
PARTITIONS = {
    METAL: Partition(lambda graphs: graphs.metals),
    "d count": Partition(
        lambda graphs: _format_integers(compute_d_electron_counts(graphs)), Descriptor.D_ELECTRON_COUNT
    ),
    "oxidation state": Partition(
        lambda graphs: _format_integers(compute_oxidation_states(graphs)), Descriptor.OXIDATION_STATE
    ),
    "high spin": Partition(
        lambda graphs: _format_integers(np.minimum(graphs.multiplicities // 3, 1)), Descriptor.MULTIPLICITY
    ),
    "sign of charge": Partition(lambda graphs: _format_integers(np.sign(graphs.charges)), Descriptor.CHARGE),
    "coordination number": Partition(
        lambda graphs: _format_integers(np.minimum(get_centre_values(graphs, graphs.degrees), 7)),
        Descriptor.COORDINATION_NUMBER,
    ),
}


@dataclass(frozen=True)
class Scopes:
    """The scopes of a model: GLOBAL_SCOPE, followed by one scope per label in `classes`, in order."""

    classes: dict[str, list[str]]  # class labels, by key of PARTITIONS or ANCHOR

    @classmethod
    def from_graphs(cls, graphs: Graphs) -> Self:
        """Collect the metals of `graphs`, and the classes of each partition that has more than one label there."""
        classes = {}
        for name, partition in PARTITIONS.items():
            labels = np.unique(partition.classify(graphs)).tolist()
            if len(labels) > 1 or name == METAL:
                classes[name] = list(filter(None, labels))
        return cls(classes)

    def __len__(self) -> int:
        return 1 + sum(map(len, self.classes.values()))

    @property
    def partition_scopes(self) -> dict[str, np.ndarray]:
        """The scope indices of each partition."""
        bounds = pairwise(np.cumsum([1, *map(len, self.classes.values())]))
        return {name: np.arange(*pair) for name, pair in zip(self.classes, bounds, strict=True)}

    def compute_membership(self, graphs: Graphs) -> np.ndarray:
        """Return the membership, from 0 to 1, of each molecule in each scope: float64 (scopes, molecules)."""
        blocks = [np.ones((1, len(graphs)))]
        for name, labels in self.classes.items():
            if name == ANCHOR:
                has_anchor = graphs.compute_anchor_mask(labels)
                blocks.append(has_anchor / np.maximum(has_anchor.sum(axis=0), 1))
            else:
                blocks.append(PARTITIONS[name].classify(graphs) == np.array(labels, str)[:, None])
        return np.vstack(blocks)

    def assign_scopes(self, membership: np.ndarray) -> np.ndarray:
        """Return each molecule's scope in each partition, or else GLOBAL_SCOPE: int64 (partitions, molecules)."""
        return np.array([scopes @ membership[scopes] for scopes in self.partition_scopes.values()], np.int64)
