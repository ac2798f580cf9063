"""Reader for Tripos MOL2.

The total charge is not derived from atom types or partial charges, which are unreliable at a metal.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.hydrogens import omits_hydrogens
from pathboost.molecules.bonds.perception import from_geometry
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.formats.comments import parse_comment, parse_record_fields
from pathboost.molecules.formats.symbols import parse_atomic_number
from pathboost.molecules.io.limits import check_size
from pathboost.molecules.io.records import Record, split_into_blocks
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.normalization import build_rdkit_mol, from_rdkit, is_geometry
from pathboost.molecules.tables.number_parsing import parse_number

_BOND_ORDERS = {"2": 2.0, "3": 3.0, "ar": 1.5}
_PSEUDO_ATOMS = {"du", "lp", "x", "xx", "bq", "*"}
_DOCK_FIELD = re.compile(r"#{3,}\s*([^:#]+):(.*)")


def read_records(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per molecule, with the comment lines that docking programs write above it."""
    comments: list[str] = []
    number = 0
    for start, block in split_into_blocks(lines, lambda line, _: _is_molecule_start(line)):
        if _is_molecule_start(block[0]):
            number += 1
            text = "".join(comments + [line for line in block if not line.startswith("#")])
            yield Record(row=f"molecule {number} (line {start})", parser=_parse_record, content=text)
        comments = [line for line in block if line.startswith("#")]


def _is_molecule_start(line: str) -> bool:
    return "@" in line and line.lstrip().upper().startswith("@<TRIPOS>MOLECULE")


def _parse_record(record: Record) -> Molecule:
    comments, *parts = re.split(r"^[ \t]*@<TRIPOS>(\w+).*\n?", record.content, flags=re.M | re.I)
    sections = {name.upper(): body.split("\n") for name, body in zip(parts[::2], parts[1::2], strict=True)}
    title, counts = [*sections.get("MOLECULE", []), "", ""][:2]
    record.fields.update({key.strip(): value.strip() for key, value in _DOCK_FIELD.findall(comments)})
    if "=" in title:
        parse_comment(title, record)
    elif title.strip("* "):
        record.name = record.title = title.strip()
    charge, multiplicity = parse_record_fields(record)
    atoms, bonds = (
        [line.split() for line in sections.get(name, []) if line.strip()] for name in ("ATOM", "BOND")
    )
    check_size(len(atoms), len(bonds))
    for section_name, declared_count, rows in zip(
        ("atoms", "bonds"), counts.split(), (atoms, bonds), strict=False
    ):
        if parse_number(declared_count) != len(rows):
            raise InputError(
                f"the header announces {quote_value(declared_count)} {section_name}, but {len(rows)} follow"
            )
    molecule = _build_molecule(atoms, bonds, record.notes)
    return replace(molecule, charge=charge, multiplicity=multiplicity)


def _build_molecule(atom_rows: list[list[str]], bond_rows: list[list[str]], notes: list[str]) -> Molecule:
    """Build a molecule from the tokenized ATOM and BOND lines. Without bonds, they are perceived."""
    positions = [[parse_number(token) for token in tokens[2:5]] for tokens in atom_rows]
    for tokens, position in zip(atom_rows, positions, strict=True):
        if len(tokens) < 6 or None in position:
            raise InputError(
                f"an atom needs an id, a name, three coordinates and a type, not {quote_value(' '.join(tokens))}"
            )
    numbers = np.array(list(map(_parse_atom_element, atom_rows)), np.uint8)
    coordinates = np.array(positions, float)
    if not bond_rows:
        return from_geometry(numbers[numbers > 0], coordinates[numbers > 0], notes)
    row_by_id = {tokens[0]: row for row, tokens in enumerate(atom_rows)}
    bonds: dict[tuple[int, ...], float] = {}
    for tokens in bond_rows:
        if len(tokens) < 4 or tokens[1] not in row_by_id or tokens[2] not in row_by_id:
            raise InputError(f"the bond {quote_value(' '.join(tokens))} does not join two listed atoms")
        if tokens[3].lower() != "nc":
            bonds[row_by_id[tokens[1]], row_by_id[tokens[2]]] = _BOND_ORDERS.get(tokens[3].lower(), 1.0)
    atom_types = [tokens[5].lower() for tokens in atom_rows]
    has_hydrogens = 1 in numbers
    _localise_bonds(bonds, atom_types)
    # Remove lone pairs and dummy atoms, except a dummy on a metal: that is the centroid of a haptic ligand.
    metal_neighbours = {
        a for pair in bonds for a, b in (pair, pair[::-1]) if IS_METAL[numbers[b]] and atom_types[a] != "lp"
    }
    dropped = [row for row in np.flatnonzero(numbers == 0).tolist() if row not in metal_neighbours]
    mol = build_rdkit_mol(numbers, bonds)
    conformer = Chem.Conformer(len(numbers))
    conformer.SetPositions(coordinates)
    mol.AddConformer(conformer)
    for atom, atom_type in zip(mol.GetAtoms(), atom_types, strict=True):
        _apply_atom_type(atom, atom_type, has_hydrogens)
    for row in reversed(dropped):
        mol.RemoveAtom(row)
    if _is_complete_geometry(numbers, bonds, coordinates):
        for atom in mol.GetAtoms():
            atom.SetNoImplicit(True)
            atom.SetNumExplicitHs(0)
    return from_rdkit(mol, notes)


