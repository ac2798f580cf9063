"""Formal electron counting at each molecule's principal metal. Every result has shape (molecules,)."""

import numpy as np

from pathboost.molecules.elements import GROUP
from pathboost.paths.graphs import Graphs


def get_centre_values(graphs: Graphs, per_atom: np.ndarray) -> np.ndarray:
    """Return the value of `per_atom` at each molecule's principal metal, NaN without one."""
    return np.where((graphs.centres >= 0) & graphs.is_metal[graphs.centres], per_atom[graphs.centres], np.nan)


def compute_ligand_charges(graphs: Graphs) -> np.ndarray:
    """Return the summed charge of the ligands, each taken as a closed shell. NaN without a metal."""
    has_metal = graphs.sum_per_molecule(graphs.is_metal) > 0
    return np.where(has_metal, graphs.sum_per_molecule(graphs.lewis.charges), np.nan)


def compute_oxidation_states(graphs: Graphs) -> np.ndarray:
    """Return (total charge − ligand charge) / number of metals. NaN if either charge is NaN."""
    metal_counts = np.maximum(graphs.sum_per_molecule(graphs.is_metal), 1)
    return (graphs.charges - compute_ligand_charges(graphs)) / metal_counts


def compute_d_electron_counts(graphs: Graphs) -> np.ndarray:
    """Return group − oxidation state, NaN outside the d block.

    The count is clipped to 0–10: beyond that range, a ligand is oxidised or reduced instead of the metal.
    """
    group = get_centre_values(graphs, GROUP[graphs.batch.numbers])
    counts = np.clip(group - compute_oxidation_states(graphs), 0, 10)
    return np.where((group >= 3) & (group <= 12), counts, np.nan)
