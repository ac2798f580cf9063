from dataclasses import replace

import numpy as np


def shuffle_atoms(molecule, seed):
    """Return `molecule` with its atoms and bonds permuted and its coordinates rotated at random."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(molecule.n_atoms)
    bonds = rng.permuted(rng.permutation(np.argsort(order)[molecule.bonds]), axis=1).astype(np.int32)
    rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    coordinates = None if molecule.coordinates is None else molecule.coordinates[order] @ rotation
    return replace(molecule, numbers=molecule.numbers[order], bonds=bonds, coordinates=coordinates)
