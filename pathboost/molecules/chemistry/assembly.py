"""Assembly of a complex from a metal and free ligands."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.fragments import describe_removed_fragments, select_atoms
from pathboost.molecules.chemistry.charges import parse_oxidation_state, select_charge
from pathboost.molecules.chemistry.counter_ions import LABILE_FORMULAS, NON_COORDINATING_FORMULAS
from pathboost.molecules.chemistry.donor_features import Mode
from pathboost.molecules.chemistry.donor_model import rank_modes, select_modes
from pathboost.molecules.chemistry.ligand_parsing import (
    CACHE_SIZE,
    Ligand,
    canonicalize_donors,
    parse_ligands,
)
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import GROUP, IS_METAL, NUMBER_OF, SYMBOLS
from pathboost.molecules.io.limits import check_size
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.smiles_syntax import normalize_typography
from pathboost.molecules.tables.number_parsing import is_blank

type DonorOverrides = Mapping[str, Sequence[int]]

MAX_FRAGMENTS = 40

_LIKELY_SCORE_RANGE = 2.5  # a mode within this log-probability of a ligand's best one is likely
_VACANT_SITE_CONFIDENCE = 0.4  # a factor for fewer than four sites, as with ligands written protonated
_METAL_NUMBERS = {
    name.casefold(): number
    for number in np.flatnonzero(IS_METAL).tolist()
    for name in (SYMBOLS[number], Chem.GetPeriodicTable().GetElementName(number))
} | {"aluminum": 13, "aluminium": 13, "cesium": 55, "caesium": 55}
_METAL_NAME = re.compile(r"([A-Za-z]+?) ?(\(.+\)|(?-i:[IV]+)|[\d+-]*)")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸", "012345678", "^")


class DonorAssignment(NamedTuple):
    """The donors of one fragment of a row."""

    smiles: str  # canonical; the key of an override
    donors: tuple[int, ...]  # atom indices in `smiles`; empty for a counter-ion or solvent
    confidence: float  # the model's probability of these donors; 1 for an override


def parse_metal(text: str) -> tuple[str, int | None] | None:
    """Return the symbol and oxidation state in "Ir", "iridium", "Ir(III)", "Ir3+" or "[Ir+3]", or None."""
    text = normalize_typography(text).translate(_SUPERSCRIPTS).strip()
    match = _METAL_NAME.fullmatch(text.removeprefix("[").removesuffix("]")) if len(text) < 40 else None
    if not match:
        return None
    if match[0].casefold() in _METAL_NUMBERS:  # "NI" is nickel, not N(I)
        return SYMBOLS[_METAL_NUMBERS[match[0].casefold()]], None
    name, suffix = match.groups()
    state = len(suffix) if set(suffix) == {"+"} else parse_oxidation_state(suffix)
    if name.casefold() not in _METAL_NUMBERS or state is None:
        return None
    return SYMBOLS[_METAL_NUMBERS[name.casefold()]], state


def build_complex(
    metal: str,
    ligands: Sequence[str],
    notes: list[str],
    *,
    donors: DonorOverrides | None = None,
    oxidation_state: int | None = None,
) -> Molecule:
    """Bind free ligands to a metal.

    Parameters
    ----------
    metal : str
        An element, with or without an oxidation state: "Ir", "Ir(III)".
    ligands : sequence of str
        SMILES, each of one or more ligands, counter-ions or solvent molecules. Blank ones are skipped.
    notes : list of str
        Receives a note for fragments that are set aside, and for conflicting charges.
    donors : mapping from str to sequence of int, optional
        By ligand SMILES, the zero-based indices of its donors, in place of the predicted ones.
    oxidation_state : int, optional
        Takes precedence over the one in `metal`.

    Returns
    -------
    Molecule
        The metal is atom 0, and the isomer is unknown. The charge follows from the oxidation state, or else
        from the counter-ions, and is None without either.

    Examples
    --------
    >>> complex_ = build_complex("Pt(II)", ["NCCN", "[Cl-].[Cl-]"], [])
    >>> complex_.donors, complex_.charge
    (['Cl', 'Cl', 'N', 'N'], 0)
    """
    number, state = _require_metal(metal)
    state = state if oxidation_state is None else oxidation_state
    fragments = _parse_cells(ligands)
    assignments = assign_fragment_donors(number, fragments, donors or {}, oxidation_state=state)
    pairs = list(zip(fragments, (assignment.donors for assignment in assignments), strict=True))
    removed = [fragment.molecule for fragment, indices in pairs if not indices]
    if len(removed) == len(fragments):
        raise InputError(f"no atom of {quote_value('.'.join(ligands))} can bind to {SYMBOLS[number]}")
    if removed:
        notes.append(describe_removed_fragments(removed))
    atom = Molecule(np.array([number], np.uint8), np.empty((0, 2), np.int32), charge=state)
    molecule = attach_ligands(atom, 0, [pair for pair in pairs if pair[1]], notes)
    charges = {
        f"the oxidation state {state}": molecule.charge,
        "the counter-ion": -sum(fragment.charge or 0 for fragment in removed) or None,
    }
    return replace(molecule, charge=select_charge(charges, notes))


def assign_donors(
    metal: str, ligands: Sequence[str], *, donors: DonorOverrides | None = None
) -> list[DonorAssignment]:
    """Return the donors that `build_complex` uses, for each fragment of `ligands`."""
    number, state = _require_metal(metal)
    return assign_fragment_donors(number, _parse_cells(ligands), donors or {}, oxidation_state=state)


def summarize_ligands(
    rows: Iterable[tuple[str, Sequence[str]]], *, donors: DonorOverrides | None = None
) -> pd.DataFrame:
    """Tabulate the distinct ligands of `rows`, pairs of `metal` and `ligands`, by ascending confidence.

    The columns are smiles, donors (the most frequent choice), confidence (its mean over the rows, where a
    row with other donors counts as 0) and row_count. Rows that cannot be read are skipped.
    """
    assignments_by_smiles = defaultdict(list)
    row_counts: Counter[str] = Counter()
    for metal, ligands in rows:
        try:
            assignments = assign_donors(metal, ligands, donors=donors)
        except InputError:
            continue
        row_counts.update(dict.fromkeys((assignment.smiles for assignment in assignments), 1))
        for assignment in assignments:
            assignments_by_smiles[assignment.smiles].append(assignment)
    records = []
    for smiles, assignments in assignments_by_smiles.items():
        indices = Counter(assignment.donors for assignment in assignments).most_common(1)[0][0]
        confidence = np.mean([item.confidence * (item.donors == indices) for item in assignments])
        records.append((smiles, indices, confidence, row_counts[smiles]))
    table = pd.DataFrame(records, columns=["smiles", "donors", "confidence", "row_count"])
    return table.sort_values("confidence", kind="stable", ignore_index=True)


def assign_fragment_donors(
    metal: int,
    fragments: Sequence[Ligand],
    overrides: DonorOverrides,
    *,
    oxidation_state: int | None = None,
    occupied_site_count: int = 0,
) -> list[DonorAssignment]:
    """Return the assignment of each of `fragments`, whatever their order, for the atomic number `metal`."""
    if len(fragments) > MAX_FRAGMENTS:
        raise InputError(f"the row has {len(fragments):,} ligands and ions; the limit is {MAX_FRAGMENTS}")
    order = sorted(range(len(fragments)), key=lambda index: fragments[index].smiles)
    canonical_overrides = canonicalize_donors(overrides)
    assignments = _assign_sorted_fragments(
        metal,
        tuple(fragments[index] for index in order),
        tuple(canonical_overrides.get(fragments[index].smiles) for index in order),
        oxidation_state,
        occupied_site_count,
    )
    return [assignments[index] for index in np.argsort(order)]


def attach_ligands(
    molecule: Molecule, metal: int, ligands: Sequence[tuple[Ligand, tuple[int, ...]]], notes: list[str]
) -> Molecule:
    """Return `molecule` with each ligand appended, and bonded by its donors to the atom at index `metal`."""
    numbers = [molecule.numbers]
    bonds = [molecule.bonds]
    atom_count = molecule.n_atoms
    charge_change = 0
    for ligand, donors in ligands:
        fragment = _deprotonate_donors(ligand, donors, notes)
        numbers.append(fragment.numbers)
        bonds += [fragment.bonds + atom_count, np.array([(metal, atom_count + donor) for donor in donors])]
        atom_count += fragment.n_atoms
        charge_change += fragment.charge or 0
    check_size(atom_count)
    return replace(
        molecule,
        numbers=np.concatenate(numbers),
        bonds=np.concatenate(bonds).astype(np.int32),
        charge=None if molecule.charge is None else molecule.charge + charge_change,
        trans_pairs=None,
    )


def _require_metal(text: str) -> tuple[int, int | None]:
    """Return the atomic number and the oxidation state in `text`, or raise InputError."""
    parsed = parse_metal(text)
    if parsed is None:
        raise InputError(f"{quote_value(text)} is not a metal; write a symbol, as in Ir or Ir(III)")
    return NUMBER_OF[parsed[0]], parsed[1]


def _parse_cells(cells: Sequence[str]) -> list[Ligand]:
    fragments = [ligand for cell in cells if not is_blank(cell) for ligand in parse_ligands(cell.strip())]
    if not fragments:
        raise InputError("the SMILES is missing")
    for fragment in fragments:
        number = fragment.molecule.numbers[0]
        if fragment.molecule.n_atoms == 1 and IS_METAL[number] and GROUP[number] > 2:
            raise InputError(
                f"the ligands include {SYMBOLS[number]} with no bonds; draw its bonds, or remove it"
            )
    return fragments


@lru_cache(maxsize=CACHE_SIZE)
def _assign_sorted_fragments(
    metal: int,
    fragments: tuple[Ligand, ...],
    overrides: tuple[tuple[int, ...] | None, ...],
    oxidation_state: int | None,
    occupied_site_count: int,
) -> list[DonorAssignment]:
    """Return the assignments of `fragments`, which are sorted by SMILES. An override of None is absent."""
    modes = {
        index: options
        for index, (fragment, override) in enumerate(zip(fragments, overrides, strict=True))
        if (options := _list_modes(fragment, override))
    }
    formulas = {index: fragments[index].molecule.formula for index in modes if overrides[index] is None}
    labile_indices = [index for name in LABILE_FORMULAS for index in formulas if formulas[index] == name]
    site_counts = {
        index: min(mode.site_count for mode in options if mode.score > options[0].score - _LIKELY_SCORE_RANGE)
        for index, options in modes.items()
    }
    site_counts |= {index: 1 for index in labile_indices if not modes[index][0].ring_count}
    for index in labile_indices:
        if _has_too_many_sites(metal, occupied_site_count + sum(site_counts.values()), oxidation_state):
            del modes[index], site_counts[index]
    # The model is fitted on whole complexes. It would add unlikely donors to a lone ligand to fill the sites.
    is_partial_sphere = occupied_site_count or (
        len(modes) == 1 and next(iter(modes.values()))[0].site_count < 4
    )
    if is_partial_sphere or not modes:
        choices = [(options[0], float(np.exp(options[0].score))) for options in modes.values()]
    else:
        choices = select_modes(metal, [fragments[index] for index in modes], list(modes.values()))
    if len(modes) > 1 and GROUP[metal] <= 10 and sum(mode.site_count for mode, _ in choices) < 4:
        choices = [(mode, confidence * _VACANT_SITE_CONFIDENCE) for mode, confidence in choices]
    assignments = [DonorAssignment(fragment.smiles, (), 1.0) for fragment in fragments]
    for index, (mode, confidence) in zip(modes, choices, strict=True):
        assignments[index] = DonorAssignment(
            fragments[index].smiles, mode.donors, 1.0 if overrides[index] else confidence
        )
    return assignments


def _list_modes(fragment: Ligand, override: tuple[int, ...] | None) -> tuple[Mode, ...]:
    """Return the possible modes of `fragment`, best first. Empty for a fragment that does not bind."""
    if override is None:
        return () if fragment.molecule.formula in NON_COORDINATING_FORMULAS else rank_modes(fragment)
    if not override:
        return ()
    for mode in rank_modes(fragment):
        if mode.donors == override:
            return (mode._replace(score=0.0),)
    return (Mode(override, group_types=(), site_count=len(override), ring_count=0),)


def _has_too_many_sites(metal: int, site_count: int, oxidation_state: int | None) -> bool:
    """Return whether `site_count` is too high for the element with atomic number `metal`."""
    symbol = SYMBOLS[metal]
    if symbol == "Pt" and oxidation_state != 2:
        return site_count == 5 or site_count > 6
    if symbol in ("Pd", "Pt", "Au"):
        return site_count > 4
    group = int(GROUP[metal])
    return site_count > (12 if group <= 3 else 9 if group <= 7 or symbol in ("Cd", "Hg", "Pb", "Bi") else 6)


def _deprotonate_donors(ligand: Ligand, donors: tuple[int, ...], notes: list[str]) -> Molecule:
    """Return `ligand.molecule` without a proton on each aromatic C–H or N–H that is a σ donor."""
    molecule = ligand.molecule
    atoms = [ligand.mol.GetAtomWithIdx(donor) for donor in donors]
    protons = [
        molecule.neighbours(atom.GetIdx()).max()  # hydrogens have the highest indices
        for atom in atoms
        if atom.GetIsAromatic() and atom.GetTotalNumHs() and atom.GetFormalCharge() == 0
        if not any(other.GetIdx() in donors for other in atom.GetNeighbors())
    ]
    if not protons:
        return molecule
    notes.append(f"the ligand {quote_value(ligand.smiles)} is deprotonated at its aromatic donor")
    kept = ~np.isin(np.arange(molecule.n_atoms), protons)
    return replace(select_atoms(molecule, kept), charge=(molecule.charge or 0) - len(protons))
