"""The three scenarios of the PathBoost paper on tmQM geometries, beside the figures that it reports.

    python -m benchmarks.simulation [--replications 200] [--enriched 200]

Each cell is the mean over the replications, with the standard deviation in brackets.
"""

import argparse
from dataclasses import replace

import pandas as pd

from benchmarks.datasets import read_benchmark_dataset
from benchmarks.measuring import print_header, print_row
from pathboost.simulation.designs import SCENARIOS, build_scenario
from pathboost.simulation.replications import replicate
from pathboost.simulation.summary import MEASURES, Results

PAPER = {
    1: ["30.38 (8.29)", "7.42 (3.99)", "", "", "0.48 (0.10)"],
    2: ["82.82 (20.85)", "19.07 (5.92)", "", "", "0.92 (0.19)"],
    3: ["312.32 (32.40)", "92.47 (10.83)", "", "", "0.90 (0.06)"],
}


def format_mean_and_sd(row: pd.Series, measures: list[str]) -> list[str]:
    return [f"{row[measure]:.2f} ({row[f'{measure}_sd']:.2f})" for measure in measures]


def print_scenario(number: int, results: Results) -> None:
    design = results.design
    print(f"\nScenario {number}: {len(design.molecules)} molecules, {len(design.truth)} true paths")
    print_header(
        "Recipe",
        "Noise",
        "Replications",
        "m_stop",
        "Paths",
        "Precision",
        "Recall",
        "Test MSE",
        "Significant: precision",
        "Significant: recall",
    )
    print_row("paper", 0.2, 200, *PAPER[number], "", "")
    for _, row in results.overview().iterrows():
        print_row(row["recipe"], row["noise"], row["replications"], *format_mean_and_sd(row, MEASURES))
    print_header("Classic's top paths", "True", "Updates", "Importance")
    for _, row in results.paths().query("recipe == 'classic'").nlargest(8, "importance").iterrows():
        print_row(
            row["path"], "yes" if row["true"] else "no", *format_mean_and_sd(row, ["updates", "importance"])
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200, help="of classic, at each noise level")
    parser.add_argument("--enriched", type=int, default=200, help="replications of enriched, at noise 0.2")
    parser.add_argument("--n-jobs", type=int)
    options = parser.parse_args()
    molecules = read_benchmark_dataset("tmqm_geometries").molecules
    for number in SCENARIOS:
        design = build_scenario(number, molecules)
        fits = list(replicate(design, ["classic"], options.replications, n_jobs=options.n_jobs))
        low_noise_design = design.with_noise([0.2])
        long_patience_fits = replicate(
            low_noise_design, ["classic"], options.replications, n_jobs=options.n_jobs, patience=69
        )
        fits += [replace(fit, recipe="classic, patience 69") for fit in long_patience_fits]
        if options.enriched:
            fits += replicate(low_noise_design, ["enriched"], options.enriched, n_jobs=options.n_jobs)
        print_scenario(number, Results(design, fits))


if __name__ == "__main__":
    main()
