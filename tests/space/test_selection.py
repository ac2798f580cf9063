import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from pathboost import InputError, QuasarCluster
from pathboost.space.selection import cluster_split, diverse_subset


@pytest.fixture
def space():
    values = np.random.default_rng(0).normal(size=(600, 3))
    model = QuasarCluster(ncodes=3).fit(values)
    return model.transform(values), model.codes_


def test_split_holds_out_whole_clusters(space):
    _, codes = space
    is_test = cluster_split(codes, 0.25)
    assert not set(codes[is_test]) & set(codes[~is_test])
    assert is_test.mean() == pytest.approx(0.25, abs=0.03)
    assert (is_test != cluster_split(codes, 0.25, random_state=1)).any()


def test_duplicates_of_a_test_row_are_held_out(space):
    _, codes = space
    keys = np.arange(len(codes)) % 550
    is_test = cluster_split(codes, keys=keys)
    assert not set(keys[is_test]) & set(keys[~is_test])
    assert is_test[cluster_split(codes)].all()


def test_split_takes_one_cluster_at_least_and_never_all():
    assert cluster_split(np.array(list("aaaaabbbb")), 0.01).sum() == 4
    with pytest.raises(InputError, match="nothing to train on"):
        cluster_split(np.array(list("aaaa")))


def test_subset_is_central_members_farthest_first(space):
    points, codes = space
    selected = diverse_subset(points, codes, 27)
    assert sorted(codes[selected]) == sorted(set(codes))
    for row in selected:
        members = np.flatnonzero(codes == codes[row])
        assert row == members[cdist(points[members], [points[members].mean(axis=0)]).argmin()]
    assert np.linalg.norm(points[selected], axis=1).argmax() == 0
    for index in range(1, 27):
        assert cdist(points[selected[index:]], points[selected[:index]]).min(axis=1).argmax() == 0
    assert pdist(points[selected[:8]]).min() > 2 * pdist(points[:8]).min()


def test_subset_grows_past_the_clusters_without_repeats(space):
    points, codes = (np.repeat(part[:40], 2, axis=0) for part in space)
    all_rows = diverse_subset(points, codes, 80)
    assert sorted(all_rows) == list(range(80))
    assert len(set(all_rows[:40] // 2)) == 40
    assert diverse_subset(points, codes, 5).tolist() == all_rows[:5].tolist()
    with pytest.raises(InputError, match="1 to 80"):
        diverse_subset(points, codes, 81)
