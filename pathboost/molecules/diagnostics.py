"""Errors and warnings about input rows, and helpers that format values for their messages."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

type Severity = Literal["error", "warning"]


class ProblemKind(Enum):
    """The categories of problem that code distinguishes. The values are stored in data set files."""

    OTHER = "other"
    DUPLICATE = "duplicate"
    CONFLICTING_DUPLICATE = "conflicting_duplicate"  # the two rows differ in at least one table value
    MISSING_METAL = "missing_metal"  # ligand columns came with no metal
    CHARGE_CONFLICT = "charge_conflict"
    OXIDATION_STATE = "oxidation_state"  # the charge and the ligands imply an unusual one
    ENCODING = "encoding"  # a file is not UTF-8
    UNUSED_SMILES = "unused_smiles"  # the table has SMILES columns besides those of the molecule


@dataclass(frozen=True)
class Problem:
    """A diagnostic message. An "error" is a dropped row; a "warning" concerns a retained row or a file."""

    severity: Severity
    cause: str  # display text; code branches on `kind` instead
    file: str = ""
    row: str = ""  # location within the file: "data row 2 (file line 3)", "frame 7"
    name: str = ""  # the molecule's id, when known
    position: int | None = None  # zero-based index among all input rows; None for a whole file
    kind: ProblemKind = ProblemKind.OTHER
    columns: tuple[str, ...] = ()  # for a conflicting duplicate, the titles of the values that differ

    @property
    def is_duplicate(self) -> bool:
        """Whether the row repeats an earlier molecule, with or without conflicting values."""
        return self.kind in (ProblemKind.DUPLICATE, ProblemKind.CONFLICTING_DUPLICATE)

    def __str__(self) -> str:
        location = format_location(self.file, self.row, self.name)
        return f"{location}: {self.cause}" if location else self.cause


class Origin(NamedTuple):
    """The input location of a molecule. The fields have the same meaning as in `Problem`."""

    position: int
    file: str = ""
    row: str = ""


def format_location(*parts: str) -> str:
    """Join the non-empty `parts`, such as a file name and a row, with commas."""
    return ", ".join(filter(None, parts))


def quote_value(value: object) -> str:
    """Format `value` for a message: quoted, on one line, and truncated to 80 characters."""
    text = " ".join(str(value).split())
    return f"'{text if len(text) <= 80 else text[:77] + '...'}'"


def format_list(items: list[str], max_items: int = 5) -> str:
    """Join the first `max_items` of `items` with commas, followed by the number of omitted items."""
    omitted_count = len(items) - max_items
    return ", ".join(items[:max_items]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
