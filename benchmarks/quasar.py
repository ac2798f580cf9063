"""QuaSAR-Cluster's time against the number of rows, beside scikit-learn doing the nearest thing to it.

    python -m benchmarks.quasar [--rows 10000 100000 1000000]

The peer standardises, whitens and bins by exact quantiles. It has no weights, missing values or codes.
"""

import argparse
from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

from benchmarks.measuring import measure_cpu_times, print_header, print_row
from pathboost import QuasarCluster

DESCRIPTOR_COUNT = 20


def time_best_of_three(function: Callable[[np.ndarray], object], values: np.ndarray) -> float:
    _, times = measure_cpu_times(lambda: function(values), runs=3)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    rng = np.random.default_rng(0)
    bins = KBinsDiscretizer(4, encode="ordinal", subsample=None)
    peer = make_pipeline(StandardScaler(), PCA(3, whiten=True), bins)
    print_header("Rows", "CPU s", "µs per row", "scikit-learn, CPU s", "Its time over ours")
    for row_count in parser.parse_args().rows:
        values = rng.gamma(2, size=(row_count, DESCRIPTOR_COUNT)) @ rng.normal(
            size=(DESCRIPTOR_COUNT, DESCRIPTOR_COUNT)
        )
        our_seconds = time_best_of_three(QuasarCluster().fit, values)
        peer_seconds = time_best_of_three(peer.fit_transform, values)
        print_row(
            f"{row_count:,}",
            f"{our_seconds:.3f}",
            f"{1e6 * our_seconds / row_count:.2f}",
            f"{peer_seconds:.3f}",
            f"{peer_seconds / our_seconds:.1f}",
        )


if __name__ == "__main__":
    main()
