"""Row selection by cluster: a train/test split that holds out whole clusters, and a diverse subset."""

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError


def cluster_split(
    codes: np.ndarray, test_share: float = 0.2, keys: np.ndarray | None = None, random_state: int = 0
) -> np.ndarray:
    """Hold out whole clusters, so that a model is tested on kinds of molecule that it has not seen.

    Parameters
    ----------
    codes : array, shape (n,)
        The cluster of each row.
    test_share : float, default=0.2
        The target fraction of test rows. Clusters are visited in random order, and each is held out if that
        brings the test set closer to the target size.
    keys : array, shape (n,), optional
        Equal for identical molecules (see `compute_graph_hashes`). Duplicates of a test row are held out too.
    random_state : int, default=0
        The seed for the order of the clusters.

    Returns
    -------
    bool array, shape (n,)
        True for the test rows.

    Examples
    --------
    >>> import numpy as np
    >>> cluster_split(np.array(["a", "a", "a", "a", "b"]), test_share=0.2).tolist()
    [False, False, False, False, True]
    """
    if not 0 < test_share < 1:
        raise InputError(f"The share of test rows must lie between 0 and 1, not {test_share}.")
    clusters = pd.factorize(np.asarray(codes), sort=True)[0]
    sizes = np.bincount(clusters)
    held_out = np.zeros(len(sizes), bool)
    remaining = test_share * len(clusters)
    for cluster in np.random.default_rng(random_state).permutation(len(sizes)):
        if sizes[cluster] < 2 * remaining:
            held_out[cluster] = True
            remaining -= sizes[cluster]
    held_out[sizes.argmin()] |= not held_out.any()  # hold out at least one cluster
    is_test = held_out[clusters]
    if keys is not None:
        is_test = np.isin(keys, keys[is_test])
    if is_test.all():
        raise InputError("Holding out whole clusters leaves nothing to train on. Use more, smaller clusters.")
    return is_test


def diverse_subset(components: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Select `k` rows that cover the component space, by farthest-first traversal.

    The candidates are the rows nearest to each cluster's centroid. The one farthest from the origin comes first,
    and then always the one farthest from those already selected. If `k` exceeds the number of clusters, the
    other rows follow by the same rule.

    Parameters
    ----------
    components : array, shape (n, n_components)
        The output of `QuasarCluster.transform`.
    codes : array, shape (n,)
        The cluster of each row.
    k : int
        The number of rows to select, from 1 to n.

    Returns
    -------
    int array, shape (k,)
        The row indices, in order of selection.

    Examples
    --------
    >>> import numpy as np
    >>> components = np.array([[-1.0], [0.0], [1.0], [5.0]])
    >>> diverse_subset(components, np.array(["a", "a", "a", "b"]), k=2).tolist()
    [3, 1]
    """
    if not 1 <= k <= len(codes):
        raise InputError(f"A diverse subset of these rows can have 1 to {len(codes)} members, not {k}.")
    points = np.asarray(components, dtype=float)
    centroids = pd.DataFrame(points).groupby(np.asarray(codes)).transform("mean").to_numpy()
    centroid_distances = pd.Series(_compute_squared_distances(points, centroids).round(12))
    candidates = centroid_distances.groupby(np.asarray(codes)).idxmin().to_numpy()
    first = _compute_squared_distances(points[candidates], np.zeros(1)).argmax()
    selected = candidates[_select_farthest_first(points[candidates], [int(first)], min(k, len(candidates)))]
    return selected if k <= len(candidates) else _select_farthest_first(points, selected.tolist(), k)


def _select_farthest_first(points: np.ndarray, initial: list[int], k: int) -> np.ndarray:
    """Extend the indices `initial` to `k`, each time with the point farthest from all selected ones."""
    selected = list(initial)
    min_distances = np.full(len(points), np.inf)
    for index in range(k - 1):
        distances = _compute_squared_distances(points, points[selected[index]])
        np.minimum(min_distances, distances, out=min_distances)
        min_distances[selected[index]] = -1
        if index + 1 == len(selected):
            selected.append(int(min_distances.argmax()))
    return np.array(selected)


def _compute_squared_distances(points: np.ndarray, other: np.ndarray) -> np.ndarray:
    difference = points - other
    return np.einsum("ij,ij->i", difference, difference)
