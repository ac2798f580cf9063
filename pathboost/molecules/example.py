"""The example data set: small metal complexes and their GFN2-xTB gaps, described in assets/example."""

from pathboost.locations import ASSETS
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.reading import read_dataset

EXAMPLE_TARGET = "gap"
EXAMPLE_UNIT = "eV"


def load_example() -> Dataset:
    """Load the bundled example data set: closed-shell complexes of 17 transition metals.

    Returns
    -------
    Dataset
        Molecules with 3D geometries, and their GFN2-xTB HOMO-LUMO gaps in eV in `table["gap"]`.

    Examples
    --------
    >>> from pathboost import load_example
    >>> data = load_example()
    >>> len({molecule.metals[0] for molecule in data})
    17
    >>> data.table["gap"].dtype
    dtype('float64')
    """
    return read_dataset(ASSETS / "example" / "structures.xyz.gz", ASSETS / "example" / "properties.csv")
