"""Selection of donor atoms by three linear models on the features of `donor_features`.

The first scores each donor group, and proposes modes. The second ranks the modes of one ligand. The third ranks
combinations of modes for one metal. `benchmarks/fit_donor_model.py` fits them on the training rows of tmQMg
(Kneiding, Lukin, Lang, Reine, Pedersen, De Bin and Balcells, Digital Discovery 2023, 2, 618; MIT licence).
"""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from heapq import nlargest
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pathboost.molecules.chemistry.chelation import find_divergent_pairs
from pathboost.molecules.chemistry.donor_features import (
    AtomGroup,
    LigandFeaturizer,
    Mode,
    compute_complex_features,
)
from pathboost.molecules.chemistry.ligand_parsing import CACHE_SIZE, Ligand

MODEL_PATH = Path(__file__).with_name("donor_model.npz")

_MAX_CANDIDATE_GROUPS = 14
_MAX_LOGIT_DIFFERENCE = 9  # between the best group and any other candidate
_BEAM_WIDTH = 48
_MAX_MODES = 12  # in addition to the best mode for each number of groups
_MAX_COMBINATIONS = 24
_MAX_SCORE_DIFFERENCE = 9  # between the best combination and any other


class DonorModel(NamedTuple):
    """The weights of the three models, by feature hash."""

    group_weights: Mapping[int, float]
    mode_weights: Mapping[int, float]
    complex_weights: Mapping[int, float]


@cache
def load_donor_model() -> DonorModel:
    """Return the shipped model."""
    with np.load(MODEL_PATH) as arrays:
        return DonorModel(
            *(
                dict(zip(arrays[f"{field}_keys"].tolist(), arrays[field].tolist(), strict=True))
                for field in DonorModel._fields
            )
        )


def sum_weights(weights: Mapping[int, float], features: Sequence[int]) -> float:
    """Return the total weight of `features`. An unknown feature has weight 0."""
    return sum(filter(None, map(weights.get, features)))


def propose_modes(featurizer: LigandFeaturizer, logits: Sequence[float]) -> list[tuple[Mode, list[int]]]:
    """Return likely modes, distinct under symmetry, with their features. `logits` score `featurizer.groups`."""
    scored_groups = nlargest(_MAX_CANDIDATE_GROUPS, zip(logits, featurizer.groups, strict=True))
    scored_groups = [item for item in scored_groups if item[0] > scored_groups[0][0] - _MAX_LOGIT_DIFFERENCE]
    beam: list[tuple[float, tuple[AtomGroup, ...], frozenset[int]]] = [(0.0, (), frozenset())]
    best_by_size = {}
    for logit, group in scored_groups:
        # Capping the logit keeps the subsets that omit a likely donor, for a metal with few vacant sites.
        beam += [
            (score + min(logit, 2), (*groups, group), atoms.union(group))
            for score, groups, atoms in beam
            if atoms.isdisjoint(group)
        ]
        beam.sort(key=itemgetter(0), reverse=True)
        best_by_size = {len(item[1]): item for item in reversed(beam)}
        beam = list(dict.fromkeys(beam[:_BEAM_WIDTH] + list(best_by_size.values())))
    groups_by_key: dict[int, tuple[AtomGroup, ...]] = {}
    for item in beam:
        _, groups, atoms = item
        is_best_of_size = 0 < len(groups) <= 8 and best_by_size[len(groups)] is item
        if groups and (len(groups_by_key) < _MAX_MODES or is_best_of_size):
            groups_by_key.setdefault(featurizer.compute_symmetry_key(sorted(atoms)), groups)
    candidates = [group for logit, group in scored_groups if logit > -3]
    return [
        (featurizer.create_mode(groups), featurizer.compute_mode_features(groups, candidates))
        for groups in groups_by_key.values()
    ]


@lru_cache(maxsize=CACHE_SIZE)
def rank_modes(ligand: Ligand) -> tuple[Mode, ...]:
    """Return the modes of `ligand` with their scores, best first. Empty if it has no possible donor."""
    model = load_donor_model()
    featurizer = LigandFeaturizer(ligand)
    logits = [sum_weights(model.group_weights, features) for features in featurizer.compute_group_features()]
    proposals = propose_modes(featurizer, logits)
    divergent_pairs = find_divergent_pairs(
        ligand.mol, {atom for mode, _ in proposals for atom in mode.donors}
    )
    proposals = [
        (mode, features)
        for mode, features in proposals
        if mode.ring_count or not any(pair.issubset(mode.donors) for pair in divergent_pairs)
    ]
    if not proposals:
        return ()
    scores = np.array([sum_weights(model.mode_weights, features) for _, features in proposals])
    scores -= np.logaddexp.reduce(scores)
    order = np.argsort(-scores, kind="stable").tolist()
    return tuple(proposals[index][0]._replace(score=float(scores[index])) for index in order)


def propose_combinations(
    ligands: Sequence[Ligand], modes: Sequence[Sequence[Mode]]
) -> list[tuple[float, tuple[Mode, ...]]]:
    """Return the best choices of one of `modes[i]` per ligand, with their total scores.

    Equal `ligands` must be adjacent. Choices that only permute their modes are listed once.
    """
    beam: list[tuple[float, tuple[Mode, ...]]] = [(0.0, ())]
    for index, options in enumerate(modes):
        is_copy = index > 0 and ligands[index] is ligands[index - 1] and options == modes[index - 1]
        extended = [
            (score + mode.score, (*chosen, mode))
            for score, chosen in beam
            for mode in options
            if not is_copy or mode.score <= chosen[-1].score
        ]
        beam = nlargest(_MAX_COMBINATIONS, extended, key=itemgetter(0))
        beam = [item for item in beam if item[0] > beam[0][0] - _MAX_SCORE_DIFFERENCE]
    return beam


def select_modes(
    metal: int, ligands: Sequence[Ligand], modes: Sequence[Sequence[Mode]]
) -> list[tuple[Mode, float]]:
    """Return each ligand's mode in the most probable complex of `metal`, and that mode's probability."""
    weights = load_donor_model().complex_weights
    combinations = propose_combinations(ligands, modes)
    scores = np.array(
        [
            score + sum_weights(weights, compute_complex_features(metal, ligands, chosen))
            for score, chosen in combinations
        ]
    )
    probabilities = np.exp(scores - np.logaddexp.reduce(scores))
    return [
        (mode, min(1.0, float(probabilities[[chosen[index] is mode for _, chosen in combinations]].sum())))
        for index, mode in enumerate(combinations[scores.argmax()][1])
    ]
