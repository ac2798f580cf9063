"""The error of the default model on additive targets, for molecules far larger than those it was trained on.

python -m benchmarks.extrapolation
"""

import numpy as np
from rdkit import Chem
from rdkit.Chem import Crippen, Descriptors

from benchmarks.datasets import load_split, read_benchmark_dataset
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostRegressor

SIZE_RATIO = 1.6  # of the smallest test molecule to the largest training molecule, in atoms
MAX_ROWS = 2000
HEXACONTANE = "C" * 60


def measure_by_size(name: str, molecules: list, y: np.ndarray, max_atoms: int) -> None:
    sizes = np.array([molecule.n_atoms for molecule in molecules])
    train, test = (
        np.random.default_rng(0).permutation(np.flatnonzero(mask))[:MAX_ROWS]
        for mask in (sizes <= max_atoms, sizes >= SIZE_RATIO * max_atoms)
    )
    model = PathBoostRegressor().fit([molecules[row] for row in train], y[train])
    errors = np.abs(model.predict([molecules[row] for row in test]) - y[test])
    print_row(name, max_atoms, len(train), len(test), f"{np.mean(errors / np.abs(y[test])):.1%}")


def main() -> None:
    esol = read_benchmark_dataset("ESOL")
    structures = [Chem.MolFromSmiles(smiles) for smiles in esol.table[esol.roles.smiles[0]]]
    weights = np.array([Descriptors.MolWt(structure) for structure in structures])
    refractivities = np.array([Crippen.MolMR(structure) for structure in structures])
    print_header("Target", "Most atoms in training", "Training rows", "Test rows", "Mean relative error")
    measure_by_size("ESOL, molecular weight", esol.molecules, weights, 25)
    measure_by_size("ESOL, Crippen's molar refractivity", esol.molecules, refractivities, 25)
    for target in ("polarisability", "energy"):
        split = load_split("tmqmg", target)
        measure_by_size(f"tmqmg, {target}", split.train, split.y_train, 50)

    rows = np.flatnonzero(weights < 250)
    model = PathBoostRegressor().fit(esol.subset(rows).molecules, weights[rows])
    print_header("Trained on weights below 250", "Predicted", "True")
    true_weight = Descriptors.MolWt(Chem.MolFromSmiles(HEXACONTANE))
    print_row("C60H122", f"{model.predict([HEXACONTANE])[0]:.1f}", f"{true_weight:.1f}")


if __name__ == "__main__":
    main()
