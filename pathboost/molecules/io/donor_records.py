"""The stored form of donor overrides, which identifies a ligand by its graph hash.

A model file must hold no readable training molecule, and canonical SMILES change between RDKit releases.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from pathboost.molecules.batch import compute_canonical_order, compute_graph_hashes, pack_molecules
from pathboost.molecules.chemistry.ligand_parsing import (
    CACHE_SIZE,
    Ligand,
    canonicalize_donors,
    load_canonical_ligand,
    parse_ligands,
)

type Donors = Mapping[str, Sequence[int]]


def encode_donors(donors: Donors) -> dict[str, list[int]]:
    """Convert atom indices by ligand SMILES to indices in canonical atom order by ligand hash."""
    encoded = {}
    for smiles, atoms in canonicalize_donors(donors).items():
        key, order = _identify_ligand(load_canonical_ligand(smiles))
        encoded[key] = [order.index(atom) for atom in atoms]
    return encoded


def decode_donors(encoded: Donors, cells: Iterable[str]) -> dict[str, list[int]]:
    """Return the entries of `encoded` for the ligands in the SMILES `cells`, as atom indices by SMILES."""
    donors = {}
    for cell in filter(None, cells) if encoded else ():
        for ligand in parse_ligands(cell):
            key, order = _identify_ligand(ligand)
            if key in encoded:
                donors[ligand.smiles] = [order[index] for index in encoded[key]]
    return donors


@lru_cache(maxsize=CACHE_SIZE)
def _identify_ligand(ligand: Ligand) -> tuple[str, list[int]]:
    """Return the key of `ligand`, and its atom indices in canonical order."""
    batch = pack_molecules([ligand.molecule])
    graph_hash = int(compute_graph_hashes([ligand.molecule], batch)[0])
    return f"{graph_hash:016x}{ligand.molecule.charge or 0:+d}", compute_canonical_order(batch, 0).tolist()
