"""Reader for MOL and SD files, V2000 and V3000. RDKit parses only the connection table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.formats.comments import parse_comment, parse_record_fields
from pathboost.molecules.io.limits import MAX_ATOMS, check_bond_density
from pathboost.molecules.io.records import Record, split_into_blocks
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.normalization import from_rdkit

_COUNTS_LINE = re.compile(r"[ \d]{2}\d[ \d]{2}\d[ \d]*([vV][23]000)?\s*")
_V3000_COUNTS = re.compile(r"^M  V30 COUNTS +(\d{1,18}) +(\d{1,18})", re.M)
# RDKit treats an atom with a hydrogen-count field as a query atom, and adds no hydrogens to it.
_HYDROGEN_QUERY = re.compile(r"^([ \d.-]{30} [A-Za-z ]{3}[ \d-]{8})  [1-9]| HCOUNT=-?\d+", re.M)
_ALIAS = re.compile(r"^A  +(\d+) *\n(.{1,80})", re.M)
_ATOM_LABEL = re.compile(r"(H\d?)?[CNOS](H\d?)?|(?!R)([A-Z][a-z]?)?\(?\d+[a-z']?\)?")
_BOND_LINE = re.compile(r"(?:[ \d]{2}\d){3,7} *")
_FIELD_NAME = re.compile(r"<(.*)>")
_END_LINE = re.compile(r"^M  END.*\n?", re.M)


def read_records(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per molfile, splitting at `$$$$` and between molfiles concatenated without it."""
    number = 0
    for start, block in split_into_blocks(lines, lambda _, block: block and block[-1].startswith("$$$$")):
        text = "".join(block[: -1 if block[-1].startswith("$$$$") else None])
        offsets = [0]
        if text.count("M  END") > 1:
            # Each molfile starts three header lines above its counts line.
            offsets += [index - 3 for index, line in enumerate(block) if _is_counts_line(line)][1:]
        parts = ["".join(block[a:b]) for a, b in pairwise([*offsets, len(block)])] if offsets[1:] else [text]
        for offset, part in zip(offsets, parts, strict=True):
            if part.strip():
                number += 1
                row = f"record {number} (line {start + offset})"
                yield Record(row=row, parser=_parse_record, content=part)


def _is_counts_line(line: str) -> bool:
    return line.rstrip().upper().endswith(("V2000", "V3000")) and bool(_COUNTS_LINE.fullmatch(line))


def from_molblock(text: str, notes: list[str]) -> Molecule:
    """Parse a connection table with its header lines. Warnings are appended to `notes`."""
    lines = text.split("\n")
    counts_index = _find_counts_line(lines)
    v3000_counts = _V3000_COUNTS.search(text)
    counts = v3000_counts.groups() if v3000_counts else (lines[counts_index][:3], lines[counts_index][3:6])
    atom_count, bond_count = (int(field.split()[-1]) for field in counts)
    check_bond_density(atom_count, bond_count)
    # Editors strip or add empty lines above the header, whose first line is often empty itself.
    header = ["", "", "", *lines[:counts_index]][-3:]
    block = "\n".join(["", header[1], "", *lines[counts_index:]]).encode("ascii", "replace").decode()
    block = _HYDROGEN_QUERY.sub(lambda match: f"{match[1]}  0" if match[1] else "", block)
    # An abbreviation stored as an alias of a carbon atom would be read as a methyl group.
    for atom, alias in _ALIAS.findall(block):
        if not _ATOM_LABEL.fullmatch(alias.strip()):
            raise InputError(f"atom {atom} is the abbreviation {quote_value(alias)}; expand it before saving")
    with rdBase.BlockLogs():
        try:
            mol = Chem.MolFromMolBlock(block, sanitize=False, removeHs=False, strictParsing=False)
        except RuntimeError, ValueError:
            mol = None
    # RDKit silently ignores bond lines beyond the declared count.
    bond_lines = takewhile(lambda line: not line[:1].isalpha(), lines[counts_index + 1 :])
    if mol is None or mol.GetNumBonds() < sum(bool(_BOND_LINE.fullmatch(line)) for line in bond_lines):
        raise InputError(_describe_parse_error(lines, counts_index))
    return from_rdkit(mol, notes)


def _find_counts_line(lines: list[str]) -> int:
    """Return the index of the counts line: normally 3, but header lines may be missing or added."""
    for index in sorted(range(min(len(lines), MAX_ATOMS)), key=lambda index: index < 3):
        if _is_counts_line(lines[index]) or (index == 3 and _COUNTS_LINE.fullmatch(lines[index])):
            return index
    raise InputError("the molfile has no counts line (the fourth line, with the numbers of atoms and bonds)")


def _describe_parse_error(lines: list[str], counts_index: int) -> str:
    if not any(line.startswith("M  END") for line in lines):
        return "the molfile is cut short: it has no 'M  END' line"
    return (
        f"the molfile's atom or bond lines do not match its counts line ('{lines[counts_index].strip()}'), "
        "or name an unknown element, a missing atom or the same bond twice"
    )


def _parse_record(record: Record) -> Molecule:
    table, *data = _END_LINE.split(record.content, maxsplit=1)
    record.fields.update(_parse_data_fields("".join(data)))
    lines = table.split("\n")
    counts_index = _find_counts_line(lines)
    title = lines[counts_index - 3].strip() if counts_index >= 3 else ""
    if "=" in title:
        data_fields = dict(record.fields)
        parse_comment(title, record)
        record.fields.update(data_fields)
    elif title:
        record.name = record.title = title
    charge, multiplicity = parse_record_fields(record)
    molecule = from_molblock(table + "M  END\n" * len(data), record.notes)
    return replace(molecule, charge=molecule.charge if charge is None else charge, multiplicity=multiplicity)


def _parse_data_fields(text: str) -> dict[str, str]:
    """Parse SD data items: a `> <name>` line, then the value. A value such as ">10" does not start an item."""
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.split("\n"):
        if line.startswith(">") and (name := _FIELD_NAME.search(line[:1000])):
            current = values[name[1].strip()] = []
        else:
            current.append(line)
    return {name: "\n".join(lines).strip() for name, lines in values.items()}
