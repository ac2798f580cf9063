"""Reader for molecular crystal structures in CIF, which gemmi parses."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import gemmi
import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.perception import MISSING_HYDROGENS_WARNING, from_geometry
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.elements import GROUP, IS_METAL
from pathboost.molecules.formats import disorder
from pathboost.molecules.formats.crystal import (
    ContactRule,
    Sites,
    extract_molecules,
    fill_unit_cell,
    split_fragments,
)
from pathboost.molecules.formats.formula import Composition, count_elements, parse_formula, parse_moieties
from pathboost.molecules.formats.stoichiometry import StatedFormulas, check_formula, compute_charge
from pathboost.molecules.formats.symbols import parse_atomic_number
from pathboost.molecules.io.limits import check_size
from pathboost.molecules.io.records import Record, split_into_blocks
from pathboost.molecules.molecule import Molecule

_COORDINATE_TAG = re.compile(r"_atom_site[_.](fract|cartn)_x", re.I)
_CELL_TAGS = [
    f"_cell_{name}"
    for name in ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
]
# Tried in order if the default rule gives no molecule of the moiety formula.
_ALTERNATIVE_RULES = (ContactRule(binds_alkali_metals=True), ContactRule(0.9), ContactRule(0.25))
_DUMMY_LABEL = re.compile(r"(Q|Cg|CG|Cnt|CNT|Cent|CENT|Ct|X)(\(?\d|$)")


def read_records(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per data block, skipping blocks with neither cell nor atoms, such as data_global."""
    in_text_field = False

    def is_block_start(line: str, _: list[str]) -> bool:
        nonlocal in_text_field
        in_text_field ^= line.startswith(";")
        return not in_text_field and line.lstrip()[:5].lower() == "data_"

    for _, block in split_into_blocks(lines, is_block_start):
        text = "".join(block)
        if _COORDINATE_TAG.search(text) or "_cell_length_a" in text:
            name = block[0].strip()[5:].partition(" ")[0]
            yield Record(row=f"block {quote_value(name)}", parser=_parse_block, content=text, title=name)


def _parse_block(record: Record) -> Molecule:
    record.name = record.name or record.title
    try:
        block = gemmi.cif.read_string(record.content.encode("ascii", "replace"), check_level=0)[0]
        record.name = gemmi.cif.as_string(block.find_value("_database_code_CSD") or "?") or record.name
        return _read_complex(block, record.notes)
    except InputError:
        raise
    except (ValueError, RuntimeError, IndexError) as error:
        raise InputError(f"the CIF cannot be read ({error})") from error


def _read_complex(block: gemmi.cif.Block, notes: list[str]) -> Molecule:
    """Return the main molecule of `block` with its charge, checked against the block's formulas."""
    stated = _read_formulas(block)
    is_fractional = bool(block.find_value(_CELL_TAGS[0]) and _get_site_column(block, "fract_x"))
    cell, operations = _read_lattice(block) if is_fractional else (np.eye(3), np.eye(4)[None])
    sites, is_major = _read_sites(block, "fract" if is_fractional else "Cartn", cell, stated.total)
    if not is_major.all():
        notes.append(
            f"the structure is disordered; {(~is_major).sum()} sites of its minor parts are left out"
        )
    major_sites = sites.select(is_major)
    check_size(len(major_sites.numbers))
    if 1 not in sites.numbers and stated.total is not None and stated.total[1]:
        notes.append(MISSING_HYDROGENS_WARNING)
    if is_fractional:
        molecules = _find_molecules(major_sites, cell, operations, stated, notes)
        cell_sites = sites.select(fill_unit_cell(sites, cell, operations)[0])
    else:
        molecules = _rank_molecules(split_fragments(major_sites.numbers, major_sites.positions), stated)
        cell_sites = sites
    distinct = _remove_copies(molecules, notes)
    check_formula(distinct, stated, notes)
    charge = compute_charge(distinct, stated, count_elements(cell_sites.numbers, cell_sites.occupancies))
    assert distinct[0].coordinates is not None
    return from_geometry(distinct[0].numbers, distinct[0].coordinates, notes, charge)