def _is_complete_geometry(
    numbers: np.ndarray, bonds: dict[tuple[int, ...], float], coordinates: np.ndarray
) -> bool:
    """Return whether `coordinates` are a geometry with no vacant hydrogen position.

    Atom types and bond orders cannot decide this: converters write a carbonyl ligand as C.3 and O.3.
    """
    pairs = np.array(list(bonds), np.int32).reshape(-1, 2)
    pairs = pairs[numbers[pairs].all(axis=1)]
    return is_geometry(numbers, pairs, coordinates, lacks_hydrogens=False) and not omits_hydrogens(
        numbers, pairs, coordinates
    )


def _parse_atom_element(tokens: list[str]) -> int:
    """Return the atomic number of a tokenized ATOM line, or 0 for a pseudo-atom."""
    symbol = tokens[5].partition(".")[0]
    if symbol.lower() in _PSEUDO_ATOMS:
        # Programs with no type for a metal write it as a dummy, and leave the element in its name.
        number = parse_atomic_number(tokens[1])
        return number if IS_METAL[number] else 0
    # Force-field types such as "ca" and "os" are in lower case, and are not calcium and osmium.
    number = parse_atomic_number(tokens[1] if symbol.islower() else symbol) or parse_atomic_number(tokens[1])
    if not number:
        raise InputError(f"atom {tokens[0]} has the unknown type {quote_value(tokens[5])}")
    return number


def _localise_bonds(bonds: dict[tuple[int, ...], float], atom_types: list[str]) -> None:
    """Make one "aromatic" bond of each carboxylate or amidinium double and the rest single, in place."""
    centres_with_double_bond = set()
    for pair, order in bonds.items():
        pair_types = [atom_types[atom] for atom in pair]
        if order == 1.5 and ("o.co2" in pair_types or "c.cat" in pair_types):
            centre = (
                pair[pair_types.index("c.cat")]
                if "c.cat" in pair_types
                else pair[1 - pair_types.index("o.co2")]
            )
            bonds[pair] = 1.0 if centre in centres_with_double_bond else 2.0
            centres_with_double_bond.add(centre)


def _apply_atom_type(atom: Chem.Atom, atom_type: str, has_hydrogens: bool) -> None:
    """Set the formal charge and hydrogen count of `atom` from its lower-case SYBYL `atom_type`."""
    is_donor = any(IS_METAL[other.GetAtomicNum()] for other in atom.GetNeighbors())
    valence = sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
    is_cation = (
        atom_type.startswith("n") and valence == 4 and (atom_type == "n.ar" or not atom.GetIsAromatic())
    )
    if atom_type == "o.co2" or (has_hydrogens and atom.GetAtomicNum() != 6):
        atom.SetNoImplicit(True)
    if atom_type == "n.4" or (is_cation and not is_donor):
        atom.SetFormalCharge(1)
    elif atom_type.startswith("o") and any(
        other.GetAtomicNum() == 7 and other.GetDegree() == 3 for other in atom.GetNeighbors()
    ):
        atom.SetNoImplicit(atom_type != "o.3" or has_hydrogens)
    elif atom_type == "n.pl3" and atom.GetDegree() == 2 and valence == 3:
        atom.SetNumExplicitHs(1)
