"""Choose the defaults of the `enriched` recipe, by cross-validation on training rows only.

python -m benchmarks.defaults [SET...] [--settings NAME...] [--rows N]

Each setting is moved to either side of its default while the others stay. A cell is the cross-validated error
relative to that of the defaults. A default is changed only if that lowers the mean over all sets by more than the
0.5% by which the choice of folds moves it, and the fit time allows it; no setting depends on the set. With `--rows`,
models are fitted on draws of that many training rows, and scored on other training rows.
"""

import argparse
from contextlib import AbstractContextManager
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import compute_test_error, fit_model
from benchmarks.datasets import Split, load_splits
from benchmarks.measuring import measure_cpu_times, print_header, print_row
from benchmarks.small_data import DRAW_COUNT, draw_training_rows
from pathboost.boosting import training
from pathboost.boosting.enriched import dense, learner, linear, pair_search, variances, working_set
from pathboost.boosting.recipes import RECIPES

SETS = ("tmphoto", "tm_gsspin", "vaska", "ESOL", "irlum", "irlum_papers", "arylation")
# The module of each constant, and its alternatives.
CONSTANTS = {
    "RIDGE": (working_set, (9.0, 20.0)),
    "LATE_GROWTH_RATE": (working_set, (0.2, 0.5)),
    "MIN_EXPLAINED_FRACTION": (linear, (0.15, 0.9)),
    "SMALL_SET_MIN_SUPPORT": (learner, (3,)),
    "WEIGHT_PRIOR_ROWS": (learner, (0, 400)),
    "SELECTION_BIAS_ROWS": (training, (0, 40)),
    "BUDGET": (dense, (dense.BUDGET._replace(max_pairs=0), dense.Budget(900, 12, 80, 9000))),
    "HUBER_THRESHOLD": (dense, (1.0, 4.0)),
    "MAX_TERMS": (dense, (3000, 100_000)),
    "SCOPE_PRIOR_SHARE": (dense, (3.0, 100.0)),
    "PAIR_PRIOR_SHARE": (dense, (0.25, 2.0)),
    "PAIR_VARIANCE_FACTOR": (dense, (0.3, 2.0)),
    "NULL_SQUARED_SCORE": (pair_search, (10.0, np.inf)),
    "PRIOR_STRENGTH": (variances, (0.03, 1.0)),
    "SUPPORT_EXPONENT": (variances, (0.0, 1.0)),
    "QUANTITY_RAMP_FACTOR": (variances, (1.0, 50.0)),
    "SHARE_FACTOR_PER_ATOM": (variances, (0.15, 1.0)),
}
RECIPE_SETTINGS = {"learning_rate": (0.5, 1.0), "tolerance": (0.005, 0.025)}


def override_setting(name: str, value: object) -> AbstractContextManager[object]:
    if name in CONSTANTS:
        return patch.object(CONSTANTS[name][0], name, value)
    recipe = RECIPES["enriched"]
    if name == "tolerance":
        return patch.dict(
            RECIPES, enriched=replace(recipe, early_stopping=replace(recipe.early_stopping, tolerance=value))
        )
    return patch.dict(RECIPES, enriched=replace(recipe, learning_rate=value))


def compute_validation_error(split: Split, row_count: int | None) -> float:
    """Return the cross-validated error on the training rows, or the mean error of draws of `row_count` of them."""
    if row_count is None:
        return fit_model(split).validation_.error
    pool, held_out = np.array_split(np.random.default_rng(0).permutation(len(split.train)), 2)
    inner_split = split._replace(
        train=[split.train[row] for row in pool],
        y_train=split.y_train[pool],
        test=[split.train[row] for row in held_out],
        y_test=split.y_train[held_out],
        groups=None if split.groups is None else split.groups[pool],
    )
    draws = (draw_training_rows(inner_split, row_count, seed) for seed in range(DRAW_COUNT))
    return float(np.mean([compute_test_error(fit_model(draw), draw) for draw in draws]))


def cross_validate(splits: list[Split], row_count: int | None) -> tuple[np.ndarray, float]:
    """Return the validation error of each split, and the CPU time of all fits."""
    errors, (seconds,) = measure_cpu_times(
        lambda: [compute_validation_error(split, row_count) for split in splits], runs=1
    )
    return np.array(errors), seconds


def main() -> None:
    alternatives = {name: values for name, (_, values) in CONSTANTS.items()} | RECIPE_SETTINGS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--settings", nargs="+", choices=alternatives, default=list(alternatives))
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    splits = [load_splits(name)[0]._replace(test=[], y_test=np.zeros(0)) for name in options.sets]
    default_errors, seconds = cross_validate(splits, options.rows)
    print_header("Setting", *options.sets, "Mean", "CPU s")
    print_row("Defaults", *(f"{error:.4g}" for error in default_errors), "", f"{seconds:.0f}")
    for name in options.settings:
        for value in alternatives[name]:
            with override_setting(name, value):
                errors, seconds = cross_validate(splits, options.rows)
            ratios = errors / default_errors
            print_row(
                f"{name} = {value}", *(f"{ratio:.3f}" for ratio in (*ratios, ratios.mean())), f"{seconds:.0f}"
            )


if __name__ == "__main__":
    main()
