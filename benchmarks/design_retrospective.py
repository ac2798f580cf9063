"""Train on 100 random rows, rank the rest toward a goal, and count the hits in the top 20."""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.baseline import MorganLightGBM
from benchmarks.datasets import DATA_DIRECTORY
from benchmarks.measuring import print_header, print_row
from pathboost import Goal, PathBoostRegressor, rank_candidates, read_dataset
from pathboost.design.goals import assess_goal
from pathboost.design.parents import to_designable

TRAINING_ROW_COUNT = 100
SHORT_LIST_LENGTH = 20
HIT_FRACTION = 0.1  # the goal is the best tenth of each data set
PROBABILITY_BINS = [0, 0.05, 0.2, 0.5, 1]


class Problem(NamedTuple):
    path: str
    target: str
    is_low_better: bool
    metal: str | None = None
    columns: tuple[str, ...] = ()


PROBLEMS = {
    "vaska": Problem("vaska/graphs.zip", "target_barrier", True),
    "irlum": Problem("irlum/IrLumDB.csv", "Max_wavelength(nm)", True, metal="Ir"),
    "arylation": Problem("arylation", "yield", False, columns=("electrophile_smiles", "nucleophile_smiles")),
}


def evaluate_problem(problem: Problem, seeds: range) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    """Return the goal, the hit rates of each repetition, and the probability and outcome of each ranked row."""
    data = read_dataset(DATA_DIRECTORY / problem.path, metal=problem.metal, n_jobs=1).with_target(
        problem.target
    )
    # Both methods get what a designed molecule has: its graph, and no computed node attributes.
    molecules = np.array([to_designable(molecule) for molecule in data], object)
    y = data.table[problem.target].to_numpy(float)
    sign = -1 if problem.is_low_better else 1
    threshold = sign * np.quantile(sign * y, 1 - HIT_FRACTION)
    is_hit = sign * y >= sign * threshold
    hit_rates = []
    outcomes = []
    for seed in seeds:
        train, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [TRAINING_ROW_COUNT])
        model = PathBoostRegressor(columns=list(problem.columns), n_jobs=1).fit(molecules[train], y[train])
        goal = Goal(model, maximum=threshold) if problem.is_low_better else Goal(model, minimum=threshold)
        shortlist = rank_candidates(molecules[rest], goal, limit=SHORT_LIST_LENGTH)["candidate"]
        probabilities = assess_goal(goal, molecules[rest])["probability"].to_numpy()
        peer = MorganLightGBM(n_jobs=1, columns=problem.columns).fit(molecules[train], y[train])
        peer_scores = sign * peer.predict(molecules[rest])
        hit_rates.append(
            {
                "default": is_hit[rest][shortlist].sum() / SHORT_LIST_LENGTH,
                "all": is_hit[rest][np.argsort(-probabilities, kind="stable")[:SHORT_LIST_LENGTH]].mean(),
                "lightgbm": is_hit[rest][np.argsort(-peer_scores, kind="stable")[:SHORT_LIST_LENGTH]].mean(),
                "random": is_hit[rest].mean(),
                "promised": np.sort(probabilities)[-SHORT_LIST_LENGTH:].mean(),
            }
        )
        outcomes.append(pd.DataFrame({"probability": probabilities, "is_hit": is_hit[rest]}))
    return f"{problem.target} {goal.describe()}", pd.DataFrame(hit_rates), pd.concat(outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(PROBLEMS)}")
    parser.add_argument("--repetitions", type=int, default=10)
    options = parser.parse_args()
    titles = ["PathBoost", "With flagged rows", "LightGBM", "Random", "Promised, with flagged rows"]
    print_header("Data", "Goal", *titles)
    outcomes = {}
    for name in options.names or PROBLEMS:
        goal, hit_rates, outcomes[name] = evaluate_problem(PROBLEMS[name], range(options.repetitions))
        cells = (f"{rates.mean():.0%} ± {100 * rates.sem():.0f}" for _, rates in hit_rates.items())
        print_row(name, goal, *cells)
    print_header("Data", "Probability", "Rows", "Mean probability", "Hit rate")
    for name, table in outcomes.items():
        for interval, rows in table.groupby(
            pd.cut(table["probability"], PROBABILITY_BINS, include_lowest=True)
        ):
            label = f"{max(interval.left, 0):.0%} to {interval.right:.0%}"
            print_row(name, label, f"{len(rows):,}", *(f"{mean:.1%}" for mean in rows.mean()))


if __name__ == "__main__":
    main()
