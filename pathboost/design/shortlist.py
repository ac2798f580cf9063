"""A short list of candidates that are both good and different from each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathboost.molecules.molecule import Molecule
from pathboost.space.descriptors import computed_descriptors
from pathboost.space.quasar import QuasarCluster

POOL_FACTOR = 10  # a short list is drawn from this many times its length


def select_diverse_rows(ranked: Sequence[Molecule], count: int) -> list[int]:
    """Return `count` ascending indices of `ranked`, which is best first.

    The first `POOL_FACTOR` × `count` molecules are clustered by QuaSAR-Cluster. The best of each cluster is
    selected before any second best.
    """
    pool = ranked[: POOL_FACTOR * count]
    if len(pool) <= count:
        return list(range(len(pool)))
    descriptors = computed_descriptors(pool).round(6)
    if (descriptors.nunique() <= 1).all():
        return list(range(count))
    # With three components, there are about twice as many cells as rows to select.
    codes = QuasarCluster(ncodes=max(2, round(np.cbrt(2 * count)))).fit_predict(descriptors)
    ranks_in_cluster = pd.Series(codes).groupby(codes).cumcount()
    return sorted(ranks_in_cluster.sort_values(kind="stable").index[:count])
