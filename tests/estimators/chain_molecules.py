"""Small organic molecules with a known additive property, which fit in a fraction of a second."""

import numpy as np

from pathboost.molecules.io.convert import as_molecules

UNIT_EFFECTS = {"C": 0.0, "C(F)": 1.0, "C(Cl)": -1.0, "C(O)": 0.5, "C(N)": -0.5, "C(=O)": 2.0}


def make_chains(count, seed=0, lengths=(4, 9)):
    """Return `count` random chains, and the sum of the `UNIT_EFFECTS` of each."""
    random = np.random.default_rng(seed)
    chains = [random.choice(list(UNIT_EFFECTS), random.integers(*lengths)) for _ in range(count)]
    effects = np.array([sum(UNIT_EFFECTS[unit] for unit in chain) for chain in chains])
    return as_molecules([f"C{''.join(chain)}C" for chain in chains]), effects


def add_noise(values, deviation, seed=0):
    return values + np.random.default_rng(seed).normal(0, deviation, len(values))
