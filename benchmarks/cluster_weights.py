"""What QuaSAR's weights and its cluster split do to the test error on tmQM, which is 69% nickel.

    python -m benchmarks.cluster_weights [--recipe enriched] [--splits 3]

Errors are mean absolute errors of HL_Gap in mHa. The weights come from the training rows alone.
"Per metal" and "per cluster" give each metal or cluster an equal say in the mean.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.datasets import read_benchmark_dataset
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostRegressor, QuasarCluster
from pathboost.space.clustering import cluster_dataset
from pathboost.space.descriptors import computed_descriptors
from pathboost.study.splits import get_principal_metals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="enriched")
    parser.add_argument("--splits", type=int, default=3, help="how many different cluster splits")
    parser.add_argument("--n-jobs", type=int)
    options = parser.parse_args()

    data = read_benchmark_dataset("tmqm").with_target("HL_Gap")
    y = 1000 * data.table["HL_Gap"].to_numpy()
    metals = get_principal_metals(data.molecules)
    descriptors = computed_descriptors(data.molecules)
    clustering = cluster_dataset(data, descriptors, QuasarCluster())
    share = np.average(metals == "Ni", weights=clustering.model.weights_)
    print(
        f"{clustering.codes.nunique()} clusters. Nickel: {np.mean(metals == 'Ni'):.0%}, or {share:.0%} weighted."
    )
    print(f"Effective size with the weights: {clustering.effective_size:,.0f} of {len(data):,}.")

    def print_errors(split: str, is_test: np.ndarray, weighted: bool) -> None:
        weights = QuasarCluster().fit(descriptors[~is_test]).weights_ if weighted else None
        model = PathBoostRegressor(recipe=options.recipe, n_jobs=options.n_jobs)
        model.fit(data.subset(~is_test), y[~is_test], sample_weight=weights)
        test_data = data.subset(is_test)
        errors = pd.Series(np.abs(model.predict(test_data) - y[is_test]))
        nickel = metals[is_test] == "Ni"
        means = [
            errors.groupby(groups[is_test]).mean().mean() for groups in (metals, clustering.model.codes_)
        ]
        baseline = np.abs(model.metal_baseline(test_data) - y[is_test]).mean()
        figures = [errors.mean(), errors[nickel].mean(), errors[~nickel].mean(), *means, baseline]
        print_row(split, "yes" if weighted else "no", f"{nickel.mean():.0%}", *(f"{x:.2f}" for x in figures))

    print_header(
        "Test rows", "Weights", "Ni in test", "All", "Ni", "Others", "Per metal", "Per cluster", "Metal only"
    )
    every_fifth = np.array([origin.position % 5 == 0 for origin in data.origins])
    for weighted in (False, True):
        print_errors("every fifth", every_fifth, weighted)
    for seed in range(options.splits):
        print_errors(
            f"whole clusters, seed {seed}", clustering.split_by_cluster(0.2, seed).to_numpy(), weighted=False
        )


if __name__ == "__main__":
    main()
