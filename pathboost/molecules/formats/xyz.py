"""Reader for XYZ files: plain or extended, with one frame or many."""

import re
from collections.abc import Iterator

import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.perception import from_geometry
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.formats.atom_lines import parse_plain_atoms
from pathboost.molecules.formats.comments import parse_comment, parse_key_value_pairs
from pathboost.molecules.formats.symbols import parse_atomic_number
from pathboost.molecules.io.limits import MAX_ATOMS, MAX_RECORD_LENGTH, check_size
from pathboost.molecules.io.records import Record, iter_batches
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import parse_number

_ATOM_COUNT = re.compile(r"\s*(\d{1,9})\s*(?:atoms?\s*)?", re.A | re.I)
_COUNT_LINE = re.compile(r"\n[ \t]*+\d{1,9}[ \t]*+(?:[aA]toms?[ \t]*+)?(?=\n)", re.A)
_ATOM_LINE = re.compile(r"\s*\w\S{0,30}(?:[\s,]+[-+−]?[.,]?\d\S{0,40}){3}")
_DUMMY_SYMBOLS = {"x", "xx", "bq", "du", "tv"}


def read_records(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per frame."""
    line_number = 1
    frame_number = 0
    for frame in _split_frames(lines):
        if frame and not frame.isspace():
            frame_number += 1
            row = f"frame {frame_number} (line {line_number})"
            yield Record(row=row, parser=_parse_frame, content=frame[1:])
        line_number += frame.count("\n")


def _split_frames(lines: Iterator[str]) -> Iterator[str]:
    """Yield the text of each frame, with a leading newline.

    A frame ends at the next atom-count line, so a wrong count does not affect the other frames.
    """
    text = "\n"
    for batch in iter_batches(lines, 5000):
        text += "".join(batch)
        start = 0
        comment_offset = -1
        for match in _COUNT_LINE.finditer(text):
            if match.start() != comment_offset:  # a comment line may also be a bare number
                yield text[start : match.start()]
                start, comment_offset = match.span()
        text = text[start:]
        if text.count("\n") > 20 * MAX_ATOMS or len(text) > MAX_RECORD_LENGTH:
            raise InputError(f"a frame is far longer than the limit of {MAX_ATOMS:,} atoms")
    yield text


def _parse_frame(record: Record) -> Molecule:
    """Parse a frame with the compiled parser if it has the usual form, and otherwise line by line."""
    count_line, comment, body = (record.content + "\n\n").split("\n", 2)
    has_default_columns = _find_atom_columns(comment) == (0, 1)
    atoms = _try_parse_plain_atoms(count_line.strip(), body) if has_default_columns else None
    if atoms is None:
        comment, lines = _split_comment_and_atoms(record)
    charge, multiplicity = parse_comment(comment, record)
    is_unnamed = not record.name and not record.stem
    if is_unnamed and len(record.title.split()) == 1 and parse_number(record.title) is None:
        record.name = record.title
    numbers, coordinates = atoms or _parse_atom_lines(lines, *_find_atom_columns(comment))
    if vectors := _find_lattice_vectors(comment, body):
        from pathboost.molecules.formats import crystal  # deferred: importing SciPy is slow

        coordinates = crystal.unwrap_coordinates(numbers, coordinates, np.array(vectors))
    return from_geometry(numbers, coordinates, record.notes, charge, multiplicity)


def _find_lattice_vectors(comment: str, body: str) -> list[list[float]]:
    """Return the periodic directions' vectors, from extended XYZ's Lattice and pbc, or from "Tv" lines."""
    rows = []
    if "lattice" in comment.lower():
        pairs = {key.lower(): value for key, value in parse_key_value_pairs(comment[:10_000]).items()}
        tokens = re.findall(r"[^\s,{}\[\]]+", pairs.get("lattice", ""))
        flags = [*re.findall(r"\w+", pairs.get("pbc", "").upper()), "T", "T", "T"]
        rows = [tokens[3 * axis : 3 * axis + 3] for axis in range(3) if flags[axis][0] not in "F0"]
    elif "Tv" in body or "TV" in body:
        rows = [line.split()[1:4] for line in body.split("\n") if line.lstrip()[:2].lower() == "tv"]
    vectors = [[number for number in map(parse_number, row) if number is not None] for row in rows]
    return [vector for vector in vectors if len(vector) == 3 and any(vector)]


def _split_comment_and_atoms(record: Record) -> tuple[str, list[str]]:
    """Return a frame's comment and atom lines. The count line or the comment line may be missing."""
    first, *rest = record.content.split("\n")
    header = _ATOM_COUNT.fullmatch(first.strip())
    if header is None:
        lines = [line for line in (first, *rest) if line.strip()]
        if not all(map(_ATOM_LINE.match, lines)):
            raise InputError(
                f"an XYZ frame starts with its number of atoms, not with {quote_value(lines[0])}"
            )
        check_size(len(lines))
        return "", lines
    count = int(header[1])
    check_size(count)
    lines = list(filter(str.strip, rest[1:]))
    comment = rest[0] if rest else ""
    if len(lines) == count - 1 and _ATOM_LINE.match(comment) and parse_atomic_number(comment.split()[0]):
        return "", [comment, *lines]  # the empty comment line is missing, so this is the first atom
    # "Tv" lines after the atoms are translation vectors.
    has_extra_atoms = any(_ATOM_LINE.match(line) and line[:2].lower() != "tv" for line in lines[count:])
    if len(lines) < count or has_extra_atoms:
        parse_comment(comment, record)  # sets the name that the error report shows
        found = sum(bool(_ATOM_LINE.match(line)) for line in lines)
        raise InputError(f"the first line announces {count} atoms, but {found} follow")
    return comment, lines[:count]


def _find_atom_columns(comment: str) -> tuple[int, int]:
    """Return the column indices of the element and the x coordinate, which extended XYZ's Properties may set."""
    if "properties" not in comment.lower():
        return 0, 1
    pairs = {key.lower(): value for key, value in parse_key_value_pairs(comment[:10_000]).items()}
    column_by_name = {}
    column = 0
    for name, width in re.findall(r"([^:]+):[SRIL]:(\d{1,3})", pairs.get("properties", "")):
        column_by_name[name.lower()] = column
        column += int(width)
    return column_by_name.get("species", column_by_name.get("z", 0)), column_by_name.get("pos", 1)


def _try_parse_plain_atoms(count: str, body: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Return atomic numbers and coordinates, or None if the compiled parser does not accept `body`."""
    if not (body.isascii() and count.isdecimal() and len(count) < 9 and 0 < int(count) <= MAX_ATOMS):
        return None
    atoms = np.empty(int(count), np.uint8), np.empty((int(count), 3))
    return atoms if parse_plain_atoms(body.encode(), *atoms) else None


def _parse_atom_lines(lines: list[str], element_column: int, x_column: int) -> tuple[np.ndarray, np.ndarray]:
    """Return atomic numbers and coordinates, accepting Fortran exponents, decimal commas and dummy atoms."""
    numbers = []
    coordinates = []
    for index, line in enumerate(lines, 1):
        tokens = [token.rstrip(",") for token in line.split()]
        tokens = tokens if len(tokens) >= 4 else line.replace(",", " ").split()
        position = [
            parse_number(token, "," if "," in token else ".") for token in tokens[x_column : x_column + 3]
        ]
        if len(position) < 3 or None in position or len(tokens) <= element_column:
            raise InputError(
                f"atom {index} should be an element and three coordinates, not {quote_value(line)}"
            )
        if tokens[element_column].lower() in _DUMMY_SYMBOLS:
            continue
        if not parse_atomic_number(tokens[element_column]):
            raise InputError(f"atom {index} has the unknown element {quote_value(tokens[element_column])}")
        numbers.append(parse_atomic_number(tokens[element_column]))
        coordinates.append(position)
    check_size(len(numbers))
    return np.array(numbers, np.uint8), np.array(coordinates, float)
