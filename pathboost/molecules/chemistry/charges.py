"""The charge of a complex from its possible sources, and whether its oxidation state is usual."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pathboost.molecules.batch import Batch, get_molecule_indices, pack_molecules
from pathboost.molecules.chemistry.counter_ions import parse_counter_ion_charge
from pathboost.molecules.chemistry.lewis import compute_lewis_structure
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import GROUP, IS_METAL, NUMBER_OF, SYMBOLS
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.smiles_syntax import normalize_typography
from pathboost.molecules.tables.number_parsing import is_blank

CHARGE_CONFLICT_PREFIX = "charge conflict: "  # starts every note about contradictory charges

_ROMAN_NUMERALS = ("0", "I", "II", "III", "IV", "V", "VI", "VII", "VIII")
_OXIDATION_STATE = re.compile(r"([+-]?) ?([0-8]|[IV]{1,4})(?:\.0+)?([+-]?)", re.I)
_WITH_SYMBOL = re.compile(r"(?:[A-Z][a-z]? ?)?\((.+)\)|[A-Z][a-z]? ?(.+)")
# The states that are usual with any donors; `_is_usual_state` judges the others.
_USUAL_STATES = {
    NUMBER_OF[symbol]: states
    for states, symbols in {
        (1,): "Li Na K Rb Cs",
        (2,): "Be Mg Ca Sr Ba Zn Cd Hg Pd Pt",
        (3,): "Sc Y La Pr Nd Pm Gd Tb Dy Ho Er Lu Al",
        (1, 3): "Au Ga In Tl",
        (2, 3): "Sm Eu Tm Yb",
        (2, 4): "Sn Pb",
        (3, 4): "Ce Th Ir",
        (3, 5): "Bi",
        (1, 2, 3): "Co Rh Cu Ag",
        (2, 3, 4): "Ti Zr Hf",
        (1, 2, 3, 4): "Ni",
        (1, 2, 3, 4, 5): "V Nb Ta Fe",
        (2, 3, 4, 5, 6): "Ru Os",
        (3, 4, 5, 6): "U",
        (1, 2, 3, 4, 5, 6): "Cr Mo W",
        (1, 2, 3, 4, 5, 6, 7): "Mn Tc Re",
    }.items()
    for symbol in symbols.split()
}
# bool (atomic numbers, states 0 to 9). An element that is not listed above is not judged.
_IS_ALWAYS_USUAL = np.array(
    [[state in _USUAL_STATES.get(number, (state,)) for state in range(10)] for number in range(len(SYMBOLS))]
)
_ACCEPTOR_NUMBERS = [NUMBER_OF[symbol] for symbol in ("C", "P", "As", "Sb")]


def parse_oxidation_state(text: str) -> int | None:
    """Parse an oxidation state such as "3", "+3", "3+", "III" or "Ir(III)". Return None for other text."""
    text = normalize_typography(text).strip()
    match = _OXIDATION_STATE.fullmatch(text)
    if not match and (with_symbol := _WITH_SYMBOL.fullmatch(text)):
        match = _OXIDATION_STATE.fullmatch(with_symbol[1] or with_symbol[2])
    if not match or not (match[2].isdigit() or match[2].upper() in _ROMAN_NUMERALS):
        return None
    magnitude = int(match[2]) if match[2].isdigit() else _ROMAN_NUMERALS.index(match[2].upper())
    return -magnitude if "-" in (match[1], match[3]) else magnitude


def resolve_charge(
    molecule: Molecule,
    notes: list[str],
    *,
    stated: int | None = None,
    counter_ions: str = "",
    oxidation_state: int | None = None,
) -> int | None:
    """Return the charge of `molecule` from the first available source, and append conflicts to `notes`.

    The order is `stated`, a non-zero `molecule.charge`, `oxidation_state`, `counter_ions` and last a
    `molecule.charge` of 0, which in a SMILES often means that no charge was written.
    """
    sources = {"the stated charge": stated, "the structure": molecule.charge or None}
    if oxidation_state is not None and len(molecule.metal_atoms):
        batch = pack_molecules([molecule])
        is_centre = _find_centres(batch)
        charge = int(oxidation_state * is_centre.sum() + _sum_ligand_charges(batch, is_centre)[0])
        sources[f"the oxidation state {oxidation_state}"] = charge
    if not is_blank(counter_ions):
        ion_charge = parse_counter_ion_charge(counter_ions)
        if ion_charge is None:
            notes.append(f"the counter-ion {quote_value(counter_ions)} is not recognised, and is not used")
        sources[f"the counter-ion {quote_value(counter_ions)}"] = -ion_charge if ion_charge else None
    charge_or_none = select_charge(sources, notes)
    return molecule.charge if charge_or_none is None else charge_or_none


def balance_counter_ions(charge: int, ion_charge: int, has_charged_metal: bool, notes: list[str]) -> int:
    """Return the charge of a complex that is written with `charge`, beside counter-ions of total `ion_charge`.

    A `charge` of 0 counts as stated only if `has_charged_metal`. Conflicts are appended to `notes`.
    """
    sources = {
        "the structure": charge if charge or has_charged_metal else None,
        "the counter-ion": -ion_charge or None,
    }
    return select_charge(sources, notes) or 0


def select_charge(charges_by_source: dict[str, int | None], notes: list[str]) -> int | None:
    """Return the first charge that is not None, and append a note for each later one that differs."""
    known = [(source, charge) for source, charge in charges_by_source.items() if charge is not None]
    if not known:
        return None
    selected_source, selected_charge = known[0]
    notes += [
        f"{CHARGE_CONFLICT_PREFIX}{source} gives {charge:+d}, but {selected_source} gives "
        f"{selected_charge:+d}, which is used".replace("+0", "0")
        for source, charge in known
        if charge != selected_charge
    ]
    return selected_charge


def compute_ligand_charges(molecules: Sequence[Molecule]) -> np.ndarray:
    """Return each molecule's charge without its metal centres, with every ligand taken as a closed shell."""
    batch = pack_molecules(molecules)
    return _sum_ligand_charges(batch, _find_centres(batch))


