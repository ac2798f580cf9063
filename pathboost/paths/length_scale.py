"""The scale of each geometry: how much longer its ligand bonds are than typical ones."""

import numpy as np

from pathboost.paths.geometry_measures import list_bonds_from, measure_bonds
from pathboost.paths.graphs import Graphs

# The typical length in Å, and its spread between molecules, of the bonds that depend little on their surroundings.
# Bonds to hydrogen are excluded, since X-ray structures shorten them. Stored models depend on these values.
_REFERENCE_BONDS = {
    ("C(ar)", "C(ar)"): (1.392, 0.007),
    ("C(ar)", "C(sp3)"): (1.502, 0.010),
    ("C(ar)", "N(ar)"): (1.340, 0.012),
    ("C(ar)", "N(ar,3 bonds)"): (1.366, 0.013),
    ("C(ar)", "P(III)"): (1.821, 0.010),
    ("C(sp)", "C(sp)"): (1.214, 0.015),
    ("C(sp)", "N(sp)"): (1.150, 0.015),
    ("C(sp)", "O(term)"): (1.146, 0.010),
    ("C(sp2)", "C(sp2)"): (1.396, 0.040),
    ("C(sp2)", "C(sp3)"): (1.512, 0.025),
    ("C(sp2)", "N(sp2)"): (1.297, 0.025),
    ("C(sp2)", "O(term)"): (1.249, 0.025),
    ("C(sp2)", "S(term)"): (1.712, 0.030),
    ("C(sp3)", "C(sp3)"): (1.528, 0.010),
    ("C(sp3)", "N(sp3)"): (1.472, 0.015),
    ("C(sp3)", "O(sp3)"): (1.420, 0.020),
    ("C(sp3)", "P(4 bonds)"): (1.810, 0.020),
    ("C(sp3)", "P(III)"): (1.845, 0.020),
    ("C(sp3)", "S(3 bonds)"): (1.790, 0.020),
    ("C(sp3)", "S(sp3)"): (1.816, 0.020),
    ("C(sp3)", "Si(4 bonds)"): (1.868, 0.015),
    ("C(η,sp2)", "C(η,sp2)"): (1.414, 0.020),
}


def compute_length_scales(graphs: Graphs) -> np.ndarray:
    """Return each molecule's inverse-variance mean of length / typical length over its `_REFERENCE_BONDS`.

    It is NaN for a molecule without coordinates or without such a bond, such as PtCl4.
    """
    codes, labels = graphs.types
    code_of = {label.name: code for code, label in enumerate(labels)}
    references = np.full((len(labels), len(labels), 2), np.nan)
    for (first, second), reference in _REFERENCE_BONDS.items():
        if first in code_of and second in code_of:
            references[code_of[first], code_of[second]] = reference
    ends = list_bonds_from(graphs, graphs.batch.numbers == 6)
    ends = ends[np.isfinite(references[codes[ends[:, 0]], codes[ends[:, 1]], 0])]
    first_codes, second_codes = codes[ends].T
    typical_lengths, spreads = references[first_codes, second_codes].T
    ratios = measure_bonds(graphs, ends).lengths / typical_lengths
    listing_counts = 1 + (first_codes == second_codes)  # a symmetric bond is listed from both ends
    weights = np.isfinite(ratios) * (typical_lengths / spreads) ** 2 / listing_counts
    rows = graphs.molecule_indices[ends[:, 0]]
    total_weights = np.bincount(rows, weights, len(graphs))
    weighted_sums = np.bincount(rows, weights * np.nan_to_num(ratios), len(graphs))
    return weighted_sums / np.where(total_weights > 0, total_weights, np.nan)
