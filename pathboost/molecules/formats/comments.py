"""Parsing of comment and title lines: `key = value` pairs, a name, a charge and a multiplicity."""

import re
from functools import lru_cache

from pathboost.molecules.io.records import Record
from pathboost.molecules.tables import column_detection
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number

_NAME = r"[^\W\d][\w./()\[\]-]*"
_SEPARATOR = r"\s*(?:=|:(?=\s|[-+]?\d))"
# An unquoted value ends at whitespace, or at a comma that is followed by another key.
_VALUE = rf""""[^"]*"|'[^']*'|\{{[^}}]*\}}|(?:[^\s|;,]+|,(?!{_NAME}{_SEPARATOR}))*+"""
_PAIR = re.compile(rf"(?<![^\s|;,])({_NAME}){_SEPARATOR}\s*({_VALUE})")
_CHARGE_AND_MULTIPLICITY = re.compile(r"([+-]?\d{1,2})[\s,]+([1-9]\d?)")
_EXTENDED_XYZ_KEYS = {"properties", "lattice", "pbc"}
# Next to one of these keys, S is an entropy or a count of sulfur atoms.
_NON_SPIN_CONTEXT = re.compile(
    r"[CHNOPFG]|Cl|Br|(?i:(d|Δ|delta_?)[HG]|[HG]_?(298|tot|corr)|c[pv]|zpv?e|enthalpy)"
)
_MAX_SPIN = 15
_MAX_COMMENT_LENGTH = 10_000


def parse_comment(comment: str, record: Record) -> tuple[int | None, int | None]:
    """Store the pairs in `comment` in `record.fields`, and return its charge and multiplicity (None if absent).

    A comment without pairs becomes `record.title`.
    """
    comment = comment.strip()[:_MAX_COMMENT_LENGTH]
    if numbers := _CHARGE_AND_MULTIPLICITY.fullmatch(comment):
        return int(numbers[1]), int(numbers[2])
    pairs = parse_key_value_pairs(comment)
    if not pairs:
        record.title = comment
    for key in _find_extended_xyz_keys(tuple(pairs)):
        del pairs[key]
    record.fields.update(pairs)
    return parse_record_fields(record, is_comment=True)


def parse_key_value_pairs(comment: str) -> dict[str, str]:
    """Parse tmQM's `a = 1 | b = 2`, extended XYZ's `a=1 b="x y"`, or xtb's `energy: -1.5`."""
    pairs = {}
    parts = [comment] if '"' in comment else comment.replace(";", "|").split("|")
    for part in parts:
        if len(parts) > 1 and part.count("=") == 1:
            key, _, value = part.partition("=")
            pairs[key.strip()] = value.strip()
        else:
            pairs.update({key: value.rstrip(",=").strip("\"'") for key, value in _PAIR.findall(part)})
    pairs.pop("", None)
    return pairs


def parse_record_fields(record: Record, *, is_comment: bool = False) -> tuple[int | None, int | None]:
    """Set `record.name` from its id field, and return the charge and multiplicity in `record.fields`.

    Outside a comment line, the field S is a spin only if the charge is stated too.
    """
    keys = _find_metadata_keys(tuple(record.fields))
    name, charge, multiplicity, spin, unpaired, ambiguous_spin = [
        None if key is None else record.fields[key] for key in keys
    ]
    record.name = cell_to_text(name) or record.name
    if multiplicity is None and unpaired is not None:
        multiplicity = _convert_to_multiplicity(unpaired, electrons_per_unit=1)
    elif multiplicity is None and spin is not None and (is_comment or charge is not None):
        multiplicity = _convert_to_multiplicity(spin, electrons_per_unit=2)
    if multiplicity is None and ambiguous_spin is not None:
        note = (
            f"{keys[-1]}={cell_to_text(ambiguous_spin)} is not used as the multiplicity, as it may mean S, 2S or "
            "2S+1; write multiplicity= instead"
        )
        if note not in record.notes:
            record.notes.append(note)
    return column_detection.parse_charge(charge), column_detection.parse_multiplicity(multiplicity)


def _convert_to_multiplicity(cell: object, electrons_per_unit: int) -> int | None:
    """Return the multiplicity for a spin such as "3/2" or an unpaired electron count, or None if it is invalid."""
    text = cell_to_text(cell)
    number = parse_number(text.removesuffix("/2"))
    if number is None:
        return None
    unpaired_count = float(number if text.endswith("/2") else electrons_per_unit * number)
    return (
        int(unpaired_count) + 1
        if unpaired_count.is_integer() and 0 <= unpaired_count <= 2 * _MAX_SPIN
        else None
    )


@lru_cache(maxsize=256)
def _find_extended_xyz_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if key.lower() in _EXTENDED_XYZ_KEYS]


@lru_cache(maxsize=256)
def _find_metadata_keys(keys: tuple[str, ...]) -> tuple[str | None, ...]:
    """Return the keys of the id, charge, multiplicity, spin S, unpaired electron count and "spin", or None."""
    empty_columns: dict[str, list[str]] = {key: [] for key in keys}
    name = max(keys, key=column_detection.score_id_title, default="")
    return (
        name if column_detection.score_id_title(name) > 1 else None,
        column_detection.guess_charge(empty_columns),
        column_detection.guess_multiplicity(empty_columns),
        "S" if "S" in keys and not any(map(_NON_SPIN_CONTEXT.fullmatch, keys)) else None,
        next((key for key in keys if key.lower() in ("uhf", "unpaired", "2s")), None),
        next((key for key in keys if key.lower() in ("spin", "spin_state", "spinstate")), None),
    )
