"""Linear terms extrapolate where the training data support a line, and only there."""

from dataclasses import replace

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import Descriptors

from pathboost import PathBoostRegressor
from pathboost.boosting.enriched.linear import LinearCandidates, LinearFit
from pathboost.molecules.io.convert import as_molecules

CHAINS = [
    start + "C" * length + end
    for start in ("", "O", "Cl", "c1ccccc1")
    for end in ("", "N", "F", "C(=O)O")
    for length in range(1, 7)
]


def attach_temperatures(smiles, temperatures):
    pairs = zip(as_molecules(smiles), temperatures, strict=True)
    return [replace(molecule, values={"T": temperature}) for molecule, temperature in pairs]


def test_forward_selection_recovers_a_weighted_least_squares_fit():
    random = np.random.default_rng(0)
    values = (random.normal(size=(6, 200)) + random.normal(size=200)).astype(np.float32)
    weights = random.uniform(0, 2, 200)
    residuals = 3 * values[1] - 2 * values[4] + random.normal(0, 0.1, 200)
    design = np.column_stack((np.ones(200), *values[[1, 4]])) * np.sqrt(weights)[:, None]
    expected = np.linalg.lstsq(design, residuals * np.sqrt(weights))[0][1:]
    fit = LinearFit(LinearCandidates(np.arange(6), np.zeros(6), values, np.zeros(6, bool)), weights)
    while fit.try_add_term(residuals, competing_gain=0):
        residuals = residuals - fit.regress(residuals)
    assert fit.selected.tolist() == [1, 4]
    assert fit.slopes == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n_iter", [None, 50])
def test_molecular_weight_extrapolates(n_iter):
    weights = [Descriptors.MolWt(Chem.MolFromSmiles(smiles)) for smiles in CHAINS]
    model = PathBoostRegressor(n_iter=n_iter).fit(CHAINS, weights)
    assert model.predict(["C" * 60])[0] == pytest.approx(843.6, rel=0.005)


def test_a_noisy_sum_over_atoms_extrapolates():
    def compute_target(smiles):
        return np.array([2.0 * each.upper().count("C") + 5.0 * each.count("O") for each in smiles])

    smiles = [each for each in CHAINS if "Cl" not in each]
    y = compute_target(smiles) + np.random.default_rng(0).normal(0, 0.3, len(smiles))
    large = ["C" * 30, "O" + "CCO" * 10]
    assert PathBoostRegressor().fit(smiles, y).predict(large) == pytest.approx(
        compute_target(large), rel=0.03
    )


@pytest.mark.parametrize(("saturation", "expected"), [(np.inf, 4.0), (310, 0.0)])
def test_a_temperature_extrapolates_unless_its_effect_levels_off(saturation, expected):
    random = np.random.default_rng(0)
    smiles = CHAINS * 2
    temperatures = random.uniform(280, 360, len(smiles))
    y = 3.0 * np.char.endswith(smiles, "N") + 0.04 * np.minimum(temperatures, saturation)
    y += random.normal(0, 0.05, len(y))
    model = PathBoostRegressor(columns=["T"]).fit(attach_temperatures(smiles, temperatures), y)
    low, high = model.predict(attach_temperatures(["CCN"] * 2, [360, 460]))
    assert high - low == pytest.approx(expected, abs=0.4)
