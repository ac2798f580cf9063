"""The ranges of size, electronic state and numeric inputs in the training data, and flags for what is beyond."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pathboost.molecules.chemistry.charges import find_unusual_oxidation_states
from pathboost.paths.families.smiles_columns import get_column_molecule
from pathboost.paths.families.table import get_cell_number, get_cell_text
from pathboost.paths.graphs import Graphs
from pathboost.paths.metal_centre import compute_oxidation_states, get_centre_values

_SIZE_MARGIN = 1.15  # the factor by which a size may pass the training range
_COLUMN_MARGIN = 0.05  # the same for a numeric column, as a fraction of its range
_MIN_ROWS_PER_METAL = 10  # a rarer metal is compared with the complexes of all metals
# Each range width beyond the range adds the error of a constant twice, as a trend that levels off would.
_EXTRAPOLATION_PER_RANGE = 2.0
_UNSEEN_STATE_EXTRAPOLATION = 0.5
_COORDINATION_NUMBER = "coordination number"
_OXIDATION_STATE = "oxidation state"


class Finding(NamedTuple):
    """A reason to doubt the prediction of one molecule."""

    row: int
    flag: str  # "" if another check reports it
    extrapolation: float  # see `Queries.extrapolation`


@dataclass(frozen=True)
class TrainingRange:
    """What the training molecules spanned, whichever terms the model selected."""

    sizes: dict[str, list[float]]  # the minimum and maximum, by the noun of `_count_atoms`
    columns: dict[str, list[float]]  # the minimum and maximum of each numeric input column
    optional_columns: list[str]  # the SMILES input columns that had a blank cell
    multiplicities: list[int]
    metal_counts: dict[str, int]  # training molecules by principal metal
    states: dict[str, dict[str, list[int]]]  # coordination numbers and oxidation states, by principal metal

    @classmethod
    def from_graphs(cls, graphs: Graphs) -> Self:
        """Summarise the training `graphs`."""
        metals, counts = np.unique(graphs.metals, return_counts=True)
        multiplicities = _compute_multiplicities(graphs)
        return cls(
            sizes={noun: _find_limits(sizes) for noun, sizes in _count_atoms(graphs).items()},
            columns={
                name: _find_limits(_read_column(graphs, name)) for name in graphs.inputs.numeric_columns
            },
            optional_columns=[
                name
                for name in graphs.inputs.smiles_columns
                if not all(get_cell_text(molecule, name) for molecule in graphs.molecules)
            ],
            multiplicities=_list_integers(
                np.append(multiplicities, [1, 2] if np.isnan(multiplicities).any() else [])
            ),
            metal_counts=dict(zip(metals.tolist(), counts.tolist(), strict=True)),
            states={
                name: {metal: _list_integers(values[graphs.metals == metal]) for metal in metals.tolist()}
                for name, values in _compute_states(graphs).items()
            },
        )

    def check_size(self, graphs: Graphs) -> Iterator[Finding]:
        """Flag a molecule that is clearly larger or smaller than any in training, once."""
        is_flagged = np.zeros(len(graphs), bool)
        for noun, sizes in _count_atoms(graphs).items():
            lowest, highest = self.sizes.get(noun, (0, np.inf))
            is_outside = (sizes > highest * _SIZE_MARGIN + 1) | (sizes < lowest / _SIZE_MARGIN - 1)
            for row in np.flatnonzero(is_outside & ~is_flagged).tolist():
                comparison = "larger" if sizes[row] > highest else "smaller"
                flag = (
                    f"size {comparison} than any training molecule: "
                    f"{sizes[row]:.0f} {noun}, outside the range {lowest:.0f} to {highest:.0f}"
                )
                excess = max(sizes[row] - highest, lowest - sizes[row]) / max(highest - lowest, highest / 2)
                yield Finding(row, flag, _EXTRAPOLATION_PER_RANGE * excess)
            is_flagged |= is_outside

    def check_columns(self, graphs: Graphs) -> Iterator[Finding]:
        """Flag a numeric input column outside its training range, and a SMILES column without a molecule."""
        for name in graphs.inputs.smiles_columns:
            for row, molecule in enumerate(graphs.molecules):
                if get_cell_text(molecule, name):
                    if get_column_molecule(molecule, name) is None:
                        yield Finding(row, f"unreadable SMILES for {name}", _UNSEEN_STATE_EXTRAPOLATION)
                elif name not in self.optional_columns:
                    yield Finding(row, f"no {name}", _UNSEEN_STATE_EXTRAPOLATION)
        for name, (lowest, highest) in self.columns.items():
            values = _read_column(graphs, name)
            excesses = compute_excess(values, lowest, highest)
            for row in np.flatnonzero(excesses > _COLUMN_MARGIN).tolist():
                flag = describe_excess(name, values[row], lowest, highest)
                yield Finding(row, flag, _EXTRAPOLATION_PER_RANGE * excesses[row])

    def check_multiplicities(self, graphs: Graphs) -> Iterator[Finding]:
        """Flag a spin multiplicity that no training molecule had."""
        values = _compute_multiplicities(graphs)
        for row in np.flatnonzero(np.isfinite(values) & ~np.isin(values, self.multiplicities)).tolist():
            yield Finding(row, f"unseen multiplicity {values[row]:.0f}", _UNSEEN_STATE_EXTRAPOLATION)

    def check_metal_centres(self, graphs: Graphs) -> Iterator[Finding]:
        """Flag an unseen coordination number, and an implausible or unseen oxidation state."""
        is_known_metal = np.isin(graphs.metals, list(self.metal_counts))
        for row in np.flatnonzero(~is_known_metal).tolist():
            yield Finding(row, "", 1.0)
        states = _compute_states(graphs)
        new_rows = np.flatnonzero(
            ~self._is_seen(_OXIDATION_STATE, states[_OXIDATION_STATE], graphs.metals, min_rows=0)
            & np.isfinite(states[_COORDINATION_NUMBER])
        ).tolist()
        labels = find_unusual_oxidation_states([graphs.molecules[row] for row in new_rows])
        for row, label in zip(new_rows, labels, strict=True):
            if label:
                states[_OXIDATION_STATE][row] = np.nan  # so that it is not flagged twice
                yield Finding(row, f"implausible oxidation state {label}", _UNSEEN_STATE_EXTRAPOLATION)
        for name, values in states.items():
            is_unseen = ~self._is_seen(name, values, graphs.metals, _MIN_ROWS_PER_METAL)
            if any(self.states[name].values()):
                for row in np.flatnonzero(is_unseen & is_known_metal & np.isfinite(values)).tolist():
                    flag = f"unseen {name} {values[row] + 0:.0f} for {graphs.metals[row]}"
                    yield Finding(row, flag, _UNSEEN_STATE_EXTRAPOLATION)

    def _is_seen(self, name: str, values: np.ndarray, metals: np.ndarray, min_rows: int) -> np.ndarray:
        """Return whether each value of the state `name` was seen with its metal.

        For a metal with fewer than `min_rows` training molecules, any metal counts.
        """
        seen_overall = [value for seen in self.states[name].values() for value in seen]
        is_seen = np.zeros(len(values), bool)
        for metal, seen in self.states[name].items():
            rows = metals == metal
            is_seen[rows] = np.isin(
                values[rows], seen if self.metal_counts[metal] >= min_rows else seen_overall
            )
        return is_seen

    def to_record(self) -> dict[str, Any]:
        return {
            "sizes": self.sizes,
            "columns": self.columns,
            "optional_columns": self.optional_columns,
            "multiplicities": self.multiplicities,
            "metal_counts": self.metal_counts,
            "states": self.states,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**record)


def compute_excess(values: np.ndarray, lowest: np.ndarray | float, highest: np.ndarray | float) -> np.ndarray:
    """Return how far `values` are outside a range, in range widths. Any distance from a single value is 1."""
    distances = np.maximum(np.maximum(values - highest, lowest - values), 0)
    widths = np.subtract(highest, lowest)
    return np.where(widths > 0, distances / np.where(widths > 0, widths, 1), distances > 0)


def describe_excess(name: str, value: float, lowest: float, highest: float) -> str:
    """Return the flag for a `value` outside the training range of the quantity `name`."""
    return f"{name} {value:.4g} is outside the training range ({lowest:.4g} to {highest:.4g})"


def _count_atoms(graphs: Graphs) -> dict[str, np.ndarray]:
    """Return the measures of each molecule's size, by the plural noun that they count."""
    atom_counts = np.diff(graphs.batch.atom_offsets)
    if not graphs.batch.numbers.any():
        return {"nodes": atom_counts}
    return {"heavy atoms": graphs.sum_per_molecule(graphs.batch.numbers != 1), "atoms": atom_counts}


