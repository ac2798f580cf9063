"""Test error and fit time with default settings, beside LightGBM on Morgan counts.

python -m benchmarks.accuracy [SET...] [--recipes]

LightGBM reads no coordinates, so the figure to compare it with is the one from connectivity. `--recipes` adds the
other recipes, compact models and the coverage of the intervals, on the first split of each set.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from sklearn.metrics import mean_absolute_error

from benchmarks.baseline import MorganForest, MorganLightGBM
from benchmarks.datasets import Split, load_splits
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostRegressor

SETS = ("irlum", "irlum_papers", "arylation", "pt_nmr", "ESOL", "tmphoto", "tm_gsspin", "vaska", "tmqm")
COMPACT_TERM_COUNTS = (30, 100, 300)


def fit_model(split: Split, **parameters: object) -> PathBoostRegressor:
    model = PathBoostRegressor(columns=list(split.columns)).set_params(**parameters)
    return model.fit(split.train, split.y_train, groups=split.groups)


def compute_test_error(model: PathBoostRegressor | MorganLightGBM | MorganForest, split: Split) -> float:
    return mean_absolute_error(split.y_test, model.predict(split.test))


def remove_test_coordinates(split: Split) -> Split:
    return split._replace(test=[replace(molecule, coordinates=None) for molecule in split.test])


def format_coverage(model: PathBoostRegressor, split: Split) -> tuple[str, str]:
    """Of the 90% intervals: overall, and the metals that are further from 90% than chance allows (2.6 σ)."""
    lower, upper = model.predict_interval(split.test, 0.9).T
    is_covered = (lower <= split.y_test) & (split.y_test <= upper)
    metals = model.metal_of(split.test)
    groups = {metal: is_covered[metals == metal] for metal in np.unique(metals)}
    miscalibrated = [
        f"{metal} {covered.mean():.0%}"
        for metal, covered in groups.items()
        if abs(covered.mean() - 0.9) > 2.6 * np.sqrt(0.09 / len(covered)) + 0.5 / len(covered)
    ]
    return f"{is_covered.mean():.1%}", ", ".join(miscalibrated) or "none"


def compare_with_baseline(name: str) -> None:
    """Print the means over the splits of the set `name`."""
    figures = []
    for split in load_splits(name):
        # Not `measure_cost`, whose memory sampler competes for the interpreter lock.
        start_time = time.perf_counter()
        model = fit_model(split)
        seconds = time.perf_counter() - start_time
        baseline = MorganLightGBM(columns=split.columns).fit(split.train, split.y_train)
        baseline_seconds = time.perf_counter() - start_time - seconds
        errors = (
            compute_test_error(baseline, split),
            compute_test_error(model, remove_test_coordinates(split)),
            compute_test_error(model, split),
        )
        figures.append((*errors, model.n_terms_, baseline_seconds, seconds))
    *mean_errors, term_count, baseline_seconds, seconds = np.mean(figures, axis=0)
    print_row(
        f"{name}, {split.unit}",
        *(f"{error:.3g}" for error in mean_errors),
        f"{term_count:,.0f}",
        f"{baseline_seconds:.1f}",
        f"{seconds:.1f}",
        f"{baseline_seconds / seconds:.1f}×",
    )


def compare_recipes(name: str) -> None:
    split = load_splits(name)[0]
    model = fit_model(split)
    models = [
        fit_model(split, recipe="classic", columns=None),
        fit_model(split, recipe="trees"),
        *(fit_model(split, max_terms=count) for count in COMPACT_TERM_COUNTS),
    ]
    errors = [mean_absolute_error(split.y_test, model.metal_baseline(split.test))]
    errors += [compute_test_error(each, split) for each in models]
    print_row(name, *(f"{error:.3g}" for error in errors), *format_coverage(model, split))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--recipes", action="store_true")
    options = parser.parse_args()
    warm_up = load_splits(options.sets[0])[0]
    PathBoostRegressor().fit(warm_up.train[:50], warm_up.y_train[:50])  # loads the kernels
    print_header(
        "Set", "LightGBM", "From connectivity", "Default", "Terms", "LightGBM s", "Default s", "Ratio"
    )
    for name in options.sets:
        compare_with_baseline(name)
    if options.recipes:
        compact_titles = (f"{count} terms" for count in COMPACT_TERM_COUNTS)
        print_header("Set", "Metal means", "Classic", "Trees", *compact_titles, "Coverage", "Metals off")
        for name in options.sets:
            compare_recipes(name)


if __name__ == "__main__":
    main()