def _read_formulas(block: gemmi.cif.Block) -> StatedFormulas:
    total_text, moiety_text = (
        gemmi.cif.as_string(block.find_value(f"_chemical_formula_{name}") or "?")
        for name in ("sum", "moiety")
    )
    return StatedFormulas(parse_formula(total_text), parse_moieties(moiety_text), total_text, moiety_text)


def _find_molecules(
    sites: Sites, cell: np.ndarray, operations: np.ndarray, stated: StatedFormulas, notes: list[str]
) -> list[Molecule]:
    """Return the ranked molecules. A list of moieties decides which borderline contacts are bonds."""

    def apply_rule(rule: ContactRule) -> tuple[list[Molecule], list[str]]:
        rule_notes: list[str] = []
        return _rank_molecules(
            extract_molecules(sites, cell, operations, rule, rule_notes), stated
        ), rule_notes

    molecules, rule_notes = apply_rule(ContactRule())
    # A single moiety is often a copy of the sum formula, counter-ions included.
    if len(stated.moieties) > 1 and not stated.find_moiety(molecules[0]):
        for rule in _ALTERNATIVE_RULES:
            with suppress(InputError):  # the rule may connect the molecules into a polymer
                candidates, candidate_notes = apply_rule(rule)
                if stated.find_moiety(candidates[0]):
                    molecules, rule_notes = candidates, candidate_notes
                    break
    notes += rule_notes
    return molecules


def _rank_molecules(molecules: list[Molecule], stated: StatedFormulas) -> list[Molecule]:
    """Sort the main molecule first: d- and f-block complexes, then other complexes, each by decreasing size."""

    def make_sort_key(molecule: Molecule) -> tuple[int, ...]:
        numbers = molecule.numbers
        metal_groups = GROUP[numbers[IS_METAL[numbers] & (molecule.n_atoms > 1)]]
        return (
            bool(((metal_groups >= 3) & (metal_groups <= 12)).any()),
            bool(len(metal_groups)),
            stated.find_moiety(molecule) is not None and bool(len(metal_groups)),
            int((numbers > 1).sum()),
            molecule.n_atoms,
        )

    return sorted(molecules, key=make_sort_key, reverse=True)


def _remove_copies(molecules: list[Molecule], notes: list[str]) -> list[Molecule]:
    """Return the first molecule of each non-hydrogen composition, and append to `notes` what is not used."""
    keys = [np.sort(molecule.numbers[molecule.numbers > 1]).tobytes() for molecule in molecules]
    counts = Counter(keys)
    distinct = [molecules[keys.index(key)] for key in counts]
    if counts[keys[0]] > 1:
        notes.append("the crystal holds several independent copies of the complex; the first is used")
    if formulas := [molecule.formula for molecule in distinct[1:]]:
        notes.append(f"set aside as counter-ion or solvent: {format_list(formulas, 10)}")
    return distinct


def _get_site_column(block: gemmi.cif.Block, name: str) -> list[str]:
    """Return the values of the `_atom_site` column `name`, in CIF or mmCIF spelling."""
    values = block.find_values(f"_atom_site_{name}") or block.find_values(f"_atom_site.{name}")
    return [gemmi.cif.as_string(value) for value in values]


