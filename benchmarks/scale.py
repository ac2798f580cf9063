"""How time and memory grow with the molecules, and fall with the cores.

    python -m benchmarks.scale [study tenfold cores screening start]

Each figure comes from a fresh process. Memory is the peak, summed over that process and its workers.
"""

import argparse
import os
import tempfile
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import (
    Cost,
    measure_cost,
    print_header,
    print_row,
    run_command,
    run_in_fresh_process,
)
from benchmarks.workloads import Workload, build_workload
from pathboost import PathBoostRegressor, load_example, read_dataset
from pathboost.molecules.archive import load_dataset, save_dataset
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles

RECIPES = ("classic", "enriched")
STEPS = 2000


def load_kernels(recipe: str) -> None:
    """Load or compile the kernels before timing starts."""
    data = load_example().subset(slice(200))
    PathBoostRegressor(recipe).fit(data, data.table["gap"]).predict_table(data)


def _run_study(workload: Workload, recipe: str) -> tuple[Cost, float, int, int]:
    load_kernels(recipe)
    with measure_cost() as total_cost:
        with measure_cost() as reading:
            data = read_dataset(*workload.files)
        model = PathBoostRegressor(recipe).fit(data, data.table[workload.target])
        for kind in ("absolute", "relative"):
            model.importance(kind)
    return total_cost, reading.seconds, len(data), model.n_iter_


def time_study(directory: Path) -> None:
    """Read, fit with 5-fold stopping, and rank. With `classic` this is the paper's whole study."""
    print_header("Read, fit and rank", "Molecules", "Steps", "Seconds", "Peak MiB", "Of which reading, s")
    for recipe in RECIPES:
        cost, reading, size, steps = run_in_fresh_process(
            _run_study, build_workload("geometries", directory), recipe
        )
        print_row(f"`{recipe}`", f"{size:,}", f"{steps:,}", *cost.formatted, f"{reading:.1f}")


def _write_sample(directory: Path, size: int) -> Path:
    file = directory / f"sample_{size}.npz"
    if not file.exists():
        data = read_dataset(*build_workload("geometries", directory).files)
        save_dataset(data.subset(np.random.default_rng(0).permutation(len(data))[:size]), file)
    return file


def _time_fit(file: Path, recipe: str, parameters: dict[str, Any]) -> tuple[Cost, Cost, np.ndarray]:
    """The costs of fitting and of predicting, the first less the memory of the bare library."""
    load_kernels(recipe)
    with measure_cost() as idle:
        model = PathBoostRegressor(recipe, **parameters)
    data = load_dataset(file)
    with measure_cost() as fitting:
        model.fit(data, data.table["simulated"])
    with measure_cost() as predicting:
        predictions = model.predict(data)
    fitting.peak_mib -= idle.peak_mib
    return fitting, predicting, predictions


def time_tenfold_data(directory: Path) -> None:
    print_header(
        f"Fit, {STEPS:,} steps", "6,000: s", "added MiB", "60,000: s", "added MiB", "× time", "× memory"
    )
    for recipe in RECIPES:
        small, large = (
            run_in_fresh_process(_time_fit, _write_sample(directory, size), recipe, {"n_iter": STEPS})[0]
            for size in (6000, 60_000)
        )
        ratios = f"{large.seconds / small.seconds:.1f}", f"{large.peak_mib / small.peak_mib:.1f}"
        print_row(f"`{recipe}`", *small.formatted, *large.formatted, *ratios)


def time_two_cores(directory: Path) -> None:
    print_header("20,000 molecules", "One core, s", "Two cores, s", "Speed-up", "Same predictions")
    for recipe in RECIPES:
        one, two = (
            run_in_fresh_process(_time_fit, _write_sample(directory, 20_000), recipe, {"n_jobs": n})
            for n in (1, 2)
        )
        same = "yes" if np.array_equal(one[2], two[2]) else "NO"
        for name, serial_cost, parallel_cost in zip(("fit", "predict"), one[:2], two[:2], strict=True):
            print_row(
                f"`{recipe}` {name}",
                serial_cost.formatted[0],
                parallel_cost.formatted[0],
                f"{serial_cost.seconds / parallel_cost.seconds:.2f}",
                same,
            )


def time_screening(directory: Path) -> None:
    """The example's SMILES over and over. Nothing is cached between rows, so repeats cost as much as new ones."""
    workload = build_workload("example", directory)
    model = directory / "screen.pathboost"
    file = directory / "screen.csv"
    run_command("fit", *workload.files, "--target", workload.target, "--output", model)
    texts = list(map(to_smiles, load_example()))
    print_header("`pathboost predict`, SMILES", "Seconds", "Peak MiB", "Molecules a second")
    for size in (100_000, 1_000_000):
        with file.open("w") as table:
            table.write("id,smiles\n")
            table.writelines(f"m{row},{text}\n" for row, text in enumerate(islice(cycle(texts), size)))
        cost, _ = run_command("predict", model, file, "--output", directory / "screened.csv")
        print_row(f"{size:,}", *cost.formatted, f"{size / cost.seconds:,.0f}")


def time_first_start(directory: Path) -> None:
    workload = build_workload("example", directory)
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(directory / "kernels")}
    arguments = *workload.files, "--target", workload.target, "--output", directory / "start.pathboost"
    print_header("`pathboost fit` on the example", "Seconds", "Peak MiB")
    for name in ("First start, compiling", "Second start"):
        print_row(name, *run_command("fit", *arguments, env=empty_cache)[0].formatted)


def main() -> None:
    parts = {
        "study": time_study,
        "tenfold": time_tenfold_data,
        "cores": time_two_cores,
        "screening": time_screening,
        "start": time_first_start,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    chosen = parser.parse_args().parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as directory:
        for name in chosen:
            parts[name](Path(directory))


if __name__ == "__main__":
    main()