def _read_column(graphs: Graphs, name: str) -> np.ndarray:
    return np.array([get_cell_number(molecule, name) for molecule in graphs.molecules], float)


def _get_stated_charges(graphs: Graphs) -> np.ndarray:
    return np.array([molecule.charge for molecule in graphs.molecules], float)


def _compute_multiplicities(graphs: Graphs) -> np.ndarray:
    """Return each stated multiplicity, or else the lowest that a stated charge allows, or else NaN."""
    stated = np.array([molecule.multiplicity for molecule in graphs.molecules], float)
    lowest = 1 + (graphs.sum_per_molecule(graphs.batch.numbers) - _get_stated_charges(graphs)) % 2
    return np.where(np.isnan(stated), lowest, stated)


def _compute_states(graphs: Graphs) -> dict[str, np.ndarray]:
    """Return the coordination number and the oxidation state of each principal metal, NaN where unknown."""
    has_state = (graphs.sum_per_molecule(graphs.is_metal) == 1) & np.isfinite(_get_stated_charges(graphs))
    return {
        _COORDINATION_NUMBER: get_centre_values(graphs, graphs.degrees),
        _OXIDATION_STATE: np.where(
            has_state, compute_oxidation_states(graphs) if has_state.any() else 0, np.nan
        ),
    }


def _find_limits(values: np.ndarray) -> list[float]:
    return [float(np.nanmin(values)), float(np.nanmax(values))]


def _list_integers(values: np.ndarray) -> list[int]:
    return np.unique(values[np.isfinite(values)]).astype(int).tolist()