def _read_sites(
    block: gemmi.cif.Block, coordinate_tag: str, cell: np.ndarray, formula: Composition | None
) -> tuple[Sites, np.ndarray]:
    """Return the sites other than dummies, and a mask that excludes the minor parts of labelled disorder."""
    columns = [_get_site_column(block, f"{coordinate_tag}_{axis}") for axis in "xyz"]
    if not columns[0]:
        raise InputError("the block lacks its atom sites, or the unit cell that they refer to")
    positions = np.array([list(map(gemmi.cif.as_number, column)) for column in columns]).T
    check_size(len(positions))

    def get_optional_column(name: str) -> np.ndarray:
        return np.array(_get_site_column(block, name) or [""] * len(positions)).reshape(len(positions))

    labels = get_optional_column("label")
    symbols = get_optional_column("type_symbol")
    occupancies = np.nan_to_num(list(map(gemmi.cif.as_number, get_optional_column("occupancy"))), nan=1.0)
    numbers = np.zeros(len(positions), np.uint8)
    for site in np.flatnonzero(
        (np.char.lower(get_optional_column("calc_flag")) != "dum") & (occupancies > 0)
    ):
        numbers[site] = _parse_site_element(symbols[site], labels[site], formula)
        if numbers[site] and np.isnan(positions[site]).any():
            raise InputError(f"site {quote_value(labels[site])} has no position")
    is_atom = numbers > 0
    labels = labels[is_atom]
    groups = get_optional_column("disorder_group")[is_atom]
    sites = Sites(numbers[is_atom], positions[is_atom], occupancies[is_atom], np.char.startswith(groups, "-"))
    assemblies = get_optional_column("disorder_assembly")[is_atom]
    return sites, _select_major_sites(sites, cell, labels, assemblies, np.where(groups == "0", "", groups))


def _select_major_sites(
    sites: Sites, cell: np.ndarray, labels: np.ndarray, assemblies: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return a mask of the major conformation, from the disorder groups, or else from the labels."""
    coordinates = sites.positions @ cell.T
    has_group = groups != ""
    # Old SHELXL versions wrote refinement flags, such as S for a special position, in the group column.
    if (sites.occupancies < disorder.FULL_OCCUPANCY).any() or not np.char.isdigit(groups[has_group]).all():
        has_group &= sites.occupancies < disorder.FULL_OCCUPANCY
    is_major = disorder.select_major_groups(
        coordinates, sites.occupancies, assemblies, np.where(has_group, groups, "")
    )
    is_major &= disorder.select_major_labels(sites.numbers, np.where(has_group, 1, sites.occupancies), labels)
    # The Cambridge database marks the minor part of a disorder with a question mark after the label.
    is_major &= ~np.char.endswith(labels, "?")
    is_orphan = disorder.find_orphan_hydrogens(sites.numbers, coordinates, sites.occupancies, is_major)
    return is_major & (has_group | ~is_orphan)


def _parse_site_element(symbol: str, label: str, formula: Composition | None) -> int:
    """Return the atomic number from `symbol`, or else a `label` such as "Cl2A"; 0 for a Q peak or a centroid.

    A label such as "HO1" or "CA" has a one-letter element if `formula` has only that one.
    """
    text = symbol or label
    if _DUMMY_LABEL.match(text):
        return 0
    candidates = [number for part in (text, text[:2], text[:1]) if (number := parse_atomic_number(part))]
    if not candidates:
        raise InputError(f"site {quote_value(label)} has the unknown element {quote_value(text)}")
    if symbol or formula is None:
        return candidates[0]
    return next((number for number in candidates if formula[number]), candidates[0])


def _read_lattice(block: gemmi.cif.Block) -> tuple[np.ndarray, np.ndarray]:
    """Return the fractional-to-Cartesian matrix (3, 3) and the symmetry operations (n_operations, 4, 4)."""
    parameters = [gemmi.cif.as_number(block.find_value(tag) or "?") for tag in _CELL_TAGS]
    cell = gemmi.UnitCell(*parameters) if all(size > 0 for size in parameters) else None
    if cell is None or not cell.volume > 0:
        raise InputError("the unit cell is missing or impossible")
    structure = gemmi.make_small_structure_from_block(block)
    structure.determine_and_set_spacegroup("H2N")  # by Hall symbol, Hermann-Mauguin symbol or number
    operations = [gemmi.Op(text) for text in structure.symops]
    if not operations and structure.spacegroup:
        operations = list(structure.spacegroup.operations())
    if not operations and structure.spacegroup_hm:
        raise InputError(
            f"the space group {quote_value(structure.spacegroup_hm)} is unknown, and no operations are listed"
        )
    matrices = [operation.float_seitz() for operation in operations[:192]]
    return np.array(cell.orth.mat.tolist()), np.array([np.eye(4), *matrices])
