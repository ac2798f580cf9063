"""Comparison of a crystal's molecules with its stated formulas, and the charge that follows from neutrality."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.formats.formula import Composition, Moiety, count_elements, parse_formula
from pathboost.molecules.molecule import Molecule

_HEAVY = slice(2, None)  # the elements of a composition other than hydrogen
_COUNT_TOLERANCE = 0.15  # atoms per complex; formulas round fractional solvent
# Only species whose formula determines their charge: FeCl4 and CuCl2, for example, are absent.
_FORMULAS_BY_CHARGE = {
    -2: "SO4 SiF6 S2O6 CO3 ZnCl4 ZnBr4 CdCl4 CoCl4 MnCl4 NiCl4 PdCl4 PtCl4 PtCl6 SnCl6 Ni(CN)4 Pd(CN)4 Pt(CN)4",
    -1: "F Cl Br I I3 Br3 BF4 PF6 AsF6 SbF6 SbCl6 Sb2F11 ClO4 NO3 NO2 N3 SCN HSO4 CF3SO3 CH3SO3 C7H7SO3 CF3CO2 "
    "CH3CO2 C2F6NO4S2 C6H2N3O7 BC24H20 BC24F20 BC32H12F24 AlC16F36O4 CB11H12 AlCl4 GaCl4 ReO4 AuCl2 AuCl4 "
    "Au(CN)2 Ag(CN)2",
    0: "H2O CH4O C2H6O C3H8O C2H3N C3H5N C7H5N CH2Cl2 CHCl3 CCl4 C2H4Cl2 C3H6O C4H10O C4H8O C4H8O2 C4H10O2 "
    "C5H12O C3H7NO C4H9NO C2H6OS CH3NO2 CS2 C5H5N C6H6 C7H8 C8H10 C6H5F C6H5Cl C6H4F2 C6H4Cl2 C5H12 C6H14 "
    "C6H12 C7H16 C8H16O4 C10H20O5 C12H24O6 C18H36N2O6",
    1: "Li Na K Rb Cs NH4 H3O NC4H12 NC8H20 NC12H28 NC16H36 NC6H16 NC2H8 NC10H16 NC13H22 PC24H20 PC19H18 "
    "PC16H36 AsC24H20 NP2C36H30",
    2: "Mg Ca Sr Ba",
}
_KNOWN_SPECIES = [
    Moiety(composition, charge=charge)
    for charge, formulas in _FORMULAS_BY_CHARGE.items()
    for composition in map(parse_formula, formulas.split())
    if composition is not None
]


@dataclass(frozen=True)
class StatedFormulas:
    """The formulas of a CIF block. `total` is None and `moieties` is empty where absent or invalid."""

    total: Composition | None
    moieties: list[Moiety]
    total_text: str
    moiety_text: str

    def find_moiety(self, molecule: Molecule) -> tuple[Moiety, float] | None:
        """Return the moiety with the non-hydrogen atoms of `molecule`, and the molecule's size over the moiety's.

        The ratio is not 1 where the formula describes half a molecule, or a pair of molecules.
        """
        composition = count_elements(molecule.numbers)
        for ratio in (1, 2, 1 / 2, 3, 1 / 3, 4, 1 / 4, 6):
            matches = [
                moiety
                for moiety in self.moieties
                if np.abs(ratio * moiety.composition - composition)[_HEAVY].max() < _COUNT_TOLERANCE
            ]
            if matches:
                hydrogen_errors = [abs(ratio * moiety.composition[1] - composition[1]) for moiety in matches]
                return matches[np.argmin(hydrogen_errors)], ratio
        return None


def check_formula(molecules: list[Molecule], stated: StatedFormulas, notes: list[str]) -> None:
    """Compare the complex, `molecules[0]`, with the `stated` formulas. The others are counter-ions and solvent.

    Raises InputError if its non-hydrogen atoms contradict them. Other differences, such as hydrogens or solvent
    that were not located, are appended to `notes`.
    """
    composition = count_elements(molecules[0].numbers)
    text = stated.moiety_text if stated.moieties else stated.total_text
    message = f"the atom sites give {molecules[0].formula}, which contradicts the file's formula {quote_value(text)}"
    if match := stated.find_moiety(molecules[0]):
        moiety, ratio = match
        if abs(ratio * moiety.composition[1] - composition[1]) > 0.5:
            notes.append(f"{message} in the number of hydrogens; none are added or removed")
        return
    total = stated.total
    if total is None and stated.moieties:
        total = np.sum([moiety.multiplier * moiety.composition for moiety in stated.moieties], axis=0)
    if total is None:
        return
    if moieties := _decompose(total, molecules):
        hydrogen_count = sum(moiety.multiplier * moiety.composition[1] for moiety in moieties)
        if len(stated.moieties) > 1:
            notes.append(f"{message} in which atoms belong to the complex")
        elif abs(hydrogen_count - total[1]) > 0.5 * moieties[0].multiplier:
            notes.append(f"{message} in the number of hydrogens; none are added or removed")
    elif len(stated.moieties) > 1 or _exceeds_total(molecules, total):
        raise InputError(f"{message}; a disorder may be unresolved, or the formula may be wrong")
    else:
        notes.append(f"{message}: some of its atoms have no site, and may be solvent or part of the complex")


def compute_charge(
    molecules: list[Molecule], stated: StatedFormulas, cell_content: Composition
) -> int | None:
    """Return the charge of `molecules[0]` from the moiety formula or else the counter-ions, or None if unknown.

    `cell_content` is the occupancy-weighted composition of the unit cell, used if no formula is stated.
    """
    if match := stated.find_moiety(molecules[0]):
        moiety, ratio = match
        others = [other for other in stated.moieties if other is not moiety]
        charge = _balance_charge(moiety, others) if moiety.charge is None else moiety.charge
        if charge is not None:
            return _round_charge(ratio * charge)
    moieties = _decompose(cell_content if stated.total is None else stated.total, molecules)
    if not moieties or (stated.total is None and len(moieties) == 1):
        return None  # without a formula, the counter-ions may have been deleted from the file
    charge = _balance_charge(moieties[0], moieties[1:])
    return None if charge is None else _round_charge(charge)


def _round_charge(charge: float) -> int | None:
    return round(charge) if abs(charge - round(charge)) < 0.1 else None


def _balance_charge(moiety: Moiety, others: list[Moiety]) -> float | None:
    """Return the charge of `moiety` that makes the crystal neutral, or None if another charge is unknown."""
    states_charges = any(other.charge is not None for other in others)
    total_charge = 0.0
    multiplier = moiety.multiplier
    for other in others:
        if np.array_equal(other.composition, moiety.composition) and other.charge is None:
            multiplier += other.multiplier
            continue
        charge = _get_known_charge(other.composition) if other.charge is None else other.charge
        if charge is None and not states_charges:
            return None
        total_charge += other.multiplier * (charge or 0)
    return -total_charge / multiplier


def _get_known_charge(composition: Composition) -> int | None:
    """Return the charge of a common counter-ion or solvent, which may lack all its hydrogens, or else None."""
    charges = [
        species.charge
        for species in _KNOWN_SPECIES
        if np.array_equal(species.composition[_HEAVY], composition[_HEAVY])
        and composition[1] in (0, species.composition[1])
    ]
    return charges[0] if charges else None  # a bare O is water, which precedes H3O+


def _decompose(total: Composition, molecules: list[Molecule]) -> list[Moiety]:
    """Return the multiples of `molecules` whose non-hydrogen atoms sum to `total`; empty if there are none."""
    compositions = np.array([count_elements(molecule.numbers) for molecule in molecules])
    multipliers, residual = nnls(compositions[:, _HEAVY].T, total[_HEAVY])
    if residual >= _COUNT_TOLERANCE * multipliers[0]:
        return []
    return list(map(Moiety, compositions, multipliers, strict=True))


def _exceeds_total(molecules: list[Molecule], total: Composition) -> bool:
    """Return whether the complex has more atoms of a non-hydrogen element, per metal, than `total` allows."""
    composition = count_elements(molecules[0].numbers)
    is_own_metal = IS_METAL & (composition > 0)
    is_shared = any(is_own_metal[molecule.numbers].any() for molecule in molecules[1:])
    complex_count = 1.0
    if is_own_metal.any() and not is_shared:
        complex_count = total[is_own_metal].sum() / composition[is_own_metal].sum()
    return not complex_count or bool((composition - total / complex_count)[_HEAVY].max() > 0.5)
