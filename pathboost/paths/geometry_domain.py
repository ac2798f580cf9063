"""Detection of geometries from another method than the training geometries.

Methods differ in their metal-ligand bond lengths, which rescaling cannot correct. C-H bonds reveal the method: within
one, their mean length varies by a few thousandths of an ångström between molecules. Where training geometries lack
them, the scale of the other ligand bonds is a coarser check.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pathboost.paths.geometry_measures import list_bonds_from, measure_bonds
from pathboost.paths.graphs import Graphs
from pathboost.paths.length_scale import compute_length_scales

_CARBON_TYPES = ("C(ar)", "C(sp3)")
_MIN_MOLECULES = 10  # with a type of bond, for its range to be estimated
_TAIL_FRACTION = 0.002  # of the training molecules, on either side of a range
_MARGIN = 0.002  # in Å for a length, and relative for a scale
_MIN_CH_FRACTION = 0.9  # of the training geometries with a C-H bond, above which a new geometry needs one


@dataclass(frozen=True)
class GeometryDomain:
    """The ligand bond lengths of the training geometries."""

    length_ranges: dict[str, list[float]]  # by carbon type: the lowest and highest mean length accepted, in Å
    requires_ch_bond: bool  # whether a geometry is rejected if no C-H bond verifies its method
    scale_range: list[float] | None = None  # without `length_ranges`: the limits of `compute_length_scales`

    @classmethod
    def from_graphs(cls, graphs: Graphs) -> Self:
        """Summarise the training `graphs` that have coordinates."""
        length_ranges = {}
        has_ch_bond = np.zeros(len(graphs), bool)
        for carbon_type, lengths in _measure_mean_ch_lengths(graphs).items():
            if length_range := _estimate_range(lengths):
                has_ch_bond |= np.isfinite(lengths)
                length_ranges[carbon_type] = length_range
        if not length_ranges:
            return cls({}, requires_ch_bond=False, scale_range=_estimate_range(compute_length_scales(graphs)))
        return cls(length_ranges, bool(has_ch_bond.sum() > _MIN_CH_FRACTION * graphs.has_geometry.sum()))

    def compute_acceptance_mask(self, graphs: Graphs) -> np.ndarray:
        """Return whether each molecule has a geometry that is comparable with the training geometries."""
        is_accepted = graphs.has_geometry.copy()
        is_verified = np.zeros(len(graphs), bool)
        for carbon_type, lengths in _measure_mean_ch_lengths(graphs).items():
            if carbon_type in self.length_ranges:
                low, high = self.length_ranges[carbon_type]
                is_accepted &= ~((lengths < low) | (lengths > high))  # NaN is neither
                is_verified |= np.isfinite(lengths)
        if self.scale_range:
            scales = compute_length_scales(graphs)
            is_accepted &= ~((scales < self.scale_range[0]) | (scales > self.scale_range[1]))
        return is_accepted & is_verified if self.requires_ch_bond else is_accepted

    def to_record(self) -> dict[str, Any]:
        """Return the fields under their keys in the model file format."""
        return {
            "length_ranges": self.length_ranges,
            "requires_ch_bond": self.requires_ch_bond,
            "scale_range": self.scale_range,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any] | None) -> Self:
        """Invert `to_record`. None, for a model that has no record, gives a domain that accepts every geometry."""
        if record is None:
            return cls({}, requires_ch_bond=False)
        return cls(record["length_ranges"], record["requires_ch_bond"], record.get("scale_range"))


def _estimate_range(values: np.ndarray) -> list[float] | None:
    """Return the lowest and highest accepted value, or None if too few of the training `values` are finite."""
    known = values[np.isfinite(values)]
    if len(known) < _MIN_MOLECULES:
        return None
    low, high = np.quantile(known, [_TAIL_FRACTION, 1 - _TAIL_FRACTION]).tolist()
    margin = _MARGIN + 4 * (high - low) / len(known)  # a small sample underestimates the range
    return [low - margin, high + margin]


def _measure_mean_ch_lengths(graphs: Graphs) -> dict[str, np.ndarray]:
    """Return, for each of `_CARBON_TYPES`, each molecule's mean C-H length in Å, or NaN without such a bond."""
    codes, labels = graphs.types
    bonds = measure_bonds(graphs, list_bonds_from(graphs, (graphs.batch.numbers == 1) & ~graphs.is_skeleton))
    means = {}
    for carbon_type in _CARBON_TYPES:
        has_type = np.array([label.name == carbon_type for label in labels])[codes[bonds.ends[:, 1]]]
        is_measured = has_type & np.isfinite(bonds.lengths)
        rows = graphs.molecule_indices[bonds.ends[is_measured, 0]]
        counts = np.bincount(rows, minlength=len(graphs))
        sums = np.bincount(rows, bonds.lengths[is_measured], len(graphs))
        means[carbon_type] = sums / np.where(counts > 0, counts, np.nan)
    return means
