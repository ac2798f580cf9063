"""Selection of one conformation from the disordered atoms of a crystal. Coordinates are Cartesian, in ångström."""

import re
from collections import defaultdict

import numpy as np
from scipy.spatial.distance import cdist

from pathboost.molecules.bonds.contacts import COVALENT_RADII

FULL_OCCUPANCY = 0.99
_OCCUPANCY_TOLERANCE = 0.015
_MAX_ALTERNATIVE_DISTANCE = 1.3  # between the nearest atoms of two parts that cannot both be present
_MAX_HYDROGEN_DISTANCE = 1.25
_RIDING_DISTANCE = 0.97
_LABEL_WITH_SUFFIX = re.compile(r"""([A-Za-z]{1,2}\(?\d+)([A-Za-z'"*]?)\)?""")


def select_major_groups(
    coordinates: np.ndarray, occupancies: np.ndarray, assemblies: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return a mask that excludes each disorder group that is the alternative of a more occupied one.

    One assembly may hold several independent disorders, so a "part" is a group's sites of one occupancy.
    """
    kept = np.ones(len(groups), bool)
    for assembly in np.unique(assemblies[groups != ""]):
        sites = np.flatnonzero((groups != "") & (assemblies == assembly))
        site_occupancies = occupancies[sites].round(2)
        if site_occupancies.min() >= FULL_OCCUPANCY:  # the file gives groups but no occupancies
            site_occupancies[:] = 0.5
        parts = defaultdict(list)
        for site, occupancy in zip(sites, site_occupancies, strict=True):
            parts[occupancy, groups[site]].append(site)
        vacancies: dict[tuple[float, str], float] = {}  # of each kept part: what its alternatives may occupy
        for key in sorted(parts, key=lambda key: (-key[0], key[1].lstrip("-"))):
            occupancy, group = key
            candidates = [other for other in vacancies if other[1] != group and occupancy <= 0.5]
            alternatives = [
                other
                for other in candidates
                if cdist(coordinates[parts[key]], coordinates[parts[other]]).min() < _MAX_ALTERNATIVE_DISTANCE
            ] or [other for other in candidates if vacancies[other] > occupancy - _OCCUPANCY_TOLERANCE]
            if alternatives:
                vacancies[min(alternatives, key=lambda other: abs(vacancies[other] - occupancy))] -= occupancy
                kept[parts[key]] = False
            else:
                vacancies[key] = 1 - occupancy
    return kept


def select_major_labels(numbers: np.ndarray, occupancies: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a mask that keeps one of the sites such as C14, C14B and C14' whose occupancies sum to 1.

    Of equally occupied sites, the first suffix is kept, so that all the kept sites are of one conformation.
    """
    alternatives = defaultdict(list)
    for site in np.flatnonzero((occupancies < FULL_OCCUPANCY) & (numbers > 1)):
        if match := _LABEL_WITH_SUFFIX.fullmatch(labels[site]):
            alternatives[match[1]].append((-occupancies[site], match[2], site))
    kept = np.ones(len(numbers), bool)
    for entries in alternatives.values():
        sites = [site for *_, site in sorted(entries)]
        if abs(occupancies[sites].sum() - 1) < _OCCUPANCY_TOLERANCE:
            kept[sites[1:]] = False
    return kept


def find_orphan_hydrogens(
    numbers: np.ndarray, coordinates: np.ndarray, occupancies: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """Return a mask of the partly occupied hydrogens whose parent atom is not `kept`."""
    is_orphan = np.zeros(len(numbers), bool)
    hydrogens = np.flatnonzero((numbers == 1) & (occupancies < FULL_OCCUPANCY))
    parents = np.flatnonzero(numbers > 1)
    if len(hydrogens) and len(parents):
        distances = cdist(coordinates[hydrogens], coordinates[parents])
        # A parent is at the riding distance, and is at least as occupied as its hydrogen.
        is_less_occupied = occupancies[parents] < occupancies[hydrogens, None] - _OCCUPANCY_TOLERANCE
        nearest = (np.abs(distances - _RIDING_DISTANCE) + 0.2 * is_less_occupied).argmin(axis=1)
        is_bonded = distances[np.arange(len(hydrogens)), nearest] < _MAX_HYDROGEN_DISTANCE
        is_orphan[hydrogens] = is_bonded & ~kept[parents[nearest]]
    return is_orphan


def resolve_overlaps(
    numbers: np.ndarray, coordinates: np.ndarray, occupancies: np.ndarray, copy_labels: np.ndarray
) -> np.ndarray:
    """Return a mask of atoms to keep: of two overlapping, partly occupied atoms, that of higher occupancy.

    Atoms that share a non-negative entry of `copy_labels` are one symmetry copy of a group that is disordered
    about a special position, and are kept or excluded together.
    """
    kept = np.ones(len(numbers), bool)
    partial = np.flatnonzero(occupancies < FULL_OCCUPANCY)
    for is_hydrogen in (False, True):
        atoms = partial[(numbers[partial] == 1) == is_hydrogen]
        for atom in atoms[np.lexsort((copy_labels[atoms], -occupancies[atoms]))]:
            if not kept[atom]:
                continue
            distances = np.linalg.norm(coordinates[atoms] - coordinates[atom], axis=1)
            radius_sums = COVALENT_RADII[numbers[atoms]] + COVALENT_RADII[numbers[atom]]
            overlapping = atoms[(distances < (1.2 if is_hydrogen else 0.72 * radius_sums)) & (atoms != atom)]
            kept[overlapping] = False
            kept[np.isin(copy_labels, np.setdiff1d(copy_labels[overlapping], (-1, copy_labels[atom])))] = (
                False
            )
        if not is_hydrogen and not kept.all():
            kept &= ~find_orphan_hydrogens(numbers, coordinates, occupancies, kept)
    return kept
