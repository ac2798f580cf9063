"""Test error on geometries from another method, beside the error from connectivity alone.

    python -m benchmarks.geometry_robustness

tmphoto's test coordinates are scaled. Small test complexes of tm_gsspin, which are crystal structures, are
re-optimised with GFN2-xTB; that part needs the `xtb` program.
"""

import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import mean_absolute_error

from benchmarks.datasets import load_split
from benchmarks.measuring import print_header, print_row
from pathboost import Molecule, PathBoostRegressor
from pathboost.boosting.base import GEOMETRY

SCALE_FACTORS = (0.97, 0.985, 1.0, 1.015, 1.03)
XTB_SAMPLE_SIZE = 40
XTB_MAX_ATOMS = 40


def optimise_with_xtb(molecule: Molecule) -> Molecule | None:
    """Return `molecule` with its bonds and GFN2-xTB coordinates, or None if the optimisation fails."""
    assert molecule.coordinates is not None
    lines = [
        f"{element} {x} {y} {z}"
        for element, (x, y, z) in zip(molecule.elements, molecule.coordinates, strict=True)
    ]
    state = ["--chrg", str(molecule.charge or 0), "--uhf", str((molecule.multiplicity or 1) - 1)]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "input.xyz").write_text("\n".join([str(len(lines)), "", *lines, ""]))
        result = subprocess.run(
            ["xtb", "input.xyz", "--opt", "loose", *state],
            cwd=directory,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            check=False,
        )
        if result.returncode:
            return None
        coordinates = np.loadtxt(Path(directory, "xtbopt.xyz"), skiprows=2, usecols=(1, 2, 3))
    return replace(molecule, coordinates=coordinates)


def print_errors(model: PathBoostRegressor, versions: dict[str, list[Molecule]], y: np.ndarray) -> None:
    """Print the error on each version of the same molecules, and its ratio to the error without coordinates."""
    connectivity = [replace(molecule, coordinates=None) for molecule in next(iter(versions.values()))]
    connectivity_error = mean_absolute_error(y, model.predict(connectivity))
    print_row("none", f"{connectivity_error:.2f}", "1", "0%")
    for name, molecules in versions.items():
        table = model.predict_table(molecules)
        error = mean_absolute_error(y, table["prediction"])
        geometry_fraction = (table["model"] == GEOMETRY).mean()
        print_row(name, f"{error:.2f}", f"{error / connectivity_error:.3f}", f"{geometry_fraction:.0%}")


def measure_scaled_geometries() -> None:
    split = load_split("tmphoto")
    model = PathBoostRegressor().fit(split.train, split.y_train)
    versions = {
        f"scaled by {factor}": [
            replace(molecule, coordinates=factor * np.asarray(molecule.coordinates))
            for molecule in split.test
        ]
        for factor in SCALE_FACTORS
    }
    print_header(
        "tmphoto coordinates", f"MAE / {split.unit}", "Over connectivity (at most 1.05)", "From geometry"
    )
    print_errors(model, versions, split.y_test)


def measure_xtb_geometries() -> None:
    split = load_split("tm_gsspin")
    model = PathBoostRegressor().fit(split.train, split.y_train)
    sample = np.flatnonzero([molecule.n_atoms <= XTB_MAX_ATOMS for molecule in split.test])[:XTB_SAMPLE_SIZE]
    optimised = {row: molecule for row in sample.tolist() if (molecule := optimise_with_xtb(split.test[row]))}
    versions = {"as given": [split.test[row] for row in optimised], "GFN2-xTB": list(optimised.values())}
    print_header(
        f"tm_gsspin coordinates ({len(optimised)} of {len(sample)} converged)",
        f"MAE / {split.unit}",
        "Over connectivity",
        "From geometry",
    )
    print_errors(model, versions, split.y_test[list(optimised)])


def main() -> None:
    measure_scaled_geometries()
    if shutil.which("xtb"):
        measure_xtb_geometries()
    else:
        print("\nThe re-optimised geometries are skipped: xtb is not installed.")


if __name__ == "__main__":
    main()
