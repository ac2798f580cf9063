"""The baselines: LightGBM and a random forest on Morgan counts and a few whole-molecule numbers, with no geometry."""

from collections.abc import Sequence
from typing import Self

import lightgbm
import numpy as np
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction import DictVectorizer

from pathboost.molecules.elements import GROUP, PERIOD
from pathboost.molecules.molecule import Molecule

_PARAMETERS = {
    "objective": "regression",
    "metric": "l1",
    "num_leaves": 31,
    "learning_rate": 0.04,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 3,
    "verbose": -1,
}
_MAX_ROUNDS = 6000
_EARLY_STOPPING_ROUNDS = 300
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2)


def _compute_features(molecule: Molecule) -> dict[str, float]:
    """Unfolded radius-2 counts on the bare graph, with hydrogens on ligand atoms as counts."""
    graph = Chem.RWMol()
    is_hydrogen = molecule.numbers == 1
    metals = molecule.metal_atoms
    is_hydrogen[[atom for metal in metals for atom in molecule.neighbours(metal)]] = False
    index = np.cumsum(~is_hydrogen) - 1
    hydrogens = np.bincount(molecule.bonds[is_hydrogen[molecule.bonds[:, ::-1]]], minlength=molecule.n_atoms)
    for number, count in zip(
        molecule.numbers[~is_hydrogen].tolist(), hydrogens[~is_hydrogen].tolist(), strict=True
    ):
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        atom.SetNumExplicitHs(count)
        graph.AddAtom(atom)
    for first, second in index[molecule.bonds[~is_hydrogen[molecule.bonds].any(axis=1)]].tolist():
        graph.AddBond(first, second, Chem.BondType.SINGLE)
    graph.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(graph)
    counts = _MORGAN.GetSparseCountFingerprint(graph).GetNonzeroElements()
    features = {str(bit): float(count) for bit, count in counts.items()}
    features |= {
        "charge": molecule.charge or 0,
        "multiplicity": molecule.multiplicity or 1,
        "size": molecule.n_atoms,
    }
    for metal in metals[:1]:
        number = molecule.numbers[metal]
        features |= {"coordination": len(molecule.donors), "group": GROUP[number], "period": PERIOD[number]}
    return features


class _MorganModel:
    """The feature matrix of both baselines. Each of the SMILES `columns` adds the counts of its own molecule."""

    def __init__(self, columns: Sequence[str] = ()) -> None:
        self.columns = columns
        self.vectorizer = DictVectorizer()

    def _describe(self, molecule: Molecule) -> dict[str, float]:
        features = _compute_features(molecule)
        for column in self.columns:
            counts = _MORGAN.GetSparseCountFingerprint(Chem.MolFromSmiles(molecule.values[column]))
            features |= {f"{column} {bit}": count for bit, count in counts.GetNonzeroElements().items()}
        return features

    def _fit_features(self, molecules: Sequence[Molecule]) -> sparse.csr_matrix:
        counts = self.vectorizer.fit_transform(map(self._describe, molecules))
        self.common_columns = np.flatnonzero(np.bincount(counts.indices) >= 3)
        return sparse.csr_matrix(counts[:, self.common_columns])

    def _transform(self, molecules: Sequence[Molecule]) -> sparse.csr_matrix:
        counts = self.vectorizer.transform(map(self._describe, molecules))
        return sparse.csr_matrix(counts[:, self.common_columns])


class MorganForest(_MorganModel):
    """A random forest with scikit-learn's defaults, but a third of the features per split."""

    def fit(self, molecules: Sequence[Molecule], y: np.ndarray) -> Self:
        self.forest = RandomForestRegressor(max_features=1 / 3, random_state=0)
        self.forest.fit(self._fit_features(molecules).toarray(), y)
        return self

    def predict(self, molecules: Sequence[Molecule]) -> np.ndarray:
        return self.forest.predict(self._transform(molecules).toarray())


class MorganLightGBM(_MorganModel):
    """The number of rounds is chosen on a fifth of the training rows, and the model is then fitted on all."""

    def __init__(self, n_jobs: int = 0, columns: Sequence[str] = ()) -> None:
        super().__init__(columns)
        self.parameters = _PARAMETERS | {"num_threads": n_jobs}

    def fit(self, molecules: Sequence[Molecule], y: np.ndarray) -> Self:
        X = self._fit_features(molecules)
        is_validation = np.random.default_rng(0).random(len(y)) < 0.2
        validation_booster = lightgbm.train(
            self.parameters,
            lightgbm.Dataset(X[~is_validation], y[~is_validation]),
            _MAX_ROUNDS,
            [lightgbm.Dataset(X[is_validation], y[is_validation])],
            callbacks=[lightgbm.early_stopping(_EARLY_STOPPING_ROUNDS, verbose=False)],
        )
        self.booster = lightgbm.train(
            self.parameters, lightgbm.Dataset(X, y), validation_booster.best_iteration
        )
        return self

    def predict(self, molecules: Sequence[Molecule]) -> np.ndarray:
        return self.booster.predict(self._transform(molecules))
