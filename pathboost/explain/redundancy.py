"""Relative importance: the part of a contribution's variance that the best other column cannot supply."""

import numpy as np
from scipy import sparse

_MAX_COMPETITORS = 128  # the columns of highest variance; one of low variance cannot supply much


def compute_unique_fractions(contributions: sparse.csr_array, strata: np.ndarray) -> np.ndarray:
    """Return 1 − r² between each column of `contributions` and its most correlated competitor.

    Columns are centred within `strata`, which holds a label per row.
    """
    _, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sums = membership @ contributions
    raw_squares = contributions.power(2).sum(axis=0)
    squares = raw_squares - (1 / sizes) @ sums.power(2)
    varying = np.flatnonzero(squares > 1e-10 * raw_squares)
    order = np.argsort(-squares[varying], kind="stable")[:_MAX_COMPETITORS]
    competitors = varying[order]
    centred = (
        contributions[:, competitors].toarray() - (sums[:, competitors].toarray() / sizes[:, None])[codes]
    )
    products = contributions[:, varying].T @ (centred / np.sqrt(squares[competitors]))
    products[order, np.arange(len(order))] = 0  # a column does not compete with itself
    fractions = np.ones(contributions.shape[1])
    fractions[varying] -= (products**2).max(axis=1, initial=0) / squares[varying]
    return fractions.clip(0, 1)
