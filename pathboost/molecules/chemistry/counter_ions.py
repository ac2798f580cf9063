"""Recognition of common counter-ions and solvents, and the charge of the counter-ions in a table cell."""

import re
from functools import lru_cache

from rdkit import Chem

from pathboost.molecules.elements import GROUP, IS_METAL
from pathboost.molecules.notation.smiles_syntax import normalize_typography, try_parse_smiles

# By Hill formula. Fragments that are never read as ligands: weakly coordinating anions and inert solvents.
NON_COORDINATING_FORMULAS = frozenset(
    {"F6P", "AsF6", "F6Sb", "BF4", "C24H20B", "C24BF20", "C32H12BF24", "CH2Cl2", "CHCl3", "CCl4", "C2H4Cl2"}
    | {"ClH", "BrH", "HI"}
)
# Fragments that bind only if the metal has a vacant site, from the weakest ligand to the strongest.
LABILE_FORMULAS = (
    *("C6H6", "C7H8", "ClO4", "C2F6NO4S2", "CF3O3S", "C7H7O3S", "C4H10O", "C3H6O", "C4H8O", "C2H6O", "CH4O"),
    *("H2O", "NO3", "O4S", "C3H7NO", "C2H6OS", "C2H3N", "I", "Br", "Cl"),
)
_NAMES_BY_CHARGE = {
    -2: "so4 sulfate sulphate co3 sif6",
    -1: "f cl br i oh pf6 bf4 sbf6 asf6 clo4 no3 otf tfo cf3so3 ots ntf2 tfsi bph4 barf barf24 barf4 oac tfa "
    "fluoride chloride bromide iodide hydroxide nitrate perchlorate triflate tosylate acetate "
    "hexafluorophosphate tetrafluoroborate tetraphenylborate",
    1: "li na k rb cs nh4 nme4 me4n net4 et4n nbu4 bu4n tba pph4 ph4p ppn "
    "lithium sodium potassium ammonium tetrabutylammonium",
    2: "mg ca sr ba",
}
_CHARGE_BY_NAME = {name: charge for charge, names in _NAMES_BY_CHARGE.items() for name in names.split()}
_LEADING_COUNT = re.compile(r"(\d{1,2}) *[x×*]? *(\D.*)")
_TRAILING_COUNT = re.compile(r"(.+?) *[x×*]? *(\d)")
_CHARGE_SUFFIXES = (re.compile(r"\^?[+-](?=[\])]?$)"), re.compile(r"\^?\d[+-](?=[\])]?$)"))  # PF6-, SO42-
_DIGIT_EQUIVALENTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉²³", "012345678923")
_MAX_CELL_LENGTH = 2000


def add_omitted_charges(mol: Chem.Mol) -> None:
    """Charge the ions that are written uncharged in `mol`, in place: PF6, BF4, NR4, [Cl], [Na] and the like."""
    for fragment in Chem.GetMolFrags(mol):
        atoms = list(map(mol.GetAtomWithIdx, fragment))
        has_bonded_metal = len(atoms) > 1 and any(IS_METAL[atom.GetAtomicNum()] for atom in atoms)
        if has_bonded_metal or any(atom.GetFormalCharge() for atom in atoms):
            continue
        for atom in atoms:
            if charge := _find_omitted_charge(atom):
                atom.SetFormalCharge(charge)
                atom.SetNoImplicit(True)
                atom.SetNumRadicalElectrons(0)


def _find_omitted_charge(atom: Chem.Atom) -> int:
    """Return the charge that the bonds of a neutral `atom` imply, or 0."""
    number = atom.GetAtomicNum()
    group = int(GROUP[number])
    if atom.GetDegree() == 0 and atom.GetNoImplicit() and not atom.GetNumExplicitHs() and number > 1:
        return {1: 1, 2: 2, 17: -1}.get(group, 0)
    neighbours = [other.GetAtomicNum() for other in atom.GetNeighbors()]
    if group == 15 and neighbours == [9] * 6:
        return -1
    if number == 5 and neighbours in ([9] * 4, [6] * 4):
        return -1
    return int(number == 7 and neighbours == [6] * 4)


@lru_cache(maxsize=1024)
def parse_counter_ion_charge(text: str) -> int | None:
    """Return the total charge of the counter-ions in `text`, or None if they are not recognised.

    `text` holds SMILES or common names, each with an optional count: "2[Na+]", "(PF6)2", "Cl, PF6".
    """
    if len(text) > _MAX_CELL_LENGTH:
        return None
    text = normalize_typography(text).translate(_DIGIT_EQUIVALENTS).strip()
    for candidate in (text, _strip_brackets(text)):
        charges = [_parse_counted_ion(part.strip()) for part in re.split(r"[.,;]| \+ ", candidate)]
        if None not in charges:
            return sum(filter(None, charges))
    return None


def _strip_brackets(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text


def _parse_counted_ion(text: str) -> int | None:
    """Return the total charge of one kind of ion, with a count before or after it, or None."""
    readings = [(text, "1")]
    if match := _LEADING_COUNT.fullmatch(text):
        readings.append((match[2], match[1]))
    if match := _TRAILING_COUNT.fullmatch(text):
        readings.append((match[1], match[2]))
    for ion, count in readings:
        if (charge := _parse_ion(ion)) is not None:
            return int(count) * charge
    return None


def _parse_ion(text: str) -> int | None:
    """Return the charge of the ion with the name or SMILES `text`, or None."""
    for suffix in _CHARGE_SUFFIXES:
        if (name := _strip_brackets(suffix.sub("", text)).casefold()) in _CHARGE_BY_NAME:
            return _CHARGE_BY_NAME[name]
    mol = try_parse_smiles(text)
    if mol is None:
        return None
    add_omitted_charges(mol)
    return Chem.GetFormalCharge(mol)
