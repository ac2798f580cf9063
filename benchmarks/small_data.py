"""Test error against the number of training molecules, beside LightGBM and a random forest on Morgan counts.

python -m benchmarks.small_data [SET...] [--sizes 60 200 500]

Each figure is the mean and standard deviation over random draws from the training rows.
"""

import argparse

import numpy as np

from benchmarks.accuracy import compute_test_error, fit_model, remove_test_coordinates
from benchmarks.baseline import MorganForest, MorganLightGBM
from benchmarks.datasets import Split, load_split
from benchmarks.measuring import print_header, print_row

SETS = ("tmphoto", "tm_gsspin", "vaska", "ESOL", "irlum", "arylation")
SIZES = (60, 200, 500)
DRAW_COUNT = 5
MAX_TEST_ROWS = 400
# The mean error of the default of release 0.1.0 on the same draws, by set and size. It read irlum's ligands
# unbound, and arylation's substrates as categories.
RELEASE_ERRORS: dict[tuple[str, int], float] = {
    ("tmphoto", 60): 14.9,
    ("tmphoto", 200): 11.32,
    ("tm_gsspin", 60): 14.79,
    ("tm_gsspin", 200): 11.08,
    ("vaska", 60): 2.186,
    ("vaska", 200): 1.177,
    ("ESOL", 60): 0.6882,
    ("ESOL", 200): 0.5587,
    ("irlum", 60): 44.85,
    ("irlum", 200): 35.54,
    ("arylation", 60): 22.03,
    ("arylation", 200): 17.64,
}


def draw_training_rows(split: Split, size: int, seed: int) -> Split:
    """Return `split` with `size` random training rows, and test rows that do not depend on `seed`."""
    train = np.random.default_rng(seed).permutation(len(split.train))[:size]
    test = np.random.default_rng(0).permutation(len(split.test))[:MAX_TEST_ROWS]
    return split._replace(
        train=[split.train[row] for row in train],
        y_train=split.y_train[train],
        test=[split.test[row] for row in test],
        y_test=split.y_test[test],
        groups=None if split.groups is None else split.groups[train],
    )


def measure_errors(split: Split) -> list[float]:
    """Return the test errors of the forest, LightGBM, the default from connectivity, and the default."""
    baselines = MorganForest(split.columns), MorganLightGBM(n_jobs=1, columns=split.columns)
    model = fit_model(split)
    return [
        *(compute_test_error(baseline.fit(split.train, split.y_train), split) for baseline in baselines),
        compute_test_error(model, remove_test_coordinates(split)),
        compute_test_error(model, split),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    options = parser.parse_args()
    print_header(
        "Set", "Molecules", "Random forest", "LightGBM", "From connectivity", "Default", "Over release 0.1.0"
    )
    ratios = []
    for name in options.sets:
        split = load_split(name)
        for size in options.sizes:
            errors = np.array(
                [measure_errors(draw_training_rows(split, size, seed)) for seed in range(DRAW_COUNT)]
            )
            cells = [f"{column.mean():.3g} ± {column.std(ddof=1):.2g}" for column in errors.T]
            if release_error := RELEASE_ERRORS.get((name, size)):
                ratios.append(errors[:, -1].mean() / release_error)
            print_row(f"{name}, {split.unit}", size, *cells, f"{ratios[-1]:.2f}" if release_error else "")
    if ratios:
        print_row("Mean", *[""] * 5, f"{np.mean(ratios):.3f}")


if __name__ == "__main__":
    main()