def find_unusual_oxidation_states(molecules: Sequence[Molecule]) -> list[str]:
    """Name the oxidation state of each complex in which it is unusual, which suggests a wrong charge.

    Parameters
    ----------
    molecules : sequence of Molecule
        Any molecules. Only those with a known charge and one bonded metal centre are judged.

    Returns
    -------
    list of str
        Per molecule, a label such as "Ru(0)", or "".

    Examples
    --------
    >>> from pathboost.molecules.io.convert import as_molecules
    >>> find_unusual_oxidation_states(as_molecules(["Cl[Pt]", "Cl[Pt-2](Cl)(Cl)Cl"]))
    ['Pt(I)', '']
    """
    labels = [""] * len(molecules)
    rows = [row for row, molecule in enumerate(molecules) if molecule.charge is not None]
    batch = pack_molecules([molecules[row] for row in rows]) if rows else None
    if batch is None or not (is_centre := _find_centres(batch)).any():
        return labels
    centres = np.flatnonzero(is_centre)
    indices = get_molecule_indices(batch)[centres]
    states = (np.array([molecules[row].charge for row in rows]) - _sum_ligand_charges(batch, is_centre))[
        indices
    ]
    degrees = np.diff(batch.neighbour_offsets)[centres]
    numbers = batch.numbers[centres]
    needs_check = (np.bincount(indices)[indices] == 1) & (degrees > 0)
    needs_check &= ~_IS_ALWAYS_USUAL[numbers, states.clip(0, _IS_ALWAYS_USUAL.shape[1] - 1)]
    for index, centre, state in np.column_stack([indices, centres, states])[needs_check].tolist():
        molecule = molecules[rows[index]]
        if not _is_usual_state(molecule, centre - batch.atom_offsets[index], state):
            numeral = _ROMAN_NUMERALS[abs(state)] if abs(state) < len(_ROMAN_NUMERALS) else str(abs(state))
            labels[rows[index]] = f"{SYMBOLS[batch.numbers[centre]]}({'−' * (state < 0)}{numeral})"
    return labels


def assume_charge(molecule: Molecule) -> Molecule:
    """Return `molecule`, with a charge of 0 if it is unknown. Models make the same assumption."""
    return replace(molecule, charge=0) if molecule.charge is None else molecule


def _find_centres(batch: Batch) -> np.ndarray:
    """Return the mask of the metal atoms, without those of groups 1 and 2 in a molecule that has others."""
    is_centre = IS_METAL[batch.numbers]
    metals = np.flatnonzero(is_centre)
    indices = np.searchsorted(batch.atom_offsets, metals, side="right")
    is_s_block = GROUP[batch.numbers[metals]] <= 2
    is_centre[metals] = ~is_s_block | ~np.isin(indices, indices[~is_s_block])
    return is_centre


def _sum_ligand_charges(batch: Batch, is_centre: np.ndarray) -> np.ndarray:
    """Return each molecule's charge without its centres, with every ligand taken as a closed shell."""
    is_cation = IS_METAL[batch.numbers] & ~is_centre
    charges = np.where(is_cation, GROUP[batch.numbers], compute_lewis_structure(batch).charges)
    return np.bincount(get_molecule_indices(batch), charges, len(batch.atom_offsets) - 1).astype(np.int64)


def _is_usual_state(molecule: Molecule, centre: int, state: int) -> bool:
    """Return whether an oxidation `state` that depends on the donors is usual for the atom `centre`."""
    number = int(molecule.numbers[centre])
    symbol = SYMBOLS[number]
    donors = molecule.neighbours(centre)
    if symbol in ("Pd", "Pt") and state == 4:
        return len(donors) > 4
    if symbol == "Ir" and state == 1:  # never octahedral, but alkenes may give it six bonded atoms
        return len(donors) != 6 or bool(np.isin(molecule.bonds, donors).all(axis=1).any())
    donor_numbers = molecule.numbers[donors]
    if symbol in ("Ru", "Os") and state in (7, 8):
        return bool(np.isin(donor_numbers, (7, 8)).all())
    if state > 0:
        return symbol == "Ir" and state == 5 and bool((donor_numbers == 1).any())
    # States of 0 and below need π acceptors. They are even, except in groups 5, 7 and 9.
    group = int(GROUP[number])
    is_closed_shell = (group - state) % 2 == 0 and group - state <= 10 and state >= -2
    return 4 <= group <= 10 and is_closed_shell and bool(np.isin(donor_numbers, _ACCEPTOR_NUMBERS).any())
