"""Size limits on input. The full tmQM is 0.5 GB unpacked, and its largest complex has 569 atoms."""

from pathboost.exceptions import InputError

MAX_UNPACKED_BYTES = 4 * 10**9
MAX_FILES = 1_000_000
MAX_ARCHIVE_DEPTH = 3
MAX_LINE_LENGTH = 1 << 24
MAX_RECORD_LINES = 3_000_000
MAX_RECORD_LENGTH = 200_000_000
MAX_COLUMNS = 20_000
MAX_SHEET_CELLS = 50_000_000
MAX_ATOMS = 10_000
MAX_BONDS = 100_000


def check_size(atom_count: int, bond_count: int = 0) -> None:
    """Raise `InputError` if a molecule has no atoms, or exceeds `MAX_ATOMS` or `MAX_BONDS`."""
    if atom_count <= 0:
        raise InputError("the structure has no atoms")
    for count, limit, unit in ((atom_count, MAX_ATOMS, "atoms"), (bond_count, MAX_BONDS, "bonds")):
        if count > limit:
            raise InputError(f"the structure has {count:,} {unit}; the limit is {limit:,} per molecule")


def check_bond_density(atom_count: int, bond_count: int) -> None:
    """Run `check_size`, and raise `InputError` for a graph so dense that RDKit's ring search exhausts memory.

    Real cage and sandwich compounds are far below the limit.
    """
    check_size(atom_count, bond_count)
    if bond_count > 2 * atom_count + 50:
        raise InputError(
            f"{bond_count:,} bonds among {atom_count:,} atoms exceed the limit of about two bonds per atom"
        )
