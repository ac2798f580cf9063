"""Parsing of SMILES and CXSMILES, from table cells or .smi files."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import chain, islice, takewhile, zip_longest

from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.io.limits import MAX_ATOMS
from pathboost.molecules.io.records import Record
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.inchi import is_inchi, parse_line_notation
from pathboost.molecules.notation.loose_ligands import bind_loose_ligands, list_metal_centres
from pathboost.molecules.notation.normalization import from_rdkit
from pathboost.molecules.notation.smiles_syntax import is_reaction_smiles, try_parse_smiles
from pathboost.molecules.tables.number_parsing import is_blank, parse_number

__all__ = ["from_smiles", "is_inchi", "is_reaction_smiles", "is_smiles", "parse_smiles", "read_records"]

_COMMENT_LINE = re.compile(r"#(?! *smiles\b)", re.I)


def is_smiles(text: str) -> bool:
    """Return whether `text` is syntactically valid SMILES. Valences are not checked."""
    return len(text) < MAX_ATOMS and try_parse_smiles(text) is not None


def from_smiles(texts: list[str], notes: list[str]) -> Molecule:
    """Build one molecule from `texts`: a SMILES or an InChI, or one per ligand. Warnings go to `notes`."""
    texts = list(filter(None, map(str.strip, texts)))
    if not texts:
        raise InputError("the SMILES is missing")
    mol = reduce(Chem.CombineMols, map(parse_line_notation, texts))
    has_inchi = any(map(is_inchi, texts))
    try:
        molecule = bind_loose_ligands(mol, notes)
        if molecule is None and has_inchi and any(not atom.GetDegree() for atom in list_metal_centres(mol)):
            raise InputError(
                "its metal is disconnected and cannot be bound again; use a SMILES with the bonds"
            )
        return molecule or from_rdkit(mol, notes)
    except InputError as error:
        notation = "unusable InChI" if has_inchi else "invalid SMILES"
        raise InputError(f"{notation} {quote_value('.'.join(texts))} ({error})") from error


def parse_smiles(record: Record) -> Molecule:
    """Parse a record whose `content` is a list of SMILES strings."""
    return from_smiles(record.content, record.notes)


def read_records(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per line of a .smi file: a SMILES, a name and more values, below an optional header."""
    numbered = ((number, line.strip()) for number, line in enumerate(lines, 1))
    rows = (
        (number, *_split_line(text)) for number, text in numbered if text and not _COMMENT_LINE.match(text)
    )
    head = list(islice(rows, 100))
    if head and "smiles" in head[0][1].lower():
        titles = _split_cells(head.pop(0)[2], -1)
    else:
        titles = _infer_column_titles([remainder for _, _, remainder in head])
    for number, smiles, remainder in chain(head, rows):
        values = dict(zip_longest(titles, _split_cells(remainder, max(0, len(titles) - 1))))
        record = Record(
            row=f"line {number}", parser=parse_smiles, content=[smiles], name=values.get("name") or ""
        )
        if values.pop(None, None) is not None:
            record.error = f"the line has more values than the {len(titles) + 1} columns above it"
        record.fields = {"smiles": smiles} | values
        yield record


def _split_line(text: str) -> tuple[str, str]:
    """Return the SMILES with its CXSMILES extension, and the remainder of the line."""
    return re.findall(r"(\S*(?: \|[^|]*\|)?) *(.*)", text.lstrip("# "), re.S)[0]


def _split_cells(remainder: str, max_splits: int) -> list[str]:
    """Split at tabs or, without tabs, at the last `max_splits` spaces, so that the name may contain spaces."""
    cells = (
        remainder.removeprefix("\t").split("\t") if "\t" in remainder else remainder.rsplit(None, max_splits)
    )
    return [cell.strip() for cell in cells]


def _infer_column_titles(remainders: list[str]) -> list[str]:
    """Return titles for a file without a header: "name", then "column N" for the trailing numeric columns."""
    rows = [_split_cells(remainder, -1) for remainder in remainders]
    columns = zip(*map(reversed, rows), strict=False)
    numeric_column_count = len(list(takewhile(_is_measurement_column, columns)))
    column_count = max(map(len, rows), default=0)
    if not any("\t" in remainder for remainder in remainders):
        column_count = min(column_count, numeric_column_count + 1)
    return [
        "name" if index == 0 and column_count > numeric_column_count else f"column {index + 2}"
        for index in range(column_count)
    ] or ["name"]


def _is_measurement_column(cells: tuple[str, ...]) -> bool:
    """Return whether all `cells` are numeric or blank. Digits alone count as part of a name: "complex 2"."""
    return all(is_blank(cell) or parse_number(cell) is not None for cell in cells) and not all(
        map(str.isdigit, cells)
    )
