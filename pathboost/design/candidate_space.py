"""`CandidateSpace`: the product of ligand lists on one complex, with symmetric duplicates counted once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pandas.util import hash_array

from pathboost.design.parents import hash_ligands
from pathboost.exceptions import InputError
from pathboost.molecules.batch import pack_molecules, refine_colours
from pathboost.molecules.bonds.fragments import select_atoms
from pathboost.molecules.chemistry.editing import LigandSite, describe_donors, find_ligand_sites, match_donors
from pathboost.molecules.molecule import Molecule

MAX_COMBINATIONS = 2_000_000
_CHUNK_SIZE = 20_000  # combinations that are hashed or decoded at a time
_MAX_CIS_ONLY_DISTANCE = 4  # in bonds: the donors of a chelate ring of up to six atoms cannot be trans
_REFINEMENT_ROUNDS = 10


class Axis(NamedTuple):
    """Sites that always get the same ligand, and the list that it comes from."""

    name: str  # of the ligand in the parent
    sites: list[LigandSite]
    ligands: list[Molecule]


class Change(NamedTuple):
    """The replacement of the ligand at one site."""

    label: str  # such as "Cl⁻ → Br⁻"
    parent_atoms: np.ndarray
    candidate_atoms: np.ndarray


class _Placement(NamedTuple):
    """One ligand at one site. Its atoms are numbered from 0, and metals as in the core."""

    numbers: np.ndarray
    bonds: np.ndarray
    is_ligand_atom: np.ndarray  # int32, shaped as `bonds`: 0 for the metal
    donors: np.ndarray  # the atom that takes the position of each of the site's donors
    donor_colours: np.ndarray  # uint64: a hash of the environment of each of `donors`
    keeps_isomer: bool
    graph_hash: int
    charge_change: int
    change: str  # such as "Cl⁻ → Br⁻"; empty for the site's own ligand


class CandidateSpace:
    """Every distinct complex that `axes` make of `parent`, a molecule from `to_designable`.

    The *core* is what no site covers: the metals and any bridging ligands. A candidate is the core and one
    placement per site, so that building it is a concatenation of arrays.
    """

    def __init__(self, parent: Molecule, axes: Sequence[Axis]) -> None:
        self.parent = parent
        self.combination_count = math.prod(len(axis.ligands) for axis in axes)
        if self.combination_count > MAX_COMBINATIONS:
            raise InputError(
                f"These lists give {self.combination_count:,} combinations, and the limit is "
                f"{MAX_COMBINATIONS:,}. Shorten a list, or lock a ligand."
            )
        # A locked ligand is an axis of length 1, so that it is interchangeable with an equal replacement.
        varied_atoms = {site.atoms[0] for axis in axes for site in axis.sites}
        locked_sites = [site for site in find_ligand_sites([parent]) if site.atoms[0] not in varied_atoms]
        axes = [*axes, *(Axis("", [site], [site.ligand]) for site in locked_sites)]
        self._shape = tuple(len(axis.ligands) for axis in axes)
        self._axis_indices = [index for index, axis in enumerate(axes) for _ in axis.sites]
        sites = self._sites = [site for axis in axes for site in axis.sites]

        is_core = np.ones(parent.n_atoms, bool)
        is_core[np.concatenate([site.atoms for site in sites])] = False
        self._core = select_atoms(parent, is_core)
        # Positions are the atoms of the core, followed by the donors of each site.
        donors = [site.atoms[site.ligand.neighbours(0) - 1] for site in sites]
        atoms = np.concatenate([np.flatnonzero(is_core), *donors])
        positions = np.zeros(parent.n_atoms, np.int32)
        positions[atoms] = np.arange(len(atoms))
        self._position_sites = np.repeat(np.arange(-1, len(sites)), [is_core.sum(), *map(len, donors)])
        self._metals = [int(positions[site.metal]) for site in sites]
        pairs = np.empty((0, 3), int) if parent.trans_pairs is None else parent.trans_pairs
        self._trans_pairs = positions[pairs]
        self._placements = [
            self._place_ligands(site, metal, axes[index], pairs)
            for site, metal, index in zip(sites, self._metals, self._axis_indices, strict=True)
        ]

    def __len__(self) -> int:
        return len(self._distinct_indices)

    def __iter__(self) -> Iterator[Molecule]:
        for start in range(0, len(self), _CHUNK_SIZE):
            choices = self._decode_indices(self._distinct_indices[start : start + _CHUNK_SIZE])
            for row in choices.T.tolist():
                yield self._build_candidate(
                    [options[choice] for options, choice in zip(self._placements, row, strict=True)]
                )

    def list_changes(self, candidate: Molecule) -> list[Change]:
        """List the sites at which `candidate`, a molecule of this space, has another ligand than the parent."""
        new_sites = sorted(find_ligand_sites([candidate]), key=lambda site: site.atoms[0])
        hashes = hash_ligands(site.ligand for site in new_sites)
        changes = []
        for old, new, graph_hash, options in zip(
            self._sites, new_sites, hashes, self._placements, strict=True
        ):
            if label := next(option.change for option in options if option.graph_hash == graph_hash):
                changes.append(Change(label, old.atoms, new.atoms))
        return changes

    @cached_property
    def _distinct_indices(self) -> np.ndarray:
        """The index in the product of the first combination that gives each distinct complex."""
        hashes = np.empty(self.combination_count, np.uint64)
        for start in range(0, len(hashes), _CHUNK_SIZE):
            indices = np.arange(start, min(start + _CHUNK_SIZE, len(hashes)))
            hashes[indices] = self._hash_combinations(self._decode_indices(indices))
        return np.sort(np.unique(hashes, return_index=True)[1].astype(np.int32))

    def _decode_indices(self, indices: np.ndarray) -> np.ndarray:
        """Return the choice at each site for `indices` of the product: (sites, indices)."""
        return np.array(np.unravel_index(indices, self._shape))[self._axis_indices]

    def _hash_combinations(self, choices: np.ndarray) -> np.ndarray:
        """Hash each column of `choices` by the ligands and trans pairs of each metal, in any order."""
        core = self._core
        core_colours = refine_colours(
            pack_molecules([core]), 0, core.numbers.astype(np.uint64), _REFINEMENT_ROUNDS
        )
        count = choices.shape[1]
        colours = [np.broadcast_to(colour, count) for colour in core_colours]  # by position
        metal_hashes = {metal: colours[metal].copy() for metal in core.metal_atoms.tolist()}
        has_isomer = {metal: np.ones(count, bool) for metal in metal_hashes}
        for options, metal, choice in zip(self._placements, self._metals, choices, strict=True):
            colours += list(np.array([option.donor_colours for option in options])[choice].T)
            metal_hashes[metal] += np.array([option.graph_hash for option in options], np.uint64)[choice]
            has_isomer[metal] &= np.array([option.keeps_isomer for option in options])[choice]
        for first, metal, second in self._trans_pairs.tolist():
            is_chelate = np.uint64(self._position_sites[first] == self._position_sites[second])
            pair_hashes = hash_array(hash_array(colours[first]) + hash_array(colours[second]) + is_chelate)
            metal_hashes[metal] += pair_hashes * has_isomer[metal]
        return np.sum([hash_array(hashes) for hashes in metal_hashes.values()], axis=0)

    def _build_candidate(self, placements: list[_Placement]) -> Molecule:
        core = self._core
        numbers = [core.numbers]
        bonds = [core.bonds]
        atoms = [np.arange(core.n_atoms, dtype=np.int32)]  # by position
        offset = core.n_atoms
        pairs = self._trans_pairs
        for placement, metal in zip(placements, self._metals, strict=True):
            numbers.append(placement.numbers)
            bonds.append(placement.bonds + placement.is_ligand_atom * offset)
            atoms.append(placement.donors + offset)
            offset += len(placement.numbers)
            if not placement.keeps_isomer:
                pairs = pairs[pairs[:, 1] != metal]
        return Molecule(
            np.concatenate(numbers),
            np.concatenate(bonds),
            charge=(core.charge or 0) + sum(placement.charge_change for placement in placements),
            multiplicity=core.multiplicity,
            name="; ".join(dict.fromkeys(each.change for each in placements if each.change)) or core.name,
            values=core.values,
            trans_pairs=np.concatenate(atoms)[pairs] if len(pairs) else None,
        )

    @staticmethod
    def _place_ligands(site: LigandSite, metal: int, axis: Axis, trans_pairs: np.ndarray) -> list[_Placement]:
        """Place each ligand of `axis` at `site`. `metal` indexes the core, and `trans_pairs` the parent."""
        original_hash, *hashes = hash_ligands([site.ligand, *axis.ligands])
        trans_pairs = trans_pairs[trans_pairs[:, 1] == site.metal]
        donor_count = len(site.ligand.neighbours(0))
        placements = []
        for listed, graph_hash in zip(axis.ligands, hashes, strict=True):
            is_original = graph_hash == original_hash
            ligand = replace(site.ligand, name=axis.name) if is_original else listed
            orientation = _orient_ligand(site, ligand, is_original, trans_pairs) if len(trans_pairs) else None
            donors, colours = orientation or (np.ones(donor_count), np.zeros(donor_count, np.uint64))
            placements.append(
                _Placement(
                    numbers=ligand.numbers[1:],
                    bonds=np.where(ligand.bonds > 0, ligand.bonds - 1, metal).astype(np.int32),
                    is_ligand_atom=(ligand.bonds > 0).astype(np.int32),
                    donors=(donors - 1).astype(np.int32),
                    donor_colours=colours,
                    keeps_isomer=orientation is not None or not len(trans_pairs),
                    graph_hash=graph_hash,
                    charge_change=(ligand.charge or 0) - (site.ligand.charge or 0),
                    change="" if is_original else f"{axis.name} → {ligand.name}",
                )
            )
        return placements


def _orient_ligand(
    site: LigandSite, ligand: Molecule, is_original: bool, trans_pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the donors of `ligand` in the order of those at `site`, and their colours.

    Of several equally good orientations, the colours select one. None means that the isomer is unknown: the
    donor counts differ, or the ends of a small chelate ring would be trans.
    """
    old_donors = site.ligand.neighbours(0)
    new_donors = ligand.neighbours(0)
    if len(old_donors) != len(new_donors):
        return None
    distances, colours = describe_donors(ligand, new_donors)
    if is_original:
        return new_donors, colours
    matches = match_donors(site.ligand, old_donors, ligand, new_donors)
    orders = (matches[:, :, None] == new_donors).argmax(axis=2)
    order = orders[np.lexsort(colours[orders].T)[0]]
    donor_indices = dict(zip(site.atoms[old_donors - 1].tolist(), order.tolist(), strict=True))
    for first, _, second in trans_pairs.tolist():
        is_chelate = first in donor_indices and second in donor_indices
        if is_chelate and distances[donor_indices[first], donor_indices[second]] <= _MAX_CIS_ONLY_DISTANCE:
            return None
    return new_donors[order], colours[order]
