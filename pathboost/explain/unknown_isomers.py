"""Flags for a complex of unknown isomer, where the model has learned that its isomers differ."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pathboost.boosting.base import TrainingResult
from pathboost.explain.training_range import Finding
from pathboost.molecules.chemistry.isomers import find_batch_trans_pairs
from pathboost.molecules.molecule import Molecule
from pathboost.paths.families import FAMILIES
from pathboost.paths.graphs import Graphs
from pathboost.paths.terms import Term
from pathboost.paths.vocabulary import Vocabulary

_FAMILY = FAMILIES["isomer"]


@dataclass(frozen=True)
class IsomerEffects:
    """The donor pairs whose being cis or trans changes a model's score noticeably."""

    effects: dict[str, float]  # by `_name_donor_pair`, in standard deviations of the target or in log-odds
    centres: list[str]  # by `_name_centres`: those for which training had a known isomer

    @classmethod
    def fit(cls, result: TrainingResult, graphs: Graphs, min_effect: float) -> Self:
        """Find the effects of at least `min_effect` in the `result` of training on `graphs`."""
        vocabulary = result.model.vocabulary
        _, contributions, values = result.training_scores
        effects: defaultdict[str, float] = defaultdict(float)
        offset = 0
        for block in vocabulary.blocks:
            terms = Vocabulary([block]).terms if block.family.key == _FAMILY.key else []
            for index, term in enumerate(terms, offset):
                # The term's mean contribution where it occurs, with that of the pairs that it is a member of.
                pairs = vocabulary.base_term_count + np.flatnonzero(
                    (vocabulary.pair_members == index).any(axis=1)
                )
                totals = contributions[:, np.append(pairs, index)].sum(axis=1)
                support = max(values.indptr[index + 1] - values.indptr[index], 1)
                effects[_name_donor_pair(term)] += float(np.abs(totals).sum() / support)
            offset += len(block.sequences)
        large_effects = {pair: effect for pair, effect in effects.items() if effect >= min_effect}
        centres = _name_centres(graphs)[_find_known_isomers(graphs)].tolist() if large_effects else []
        return cls(large_effects, sorted(set(centres)))

    def check_isomers(self, graphs: Graphs) -> Iterator[Finding]:
        """Flag a complex with no stereo mark or geometry whose isomers differ in one of the donor pairs."""
        if not self.effects:
            return
        is_unknown = np.isin(_name_centres(graphs), self.centres) & ~_find_known_isomers(graphs)
        if graphs.inputs.coordinates:
            is_unknown &= ~graphs.has_geometry  # such as a tetrahedron, which has no trans pair
        rows = np.flatnonzero(is_unknown)
        if not len(rows):
            return
        # Any one isomer lists all the donor pairs that differ between isomers.
        metals = graphs.centres[rows] - graphs.batch.atom_offsets[rows]
        isomers = [
            _assign_any_isomer(graphs.molecules[row], metal)
            for row, metal in zip(rows.tolist(), metals, strict=True)
        ]
        vocabulary, counts = Vocabulary.discover(Graphs(isomers, graphs.inputs), [_FAMILY])
        term_effects = np.array([self.effects.get(_name_donor_pair(term), 0) for term in vocabulary.terms])
        entries = counts.tocoo()
        row_effects = np.zeros(len(rows))
        np.maximum.at(row_effects, entries.row, term_effects[entries.col])
        for index in np.flatnonzero(row_effects).tolist():
            yield Finding(
                rows[index],
                "isomer unknown (cis or trans, fac or mer), and it matters",
                row_effects[index] / 2,
            )

    def to_record(self) -> dict[str, Any]:
        return {"effects": self.effects, "centres": self.centres}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(effects=record["effects"], centres=record["centres"])


def _name_donor_pair(term: Term) -> str:
    """Return the donor types of an isomer term, without their relation."""
    return f"{term.labels[0].name} {term.labels[2].name}"


def _name_centres(graphs: Graphs) -> np.ndarray:
    """Return each principal metal with its coordination number, such as "Pt4"."""
    return np.strings.add(graphs.metals, graphs.degrees[graphs.centres].astype(str))


def _find_known_isomers(graphs: Graphs) -> np.ndarray:
    """Return whether the model can read a trans pair from each molecule."""
    molecules = graphs.molecules
    if not graphs.inputs.coordinates:
        molecules = [replace(molecule, coordinates=None) for molecule in molecules]
    rows = graphs.molecule_indices[find_batch_trans_pairs(molecules, graphs.batch)[:, 1]]
    return np.bincount(rows, minlength=len(graphs)) > 0


def _assign_any_isomer(molecule: Molecule, metal: int) -> Molecule:
    """Return `molecule` with consecutive donors of `metal` marked as trans."""
    donors = molecule.neighbours(metal)
    pairs = [(first, metal, second) for first, second in zip(donors[::2], donors[1::2], strict=False)]
    return replace(molecule, trans_pairs=np.array(pairs, np.int32).reshape(-1, 3))
