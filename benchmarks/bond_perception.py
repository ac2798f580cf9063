"""How often the perceived number of donors is the coordination number (MND) that tmQM states.

    python -m benchmarks.bond_perception

The thresholds were set on a third of `tmqm` and half of tmQM_X1. X2 and X3, less the complexes that are also in
`tmqm`, took no part in that. The peer bonds whatever lies within the covalent radii plus 0.45 Å.
"""

import numpy as np

from benchmarks.datasets import DATA_DIRECTORY, read_benchmark_dataset
from benchmarks.measuring import print_header, print_row
from pathboost import Molecule, read_dataset
from pathboost.molecules.bonds.contacts import COVALENT_RADII


def count_donors_by_distance(molecule: Molecule) -> int:
    metal = molecule.metal_atoms[0]
    distances = np.linalg.norm(molecule.coordinates - molecule.coordinates[metal], axis=1)
    return (
        int(
            (
                distances < COVALENT_RADII[molecule.numbers] + COVALENT_RADII[molecule.numbers[metal]] + 0.45
            ).sum()
        )
        - 1
    )


def main() -> None:
    labelled = read_benchmark_dataset("tmqm").molecules
    seen = {molecule.name for molecule in labelled}
    others = read_dataset(*(DATA_DIRECTORY / f"tmqm_geometries/tmQM_X{part}.xyz.gz" for part in (2, 3)))
    print_header("Complexes", "Number", "PathBoost agrees", "The plain rule agrees")
    for name, molecules in (("`tmqm`", labelled), ("Held out", [m for m in others if m.name not in seen])):
        stated_counts = np.array([molecule.values["MND"] for molecule in molecules])
        perceived_counts = [len(molecule.donors) for molecule in molecules]
        distance_counts = list(map(count_donors_by_distance, molecules))
        print_row(
            name,
            f"{len(molecules):,}",
            f"{(stated_counts == perceived_counts).mean():.1%}",
            f"{(stated_counts == distance_counts).mean():.1%}",
        )


if __name__ == "__main__":
    main()
