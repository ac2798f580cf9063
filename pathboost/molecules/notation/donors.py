"""The implicit hydrogen count of an atom that is drawn with a bond to a metal.

Toolkits fill an atom up to its next valence, so a phosphine gains a hydrogen and a haptic ring loses its own.
Here a bond to a metal replaces a hydrogen only if the bond must be covalent.
"""

from rdkit import Chem

from pathboost.molecules.elements import GROUP, IS_METAL

_C, _N, _O, _S = 6, 7, 8, 16  # atomic numbers
_COVALENT_BOND_ORDERS = {Chem.BondType.SINGLE: 1, Chem.BondType.DOUBLE: 2, Chem.BondType.TRIPLE: 3}


def count_implicit_hydrogens(atom: Chem.Atom, notes: list[str]) -> int:
    """Return the number of hydrogens to add to a donor `atom` whose hydrogen count is unspecified."""
    number = atom.GetAtomicNum()
    group = int(GROUP[number])
    if number == 1 or group >= 17:
        return 0
    free_valences = count_free_valences(atom)
    if free_valences <= 0:
        return 0
    neighbours = get_substituents(atom)
    pi_bond_count = _count_pi_bonds(atom)
    metal_order = sum_metal_bond_orders(atom)
    sigma_bond_count = len(neighbours) + atom.GetNumExplicitHs()
    ends_in_oxygen = (
        sigma_bond_count == 1 and pi_bond_count and neighbours and neighbours[0].GetAtomicNum() == _O
    )
    if ends_in_oxygen and number in (_C, _N) and not has_common_metal(atom, neighbours[0]):
        if number == _C and metal_order == 1 and free_valences > 1:
            notes.append("M–C=O is read as a carbonyl ligand; write its hydrogen if it is a formyl")
        return 0
    if atom.GetFormalCharge() < 0 and group < 16 and metal_order <= 1:
        return free_valences  # an anion donates its lone pair, whatever the bond type
    if number == _C:
        return _count_carbon_hydrogens(atom, neighbours, free_valences, bool(pi_bond_count), metal_order)
    return max(0, free_valences - metal_order)


def get_substituents(atom: Chem.Atom) -> list[Chem.Atom]:
    """Return the neighbours of `atom` that are not metals."""
    return [other for other in atom.GetNeighbors() if not _is_metal(other)]


def count_free_valences(atom: Chem.Atom) -> int:
    """Return the number of bonds that `atom` would lack without its bonds to metals."""
    number = atom.GetAtomicNum()
    electrons = (7 if number == 1 else int(GROUP[number]) - 10) - atom.GetFormalCharge()
    used_valences = len(get_substituents(atom)) + atom.GetNumExplicitHs() + _count_pi_bonds(atom)
    return min(electrons, 8 - electrons) - used_valences


def sum_metal_bond_orders(atom: Chem.Atom) -> int:
    """Return the total order of the bonds from `atom` to metals. A dative bond has order 0."""
    bonds = (bond for bond in atom.GetBonds() if _is_metal(bond.GetOtherAtom(atom)))
    return sum(_COVALENT_BOND_ORDERS.get(bond.GetBondType(), 0) for bond in bonds)


def _count_pi_bonds(atom: Chem.Atom) -> int:
    """Return the number of π bonds from `atom` to non-metals; 1 for an aromatic atom."""
    types = [bond.GetBondType() for bond in atom.GetBonds() if not _is_metal(bond.GetOtherAtom(atom))]
    if Chem.BondType.AROMATIC in types:
        return 1
    return sum(_COVALENT_BOND_ORDERS.get(bond_type, 1) - 1 for bond_type in types)


