"""Whether default models know what they do not know: extrapolation, interval coverage, flags and the verdict.

The robustness to geometries from another method is in `benchmarks.geometry_robustness`.
"""

import argparse

import numpy as np
import pandas as pd
from rdkit import Chem
from sklearn.model_selection import GroupKFold

from benchmarks.datasets import DATA_DIRECTORY, load_split, read_benchmark_dataset
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostRegressor, read_dataset
from pathboost.molecules.dataset import Dataset

SIZE_RATIO = 1.6  # of the smallest test molecule to the largest training molecule, in atoms
SHUFFLE_COUNT = 20


def compute_coverage(table: pd.DataFrame, y: np.ndarray) -> float:
    """Return the fraction of `y` that is inside the intervals of a `predict_table`."""
    return float(np.mean((table["lower"] <= y) & (y <= table["upper"])))


def compute_flagged_fraction(table: pd.DataFrame) -> float:
    return float(np.mean(table["flags"] != ""))


def read_irlum(target: str) -> Dataset:
    return read_dataset(*(DATA_DIRECTORY / "irlum").glob("*.csv"), metal="Ir").with_target(target)


def measure_extrapolation() -> None:
    """Train on the smaller half of a set, and predict molecules `SIZE_RATIO` times as large as its largest."""
    print_header(
        "Additive target",
        "Molecules",
        "Training",
        "Test",
        "Median error",
        "Mean error",
        "Flagged",
        "Coverage",
    )
    element_values = {
        "molecular mass": np.array([0, *map(Chem.GetPeriodicTable().GetAtomicWeight, range(1, 119))]),
        "a random value per element": np.random.default_rng(0).uniform(1, 3, 119),
    }
    for name in ("ESOL", "tmphoto"):
        data = read_benchmark_dataset(name)
        sizes = np.array([molecule.n_atoms for molecule in data])
        is_training = sizes <= np.median(sizes)
        is_test = sizes >= SIZE_RATIO * sizes[is_training].max()
        for title, values in element_values.items():
            y = np.array([values[molecule.numbers].sum() for molecule in data])
            model = PathBoostRegressor().fit(data.subset(is_training), y[is_training])
            table = model.predict_table(data.subset(is_test))
            errors = np.abs(table["prediction"] / y[is_test] - 1)
            figures = (
                np.median(errors),
                np.mean(errors),
                compute_flagged_fraction(table),
                compute_coverage(table, y[is_test]),
            )
            print_row(title, name, is_training.sum(), is_test.sum(), *(f"{figure:.1%}" for figure in figures))


def measure_interval_widths() -> None:
    """Sort the test rows into thirds by the width of their 90% intervals."""
    print_header("Test rows", "Error of the widest third / narrowest", "Coverage by third", "Flagged")
    for name in ("tmphoto", "tm_gsspin", "vaska", "ESOL"):
        split = load_split(name)
        table = PathBoostRegressor().fit(split.train, split.y_train).predict_table(split.test)
        errors = np.abs(table["prediction"] - split.y_test).to_numpy()
        thirds = np.array_split(np.argsort((table["upper"] - table["lower"]).to_numpy()), 3)
        print_row(
            name,
            f"{errors[thirds[2]].mean() / errors[thirds[0]].mean():.1f}",
            ", ".join(f"{compute_coverage(table.iloc[rows], split.y_test[rows]):.0%}" for rows in thirds),
            f"{compute_flagged_fraction(table):.1%}",
        )


def measure_held_out_papers() -> None:
    """Hold out whole papers of irlum, with the papers as `groups`, as the dashboard and the commands do."""
    print_header(
        "irlum, papers held out", "Transform", "MAE", "Validated MAE", "Coverage", "Flagged", "Lowest bound"
    )
    for target in ("Max_wavelength(nm)", "PLQY"):
        data = read_irlum(target)
        y = data.table[target].to_numpy(float)
        papers = data.table["DOI"].to_numpy(str)
        models = []
        tables = []
        for training_rows, test_rows in GroupKFold(5).split(y, groups=papers):
            models.append(
                PathBoostRegressor().fit(
                    data.subset(training_rows), y[training_rows], groups=papers[training_rows]
                )
            )
            tables.append(models[-1].predict_table(data.subset(test_rows)).set_axis(test_rows))
        table = pd.concat(tables).sort_index()
        print_row(
            target,
            ", ".join(sorted({model.target_transform_ for model in models})),
            f"{np.abs(table['prediction'] - y).mean():.3g}",
            f"{np.mean([model.validation_.error for model in models if model.validation_]):.3g}",
            f"{compute_coverage(table, y):.1%}",
            f"{compute_flagged_fraction(table):.1%}",
            f"{table['lower'].min():.3g}",
        )


def measure_verdicts() -> None:
    """Count how often small samples beat their baseline, with the true and with a shuffled target."""
    print_header(
        "Samples", "Molecules", "Better than the baseline", "The same, shuffled", "Coverage", "Flagged"
    )
    random = np.random.default_rng(0)
    for name in ("ESOL", "tmphoto"):
        split = load_split(name)
        for size in (30, 100):
            figures = []
            for _ in range(SHUFFLE_COUNT):
                rows, test_rows = np.split(random.choice(len(split.train), size + 100, replace=False), [size])
                molecules = [split.train[row] for row in rows]
                y = split.y_train[rows]
                models = [
                    PathBoostRegressor().fit(molecules, target) for target in (y, random.permutation(y))
                ]
                verdicts = [
                    bool(model.validation_ and model.validation_.is_better_than_baseline) for model in models
                ]
                table = models[0].predict_table([split.train[row] for row in test_rows])
                figures.append(
                    [
                        *verdicts,
                        compute_coverage(table, split.y_train[test_rows]),
                        compute_flagged_fraction(table),
                    ]
                )
            print_row(name, size, *(f"{figure:.0%}" for figure in np.mean(figures, axis=0)))


def main() -> None:
    parts = {
        "extrapolation": measure_extrapolation,
        "widths": measure_interval_widths,
        "papers": measure_held_out_papers,
        "verdicts": measure_verdicts,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()


if __name__ == "__main__":
    main()
