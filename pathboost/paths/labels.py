"""Atom labels, from the element alone to a type with its hydrogens. All are derived from connectivity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pathboost.jit import kernel
from pathboost.molecules.batch import Batch
from pathboost.molecules.chemistry.lewis import count_metal_neighbours, is_side_on
from pathboost.molecules.elements import GROUP, IS_METAL, SYMBOLS
from pathboost.paths.search import Label

# By element and then by `AtomProperties.degree`.
_TYPE_NAMES = {
    "C": {2: "sp", 3: "sp2", 4: "sp3"},
    "N": {1: "sp", 2: "sp2", 3: "sp3", 4: "+"},
    "O": {0: "oxo", 1: "term", 2: "sp3"},
    "S": {1: "term", 2: "sp3"},
    "P": {3: "III"},
}
_PLAIN, _AROMATIC, _PLANAR, _SIDE_ON = range(4)  # the bonding modes of an atom


class Labelling(NamedTuple):
    """A label for each atom: atom i has `labels[codes[i]]`."""

    codes: np.ndarray  # int32 (atoms,)
    labels: list[Label]  # sorted by name

    def mask_codes(self, atom_mask: np.ndarray) -> np.ndarray:
        """Return `codes` with -1 for the atoms outside `atom_mask`."""
        return np.where(atom_mask, self.codes, np.int32(-1))


class AtomProperties(NamedTuple):
    """Properties that follow from connectivity. Each has shape (atoms,), and is 0 or False for a metal."""

    degree: np.ndarray  # int32: non-metal neighbours, plus a carbon's sigma bond to a metal
    hydrogens: np.ndarray  # int32
    is_donor: np.ndarray  # bonded to a metal
    is_side_on: np.ndarray  # a donor in a haptic (η) ligand
    is_unsaturated: np.ndarray  # with fewer neighbours than its valence
    is_conjugated: (
        np.ndarray
    )  # unsaturated, or with a lone pair or empty orbital, next to an unsaturated atom


def build_labelling(keys: np.ndarray, make_label: Callable[[int], Label]) -> Labelling:
    """Label each item with `make_label(key)`, which is called once per distinct key.

    `keys` are small non-negative integers. Keys with equal labels share a code.
    """
    distinct_keys = np.flatnonzero(np.bincount(keys)).tolist()
    key_labels = [make_label(key) for key in distinct_keys]
    labels = sorted(set(key_labels))
    code_of = {label: code for code, label in enumerate(labels)}
    codes = np.zeros(max(distinct_keys, default=0) + 1, np.int32)
    codes[distinct_keys] = [code_of[label] for label in key_labels]
    return Labelling(codes[keys], labels)


def assign_atom_types(
    batch: Batch, atoms: AtomProperties, elements: Labelling, is_aromatic: np.ndarray, detailed: bool
) -> Labelling:
    """Label atoms with types such as C(sp2); if `detailed`, such as [NH2(sp3)*], where * marks a donor."""
    is_planar = atoms.is_conjugated & ~atoms.is_unsaturated & (batch.numbers == 7) & ~is_aromatic
    modes = np.select([atoms.is_side_on, is_aromatic, is_planar], [_SIDE_ON, _AROMATIC, _PLANAR], _PLAIN)
    # An atom's key is the flat index of its five fields in an array of `shape`.
    fields = [elements.codes, np.minimum(atoms.degree, 12), modes]
    fields += [np.minimum(atoms.hydrogens, 4) * detailed, atoms.is_donor * detailed]
    shape = (len(elements.labels), 13, 4, 5, 2)
    symbols = set(SYMBOLS[1:]) if batch.numbers.any() else set()

    def make_label(key: int) -> Label:
        code, degree, mode, hydrogens, is_donor = map(int, np.unravel_index(key, shape))
        element = elements.labels[code].name
        suffix = _format_type_suffix(element, degree, mode) if element in symbols else f"(degree {degree})"
        if not detailed:
            return Label(element + suffix, element)
        hydrogen_text = ("", "H", "H2", "H3", "H4")[hydrogens]
        return Label(f"[{element}{hydrogen_text}{suffix}{'*' * is_donor}]", element)

    return build_labelling(np.ravel_multi_index(fields, shape), make_label)


def _format_type_suffix(element: str, degree: int, mode: int) -> str:
    """Return the text after the element symbol, such as "(sp2)". Hydrogen, halogens and metals have none."""
    if element in ("H", "F", "Cl", "Br", "I") or IS_METAL[SYMBOLS.index(element)]:
        return ""
    if mode == _AROMATIC:
        return "(ar,3 bonds)" if degree == 3 and element != "C" else "(ar)"
    name = _TYPE_NAMES.get(element, {}).get(degree, f"{degree} bonds")
    return {_PLAIN: f"({name})", _PLANAR: "(planar)", _SIDE_ON: f"(η,{name})"}[mode]


@kernel
def compute_atom_properties(batch: Batch) -> AtomProperties:
    """Derive the `AtomProperties` of every atom from the elements and bonds in `batch`."""
    offsets = batch.neighbour_offsets
    degree = np.zeros(len(batch.numbers), np.int32)
    hydrogens = np.zeros(len(batch.numbers), np.int32)
    donor = np.zeros(len(batch.numbers), np.bool_)
    side_on = np.zeros(len(batch.numbers), np.bool_)
    unsaturated = np.zeros(len(batch.numbers), np.bool_)
    conjugated = np.zeros(len(batch.numbers), np.bool_)
    for atom, number in enumerate(batch.numbers):
        if IS_METAL[number]:
            continue
        metal_count = count_metal_neighbours(batch, atom)
        degree[atom] = offsets[atom + 1] - offsets[atom] - metal_count
        for slot in range(offsets[atom], offsets[atom + 1]):
            hydrogens[atom] += batch.numbers[batch.neighbours[slot]] == 1
        if metal_count:
            donor[atom] = True
            side_on[atom] = number > 1 and is_side_on(batch, atom)
            degree[atom] += number == 6 and not side_on[atom]
        unsaturated[atom] = 14 <= GROUP[number] <= 16 and 0 < degree[atom] < 18 - GROUP[number]
    for atom, number in enumerate(batch.numbers):
        has_lone_pair = 15 <= GROUP[number] <= 16 and degree[atom] == 18 - GROUP[number] and not donor[atom]
        has_empty_orbital = number == 5 and degree[atom] == 3
        if unsaturated[atom] or (has_lone_pair and not IS_METAL[number]) or has_empty_orbital:
            for slot in range(offsets[atom], offsets[atom + 1]):
                if unsaturated[batch.neighbours[slot]]:
                    conjugated[atom] = conjugated[batch.neighbours[slot]] = True
    return AtomProperties(degree, hydrogens, donor, side_on, unsaturated, conjugated)