def _count_carbon_hydrogens(
    atom: Chem.Atom, neighbours: list[Chem.Atom], free_valences: int, is_unsaturated: bool, metal_order: int
) -> int:
    """Return the hydrogen count of a carbon donor: part of a π ligand, a carbene, or a σ donor."""
    partners = [other for other in neighbours if has_common_metal(atom, other)]
    is_dative = metal_order == 0
    if metal_order <= 1:
        # With a single bond to the metal, a side-on C=O or C=N is an acyl, whose carbon is a σ donor.
        if is_unsaturated and any(is_dative or partner.GetAtomicNum() == _C for partner in partners):
            return free_valences
        is_closed_shell = is_dative and _is_closed_shell_donor(atom, neighbours)
        may_be_carbene = not partners and free_valences == 2 and not (is_closed_shell and is_unsaturated)
        if may_be_carbene and _is_carbene(atom, neighbours, is_dative):
            return 0
        if is_closed_shell:
            return free_valences
    elif all(map(_is_electron_deficient, filter(_is_metal, atom.GetNeighbors()))):
        metal_order = 1  # an alkyl bridges such metals with one pair of electrons, as in Al2Me6
    # Otherwise a dative bond from a neutral carbon, which has no lone pair, is meant as a σ bond.
    return max(0, free_valences - max(1, metal_order))


def _is_closed_shell_donor(atom: Chem.Atom, neighbours: list[Chem.Atom]) -> bool:
    """Return whether a dative bond from the neutral carbon `atom` is meant as such, and not as a σ bond.

    Some converters make every bond to a metal dative, including those of uncharged halides, alkyls and aryls.
    """
    is_unsaturated = _count_pi_bonds(atom) > 0
    if is_unsaturated and any(other.GetAtomicNum() > 14 and other.GetDegree() > 2 for other in neighbours):
        return True  # an ylide
    metal = next(filter(_is_metal, atom.GetNeighbors()))
    others = [donor for donor in get_substituents(metal) if donor.GetIdx() != atom.GetIdx()]
    if not neighbours or any(map(sum_metal_bond_orders, others)):
        return False
    if metal.GetFormalCharge() > 0 or any(donor.GetFormalCharge() < 0 for donor in others):
        return True  # the notation charges its anions
    if not is_unsaturated or any(GROUP[donor.GetAtomicNum()] == 17 for donor in others):
        return False
    # A terminal =CH2 is a π donor. An arene is one only beside the phosphines of a d10 metal.
    is_arene_contact = GROUP[metal.GetAtomicNum()] == 10 and all(
        donor.GetAtomicNum() == 15 for donor in others
    )
    return bool(is_arene_contact or len(neighbours) == 1)


def _is_electron_deficient(metal: Chem.Atom) -> bool:
    """Return whether a group 1, 2 or 13 `metal` has more covalent bonds than valence electrons."""
    group = int(GROUP[metal.GetAtomicNum()])
    covalent_bond_count = sum(bond.GetBondType() in _COVALENT_BOND_ORDERS for bond in metal.GetBonds())
    return group in (1, 2, 13) and covalent_bond_count > group % 10 - metal.GetFormalCharge()


def _is_carbene(atom: Chem.Atom, neighbours: list[Chem.Atom], is_dative: bool) -> bool:
    """Return whether a carbon with two free valences is a stabilised carbene rather than an alkyl."""
    numbers = [other.GetAtomicNum() for other in neighbours]
    stabilisers = sum(number in (_N, _O, _S) for number in numbers)
    if is_dative:
        return stabilisers > 0
    is_quaternary = [
        sum(neighbour.GetAtomicNum() == _C for neighbour in other.GetNeighbors()) == 4 for other in neighbours
    ]
    return _N in numbers and (stabilisers == 2 or (any(is_quaternary) and atom.IsInRing()))


def _is_metal(atom: Chem.Atom) -> bool:
    return bool(IS_METAL[atom.GetAtomicNum()])


def has_common_metal(atom: Chem.Atom, other: Chem.Atom) -> bool:
    """Return whether `atom` and `other` are bonded to the same metal."""
    metals = {neighbour.GetIdx() for neighbour in atom.GetNeighbors() if _is_metal(neighbour)}
    return any(neighbour.GetIdx() in metals for neighbour in other.GetNeighbors())
