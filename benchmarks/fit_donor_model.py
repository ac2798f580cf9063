"""Fit the shipped donor model on the training rows of tmQMg, whose row index is not a multiple of 5.

Data: Kneiding, Lukin, Lang, Reine, Pedersen, De Bin and Balcells, Digital Discovery 2023, 2, 618 (MIT licence).
Run `python -m benchmarks.fit_donor_model SMILES_CSV`. `benchmarks.assembly` scores the result.
"""

import argparse
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem
from scipy.optimize import minimize
from scipy.sparse import csr_array

from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.donor_features import LigandFeaturizer, Mode, compute_complex_features
from pathboost.molecules.chemistry.donor_model import (
    MODEL_PATH,
    DonorModel,
    propose_combinations,
    propose_modes,
    sum_weights,
)
from pathboost.molecules.chemistry.ligand_parsing import Ligand, load_canonical_ligand, split_fragments
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.notation.smiles_syntax import parse_smiles_text

FOLD_COUNT = 4
GROUP_PENALTY = 1.0
MODE_PENALTY = 1.0
COMPLEX_PENALTY = 2.0
MIN_WEIGHT = 0.05  # smaller weights are omitted from the model file


class Example(NamedTuple):
    """A complex as its metal's atomic number, and each ligand's canonical SMILES and donor indices."""

    metal: int
    ligands: list[tuple[str, tuple[int, ...]]]


