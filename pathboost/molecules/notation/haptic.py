"""Expansion of a bond from a metal to the centroid of a ring or π bond into one bond per atom."""

import re

import numpy as np
from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.elements import IS_METAL

_ENDPOINTS_PROPERTY = "_MolFileBondEndPts"  # RDKit's name for V3000's ENDPTS and for CXSMILES' m: groups
_MAX_RINGS = 40  # C60 has 31
_MAX_CENTROID_OFFSET = 0.35  # as a fraction of the group's radius


def expand_haptic_bonds(mol: Chem.RWMol) -> None:
    """Replace each centroid marker in `mol` by dative bonds from the atoms around it, in place.

    A marker is a dummy atom, or a terminal carbon that is bonded to a metal and lies at the centre of a ring.
    """
    markers = {
        atom.GetIdx(): endpoints for atom in mol.GetAtoms() if (endpoints := _find_haptic_atoms(mol, atom))
    }
    for marker, endpoints in markers.items():
        for metal in _get_metal_neighbours(mol.GetAtomWithIdx(marker)):
            for endpoint in endpoints:
                if endpoint != metal and mol.GetBondBetweenAtoms(endpoint, metal) is None:
                    mol.AddBond(endpoint, metal, Chem.BondType.DATIVE)
    for marker in reversed(markers):
        mol.RemoveAtom(marker)


def has_few_rings(mol: Chem.Mol) -> bool:
    """Return whether RDKit's ring search is safe to run. On a dense graph it exhausts memory and aborts."""
    return mol.GetNumBonds() - mol.GetNumAtoms() < _MAX_RINGS


def _get_metal_neighbours(atom: Chem.Atom) -> list[int]:
    return [other.GetIdx() for other in atom.GetNeighbors() if IS_METAL[other.GetAtomicNum()]]


def _find_haptic_atoms(mol: Chem.Mol, atom: Chem.Atom) -> list[int]:
    """Return the indices of the atoms whose centroid `atom` marks, or [] if it is an ordinary atom."""
    if atom.GetAtomicNum():
        is_terminal_carbon = (
            atom.GetAtomicNum() == 6 and atom.GetDegree() == 1 and _get_metal_neighbours(atom)
        )
        return _find_surrounding_group(mol, atom, with_pi_bonds=False) if is_terminal_carbon else []
    metals = _get_metal_neighbours(atom)
    endpoint_lists = [
        bond.GetProp(_ENDPOINTS_PROPERTY) for bond in atom.GetBonds() if bond.HasProp(_ENDPOINTS_PROPERTY)
    ]
    endpoints = [int(number) - 1 for text in endpoint_lists for number in re.findall(r"\d{1,9}", text)[1:]]
    endpoints = endpoints or [other.GetIdx() for other in atom.GetNeighbors() if other.GetIdx() not in metals]
    if metals and not endpoints:
        endpoints = _find_surrounding_group(mol, atom, with_pi_bonds=True)
    if (
        not metals
        or len(endpoints) < 2
        or not all(0 <= endpoint < mol.GetNumAtoms() for endpoint in endpoints)
    ):
        raise InputError(
            f"atom {atom.GetIdx() + 1} is a placeholder (*, R or an abbreviation) and not an element; "
            "draw the whole group, or list the atoms of a haptic bond"
        )
    return endpoints


def _find_surrounding_group(mol: Chem.Mol, marker: Chem.Atom, with_pi_bonds: bool) -> list[int]:
    """Return the atom indices of the ring (or, `with_pi_bonds`, multiple bond) centred on `marker`, or []."""
    positions = mol.GetConformer().GetPositions() if mol.GetNumConformers() else None
    if positions is None or not np.abs(positions).max() < 1e6:
        return []
    groups = [list(ring) for ring in Chem.GetSymmSSSR(mol)] if has_few_rings(mol) else []
    if with_pi_bonds:
        multiple_bonds = [bond for bond in mol.GetBonds() if bond.GetBondType() != Chem.BondType.SINGLE]
        groups += [[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()] for bond in multiple_bonds]
    for group in groups:
        centre = positions[group].mean(axis=0)
        radius = np.linalg.norm(positions[group] - centre, axis=1).mean()
        has_metal = any(IS_METAL[mol.GetAtomWithIdx(member).GetAtomicNum()] for member in group)
        if (
            np.linalg.norm(positions[marker.GetIdx()] - centre) < _MAX_CENTROID_OFFSET * radius
            and not has_metal
        ):
            return group
    return []
