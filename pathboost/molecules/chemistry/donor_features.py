"""Hashed features of the ways in which a ligand can bind a metal. The shipped donor model depends on them.

A *group* is one donor atom, or the contiguous atoms of a haptic bond. A *mode* is a set of groups of one ligand.
A group occupies one to three coordination *sites*: an alkene one, an allyl two, a ring three.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from rdkit import Chem

from pathboost.molecules.batch import pack_molecules, refine_colours
from pathboost.molecules.chemistry.ligand_parsing import Ligand
from pathboost.molecules.elements import GROUP, IS_METAL

type AtomGroup = tuple[int, ...]

_SATURATED_DEGREES = {13: 4, 14: 4, 15: 3, 16: 2}  # by periodic group
_MAX_CHAIN_LENGTH = 5  # a pentadienyl
_MAX_CHAIN_COUNT = 2000  # per length; bounds the time for a large conjugated ligand
_MAX_RING_SIZE = 8
_MAX_DISTANCE = 9  # in bonds; larger distances are not distinguished


class Mode(NamedTuple):
    """One way in which a ligand binds."""

    donors: tuple[int, ...]  # sorted atom indices
    group_types: tuple[int, ...]  # sorted hashes of each group's elements, charges and bond counts
    site_count: int
    ring_count: int  # haptic groups of five or more atoms
    score: float = 0.0  # the log-probability, given the ligand alone


@lru_cache(maxsize=2**16)
def hash_feature(*parts: object) -> int:
    """Return a 32-bit hash of `parts`, which are strings, ints and tuples of them."""
    return crc32(repr(parts).encode())


class LigandFeaturizer:
    """Enumerates the candidate groups of one ligand, and computes the features of groups and modes."""

    def __init__(self, ligand: Ligand) -> None:
        self._mol = ligand.mol
        molecule = ligand.molecule
        atoms = list(map(ligand.mol.GetAtomWithIdx, range(ligand.mol.GetNumAtoms())))
        atom_count = len(atoms)
        self._numbers = molecule.numbers[:atom_count].tolist()
        self._charges = [atom.GetFormalCharge() for atom in atoms]
        self._is_aromatic = [atom.GetIsAromatic() for atom in atoms]
        self._degrees = np.bincount(molecule.bonds.ravel(), minlength=molecule.n_atoms)[:atom_count].tolist()
        self._distances = Chem.GetDistanceMatrix(ligand.mol).clip(max=_MAX_DISTANCE).astype(int).tolist()
        self._neighbours = [[i for i, distance in enumerate(row) if distance == 1] for row in self._distances]
        self._rings = ligand.mol.GetRingInfo().AtomRings()
        self._charge_sites = self._delocalize_charges()
        self._compute_environments(ligand)
        self._pair_features: dict[tuple[AtomGroup, AtomGroup], list[int]] = {}
        self.groups = self._enumerate_groups(ligand.candidate_atoms)
        self._types = {group: self._hash_group(group, self._atom_types) for group in self.groups}
        self._environment_features = {
            group: [self._hash_group(group, colours) for colours in self._environments]
            for group in self.groups
        }

    def _delocalize_charges(self) -> list[tuple[set[int], int]]:
        """Copy each azolate's charge to all its two-bonded N atoms. Return each charge with its atoms.

        Which of these atoms carries the charge in a SMILES is arbitrary.
        """
        sites = [({atom}, charge) for atom, charge in enumerate(self._charges) if charge]
        for atoms, charge in sites:
            atom = min(atoms)
            if charge == -1 and self._numbers[atom] == 7 and self._is_aromatic[atom]:
                members = (
                    member for ring in self._rings if atom in ring and len(ring) == 5 for member in ring
                )
                atoms.update(i for i in members if self._numbers[i] == 7 and self._degrees[i] == 2)
                for member in atoms:
                    self._charges[member] = -1
        return sites

    def _compute_environments(self, ligand: Ligand) -> None:
        """Hash each atom's environment: to radius 2 with formal charges, and to radius 4 without."""
        atom_count = len(self._numbers)
        ring_info = self._mol.GetRingInfo()
        invariants = [
            (
                self._numbers[i],
                self._degrees[i],
                len(self._neighbours[i]),
                min(ring_info.MinAtomRingSize(i), 8),
            )
            for i in range(atom_count)
        ]
        self._atom_types = list(map(hash_feature, self._numbers, self._degrees, self._charges, strict=True))
        self._environments = [self._atom_types]
        batch = pack_molecules([ligand.molecule])
        for initial_colours, max_radius in (
            (list(map(hash_feature, invariants, self._charges, strict=True)), 2),
            (list(map(hash_feature, self._numbers, self._degrees, strict=True)), 2),
            (list(map(hash_feature, invariants)), 4),
        ):
            colours = np.ones(ligand.molecule.n_atoms, np.uint64)
            colours[:atom_count] = initial_colours
            self._environments.append(initial_colours)
            for _ in range(max_radius):
                colours = refine_colours(batch, 0, colours, 1)
                self._environments.append((colours[:atom_count] >> np.uint64(32)).tolist())
        self._symmetry_classes = refine_colours(batch, 0, colours, 12).tolist()

    @staticmethod
    def _hash_group(group: AtomGroup, colours: list[int]) -> int:
        return colours[group[0]] if len(group) == 1 else hash_feature(*sorted(colours[i] for i in group))

    def _enumerate_groups(self, candidate_atoms: list[int]) -> list[AtomGroup]:
        """Return the single donors, unsaturated chains and unsaturated rings that hold no metal yet."""
        numbers = self._numbers
        metals = [atom for atom, number in enumerate(numbers) if IS_METAL[number]]
        free_atoms = set(candidate_atoms).difference(*(self._neighbours[metal] for metal in metals))
        groups: set[AtomGroup] = {
            (atom,)
            for atom in free_atoms
            if numbers[atom] != 6 or self._charges[atom] or self._is_carbene(atom)
        }
        unsaturated = {
            atom
            for atom in free_atoms
            if numbers[atom] == 1 or self._degrees[atom] < _SATURATED_DEGREES.get(GROUP[numbers[atom]], 0)
        }
        for ring in self._rings:
            is_conjugated = all(atom in unsaturated or self._is_aromatic[atom] for atom in ring)
            if len(ring) <= _MAX_RING_SIZE and is_conjugated and free_atoms.issuperset(ring):
                groups.add(tuple(sorted(ring)))
        chain_atoms = {atom for atom in unsaturated if not self._is_aromatic[atom] or self._charges[atom]}
        chains: list[AtomGroup] = [(atom,) for atom in sorted(chain_atoms)]
        for length in range(2, _MAX_CHAIN_LENGTH + 1):
            chains = [
                (*chain, atom)
                for chain in chains
                for atom in self._neighbours[chain[-1]]
                if atom in chain_atoms and atom not in chain
                if length <= 3 or all(numbers[member] == 6 for member in (*chain, atom))
            ][:_MAX_CHAIN_COUNT]
            groups.update(tuple(sorted(chain)) for chain in chains)
        return sorted(groups)

    def _is_carbene(self, atom: int) -> bool:
        """Return whether the carbon `atom` has two bonds, or is a radical or the carbon of an ylide."""
        is_ylide = not self._is_aromatic[atom] and any(self._numbers[i] > 14 for i in self._neighbours[atom])
        is_radical = self._mol.GetAtomWithIdx(atom).GetNumRadicalElectrons() > 0
        return self._degrees[atom] <= 2 or is_ylide or is_radical

    def _measure_distance(self, first: AtomGroup, second: AtomGroup) -> int:
        if len(first) == len(second) == 1:
            return self._distances[first[0]][second[0]]
        return min(self._distances[a][b] for a in first for b in second)

    def compute_group_features(self) -> list[list[int]]:
        """Return the features of each of `groups`: its environments, and the donors that could chelate."""
        single_donors = [group for group in self.groups if len(group) == 1]
        donor_count = min(len(single_donors), 5)
        charge = sum(charge for _, charge in self._charge_sites)
        features = []
        for group in self.groups:
            group_type = self._types[group]
            partners = {
                hash_feature("partner", group_type, self._types[other], distance)
                for other in single_donors
                if (distance := self._measure_distance(group, other)) <= 5
            }
            features.append(
                [
                    *self._environment_features[group],
                    *partners,
                    hash_feature("size", len(group)),
                    hash_feature("context", group_type, donor_count, charge),
                ]
            )
        return features

    def compute_symmetry_key(self, donors: Sequence[int]) -> int:
        """Return a hash of `donors` that is equal for sets that give the same graph of the complex."""
        distances = sorted(self._distances[a][b] for a, b in combinations(donors, 2))
        return crc32(repr((sorted(self._symmetry_classes[atom] for atom in donors), distances)).encode())

    def create_mode(self, groups: Sequence[AtomGroup]) -> Mode:
        """Return the `Mode` that consists of `groups`."""
        return Mode(
            donors=tuple(sorted(atom for group in groups for atom in group)),
            group_types=tuple(sorted(self._types[group] for group in groups)),
            site_count=sum(min((len(group) + 1) // 2, 3) for group in groups),
            ring_count=sum(len(group) >= 5 for group in groups),
        )

    def compute_mode_features(
        self, groups: Sequence[AtomGroup], candidates: Sequence[AtomGroup]
    ) -> list[int]:
        """Return the features of binding through `groups`, while the other `candidates` stay unbound."""
        mode = self.create_mode(groups)
        group_count = len(groups)
        unbound_charge = sum(charge for atoms, charge in self._charge_sites if atoms.isdisjoint(mode.donors))
        features = [
            self.compute_symmetry_key(mode.donors),
            hash_feature("types", mode.group_types),
            hash_feature("sites", group_count, mode.site_count),
            hash_feature("unbound charge", unbound_charge),
        ]
        for group in groups:
            others = [other for other in groups if other != group]
            distances = sorted(self._measure_distance(group, other) for other in others)
            features += self._environment_features[group]
            features.append(hash_feature("denticity", self._types[group], group_count))
            features.append(hash_feature("nearest", self._environment_features[group][2], *distances[:1]))
            features.append(hash_feature("branching", self._types[group], sum(d <= 4 for d in distances)))
            features.append(hash_feature("chelate rings", *distances[:2]))
        for first, second in combinations(sorted(groups), 2):
            features += self._compute_pair_features(first, second)
        for group in candidates:
            if group not in groups:
                distance = min(self._measure_distance(group, other) for other in groups)
                features.append(hash_feature("unbound", self._types[group], distance, min(group_count, 4)))
        return features

    def _compute_pair_features(self, first: AtomGroup, second: AtomGroup) -> list[int]:
        """Return the features of the chelate ring that two groups would close: its size and rigidity."""
        if (first, second) not in self._pair_features:
            distance = self._measure_distance(first, second)
            types = sorted((self._types[first], self._types[second]))
            features = [hash_feature("pair", distance), hash_feature("pair", distance, *types)]
            if distance <= 6:
                start, end = next((a, b) for a in first for b in second if self._distances[a][b] == distance)
                path = Chem.GetShortestPath(self._mol, start, end)
                in_ring = tuple(
                    int(self._mol.GetBondBetweenAtoms(*bond).IsInRing()) for bond in pairwise(path)
                )
                degrees = tuple(self._degrees[atom] for atom in path)
                atom_types = tuple(self._atom_types[atom] for atom in path)
                for parts in ((in_ring,), (in_ring, degrees), (in_ring, atom_types)):
                    features.append(hash_feature("path", min(parts, tuple(part[::-1] for part in parts))))
            self._pair_features[first, second] = features
        return self._pair_features[first, second]


def compute_complex_features(metal: int, ligands: Sequence[Ligand], modes: Sequence[Mode]) -> list[int]:
    """Return the features of binding each of `ligands` by its mode to the element with atomic number `metal`."""
    group = int(GROUP[metal])
    site_count = sum(mode.site_count for mode in modes)
    ring_count = sum(mode.ring_count for mode in modes)
    charge = sum(ligand.molecule.charge or 0 for ligand in ligands)
    group_types = sorted(group_type for mode in modes for group_type in mode.group_types)
    distinct_mode_count = len({(ligand, mode.donors) for ligand, mode in zip(ligands, modes, strict=True)})
    return [
        hash_feature("sites", site_count),
        hash_feature("metal", metal, site_count),
        hash_feature("metal, rings", metal, site_count, ring_count),
        hash_feature("metal, charge", metal, site_count, charge),
        hash_feature("group, charge", group, site_count, charge, ring_count),
        hash_feature("denticities", group, *sorted(mode.site_count for mode in modes)),
        hash_feature("donors", metal, *group_types),
        hash_feature("unequal copies", distinct_mode_count - len(set(ligands))),
        *(hash_feature("donor", metal, group_type) for group_type in group_types),
        *(hash_feature("donor, sites", group, group_type, site_count) for group_type in set(group_types)),
    ]