class ChoiceData:
    """Sets of alternatives with hashed features, for a conditional logit model."""

    def __init__(self, alternative_sets: Iterable[Sequence[Sequence[int]]]) -> None:
        features = array("I")
        feature_offsets = array("i", [0])
        set_offsets = [0]
        for alternatives in alternative_sets:
            for alternative in alternatives:
                features.extend(alternative)
                feature_offsets.append(len(features))
            set_offsets.append(len(feature_offsets) - 1)
        columns, self.keys = pd.factorize(np.asarray(features))
        self.matrix = csr_array(
            (np.ones(len(columns)), columns.astype(np.int32), np.asarray(feature_offsets))
        )
        self.set_offsets = np.array(set_offsets)

    def compute_log_probabilities(self, weights: np.ndarray, offsets: np.ndarray | float = 0) -> np.ndarray:
        """Return the log-probability of each alternative within its set."""
        scores = self.matrix @ weights + offsets
        totals = np.logaddexp.reduceat(scores, self.set_offsets[:-1])
        return scores - np.repeat(totals, np.diff(self.set_offsets))

    def fit_weights(self, counts: np.ndarray, penalty: float, offsets: np.ndarray | float = 0) -> np.ndarray:
        """Maximise the L2-penalised likelihood, where alternative i was chosen `counts[i]` times."""
        set_counts = np.repeat(np.add.reduceat(counts, self.set_offsets[:-1]), np.diff(self.set_offsets))
        scales = (penalty + 0.05 * (self.matrix.T @ set_counts)) ** -0.5  # a diagonal preconditioner

        def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights = parameters * scales
            log_probabilities = self.compute_log_probabilities(weights, offsets)
            gradient = self.matrix.T @ (set_counts * np.exp(log_probabilities) - counts) + penalty * weights
            return penalty / 2 * weights @ weights - counts @ log_probabilities, gradient * scales

        options = {"maxiter": 60, "maxcor": 5}
        result = minimize(compute_loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B", options=options)
        return result.x * scales

    def prune_weights(self, weights: np.ndarray) -> dict[int, float]:
        """Return the `weights` of at least `MIN_WEIGHT` in magnitude, by feature hash."""
        is_kept = np.abs(weights) >= MIN_WEIGHT
        return dict(zip(self.keys[is_kept].tolist(), weights[is_kept].tolist(), strict=True))


def split_complex(smiles: str) -> Example:
    """Remove the only metal from a SMILES with dative bonds, and record the donors of each ligand."""
    mol = Chem.RWMol(parse_smiles_text(smiles))
    metal = next(atom for atom in mol.GetAtoms() if IS_METAL[atom.GetAtomicNum()])
    number = metal.GetAtomicNum()
    hydrides = [("[H-]", (0,))] * metal.GetNumExplicitHs()
    donors = {atom.GetIdx() - (atom.GetIdx() > metal.GetIdx()) for atom in metal.GetNeighbors()}
    mol.RemoveAtom(metal.GetIdx())
    ligands = [
        (ligand_smiles, tuple(index for index, atom in enumerate(atoms) if atom in donors))
        for ligand_smiles, atoms in split_fragments(mol)
    ]
    return Example(number, sorted(ligands + hydrides))


def load_examples(smiles_values: Iterable[str]) -> tuple[list[Example], dict[str, Ligand]]:
    """Return the complexes in which every fragment is a valid, bound ligand, and those ligands by SMILES."""
    examples = []
    ligands: dict[str, Ligand] = {}
    for smiles in smiles_values:
        try:
            example = split_complex(smiles)
            ligands |= {key: load_canonical_ligand(key) for key, _ in example.ligands if key not in ligands}
        except InputError:
            continue
        if all(donors for _, donors in example.ligands):
            examples.append(example)
    return examples, ligands


def fit_group_weights(examples: list[Example], ligands: dict[str, Ligand]) -> dict[int, float]:
    """Fit the logistic model of whether a group binds. A ligand's weight is the root of its frequency."""
    mode_counts: dict[str, Counter[tuple[int, ...]]] = {smiles: Counter() for smiles in ligands}
    for example in examples:
        for smiles, donors in example.ligands:
            mode_counts[smiles][donors] += 1
    counts: list[float] = []

    def generate_alternatives() -> Iterator[list[list[int]]]:
        for smiles, ligand in ligands.items():
            featurizer = LigandFeaturizer(ligand)
            total = mode_counts[smiles].total()
            bound_counts: Counter[tuple[int, ...]] = Counter()
            for donors, count in mode_counts[smiles].items():
                covered: set[int] = set()
                for group in sorted(filter(set(donors).issuperset, featurizer.groups), key=len, reverse=True):
                    if covered.isdisjoint(group):
                        covered.update(group)
                        bound_counts[group] += count
            scale = max(total, 1) ** -0.5
            for group, features in zip(featurizer.groups, featurizer.compute_group_features(), strict=True):
                counts.extend([bound_counts[group] * scale, (total - bound_counts[group]) * scale])
                yield [features, []]

    data = ChoiceData(generate_alternatives())
    return data.prune_weights(data.fit_weights(np.array(counts), GROUP_PENALTY))


def fit_donor_model(examples: list[Example], ligands: dict[str, Ligand]) -> DonorModel:
    """Fit the three models. The last one is fitted on out-of-fold scores of the second."""
    group_weights = fit_group_weights(examples, ligands)
    observed_donors: dict[str, set[tuple[int, ...]]] = {smiles: set() for smiles in ligands}
    for example in examples:
        for smiles, donors in example.ligands:
            observed_donors[smiles].add(donors)
    modes: list[Mode] = []
    mode_ranges: dict[str, range] = {}
    mode_indices: dict[tuple[str, tuple[int, ...]], int] = {}

    def generate_alternatives() -> Iterator[list[list[int]]]:
        for smiles, ligand in ligands.items():
            featurizer = LigandFeaturizer(ligand)
            logits = [
                sum_weights(group_weights, features) for features in featurizer.compute_group_features()
            ]
            proposals = propose_modes(featurizer, logits)
            keys = [featurizer.compute_symmetry_key(mode.donors) for mode, _ in proposals]
            for donors in observed_donors[smiles]:
                if (key := featurizer.compute_symmetry_key(donors)) in keys:
                    mode_indices[smiles, donors] = len(modes) + keys.index(key)
            mode_ranges[smiles] = range(len(modes), len(modes) + len(proposals))
            modes.extend(mode for mode, _ in proposals)
            if proposals:
                yield [features for _, features in proposals]

    mode_data = ChoiceData(generate_alternatives())
    fold_counts = np.zeros((FOLD_COUNT, len(modes)))
    for row, example in enumerate(examples):
        for key in mode_indices.keys() & example.ligands:
            fold_counts[row % FOLD_COUNT, mode_indices[key]] += 1

    def fit_mode_weights(counts: np.ndarray) -> np.ndarray:
        for start, stop in pairwise(mode_data.set_offsets):
            counts[start:stop] /= max(counts[start:stop].sum(), 1) ** 0.5
        return mode_data.fit_weights(counts, MODE_PENALTY)

    offsets: list[float] = []
    is_observed: list[bool] = []

    def generate_combinations() -> Iterator[list[list[int]]]:
        for fold in range(FOLD_COUNT):
            weights = fit_mode_weights(fold_counts.sum(axis=0) - fold_counts[fold])
            scores = mode_data.compute_log_probabilities(weights).tolist()
            for example in examples[fold::FOLD_COUNT]:
                if not all(key in mode_indices for key in example.ligands):
                    continue
                members = [ligands[smiles] for smiles, _ in example.ligands]
                options = [
                    [modes[index]._replace(score=scores[index]) for index in mode_ranges[smiles]]
                    for smiles, _ in example.ligands
                ]
                expected = sorted((key[0], modes[mode_indices[key]].donors) for key in example.ligands)
                combinations = propose_combinations(members, options)
                offsets.extend(score for score, _ in combinations)
                is_observed.extend(
                    sorted(
                        zip((item.smiles for item in members), (mode.donors for mode in chosen), strict=True)
                    )
                    == expected
                    for _, chosen in combinations
                )
                yield [compute_complex_features(example.metal, members, chosen) for _, chosen in combinations]

    complex_data = ChoiceData(generate_combinations())
    complex_weights = complex_data.fit_weights(
        np.array(is_observed, float), COMPLEX_PENALTY, np.array(offsets)
    )
    mode_weights = fit_mode_weights(fold_counts.sum(axis=0))
    return DonorModel(
        group_weights, mode_data.prune_weights(mode_weights), complex_data.prune_weights(complex_weights)
    )


def save_donor_model(model: DonorModel, path: Path) -> None:
    """Write `model` in the layout that `load_donor_model` reads."""
    arrays = {}
    for field, weights in model._asdict().items():
        keys = sorted(weights)
        arrays[f"{field}_keys"] = np.array(keys, np.uint32)
        arrays[field] = np.array([round(weights[key] * 32) / 32 for key in keys], np.float16)
    np.savez_compressed(path, allow_pickle=False, **arrays)


def main() -> None:
    """Fit the model and overwrite the shipped file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smiles_csv", type=Path, help="tmqmg/smiles.csv.gz")
    parser.add_argument("--max-rows", type=int, help="fit on a random sample of the training rows")
    arguments = parser.parse_args()
    smiles = pd.read_csv(arguments.smiles_csv)["smiles"]
    training_smiles = smiles[smiles.index % 5 != 0].dropna().sample(frac=1, random_state=0)
    model = fit_donor_model(*load_examples(training_smiles[: arguments.max_rows]))
    save_donor_model(model, MODEL_PATH)
    print(f"Wrote {sum(map(len, model)):,} weights to {MODEL_PATH}")


if __name__ == "__main__":
    main()
