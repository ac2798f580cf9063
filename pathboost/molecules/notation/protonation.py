"""Deciding whether `N[M]` is an amine or an amide, and `O[M]` water or hydroxide, if no hydrogens are written.

Valence rules make every such ligand an anion, but cisplatin is commonly written `N[Pt](N)(Cl)Cl`. The decision
uses the metal's element, and the oxidation state that it would have with anionic ligands.
"""

from rdkit import Chem

from pathboost.molecules.elements import GROUP, NUMBER_OF
from pathboost.molecules.notation.donors import (
    count_free_valences,
    get_substituents,
    has_common_metal,
    sum_metal_bond_orders,
)

_H, _C, _N, _O = 1, 6, 7, 8  # atomic numbers
# The highest oxidation state that is usual without an oxo, imido or nitrido ligand, if below the group's.
_MAX_USUAL_OXIDATION_STATE = {
    NUMBER_OF[symbol]: state
    for state, symbols in {1: "Ag", 2: "Ni Cu", 3: "Mn Fe Co Rh Au", 4: "Cr Ru Os Ir Pd Pt"}.items()
    for symbol in symbols.split()
}


def find_neutral_donors(metal: Chem.Atom, notes: list[str]) -> set[int]:
    """Return the indices of the donors whose single bond to `metal` is dative and replaces no hydrogen."""
    ambiguous = [atom for atom in metal.GetNeighbors() if _is_ambiguous_donor(atom)]
    if not ambiguous:
        return set()
    amines = [atom for atom in ambiguous if atom.GetAtomicNum() != _O]
    waters = [atom for atom in ambiguous if atom.GetAtomicNum() == _O]
    excess_oxidation_state = _estimate_oxidation_state(metal) - _get_max_oxidation_state(metal)
    neutral = [atom for atom in amines if excess_oxidation_state > 0 or _is_likely_amine(metal, atom)]
    if excess_oxidation_state > len(neutral):
        neutral = neutral + waters
    indices = {atom.GetIdx() for atom in neutral}
    for atom in ambiguous:
        if atom.GetIdx() in indices:
            notes.append(
                f"{atom.GetSymbol()} with a plain bond to {metal.GetSymbol()} and no hydrogens written is read "
                "as the neutral ligand; for the anion, write its hydrogens, as in [NH2], [N] or [OH]"
            )
        elif atom.GetAtomicNum() == _N and count_free_valences(atom) > 1:
            notes.append(
                f"N with a plain bond to {metal.GetSymbol()} and no hydrogens written is read as an amide; "
                "for an amine, write its hydrogens or use a dative bond"
            )
    return indices


def _is_ambiguous_donor(atom: Chem.Atom) -> bool:
    """Return whether `atom` is a bare O, or a terminal N or P without acidifying (silyl, acyl) substituents."""
    number = atom.GetAtomicNum()
    if (number != _O and GROUP[number] != 15) or atom.GetNoImplicit() or atom.GetFormalCharge():
        return False
    neighbours = get_substituents(atom)
    is_terminal = sum_metal_bond_orders(atom) == 1 and atom.GetDegree() == len(neighbours) + 1
    is_radical = atom.GetNumRadicalElectrons() > 0
    if not is_terminal or is_radical or not _is_saturated(atom) or count_free_valences(atom) < 1:
        return False
    if number == _O:
        return not neighbours
    nearby_atoms = neighbours + [second for other in neighbours for second in other.GetNeighbors()]
    if atom.GetNumExplicitHs() or any(other.GetAtomicNum() == _H for other in nearby_atoms):
        return False  # nearby hydrogens are explicit, so the donor's would be too
    if len(neighbours) == 1 and _is_aryl(neighbours[0]):
        return True
    return all(other.GetAtomicNum() == _C and _is_saturated(other) for other in neighbours)


def _is_saturated(atom: Chem.Atom) -> bool:
    return all(bond.GetBondTypeAsDouble() <= 1 for bond in atom.GetBonds())


def _is_aryl(atom: Chem.Atom) -> bool:
    return atom.GetAtomicNum() == _C and sum(other.GetAtomicNum() == _C for other in atom.GetNeighbors()) == 2


def _is_likely_amine(metal: Chem.Atom, atom: Chem.Atom) -> bool:
    """Return whether `atom` is more likely an amine than an amide, where both oxidation states are possible.

    Amides of late transition metals are usually secondary, and rarely occur together with halides.
    """
    donors = metal.GetNeighbors()
    if sum(_is_carbonyl(donor) for donor in donors) >= 3:
        return True
    number = metal.GetAtomicNum()
    if (number not in _MAX_USUAL_OXIDATION_STATE and GROUP[number] != 12) or _has_multiple_bond(metal):
        return False
    # If a phosphine or a similar amine has a dative bond, the single bonds are meant as covalent.
    dative_donors = [
        donor for donor in donors if GROUP[donor.GetAtomicNum()] == 15 and not sum_metal_bond_orders(donor)
    ]
    if any(donor.GetAtomicNum() != _N or count_free_valences(donor) > 0 for donor in dative_donors):
        return False
    neighbours = get_substituents(atom)
    is_primary = len(neighbours) < 2 and all(map(_is_saturated, neighbours))
    return is_primary or any(GROUP[donor.GetAtomicNum()] == 17 for donor in donors)


def _is_carbonyl(atom: Chem.Atom) -> bool:
    return atom.GetAtomicNum() == _C and [other.GetAtomicNum() for other in get_substituents(atom)] == [_O]


def _has_multiple_bond(metal: Chem.Atom) -> bool:
    return any(
        atom.GetAtomicNum() != _C and sum_metal_bond_orders(atom) > 1 for atom in get_substituents(metal)
    )


def _estimate_oxidation_state(metal: Chem.Atom) -> int:
    """Return a lower bound with every ambiguous donor as an anion. Bridges, π ligands and carbenes are omitted."""
    state = metal.GetFormalCharge() + metal.GetNumExplicitHs()
    for atom in get_substituents(metal):
        neighbours = get_substituents(atom)
        is_hydrocarbyl = all(
            other.GetAtomicNum() in (_H, _C) and not has_common_metal(atom, other) for other in neighbours
        )
        if atom.GetDegree() == len(neighbours) + 1 and (atom.GetAtomicNum() != _C or is_hydrocarbyl):
            state += min(sum_metal_bond_orders(atom), max(0, count_free_valences(atom)))
    return state


def _get_max_oxidation_state(metal: Chem.Atom) -> int:
    """Return the highest oxidation state that is usual for `metal` with its present ligands."""
    number = metal.GetAtomicNum()
    group = int(GROUP[number])
    if group == 10 and metal.GetDegree() <= 4:
        return 2
    if number in _MAX_USUAL_OXIDATION_STATE and (group > 8 or not _has_multiple_bond(metal)):
        return _MAX_USUAL_OXIDATION_STATE[number]
    if group == 3 and number > NUMBER_OF["Ac"]:
        return 6
    return 4 if number == NUMBER_OF["Ce"] else group % 10
