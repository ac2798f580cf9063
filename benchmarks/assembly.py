"""How often a complex is rebuilt from its ligands and metal alone: `python -m benchmarks.assembly`.

Data: tmQMg (Kneiding et al., Digital Discovery 2023, 2, 618) and IrLumDB (doi:10.1039/D5TC00305A).
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA_DIRECTORY
from benchmarks.fit_donor_model import split_complex
from pathboost.exceptions import InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.assembly import build_complex
from pathboost.molecules.elements import SYMBOLS
from pathboost.molecules.io.convert import as_molecule


def is_rebuilt(smiles: str) -> bool:
    """Return whether the metal and the free ligands of `smiles` assemble to its graph, hydrogens included."""
    try:
        example = split_complex(smiles)
        rebuilt = build_complex(SYMBOLS[example.metal], [ligand for ligand, _ in example.ligands], [])
        hashes = compute_graph_hashes([rebuilt, as_molecule(smiles)])
    except InputError:
        return False
    return bool(hashes[0] == hashes[1])


def compute_rebuilt_fraction(smiles_values: Iterable[str]) -> float:
    """Return the fraction of `smiles_values` for which `is_rebuilt` is true."""
    return float(np.mean(list(map(is_rebuilt, smiles_values))))


def compute_six_coordinate_fraction(table: pd.DataFrame) -> float:
    """Return the fraction of the rows of IrLumDB's `table` that assemble with six donors."""
    rows = table[["L1", "L2", "L3"]].to_numpy().tolist()
    return float(np.mean([len(build_complex("Ir", row, []).donors) == 6 for row in rows]))


def main() -> None:
    """Print both fractions."""
    test_smiles = pd.read_csv(DATA_DIRECTORY / "tmqmg" / "smiles.csv.gz")["smiles"][::5]
    fraction = compute_rebuilt_fraction(test_smiles.dropna())
    print(f"tmqmg: {fraction:.1%} of the {test_smiles.count():,} test rows with a SMILES are rebuilt exactly")
    print(f"tmqmg: {fraction * test_smiles.notna().mean():.1%} of all {len(test_smiles):,} test rows")
    table = pd.read_csv(DATA_DIRECTORY / "irlum" / "IrLumDB.csv")
    print(f"irlum: {compute_six_coordinate_fraction(table):.1%} of {len(table):,} rows are six-coordinate")


if __name__ == "__main__":
    main()
